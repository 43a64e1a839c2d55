"""Simplifying: steps that only move or convert values cancel, or are left to their reader.

Each rule takes a node and its new inputs, and gives the node's new outputs or None.
"""

import math
from collections.abc import Callable
from typing import Any

from ..ir.dtype import BOOL
from ..ir.graph import Graph, Node, Value
from ..ir.infer import with_outputs
from ..ir.op import Op, make
from ..ir.size import example_of
from ..ir.spec import Shape
from ..primitives.plumbing import Copy
from ..primitives.pointwise import Pointwise
from ..primitives.transpose import Permutation

Inputs = tuple[Value, ...]
Rule = Callable[[Node, Inputs], list[Value] | None]

_HEADS_SECOND = (0, 2, 1, 3)


def simplify(graph: Graph) -> Graph:
    """`graph` with the same inputs and outputs."""
    if not any(map(_may_apply, graph.nodes)):
        return graph
    # A rule reads a value later than its first reader did, so that value must stay as it is.
    mutated, has_changed = graph.mutated(), False
    if not all(value.node.is_variable for value in mutated):
        return graph

    def rewrite(node: Node, inputs: Inputs) -> list[Value] | None:
        nonlocal has_changed
        rule = _rule_for(node.operator)
        if rule is None or not all(
            mutated.isdisjoint(_behind_views(x).node.inputs) for x in inputs
        ):
            return None
        outputs = rule(node, inputs)
        has_changed |= outputs is not None
        return outputs

    simpler = graph.rewritten(rewrite)
    return simpler if has_changed else graph


def _rule_for(op: Op) -> Rule | None:
    if isinstance(op, Permutation):
        return _join_transposes
    return _conditions_as_they_were if isinstance(op, Pointwise) else _RULES.get(op.name)


def _may_apply(node: Node) -> bool:
    """A quick look, which spares most graphs a copy."""
    if (rule := _rule_for(node.operator)) is None:
        return False
    makers = [_behind_views(value).node for value in node.inputs]
    if rule is _conditions_as_they_were:
        return any(each.op_name == "Cast" for each in makers)
    return any(isinstance(each.op, Permutation) or each.op_name == "Pad" for each in makers)


def _behind_views(value: Value) -> Value:
    while (op := value.node.op) and op.is_view() and not isinstance(op, Copy):
        value = value.node.inputs[0]
    return value


def _made(like: Node, name: str, *inputs: Value, **attributes: Any) -> Value:
    return with_outputs(like.derive(op=make(name, **attributes), inputs=inputs))[0]


def _order_of(value: Value) -> Shape | None:
    op = value.node.op
    return op.order(len(value.spec.shape)) if isinstance(op, Permutation) else None


# ---- Transposes


def _join_transposes(node: Node, inputs: Inputs) -> list[Value] | None:
    """Two become one or none, even if axes are split or merged in between."""
    earlier = _behind_views(inputs[0])
    if (first := _order_of(earlier)) is None or 0 in map(example_of, earlier.spec.shape):
        return None
    source, shape = earlier.node.inputs[0], inputs[0].spec.shape
    if earlier != inputs[0]:
        if (first := _regrouped(earlier.spec.shape, first, shape)) is None:
            return None
        unmoved = tuple(shape[first.index(axis)] for axis in range(len(shape)))
        source = _made(node, "_reshape", source, shape=unmoved)
    order = tuple(first[axis] for axis in _order_of(Value(node)) or ())
    moved = [axis for axis in order if not _is_same(source.spec.shape[axis], 1)]
    if moved != sorted(moved):
        return [_made(node, "transpose", source, axes=order)]
    if order == tuple(sorted(order)):
        return [source]
    return [_made(node, "_reshape", source, shape=node.specs[0].shape)]


