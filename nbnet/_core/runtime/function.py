"""A graph as a function of arrays: what `hybridize`, executors and Module all call."""

import copy
import os
from collections.abc import Sequence

from ..backends.gpus import opened as gpus
from ..ir.cache import BoundedCache
from ..ir.errors import ArgumentError, InferenceError
from ..ir.graph import Graph, Node, Value, masks_in, next_serial
from ..ir.infer import infer_fully
from ..ir.spec import CPU, Device, Req, Spec
from ..passes.mirror import choose_dropped
from ..passes.partition import inline_subgraphs, partition
from ..passes.unfold import expand_composites
from . import history
from .array import Array, Handle
from .derivative import Derivative
from .devices import check_together
from .interpret import interpret
from .invoke import H
from .optimize import Specs, with_layout
from .program import Program
from .scopes import here, thread
from .storage import new_storage
from .tape import FREED, UNATTACHED, Entry, live_links

_VARIANTS = 16


class _Variant:
    """The graph compiled for one combination of specs, device, mode and wanted gradients."""

    def __init__(
        self,
        function: "GraphFunction",
        inputs: Sequence[Spec],
        device: Device,
        training: bool,
        wanted: Sequence[bool],
        stepwise: bool,
    ) -> None:
        graph, specs = function.specialised(inputs, training)
        in_place = function.in_place
        if not stepwise:
            graph, specs = with_layout(graph, specs, device)
        self.derivative = None
        if any(wanted):
            dropped, visible = choose_dropped(graph, specs, function.mirror), len(graph.outputs)
            self.derivative = Derivative(graph, specs, wanted, device, visible, dropped, in_place)
            graph = Graph(self.derivative.outputs, graph.inputs)
        self.results = [(specs[value], specs[value].nbytes) for value in graph.outputs]
        self.program = Program(
            graph, specs, [Req.WRITE] * len(graph.outputs), device, stepwise, in_place
        )


class GraphFunction:
    """Calls `graph` on one array for each of its inputs, as one entry on the tape.

    The environment is read here, once: it may partition the graph, turn in-place writes off, and
    turn mirroring on unless `mirror` decides.
    """

    def __init__(self, graph: Graph, mirror: bool | None = None) -> None:
        if (backend := os.environ.get("MXNET_SUBGRAPH_BACKEND", "")) not in ("", "NONE"):
            graph = partition(graph, backend)
        self.graph = graph = inline_subgraphs(graph)
        if any(node.operator.runs_python for node in graph.nodes):
            self.graph = graph.rewritten(_with_own_state)
        self.mirror = _switch("MXNET_BACKWARD_DO_MIRROR", False) if mirror is None else mirror
        self.in_place = _switch("MXNET_EXEC_ENABLE_INPLACE", True)
        operators = [node.operator for node in graph.nodes]
        self._dynamic = any(op.dynamic_shape or op.for_dense() is not op for op in operators)
        masks = masks_in(graph)
        self._masks = [index for index, value in enumerate(graph.outputs) if value in masks]
        self._variants: BoundedCache[tuple, _Variant] = BoundedCache(_VARIANTS)

    def specialised(self, inputs: Sequence[Spec], training: bool) -> tuple[Graph, Specs]:
        """The graph for one mode and these inputs, before any pass that makes it faster."""
        return expand_composites(*self.inferred(inputs, training))

    def inferred(self, inputs: Sequence[Spec], training: bool) -> tuple[Graph, Specs]:
        """As `specialised`, but with `np` operators as they were written."""

        def in_mode(node: Node, inputs: tuple[Value, ...]) -> list[Value]:
            return node.derive(op=node.operator.in_mode(training), inputs=inputs).outputs

        graph = self.graph.rewritten(in_mode)
        return graph, infer_fully(graph, dict(zip(graph.inputs, inputs, strict=True)))

    def __call__(
        self,
        inputs: Sequence[Handle],
        kind: type[H],
        device: Device | None = None,
        out: Sequence[Array] = (),
    ) -> list[H]:
        """The outputs, as handles of `kind`, in the arrays `out` as far as those fit."""
        scopes, site = thread.scopes, here()
        arrays = [handle._array for handle in inputs]
        device = device or (arrays[0].storage.device if arrays else CPU)
        if self._dynamic:  # no plan can be made where shapes depend on values
            return interpret(self.graph, inputs, kind, device)
        if scopes.dry_run is not None:
            if any(array.is_sparse for array in arrays):
                return interpret(self.graph, inputs, kind, device)
            return list(map(kind._wrap, history.rehearse(self.graph, site, arrays, device)))
        if gpus:
            check_together("The graph", [node.name for node in self.graph.inputs], arrays, device)
        links = live_links(inputs) if scopes.recording else []
        wanted = tuple([link is not None for link in links]) if any(links) else ()
        stepwise = scopes.observer is not None and scopes.observer.stepwise
        specs = tuple([array.spec for array in arrays])
        key = (specs, device, scopes.training, wanted, stepwise)
        if (variant := self._variants.get(key)) is None:
            if any(array.is_sparse for array in arrays):  # their specs match no variant's
                return interpret(self.graph, inputs, kind, device)
            try:
                variant = self._variants.keep(key, _Variant(self, *key))
            except InferenceError as error:
                raise history.explained(error, self.graph, site, arrays) from None

        results = [Array(new_storage(nbytes, device), 0, spec) for spec, nbytes in variant.results]
        in_use = {array.storage for array in arrays} if out else ()
        for index, array in enumerate(out):
            if array.spec == results[index].spec and array.storage not in in_use:
                results[index] = array
        serial = next_serial()
        variant.program(arrays, results, (), serial, site)
        visible = results[: len(self.graph.outputs)]
        history.remember(serial, self.graph, site, arrays, visible)
        for index in self._masks:
            visible[index].mark_as_mask()
        if variant.derivative is None:
            link = FREED if FREED in links else UNATTACHED if scopes.recording else None
            return [kind._wrap(array, link) for array in visible]
        entry = Entry(variant.derivative, serial, site, links, arrays + results)
        return [kind._wrap(array, (entry, index)) for index, array in enumerate(visible)]


def _with_own_state(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
    op = node.operator
    return node.derive(op=copy.copy(op), inputs=inputs).outputs if op.runs_python else None


def _switch(variable: str, default: bool) -> bool:
    text = os.environ.get(variable, "").lower()
    if text not in ("", "0", "1", "false", "true"):
        raise ArgumentError(f"{variable} must be 0 or 1, not {text!r}.")
    return text in ("1", "true") if text else default
