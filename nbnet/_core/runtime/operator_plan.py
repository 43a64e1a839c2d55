"""The plan of one operator: a function of NumPy arrays if it is tiny, and otherwise a kernel."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backends.gpus import opened as gpus
from ..backends.kernel import WEIGHT, Kernel, Task
from ..backends.lower import Backends, can_overwrite_input, is_worth_compiling, lower
from ..backends.numpy.direct import direct
from ..backends.numpy.kernels import Deliver, Idle, evaluate, quietly
from ..backends.staging import Transfer, memory_of
from ..ir.cache import BoundedCache
from ..ir.dtype import DType
from ..ir.graph import next_serial
from ..ir.infer import graph_of_call, infer, infer_outputs, single_node_graph
from ..ir.op import Op, make
from ..ir.site import Site
from ..ir.spec import Device, Req, Spec
from ..library.convolution import Convolution
from ..passes.memory import Why
from ..passes.pipeline import Options
from ..passes.routes import Routes
from .array import Array, Handle
from .derivative import Derivative
from .describe import describe_call
from .destinations import check_destinations
from .devices import check_together
from .engine import engine
from .launch import launch, run_python
from .packed import is_used_again, packed_for_operator
from .plan import Links, Plan
from .scopes import thread
from .seeds import draw_seed
from .storage import Storage, new_storage
from .tape import Link, note_partial_write

_MOVERS = ("_copy", "Cast", "_exact_cast")  # whose result may be on another device


class OperatorPlan(Plan):
    def __init__(self, task: Task) -> None:
        self.task, self.device, op = task, task.device, task.op
        self.outputs = [(spec, spec.nbytes) for spec in task.outputs]
        self.visible, self.mutated = op.visible_outputs(), op.mutated_inputs()
        self.seeded = op.is_seeded()
        self.direct: Any = None if is_worth_compiling([task]) else direct(task)
        self.makes_mask = op.gives_mask([False] * len(task.inputs))
        self.keeps_masks = op.gives_mask([True] * len(task.inputs))
        self._may_pack = isinstance(op, Convolution) and self.device.kind != "gpu"
        self._kernels: dict[tuple[bool, DType | None], Kernel] = {}
        self._derivatives: BoundedCache[tuple, Derivative] = BoundedCache(32)

    @staticmethod
    def of(op: Op, specs: tuple[Spec, ...], device: Device) -> "OperatorPlan":
        return OperatorPlan(Task(op, specs, infer_outputs(op, specs), device=device))

    def output_specs(self, callee: Op, arrays: Sequence[Array], site: Site) -> Sequence[Spec]:
        return self.task.outputs

    def derivative(self, callee: Op, links: list[Link | None]) -> Derivative:
        key = callee.scalars
        if None in links:
            key += tuple([link is None for link in links])
        if (derivative := self._derivatives.get(key)) is None:
            graph = graph_of_call(callee, self.task.inputs, self.task.outputs)
            routes = Routes(graph, [link is not None for link in links], self.visible, set())
            derivative = Derivative(routes, self.device, Options(Backends(self.device)))
            self._derivatives.keep(key, derivative)
        return derivative

    def is_flat(self, callee: Op, links: list[Link | None]) -> bool:
        return self.derivative(callee, links).routes.is_flat

    def run(
        self,
        callee: Op,
        arrays: list[Array],
        links: Links,
        out: Sequence[Handle] | None,
        view_at: int | None,
        serial: int,
        site: Site,
    ) -> list[Array]:
        if gpus and callee.name not in _MOVERS:
            everything = arrays + [handle._array for handle in out or ()]
            names = [*callee.input_names(), *callee.output_names()]
            check_together(callee.name, names, everything, self.device)
        values, observer = None, thread.scopes.observer
        if self.direct and out is view_at is observer is None:
            with engine.turn:
                if (values := engine.ready_values(arrays)) is not None:
                    result = quietly().run(self.direct, values, callee.scalars)
        if values is not None:
            spec, nbytes = self.outputs[0]
            results = [Array(Storage(nbytes, self.device, result), 0, spec, result)]
        elif view_at is not None:
            results = [Array(arrays[0].storage, arrays[0].offset + view_at, self.outputs[0][0])]
            if observer is not None:
                requests = [(Req.INPLACE, Why.SAME_BYTES)]
                operation = describe_call(callee, arrays, results, requests, serial, site)
                reads = [array.storage for array in arrays]
                launch(Idle(), arrays + results, callee.scalars, reads, [], [], site, operation)
        else:
            results = [] if out is None else self._destinations(callee, out, arrays, links, site)
            given = len(results)
            for spec, nbytes in self.outputs[given:]:
                results.append(Array(new_storage(nbytes, self.device), 0, spec))
            self._push(callee, arrays, results, given, serial, site)
        if self.makes_mask or (self.keeps_masks and arrays[0].storage.mask_version >= 0):
            _mark_mask(callee, arrays, results[0])
        return results

    def _destinations(
        self, op: Op, out: Sequence[Handle], arrays: list[Array], links: Links, site: Site
    ) -> list[Array]:
        """The arrays of `out`. An input that backward may need as it was is replaced by a copy."""
        specs = self.task.outputs[: self.visible]
        if len(out) == 1 == len(specs) and self._converts_to(dtype := out[0]._array.spec.dtype):
            specs = (Spec(specs[0].shape, dtype),)
        results = check_destinations(op, specs, out, links)
        if links is not None and any(links):
            overwritten = {array.storage for array in results}
            arrays[:] = [_copy_of(x, site) if x.storage in overwritten else x for x in arrays]
        return results

    def _converts_to(self, dtype: DType) -> bool:
        """Whether a destination may be of another type, as in `counts /= 2`. It must hold all."""
        task = self.task
        if dtype is task.outputs[0].dtype or not task.op.promotion:
            return False
        return any(spec.dtype.kind != "f" for spec in task.inputs)

    def _kernel(self, arrays: list[Array], results: list[Array], overlapping: bool) -> Kernel:
        if gpus and self.task.op.name == "_copy":
            origin, goal = (memory_of(x[0].storage.device) for x in (arrays, results))
            if origin != goal:
                return Transfer(results[0].spec, origin, goal)
        key = (overlapping, results[0].spec.dtype if results else None)
        if (kernel := self._kernels.get(key)) is None:
            task = self.task._replace(outputs=tuple(array.spec for array in results))
            kernel = self._kernels[key] = lower(task, [Req.WRITE] * len(results), overlapping)
        return kernel

    @functools.cached_property
    def _with_packed_weight(self) -> Kernel:
        return lower(self.task._replace(steady=True, exact=True), [Req.WRITE] * len(self.outputs))

    def _push(
        self, op: Op, arrays: list[Array], results: list[Array], given: int, serial: int, site: Site
    ) -> None:
        """The first `given` results are arrays that existed before."""
        reads = [array.storage for array in arrays]
        writes = [array.storage for array in results]
        changed, overlapping = results[:given], False
        for result in changed:
            for array in arrays:
                if array.storage is result.storage and not _is_same(op, array, result):
                    overlapping |= array.overlaps(result)
            if result.spec.nbytes != result.storage.nbytes:
                reads.append(result.storage)
        kept = writes[:given]
        for index in self.mutated:
            writes.append(reads[index])
            kept.append(reads[index])
            changed.append(arrays[index])
        operation = None
        if thread.scopes.observer is not None:
            requests = [_request(op, arrays, each, given) for each in results]
            operation = describe_call(op, arrays, results, requests, serial, site)
        if op.runs_python:
            run_python(op, arrays, results, operation)
            return
        scalars = (*op.scalars, draw_seed()) if self.seeded else op.scalars
        kernel = self._kernel(arrays, results, overlapping)
        operands = arrays + results
        if self._may_pack and not given and operation is None and is_used_again(arrays[WEIGHT]):
            steady = self._with_packed_weight
            if steady.packing and (
                copy := packed_for_operator(arrays[WEIGHT], steady.packing, site)
            ):
                kernel, operands[WEIGHT] = steady, copy
                reads.append(copy.storage)
        launch(kernel, operands, scalars, reads, writes, kept, site, operation)
        for array in changed:
            if array.storage.saved_by is not None and array.spec.nbytes != array.storage.nbytes:
                note_partial_write(array)


class ComputedPlan(OperatorPlan):
    """For one call whose shapes depend on values, and which has been computed to learn them."""

    def __init__(self, op: Op, arrays: Sequence[Array], device: Device) -> None:
        graph, specs = single_node_graph(op, len(arrays)), tuple(x.spec for x in arrays)
        known = infer(graph, dict(zip(graph.inputs, specs, strict=True)))
        for array in arrays:
            engine.wait_to_read(array.storage)
        seed = {"seed": draw_seed()} if op.is_seeded() else {}
        found = zip(evaluate(op, [x.view() for x in arrays], **seed), graph.outputs, strict=True)
        self._results = [np.array(x, known[value].dtype) for x, value in found]
        outputs = tuple(Spec(each.shape, each.dtype) for each in self._results)
        super().__init__(Task(op, specs, outputs, device=device))
        self.seeded = False

    def _kernel(self, arrays: list[Array], results: list[Array], overlapping: bool) -> Kernel:
        return Deliver(self._results)


def _copy_of(array: Array, site: Site) -> Array:
    op = make("_copy")
    plan = OperatorPlan.of(op, (array.spec,), array.storage.device)
    return plan.run(op, [array], None, None, None, next_serial(), site)[0]


def _mark_mask(op: Op, arrays: Sequence[Array], result: Array) -> None:
    if op.gives_mask([array.is_mask for array in arrays]):
        result.mark_as_mask()


def _is_same(op: Op, array: Array, result: Array) -> bool:
    """Whether `op` may write `result` straight over `array`."""
    return array.offset == result.offset and array.spec == result.spec and can_overwrite_input(op)


def _request(op: Op, arrays: Sequence[Array], result: Array, given: int) -> tuple[Req, Why]:
    if not given:
        return Req.WRITE, Why.NEW
    in_place = any(each.storage is result.storage and _is_same(op, each, result) for each in arrays)
    return (Req.INPLACE if in_place else Req.WRITE), Why.REQUESTED
