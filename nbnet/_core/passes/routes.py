"""All the backward passes of one graph, and the values that forward has to keep for them."""

import contextlib
import copy
from collections.abc import Sequence
from typing import NamedTuple

from ..ir.binding import Binding
from ..ir.errors import AutogradError
from ..ir.graph import Graph, Value
from .gradient import Backward, differentiate
from .mirror import mirror


class Route(NamedTuple):
    """One backward pass: from the outputs that have a gradient to the inputs that get one."""

    backward: Backward
    saved: list[int]  # which of the saved arrays it reads
    reached: list[int]  # which inputs get a gradient


class Routes:
    """`outputs` are the graph's, followed by the other values that forward must keep.

    `sources` says which arrays to save, by position among the inputs followed by `outputs`.
    """

    def __init__(
        self, graph: Graph, wanted: Sequence[bool], visible: int, dropped: set[Value]
    ) -> None:
        self.graph, self._dropped = graph, dropped
        self._wanted = [node for node, flag in zip(graph.inputs, wanted, strict=True) if flag]
        self._passes: dict[tuple[Value, ...], Backward] = {}
        self._saved = self._find_saved(graph.outputs[:visible])
        inputs = [Value(node) for node in graph.inputs]
        at_hand = {*inputs, *graph.outputs}
        self.outputs = [*graph.outputs, *(value for value in self._saved if value not in at_hand)]
        position = {value: i for i, value in reversed([*enumerate(inputs + self.outputs)])}
        self.sources = [position[value] for value in self._saved]
        # Saved states of its own, which backward is meant to read as they are by then.
        self.own = {self._saved[value] for value in _only_mutated(graph) if value in self._saved}
        self.title = graph.nodes[0].op_name if len(graph.nodes) == 1 else "a graph"

    @property
    def is_flat(self) -> bool:
        """Whether no input can get a gradient."""
        return bool(self._passes) and not any(each.reached for each in self._passes.values())

    def _find_saved(self, heads: Sequence[Value]) -> dict[Value, int]:
        try:
            saved = self._differentiate(heads).saved
        except AutogradError:
            # That is an error only if backward comes this way; the other outputs still work.
            saved = []
            for head in heads:
                with contextlib.suppress(AutogradError):
                    saved += self._differentiate([head]).saved
        return {value: index for index, value in enumerate(dict.fromkeys(saved))}

    def _differentiate(self, heads: Sequence[Value]) -> Backward:
        key = tuple(heads)
        if key not in self._passes:
            backward = differentiate(self.graph, heads, self._wanted)
            self._passes[key] = mirror(backward, self._dropped)
        return self._passes[key]

    def route(self, present: Sequence[bool]) -> Route:
        """The backward pass from the outputs marked `present`."""
        heads = [value for value, flag in zip(self.outputs, present, strict=True) if flag]
        backward = self._differentiate(heads)
        if not all(map(self._saved.__contains__, backward.saved)):
            raise AutogradError("This second derivative needs a value that was not saved.")
        position = {node: index for index, node in enumerate(self.graph.inputs)}
        saved = [self._saved[value] for value in backward.saved]
        return Route(backward, saved, [position[node] for node in backward.reached])

    def without_mirroring(self) -> "Routes":
        wanted = [node in self._wanted for node in self.graph.inputs]
        return Routes(self.graph, wanted, len(self.graph.outputs), set())

    def without_sizes(self, binding: Binding) -> "Routes":
        """The same routes through the same saved values, for the sizes of one call."""
        new, other = binding.copies(self.graph), copy.copy(self)
        inputs = [new[Value(node)].node for node in self.graph.inputs]
        other.graph = Graph([new[value] for value in self.graph.outputs], inputs)
        other._wanted = [new[Value(node)].node for node in self._wanted]
        other._dropped = {new[value] for value in self._dropped}
        other._saved = {new[value]: index for value, index in self._saved.items()}
        other.outputs, other._passes = [new[value] for value in self.outputs], {}
        return other


def _only_mutated(graph: Graph) -> set[Value]:
    mutated, read = set[Value](), set[Value]()
    for node in graph.nodes:
        changed = node.operator.mutated_inputs()
        for index, value in enumerate(node.inputs):
            (mutated if index in changed else read).add(value)
    return mutated - read
