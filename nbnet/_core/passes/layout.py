"""Layout: keep images channels-last from a convolution on, for as long as operators allow it.

Kernels put channels across a vector's lanes, and would otherwise convert on the way in and out.
"""

import math
from typing import Any

from ..ir.dtype import FLOAT32
from ..ir.graph import Graph, Node, Value, stand_in
from ..ir.infer import with_outputs
from ..ir.op import Op, make
from ..ir.promotion import summed_in
from ..ir.size import example_of
from ..ir.spec import Spec
from ..primitives.plumbing import Cast, Copy
from ..primitives.pointwise import Pointwise
from ..primitives.transpose import Permutation
from ..primitives.window import is_channels_last

_LAYOUTS = {3: "NWC", 4: "NHWC", 5: "NDHWC"}
_FEWEST = 16  # channels, below which a formula is slower channels-last


def channels_last(graph: Graph) -> Graph:
    """`graph` with the same inputs and outputs."""
    feeding = {node.inputs[0].node for node in graph.nodes if _starts_a_run(node)}
    if not feeding:
        return graph
    starts = _starts(graph)
    first = {Value(node): Value(node) for node in graph.inputs}
    last: dict[Value, Value] = {}
    made_last: set[Value] = set()
    mutated = graph.mutated()

    def in_form(value: Value, to_last: bool) -> Value:
        wanted, other = (last, first) if to_last else (first, last)
        if value not in wanted:
            wanted[value] = _converted(other[value], value.spec, to_last)
        return wanted[value]

    def as_input(value: Value, node: Node, is_image: bool) -> Value:
        rank, shape = len(node.specs[0].shape), value.spec.shape
        if not is_image or len(shape) == rank:
            return in_form(value, is_image)
        lined_up = Spec((1,) * (rank - len(shape)) + shape, value.spec.dtype)
        op = make("_reshape", shape=lined_up.shape)
        return _converted(stand_in(value, op, in_form(value, False), spec=lined_up), lined_up, True)

    for node in graph.nodes:
        op, images = _for_channels_last(node) or (None, 0)
        continues = not made_last.isdisjoint(node.inputs[:images])
        if not (continues or node in starts) or not mutated.isdisjoint(node.inputs[:images]):
            op, images = None, 0
        inputs = tuple(as_input(value, node, i < images) for i, value in enumerate(node.inputs))
        made = node.derive(op=op or node.op, inputs=inputs)
        outputs = made.outputs if op is None else with_outputs(made)
        first.update(zip(node.outputs, outputs, strict=True))
        if op is not None:
            last[Value(node)] = first.pop(Value(node))
            made_last.add(Value(node))
        elif (
            node in feeding
            and _brings_channels_forward(node)
            and mutated.isdisjoint((*node.inputs, Value(node)))
        ):
            last[Value(node)] = inputs[0]
            made_last.add(Value(node))
    if not made_last:
        return graph
    return Graph([in_form(value, False) for value in graph.outputs], graph.inputs)


def _starts(graph: Graph) -> set[Node]:
    """The convolutions, and what leads only to them from where there is less to convert."""
    cheaper: dict[Node, tuple[int, int]] = {}  # its count of images, and the elements to convert

    def cost(value: Value) -> int:
        if value.node in cheaper and not value.output:
            return cheaper[value.node][1]
        is_free = value.node.op is not None and _brings_channels_forward(value.node)
        return 0 if is_free else example_of(value.spec.size)

    for node in graph.nodes:
        _, images = _for_channels_last(node) or (None, 0)
        if not images or _starts_a_run(node) or example_of(node.specs[0].shape[1]) < _FEWEST:
            continue
        if (before := sum(map(cost, node.inputs[:images]))) < example_of(node.specs[0].size):
            cheaper[node] = images, before
    starts, wanted_first = set[Node](), set(graph.outputs)
    for node in reversed(graph.nodes):
        images = int(_starts_a_run(node))
        if node in cheaper and wanted_first.isdisjoint(node.outputs):
            images = cheaper[node][0]
        if images:
            starts.add(node)
        wanted_first.update(node.inputs[images:])
    return starts


def _starts_a_run(node: Node) -> bool:
    return (
        node.op_name in ("Convolution", "Deconvolution")
        and summed_in(node.specs[0].dtype) is FLOAT32
    )


def _brings_channels_forward(node: Node) -> bool:
    """As a model does that works channels-last between its convolutions."""
    op, rank = node.operator, len(node.specs[0].shape)
    return isinstance(op, Permutation) and op.order(rank) == (0, rank - 1, *range(1, rank - 1))


def _for_channels_last(node: Node) -> tuple[Op, int] | None:
    """The operator that gives its first output channels-last, and how many images it takes so."""
    op, rank = node.operator, len(node.specs[0].shape)
    if rank not in _LAYOUTS:
        return None
    given: dict[str, Any] = {name: getattr(op, name, None) for name in op.attributes}
    if op.name in ("Convolution", "Deconvolution") and not is_channels_last(given["layout"]):
        return op.replace(layout=_LAYOUTS[rank], _weight_channels_first=True), 1
    if op.name == "Pooling" and not is_channels_last(given["layout"]):
        return op.replace(layout=_LAYOUTS[rank]), 1
    if op.name == "BatchNorm" and given["axis"] % rank == 1:
        return op.replace(axis=-1), 1
    if op.name == "Concat" and given["dim"] % rank == 1:
        return op.replace(dim=rank - 1), len(node.inputs)
    if op.name == "Pad":
        widths = given["pad_width"]
        return op.replace(pad_width=(*widths[:2], *widths[4:], *widths[2:4])), 1
    if op.name == "UpSampling" and len(node.inputs) == 1:
        return op.replace(_channels_last=True), 1
    if op.name == "take" and len(node.inputs[1].spec.shape) == 1 and given["axis"] % rank > 1:
        return op.replace(axis=given["axis"] % rank - 1), 1
    if isinstance(op, Pointwise | Copy | Cast) and len(node.outputs) == 1:
        return op, len(node.inputs)
    return None


def _converted(value: Value, spec: Spec, to_last: bool) -> Value:
    """`spec` is that of the channels-first form."""
    batch, channels, *sizes = spec.shape
    if channels == 1 or math.prod(sizes) == 1:
        op = make("_reshape", shape=(batch, *sizes, channels) if to_last else spec.shape)
    else:
        axes = range(len(spec.shape))
        op = make("transpose", axes=(0, *axes[2:], 1) if to_last else (0, axes[-1], *axes[1:-1]))
    return with_outputs(stand_in(value, op, value).node)[0]
