"""The backward passes of one graph at one set of shapes, compiled as the tape asks for them."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..ir.errors import AutogradError
from ..ir.graph import Graph, Value
from ..ir.spec import Device, Req, Spec
from ..passes.gradient import Backward, differentiate
from ..passes.mirror import mirror
from .program import Program
from .shortcut import Shortcut


class Route(NamedTuple):
    """One backward pass: from the outputs that have a gradient to the inputs that get one."""

    backward: Backward
    saved: list[int]  # which of the saved arrays it reads
    reached: list[int]  # which inputs get a gradient
    shortcut: Shortcut | None


class Derivative:
    """An imperative call is a graph of one node, so every tape entry runs through one of these.

    `outputs` are the graph's, followed by the other values that forward must keep. `sources` says
    which arrays to save, by position among the inputs followed by `outputs`.
    """

    def __init__(
        self,
        graph: Graph,
        specs: Mapping[Value, Spec],
        wanted: Sequence[bool],
        device: Device,
        visible: int,
        dropped: set[Value] | None = None,
        in_place: bool = True,
    ) -> None:
        self._graph, self._specs, self.device = graph, specs, device
        self._dropped, self._in_place = dropped or set(), in_place
        self._wanted = [node for node, flag in zip(graph.inputs, wanted, strict=True) if flag]
        self._passes: dict[tuple[Value, ...], Backward] = {}
        self._routes: dict[tuple, Route] = {}
        self._programs: dict[tuple, Program] = {}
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
            backward = differentiate(self._graph, self._specs, heads, self._wanted)
            self._passes[key] = mirror(backward, self._specs, self._dropped)
        return self._passes[key]

    def route(self, present: tuple[bool, ...]) -> Route:
        """The backward pass from the outputs marked `present`."""
        if (route := self._routes.get(present)) is None:
            heads = [value for value, flag in zip(self.outputs, present, strict=True) if flag]
            backward = self._differentiate(heads)
            if any(value not in self._saved for value in backward.saved):
                raise AutogradError("This second derivative needs a value that was not saved.")
            saved = [self._saved[value] for value in backward.saved]
            position = {node: index for index, node in enumerate(self._graph.inputs)}
            reached = [position[node] for node in backward.reached]
            shortcut = None
            if self.device.kind != "gpu":
                shortcut = Shortcut.of(backward.graph, backward.specs, len(heads))
            route = self._routes[present] = Route(backward, saved, reached, shortcut)
        return route

    def program(
        self, present: tuple[bool, ...], deliveries: tuple[Req | int | None, ...], stepwise: bool
    ) -> Program:
        """The Program of a route.

        For each input reached, `deliveries` has its request, or the position of an earlier one
        that is the same array, or None if its gradient is not wanted after all.
        """
        key = (present, deliveries, stepwise)
        if (program := self._programs.get(key)) is None:
            owners = [i if isinstance(each, Req) else each for i, each in enumerate(deliveries)]
            backward = self.route(present).backward.merged(owners)
            reqs = [each for each in deliveries if isinstance(each, Req)]
            program = Program(
                backward.graph,
                backward.specs,
                reqs,
                self.device,
                stepwise,
                self._in_place,
                backward.active,
            )
            self._programs[key] = program
        return program


def _only_mutated(graph: Graph) -> set[Value]:
    mutated, read = set[Value](), set[Value]()
    for node in graph.nodes:
        changed = node.operator.mutated_inputs()
        for index, value in enumerate(node.inputs):
            (mutated if index in changed else read).add(value)
    return mutated - read