def _regrouped(old: Shape, order: Shape, new: Shape) -> Shape | None:
    """The order for a transpose that follows the reshape from `old` to `new`, and not leads it."""
    # For each axis of `new`: the place that it has before the transpose.
    places: list[tuple[int, int]] = []
    waiting = [(axis, size) for axis, size in zip(order, old, strict=True) if not _is_same(size, 1)]
    kept = sorted(axis for axis, _ in waiting)
    axes: list[int] = []
    sizes: list[int] = []
    parts: list[int] = []
    for size in new:
        parts.append(size)
        while waiting and example_of(math.prod(sizes)) < example_of(math.prod(parts)):
            axis, length = waiting.pop(0)
            if axes and kept.index(axis) != kept.index(axes[-1]) + 1:
                return None  # axes that are merged were not neighbours
            axes, sizes = [*axes, axis], [*sizes, length]
        places.append((axes[0] if axes else -1, len(places)))
        if _is_same(math.prod(sizes), math.prod(parts)):
            axes, sizes, parts = [], [], []
    return None if parts else tuple(map(sorted(places).index, places))


def _is_same(size: Any, other: Any) -> bool:
    """Asking `==` ties the graph to the answer, so it is asked only where that will be yes."""
    return example_of(size) == example_of(other) and bool(size == other)


def _transposed_factors(node: Node, inputs: Inputs) -> list[Value] | None:
    """A product reads a transposed matrix as it is."""
    op: Any = node.operator
    rank = len(node.specs[0].shape)
    turned = [_order_of(x) == (*range(rank - 2), rank - 1, rank - 2) for x in inputs]
    if not any(turned):
        return None
    factors = [x.node.inputs[0] if turn else x for x, turn in zip(inputs, turned, strict=True)]
    flags = {"transpose_a": op.transpose_a != turned[0], "transpose_b": op.transpose_b != turned[1]}
    return node.derive(op=op.replace(**flags), inputs=tuple(factors)).outputs


def _heads_in_place(node: Node, inputs: Inputs) -> list[Value] | None:
    """Attention finds each head's rows by itself."""
    op: Any = node.operator
    if op.layout != "BHLD" or any(_order_of(x) != _HEADS_SECOND for x in inputs[:3]):
        return None
    other = op.replace(layout="BLHD")
    other = other.pinned(op.training) if op.is_pinned else other
    taken = (*(x.node.inputs[0] for x in inputs[:3]), *inputs[3:])
    out, *hidden = with_outputs(node.derive(op=other, inputs=taken))
    return [_made(node, "transpose", out, axes=_HEADS_SECOND), *hidden]


# ---- Conversions


def _conditions_as_they_were(node: Node, inputs: Inputs) -> list[Value] | None:
    """A comparison's 0s and 1s need not become bools and back, which would keep fusion out."""
    dtype = node.specs[0].dtype

    def unconverted(flags: Value) -> Value:
        if flags.node.op_name != "Cast" or flags.spec.dtype is not BOOL:
            return flags
        [source] = flags.node.inputs
        is_condition = isinstance(op := source.node.op, Pointwise) and op.formula.is_condition()
        return (
            source if is_condition and not source.output and source.spec.dtype is dtype else flags
        )

    sources = tuple(map(unconverted, inputs))
    if sources == inputs or dtype.kind != "f":
        return None
    return [*sources] if node.op_name == "Cast" else node.derive(inputs=sources).outputs


def _own_padding(node: Node, inputs: Inputs) -> list[Value] | None:
    """A convolution pads with zeros by itself."""
    op: Any = node.operator
    pad: Any = inputs[0].node.op
    if inputs[0].node.op_name != "Pad" or pad.mode != "constant" or pad.constant_value != 0:
        return None
    window, before, after = op.filters.window, pad.pad_width[::2], pad.pad_width[1::2]
    if pad.has_sizes or window.channels_last or any(before[:2] + after[:2]):
        return None
    extra = tuple(end - start for start, end in zip(before[2:], after[2:], strict=True))
    # Only a strided one is sure not to count on equal borders.
    if min(extra) < 0 or (any(extra) and max(window.stride) == 1):
        return None
    widths = tuple(own + more for own, more in zip(window.pad, before[2:], strict=True))
    padded = op.replace(pad=widths, _more_at_end=extra)
    return node.derive(op=padded, inputs=(inputs[0].node.inputs[0], *inputs[1:])).outputs


_RULES: dict[str, Rule] = {
    "_matmul": _transposed_factors,
    "scaled_dot_product_attention": _heads_in_place,
    "Cast": _conditions_as_they_were,
    "Convolution": _own_padding,
}
