"""A graph as a callee: what `hybridize`, executors and Module all give to `invoke`."""

import copy
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from ..backends.gpus import opened as gpus
from ..backends.kernel import ALIGNMENT
from ..backends.lower import Backends
from ..ir.binding import NO_SIZES, Binding
from ..ir.cache import BoundedCache
from ..ir.collector import collector_paused
from ..ir.errors import ArgumentError, InferenceError
from ..ir.families import Family
from ..ir.graph import Graph, Node, Value, masks_in
from ..ir.infer import typed
from ..ir.op import holds_size
from ..ir.site import Site
from ..ir.size import Sizes, Whole
from ..ir.spec import Device, Spec
from ..passes.cut import is_plannable
from ..passes.partition import inline_subgraphs, partition
from ..passes.pipeline import Event, Options, prepare
from ..passes.routes import Routes
from . import history
from .array import Array, Handle
from .derivative import Derivative
from .devices import check_together
from .plan import Links, Plan
from .precision import Setting
from .program import Program
from .schedule import Schedule
from .scopes import thread
from .storage import new_storage
from .tape import Link

_PLANS = 128
_TINY, _SHARED = 1 << 11, 1 << 15  # bytes


class Prepared(NamedTuple):
    """A graph after all the passes, for any sizes that meet `options.sizes`."""

    forward: Schedule
    routes: Routes | None
    options: Options
    backward: dict[tuple, Schedule]


class GraphFunction:
    """Takes one array for each input of `graph`, and makes one entry on the tape.

    The environment is read here, once: it may partition the graph, turn in-place writes off, and
    turn mirroring on unless `mirror` decides.
    """

    name, mode_dependent = "The graph", True
    living: ClassVar[weakref.WeakSet["GraphFunction"]] = weakref.WeakSet()
    training = False
    binding = NO_SIZES  # for the symbolic sizes in its operators' attributes

    def __init__(self, graph: Graph, mirror: bool | None = None) -> None:
        if (backend := os.environ.get("MXNET_SUBGRAPH_BACKEND", "")) not in ("", "NONE"):
            graph = partition(graph, backend)
        self.graph = graph = inline_subgraphs(graph)
        if any(node.operator.runs_python for node in graph.nodes):
            self.graph = graph.rewritten(_with_own_state)
        self.mirror = _switch("MXNET_BACKWARD_DO_MIRROR", False) if mirror is None else mirror
        self.in_place = _switch("MXNET_EXEC_ENABLE_INPLACE", True)
        self.is_plannable = all(map(is_plannable, graph.nodes))
        self._has_sizes = holds_size([node.op for node in graph.nodes])
        masks = masks_in(graph)
        self.masks = [index for index, value in enumerate(graph.outputs) if value in masks]
        self.key: tuple[Any, ...] = (False,)
        self.plans: BoundedCache[tuple, Plan] = BoundedCache(_PLANS)
        self.pieces: BoundedCache[tuple, Any] = BoundedCache(_PLANS)  # if it has to be cut
        self._families: BoundedCache[tuple, Family[Prepared]] = BoundedCache(_PLANS)
        self.living.add(self)

    def forget_plans(self) -> None:
        for cache in self.plans, self.pieces, self._families:
            cache.clear()

    def _changed(self, training: bool, binding: Binding) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | {"training": training, "binding": binding}
        other.key = (training, *binding.variables.values())
        return other

    def in_mode(self, training: bool) -> Self:
        return self if training == self.training else self._changed(training, self.binding)

    def given(self, binding: Binding) -> Self:
        """This function for a call in which its symbolic sizes have these values."""
        return self._changed(self.training, binding) if self._has_sizes else self

    def written(self) -> Graph:
        """The graph of this call, as its author would see it."""
        return self.binding.graph(self.graph)

    def prepared(
        self, specs: Sequence[Spec], device: Device, wanted: Sequence[bool], stepwise: bool
    ) -> tuple[Prepared, Binding]:
        """What serves these specs, which has most likely been made for an earlier call."""
        own = list(self.binding.variables.values())

        def prepare_for(numbers: Sequence[Whole], sizes: Sizes) -> Prepared:
            rest: Any = iter(numbers)
            binding = Binding(sizes, dict(zip(self.binding.variables, rest, strict=False)))
            inputs = [Spec(tuple([next(rest) for _ in shape]), dtype) for shape, dtype in specs]
            return self.prepare(inputs, device, wanted, stepwise, binding)

        numbers: Any = [*own, *[size for spec in specs for size in spec.shape]]
        if stepwise:  # the debugger shows plain numbers
            return prepare_for(numbers, Sizes()), NO_SIZES
        key = (device, self.training, *wanted, *[(len(shape), dtype) for shape, dtype in specs])
        family = self._families.get(key) or self._families.keep(key, Family())
        return family.find(numbers, prepare_for)

    @collector_paused()
    def prepare(
        self,
        specs: Sequence[Spec],
        device: Device,
        wanted: Sequence[bool],
        stepwise: bool,
        binding: Binding,
        listener: Callable[[Event], None] | None = None,
    ) -> Prepared:
        target, sizes = Backends(device), binding.sizes
        options = Options(
            target, sizes, stepwise, self.mirror, self.in_place, listener, Setting.precision
        )
        graph = typed(self.graph, specs, lambda op: binding[op].in_mode(self.training))
        plan, routes = prepare(graph, wanted, options)
        return Prepared(
            Schedule(plan, device, stepwise, predicts=routes is None), routes, options, {}
        )


