"""Expansions: a 1x1 convolution joins the depthwise or grouped one that alone reads its result."""

import math
from collections.abc import Callable
from typing import Any

from ..ir.graph import Graph, Node, Value
from ..ir.op import holds_size, make
from ..ir.spec import Shape
from ..primitives.convolution import Filters
from ..primitives.epilogue import WithEpilogue


def join_expansions(graph: Graph, suits: Callable[[Shape, Shape, Filters], bool]) -> Graph:
    """It follows `join_epilogues`. `suits` gets the shapes around the 1x1, and the next filters."""
    pairs = [x for x in graph.nodes if _is_in_groups(x) and _is_expansion(x.inputs[0].node)]
    if not pairs:
        return graph
    readers, outputs, mutated = graph.consumers(), set(graph.outputs), graph.mutated()

    def can_join(node: Node) -> bool:
        wide = node.inputs[0]
        if len(readers[wide]) > 1 or wide in outputs or not mutated.isdisjoint(wide.node.inputs):
            return False
        return suits(wide.node.inputs[0].spec.shape, wide.spec.shape, _layer(node).filters)

    def join(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if node not in chosen:
            return None
        first, second, op = inputs[0].node, _layer(node), node.operator
        count = len(first.inputs) + len(second.input_names()) - 1
        joined = make("_expanded_groups", first=first.op, second=second, num_args=count)
        taken = (*first.inputs, *inputs[1:])
        if isinstance(op, WithEpilogue):
            joined = op.replace(first=joined, num_args=len(taken)).with_scalars(op.scalars)
        replaces = tuple(old for each in (first, node) for old in each.replaces or (each,))
        return node.derive(op=joined, inputs=taken, replaces=replaces).outputs

    chosen = set(filter(can_join, pairs))
    return graph.rewritten(join) if chosen else graph


def _layer(node: Node) -> Any:
    return node.op.layer if isinstance(node.op, WithEpilogue) else node.op


def _is_convolution(node: Node) -> bool:
    op = _layer(node)
    return op is not None and op.name == "Convolution" and op.layout == "NHWC"


def _is_in_groups(node: Node) -> bool:
    if not _is_convolution(node):
        return False
    op = _layer(node)
    return op.num_group > 1 and op.num_filter == node.inputs[0].spec.shape[-1]


def _is_expansion(node: Node) -> bool:
    """Its epilogue may read a number for each channel, and no image."""
    if not (isinstance(node.op, WithEpilogue) and _is_convolution(node)) or holds_size(node.op):
        return False
    op = _layer(node)
    window, others = op.filters.window, node.inputs[len(op.input_names()) :]
    is_plain = {*window.kernel, *window.stride, op.num_group} == {1}
    is_unpadded = not any(window.pad + op._more_at_end)
    return is_plain and is_unpadded and all(math.prod(x.spec.shape[:-1]) == 1 for x in others)
