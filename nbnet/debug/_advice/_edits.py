"""The changes that a user can make. Each is made to the graph, said in words, and written out."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._core.graphs import Node, Value
from ._axes import RELAID, swapped
from ._graphs import Case, Change, apply, kind, layer_of, unchanged, with_attributes
from ._source import Patch, Written, call_of, making_of, operand_of, operation_of

# What operators call the arguments of Gluon's layers.
_ATTRIBUTES = {
    "strides": "stride",
    "padding": "pad",
    "output_padding": "adj",
    "pool_size": "kernel",
    "units": "num_hidden",
    "channels": "num_filter",
}
_LONGEST_NAME = 24  # of an expression that a sentence quotes


@dataclass
class Edit:
    sentence: str  # with code between backquotes, and `{}` for the places that it is about
    place: str
    changes: Mapping[Node, Change]
    patches: Sequence[Patch | None] = ()  # none, or a None, if the text was not found for certain
    remade: Node | None = None  # a node of the layer that gets other arguments
    arguments: Mapping[str, Any] = field(default_factory=dict)


def setting(
    case: Case, node: Node, changes: Mapping[Node, Change] | None = None, /, **arguments: Any
) -> Edit:
    """Other arguments, as a layer calls them. By default they are attributes of `node`."""
    attributes = {_ATTRIBUTES.get(name, name): value for name, value in arguments.items()}
    if attributes.pop("ceil_mode", False):
        attributes["pooling_convention"] = "full"
    changes = changes or {node: with_attributes(node, **attributes)}
    if (layer := layer_of(node)) is not None:
        shown = {name: _shortest(value) for name, value in arguments.items()}
        written = making_of(case, node)
        patches = [written.layer_setting(layer, *x) for x in shown.items()] if written else []
    else:
        written = operation_of(case, node)
        is_np_join = case.uses_np and kind(node) == "concat"
        shown = {"axis": attributes["dim"]} if is_np_join and "dim" in attributes else attributes
        patches = [_operator_setting(written, node, *x) for x in shown.items()] if written else []
    added = [each for each in patches if each and each.start == each.end]
    if len(added) > 1:  # they go in at one place
        text = added[0].text + "".join(f", {each.text.lstrip(', ')}" for each in added[1:])
        patches = [*(each for each in patches if each not in added), added[0]._replace(text=text)]
    listed = " and ".join(f"`{name}={value!r}`" for name, value in shown.items())
    remade = node if layer else None
    return Edit(f"Set {listed} on {{}}.", case.name(node), changes, patches, remade, arguments)


def _shortest(value: Any) -> Any:
    return value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value


def _operator_setting(written: Written, node: Node, name: str, value: Any) -> Patch | None:
    after_inputs = written.arguments[1 if written.function == "concatenate" else len(node.inputs) :]
    if name in ("axis", "dim"):
        at = kind(node) == "split"
        return written.setting(name, value, after_inputs[at : at + 1])
    return written.setting(name, value)


class Step(NamedTuple):
    """Something done to an array."""

    code: str  # with `{}` for the array
    apply: Callable[[Value], Value]
    layer: str = ""  # the layer that does the same

    def then(self, other: "Step") -> "Step":
        return Step(other.code.format(self.code), lambda value: other.apply(self.apply(value)))

    def relaying(self) -> "Step":
        """This step, taken to bring data into the usual layout whatever it was in before."""

        def marked(value: Value) -> Value:
            return Value(self.apply(value).node.derive(annotations={RELAID: "1"}))

        return self._replace(apply=marked)


def transposing(order: Sequence[int]) -> Step:
    wrong = [axis for axis, each in enumerate(order) if axis != each]
    code = f"{{}}.transpose({tuple(order)})"
    if len(wrong) == 2 and list(order) == swapped(len(order), *wrong) and len(order) > 2:
        code = f"{{}}.swapaxes({wrong[0]}, {wrong[1]})"
    elif len(order) == 2:
        code = "{}.transpose()"
    return Step(code, lambda value: apply("transpose", value, axes=tuple(order)))


def expanding(case: Case, *axes: int) -> Step:
    """`axes` are the places of the new ones in the result, in order."""

    def expand(value: Value) -> Value:
        for axis in axes:
            value = apply("expand_dims", value, axis=axis)
        return value

    index = ", ".join("None" if axis in axes else ":" for axis in range(axes[-1] + 1))
    calls = "".join(f".expand_dims({axis})" for axis in axes)
    return Step(f"{{}}[{index}]" if case.uses_np else f"{{}}{calls}", expand)


def reshaping(*shape: int) -> Step:
    return Step(f"{{}}.reshape({shape})", lambda value: apply("Reshape", value, shape=shape))


def flattening(case: Case, features: int) -> Step:
    code = f"{{}}.reshape((-1, {features}))" if case.uses_np else "{}.flatten()"
    return Step(code, lambda value: apply("Flatten", value), "nn.Flatten()")


def squeezing(axis: int) -> Step:
    return Step(f"{{}}.squeeze(axis={axis})", lambda value: apply("squeeze", value, axis=axis))


def wrapping(case: Case, node: Node, index: int, step: Step, purpose: str) -> Edit:
    """`step` on one input of `node`, as the user passed it. `purpose` has `{}` for that input."""
    layer, value = layer_of(node), case.entry(node, index)
    readers = [r for r in case.readers[value] if (layer_of(r) is layer if layer else r is node)]
    is_rebound = _is_relaying(step, value) and len(set(case.readers[value])) > len(set(readers))
    readers = case.readers[value] if is_rebound else readers
    only = None if layer or is_rebound else index

    def change(reader: Node) -> Change:
        def wrapped(inputs: tuple[Value, ...]) -> Sequence[Value]:
            chosen = [i for i, v in enumerate(reader.inputs) if v == value and only in (None, i)]
            new = (step.apply(each) if i in chosen else each for i, each in enumerate(inputs))
            return unchanged(reader)(tuple(new))

        return wrapped

    changes = {reader: change(reader) for reader in readers}
    role = _role(node, index)
    found = _argument(case, node, role) if layer else operand_of(case, node, index)
    is_listed = layer and node.site.scope and node.site.scope.key.isdigit()
    if found is None and is_listed and not case.is_raw(value):
        return _inserting(case, node, step, purpose.format("its input"), changes)
    name, patches = {"input": "x"}.get(role, role), list[Patch | None]()
    if found is not None:
        written, tree = found
        receiver = written.as_receiver(tree)
        name = receiver if len(receiver) <= _LONGEST_NAME else name
        if not is_rebound and isinstance(getattr(tree, "ctx", ast.Load()), ast.Load):
            patches = [written.replacing(tree, step.code.format(receiver))]
        elif isinstance(tree, ast.Name):
            line = f"{receiver} = {step.code.format(receiver)}{written.new_line}"
            patches = [written.before(written.statement, line)]
    if not layer and len(node.inputs) > 1 and kind(node) not in ("conv", "dense"):
        role = ("first input", "second input")[index] if index < 2 else f"input {index + 1}"
    code = f"{name} = " * is_rebound + step.code.format(name)
    sentence = f"{purpose.format(f'the {role} of {{}}')}: `{code}`."
    return Edit(sentence, case.name(node), changes, patches)


def _is_relaying(step: Step, value: Value) -> bool:
    return RELAID in step.apply(value).node.annotations


def _role(node: Node, index: int) -> str:
    if layer_of(node) is None or kind(node) not in ("pick", "paired_like"):
        return "input"
    return "label" if index == (kind(node) == "pick") else "pred"


def _argument(case: Case, node: Node, role: str) -> tuple[Written, ast.expr] | None:
    assert node.site.scope is not None
    written = call_of(node, [case.roots.get(id(node.site.scope.chain[0].owner()), "")])
    at = int(role == "label")
    if written is None or len(written.tree.args) <= at:
        return None
    return None if isinstance(tree := written.tree.args[at], ast.Starred) else (written, tree)


def _inserting(
    case: Case, node: Node, step: Step, purpose: str, changes: Mapping[Node, Change]
) -> Edit:
    """In a Sequential there is no line between two layers, so the step must be a layer too."""
    layer = step.layer or f"nn.HybridLambda(lambda F, x: {step.code.format('x')})"
    written = making_of(case, node)
    call = getattr(written and written.statement, "value", None)
    is_listed = written is not None and written.tree in getattr(call, "args", ())
    patches = [written.before(written.tree, f"{layer}, ")] if written and is_listed else []
    return Edit(f"{purpose}: put `{layer}` before {{}}.", case.name(node), changes, patches)


def replacing(case: Case, node: Node, step: Step) -> Edit:
    """`step` in place of an operator of one input."""
    written = operation_of(case, node)
    receiver = written.as_receiver(written.arguments[0]) if written else "x"
    patch = written.replacing(written.tree, step.code.format(receiver), True) if written else None
    code = step.code.format(receiver if len(receiver) <= _LONGEST_NAME else "x")
    changes = {node: lambda inputs: [step.apply(inputs[0])]}
    place = case.name(node).replace("getitem", "indexing", 1)
    return Edit(f"Write `{code}` for {{}}.", place, changes, [patch])


def calling(case: Case, function: str, change: Change, reason: str, *steps: Step | None) -> Edit:
    """Another function in place of the one at fault, with each operand through its step."""
    node, written = case.node, operation_of(case, case.node)
    steps = steps or (None,) * len(node.inputs)

    def changed(inputs: tuple[Value, ...]) -> Sequence[Value]:
        return change(tuple(s.apply(x) if s else x for s, x in zip(steps, inputs, strict=True)))

    names, patches = list("abcdefgh"[: len(steps)]), []
    module = "F." if node.site.scope else "sym." if case.is_symbolic(node) else "nd."
    module = (written and written.module) or ("np." if case.uses_np else module)
    is_found = written is not None and len(written.operands) == len(steps)
    if written and is_found:
        operands = zip(steps, written.operands, strict=True)
        names = [written.as_receiver(x) if step else written.text(x) for step, x in operands]
    parts = [s.code.format(name) if s else name for s, name in zip(steps, names, strict=True)]
    keywords = [written.text(each) for each in written.keywords.values()] if written else []
    code = f"{module}{function}({', '.join([*parts, *keywords])})"
    if written and is_found:
        target = f"{names[0]} = " if isinstance(written.tree, ast.AugAssign) else ""
        patches = [written.replacing(written.tree, target + code)]
    shown = code if len(code) < 70 and "{" not in code and "\n" not in code else function
    return Edit(f"{reason} Use `{shown}` for {{}}.", case.name(node), {node: changed}, patches)


def swapping(case: Case, change: Change, sentence: str) -> Edit:
    """The two arguments of the operator or loss at fault, the other way round."""
    node = case.node
    if layer_of(node):
        found = [_argument(case, node, role) for role in ("pred", "label")]
    else:
        found = [operand_of(case, node, index) for index in (0, 1)]
    patches = []
    if found[0] and found[1]:
        (written, a), (_, b) = found[0], found[1]
        pairs = ((a, b), (b, a))
        patches = [written.replacing(x, written.as_receiver(y), is_wrong=True) for x, y in pairs]
    return Edit(sentence, case.name(node), {node: change}, patches)