class GraphPlan(Plan):
    """The Programs of a graph for one list of specs: one for each set of wanted gradients."""

    def __init__(self, function: GraphFunction, device: Device) -> None:
        self.device, self.visible = device, len(function.graph.outputs)
        self._variants: dict[tuple, tuple[Program, Derivative | None]] = {}

    def output_specs(self, callee: Any, arrays: Sequence[Array], site: Site) -> Sequence[Spec]:
        try:
            graph = typed(callee.written(), [array.spec for array in arrays])
        except InferenceError as error:
            raise history.explained(error, callee, site, arrays) from None
        return [value.spec for value in graph.outputs]

    def derivative(self, callee: GraphFunction, links: list[Link | None]) -> Derivative:
        _, derivative = self._variants[_variant_of(links)]
        assert derivative is not None
        return derivative

    def run(
        self,
        callee: GraphFunction,
        arrays: list[Array],
        links: Links,
        out: Sequence[Handle] | None,
        view_at: int | None,
        serial: int,
        site: Site,
    ) -> list[Array]:
        """The results are in the arrays of `out` as far as those fit."""
        if gpus:
            names = [node.name for node in callee.graph.inputs]
            check_together(callee.name, names, arrays, self.device)
        key = _variant_of(links)
        if (variant := self._variants.get(key)) is None:
            try:
                variant = self._variants[key] = self._bind(callee, arrays, *key)
            except InferenceError as error:
                raise history.explained(error, callee, site, arrays) from None
        program = variant[0]
        results = self._room_for(program.results)
        in_use = {array.storage for array in arrays} if out else ()
        for index, handle in enumerate(out or ()):
            if handle._array.spec == results[index].spec and handle._array.storage not in in_use:
                results[index] = handle._array
        program(arrays, results, (), serial, site)
        for index in callee.masks:
            results[index].mark_as_mask()
        return results

    def _room_for(self, results: Sequence[tuple[Spec, int]]) -> list[Array]:
        """Tiny values that only backward reads share a storage, which is quicker to make."""
        device = self.device
        apart = self.visible if thread.scopes.observer is None else len(results)
        arrays = [Array(new_storage(nbytes, device), 0, spec) for spec, nbytes in results[:apart]]
        shared, offset = None, 0
        for spec, nbytes in results[apart:]:
            if nbytes > _TINY:
                arrays.append(Array(new_storage(nbytes, device), 0, spec))
                continue
            if shared is None or offset + nbytes > _SHARED:
                shared, offset = new_storage(_SHARED, device), 0
            arrays.append(Array(shared, offset, spec))
            offset += -(-nbytes // ALIGNMENT) * ALIGNMENT
        return arrays

    def _bind(
        self, callee: GraphFunction, arrays: list[Array], wanted: Sequence[bool], stepwise: bool
    ) -> tuple[Program, Derivative | None]:
        specs = [array.spec for array in arrays]
        (forward, routes, options, backward), binding = callee.prepared(
            specs, self.device, wanted, stepwise
        )
        program = Program(forward, binding)
        if routes is None:
            return program, None
        return program, Derivative(routes, self.device, options, binding, backward)


def _variant_of(links: Links) -> tuple[tuple[bool, ...], bool]:
    observer = thread.scopes.observer
    wanted = tuple([link is not None for link in links]) if links and any(links) else ()
    return wanted, observer is not None and observer.stepwise


def _with_own_state(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
    op = node.operator
    return node.derive(op=copy.copy(op), inputs=inputs).outputs if op.runs_python else None


def _switch(variable: str, default: bool) -> bool:
    text = os.environ.get(variable, "").lower()
    if text not in ("", "0", "1", "false", "true"):
        raise ArgumentError(f"{variable} must be 0 or 1, not {text!r}.")
    return text in ("1", "true") if text else default
