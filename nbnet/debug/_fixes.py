"""Changes that might resolve a conflict. One is offered only if the changed graph then infers."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from .._core.ir.conflict import Conflict, Side, is_layer
from .._core.ir.errors import MXNetError
from .._core.ir.graph import Graph, Node, Value
from .._core.ir.infer import infer
from .._core.ir.op import OPERATORS, Op, make
from .._core.ir.spec import PartialSpec

# What Gluon's layers call the attributes of their operators.
_LAYER_ARGUMENTS = {
    "stride": "strides",
    "pad": "padding",
    "num_hidden": "units",
    "num_filter": "channels",
}

Namer = Callable[[Node], str]
Change = Callable[[tuple[Value, ...]], list[Value]]


class Fix(NamedTuple):
    text: str  # with code between backquotes
    node: Node | None = None
    change: Change | None = None  # the new outputs of `node`, given its inputs
    declared: Sequence[tuple[Node, PartialSpec]] = ()  # variables that start from other specs
    argument: str = ""  # the keyword in the user's line that it concerns


def fixes(conflict: Conflict, name: Namer, limit: int = 2) -> list[Fix]:
    if conflict.graph is None:
        return []
    sources = (_retype,) if conflict.kind == "type" else _FOR_SHAPES
    proposals = (fix for propose in sources for fix in propose(conflict, name))
    return list(itertools.islice((fix for fix in proposals if _passes(conflict, fix)), limit))


def _passes(conflict: Conflict, fix: Fix) -> bool:
    assert conflict.graph is not None

    def rewrite(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        return fix.change(inputs) if fix.change and node is fix.node else None

    try:
        fresh = {node: Value(node.derive(declared=spec)) for node, spec in fix.declared}
        infer(Graph(conflict.graph.applied(fresh, rewrite)), conflict.given)
    except MXNetError:
        return False
    return True


def _inputs(conflict: Conflict) -> list[Side]:
    return [side for side in conflict.sides if side.is_input]


def _origins(conflict: Conflict) -> dict[Node, tuple[Side, int]]:
    marks = ((side, *mark) for side in conflict.sides for mark in side.marks.items())
    return {origin.node: (side, axis) for side, axis, origin in marks if origin is not None}


def _apply(op: Op, *inputs: Value) -> Value:
    return Value(Node(op, op.name, inputs))


def _before_input(conflict: Conflict, side: Side, text: str, wrap: Callable[[Value], Value]) -> Fix:
    """The fix that passes one input of the operator at fault through `wrap`."""
    node, index = conflict.node, _inputs(conflict).index(side)

    def change(inputs: tuple[Value, ...]) -> list[Value]:
        changed = (*inputs[:index], wrap(inputs[index]), *inputs[index + 1 :])
        return node.derive(inputs=changed).outputs

    return Fix(text, node, change)


def _through(conflict: Conflict, side: Side, text: str, op: Op) -> Fix:
    return _before_input(conflict, side, text, lambda value: _apply(op, value))


def _is_parameter(node: Node) -> bool:
    return node.label is not None and node.label.role in ("parameter", "state")


def _declared_size(conflict: Conflict, name: Namer) -> Iterator[Fix]:
    """`in_units=128` on a layer whose input has 64."""
    for side in _inputs(conflict):
        variable = side.value.node
        for axis in side.marks if variable.label and side.spec.shape else ():
            cause = variable.label.causes.get(axis) if variable.label else None
            keyword = cause and re.match(r"(in_\w+|input_size)=", cause.text)
            if not keyword or conflict.graph is None:
                continue
            freed = _freed(value.node for value in conflict.node.inputs)
            try:
                fresh = {node: Value(node.derive(declared=spec)) for node, spec in freed}
                upto = Graph(conflict.node.outputs).applied(fresh)
                shape = infer(Graph(upto), conflict.given)[fresh[variable]].shape
            except (MXNetError, KeyError):
                continue
            if shape and (inferred := shape[axis]):
                size = inferred * getattr(conflict.node.op, "num_group", 1)
                text = f"Set `{keyword[1]}={size}` on {name(conflict.node)}, or leave it out."
                yield Fix(text, declared=freed, argument=keyword[1])


def _freed(nodes: Collection[Node] | Iterator[Node]) -> list[tuple[Node, PartialSpec]]:
    """The parameters among `nodes`, as if their layers were made anew."""
    return [(node, PartialSpec()) for node in nodes if node.is_variable and _is_parameter(node)]


def _attributes(conflict: Conflict, name: Namer) -> Iterator[Fix]:
    """Another stride, padding or width for an operator that set a conflicting size."""
    for node, (side, axis) in _origins(conflict).items():
        for attribute, value in _alternatives(conflict, node.op, side, axis):
            yield _with_attribute(conflict, node, attribute, value, name)


def _alternatives(
    conflict: Conflict, op: Op | None, side: Side, axis: int
) -> Iterator[tuple[str, Any]]:
    kernel, stride = getattr(op, "kernel", None), getattr(op, "stride", None)
    if kernel and stride and max(stride) > 1:
        yield "stride", (1,) * len(stride)
    if kernel and max(kernel) > 1:
        yield "pad", tuple(size // 2 for size in kernel)
    others = [each for each in conflict.sides if each is not side and each.spec.shape]
    sizes = {each.spec.shape[at] for each in others for at in each.marks if each.spec.shape}
    sizes = sizes or {int(size) for size in re.findall(r"\d+", conflict.rule)}  # a fixed demand
    for attribute in ("num_hidden", "num_filter"):
        if hasattr(op, attribute):
            yield from ((attribute, size) for size in sorted(filter(None, sizes)))


def _with_attribute(conflict: Conflict, node: Node, attribute: str, value: Any, name: Namer) -> Fix:
    assert conflict.graph is not None
    argument, shown = attribute, value
    if is_layer(node):
        argument = _LAYER_ARGUMENTS[attribute]
        shown = value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value
    between = [each for each in conflict.graph.nodes if node.serial <= each.serial]
    between = [each for each in between if each.serial < conflict.node.serial]

    def change(inputs: tuple[Value, ...]) -> list[Value]:
        return node.derive(op=node.operator.replace(**{attribute: value}), inputs=inputs).outputs

    freed = _freed({value.node for each in between for value in each.inputs})
    return Fix(f"Set `{argument}={shown}` on {name(node)}.", node, change, freed, argument)


def _broadcasting(conflict: Conflict, name: Namer) -> Iterator[Fix]:
    node = conflict.node
    twin = "broadcast_" + node.op_name.removeprefix("elemwise_").lstrip("_")
    if twin in OPERATORS:
        text = f"Use `{twin}`: on Symbols and in a hybridized block, arithmetic does not broadcast."
        yield Fix(text, node, lambda inputs: node.derive(op=make(twin), inputs=inputs).outputs)


def _rearranging(conflict: Conflict, name: Namer) -> Iterator[Fix]:
    """The right numbers along the wrong axes."""
    inputs, op_name = _inputs(conflict), conflict.node.op_name
    for side in inputs[::-1] if op_name == "dot" else ():
        if side.spec.shape is not None and len(side.spec.shape) == 2:
            text = f"Transpose the {side.name}, with `.T`."
            yield _through(conflict, side, text, make("transpose"))
    if op_name not in ("Convolution", "Pooling") or (shape := inputs[0].spec.shape) is None:
        return
    if len(shape) == 4 and shape[3] in (1, 3, 4):
        text = "Put the channels second, with `x.transpose((0, 3, 1, 2))`."
        yield _through(conflict, inputs[0], text, make("transpose", axes=(0, 3, 1, 2)))
    for axis, noun in ((1, "channel"), (0, "batch")) if len(shape) == 3 else ():
        text = f"Add a {noun} axis, with `x.expand_dims({axis})`."
        yield _through(conflict, inputs[0], text, make("expand_dims", axis=axis))


def _projection(conflict: Conflict, name: Namer) -> Iterator[Fix]:
    """A 1×1 convolution on a skip path, as in ResNet."""
    sides = sorted(_inputs(conflict), key=lambda side: side.value.node.serial)
    specs = [side.spec.complete() for side in sides]
    if not conflict.node.op_name.endswith("_add") or len(specs) != 2:
        return
    skip, main = specs
    if skip is None or main is None or not len(skip.shape) == len(main.shape) == 4:
        return
    channels, stride = main.shape[1], max(-(-skip.shape[2] // max(main.shape[2], 1)), 1)
    op = make("Convolution", kernel=(1, 1), stride=(stride,) * 2, num_filter=channels, no_bias=True)
    layer = f"nn.Conv2D({channels}, 1{f', strides={stride}' * (stride > 1)})"
    text = f"Put `{layer}` on the skip path."
    yield _before_input(conflict, sides[0], text, lambda x: _apply(op, x, Value(Node(None, "w"))))


def _retype(conflict: Conflict, name: Namer) -> Iterator[Fix]:
    sides = [side for side in _inputs(conflict) if side.type_origin is not None]
    for side in sorted(sides, key=lambda side: side.spec.dtype == "float32"):
        others = [each.spec.dtype for each in sides if each.spec.dtype != side.spec.dtype]
        dtype = str(others[0]) if others else "float32"
        if not _is_parameter(side.value.node):
            what = "input" if side.name == "data" else side.name
            text = f"Convert the {what} of {name(conflict.node)}, with `.astype('{dtype}')`."
            yield _through(conflict, side, text, make("Cast", dtype=dtype))


_FOR_SHAPES = (_broadcasting, _rearranging, _declared_size, _attributes, _projection)
