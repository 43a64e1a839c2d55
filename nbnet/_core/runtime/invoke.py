"""`invoke`: the one way in for an imperative call."""

import sys
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ..backends.gpus import opened as gpus
from ..backends.kernel import Kernel, Task
from ..backends.lower import can_overwrite_input, is_worth_compiling, lower
from ..backends.numpy.kernel import Deliver, Idle, direct, evaluate, quietly
from ..backends.staging import Transfer, memory_of
from ..ir.cache import BoundedCache
from ..ir.errors import ArgumentError, AutogradError, DTypeError, InferenceError, ShapeError
from ..ir.graph import Value, next_serial
from ..ir.infer import infer, infer_outputs, single_node_graph
from ..ir.op import Op, make
from ..ir.site import Site, site_above
from ..ir.spec import CPU, Device, Req, Spec, format_shape
from ..library.defined import Composite
from ..passes.memory import Why
from ..primitives.control_flow import ControlFlow
from . import history
from .array import Array, Handle
from .derivative import Derivative
from .describe import describe_call
from .devices import check_together
from .engine import engine
from .launch import launch, run_python
from .scopes import here, thread
from .seeds import draw_seed
from .storage import Storage, new_storage
from .tape import (
    FREED,
    UNATTACHED,
    Entry,
    Link,
    check_overwrite,
    live_links,
    note_partial_write,
    note_unrecorded_write,
)

H = TypeVar("H", bound=Handle)

_MOVERS = ("_copy", "Cast", "_exact_cast")  # whose result may be on another device


class _Plan:
    """What is worked out once for an operator, a device and the specs of its inputs."""

    def __init__(self, task: Task, device: Device) -> None:
        self.task, self.device = task, device
        self.outputs = [(spec, spec.nbytes) for spec in task.outputs]
        self.visible = task.op.visible_outputs()
        self.mutated = task.op.mutated_inputs()
        self.seeded = task.op.is_seeded()
        plain = not (task.op.runs_python or task.op.dynamic_shape or is_worth_compiling([task]))
        self.direct: Any = direct(task) if plain else None
        self.makes_mask = task.op.gives_mask([False] * len(task.inputs))
        self.keeps_masks = task.op.gives_mask([True] * len(task.inputs))
        self.kernels: dict[bool, Kernel] = {}
        self.derivatives: BoundedCache[tuple, Derivative] = BoundedCache(32)

    def converting_to(self, dtype: np.dtype) -> "_Plan":
        """For a destination of another type, as in `counts /= 2`. It has to hold the results."""
        task = self.task
        if not task.op.promotion or all(spec.dtype.kind == "f" for spec in task.inputs):
            return self
        outputs = (Spec(task.outputs[0].shape, dtype), *task.outputs[1:])
        key = (task.op.key, self.device, task.inputs, dtype)
        return _plans.get(key) or _plans.keep(
            key, _Plan(task._replace(outputs=outputs), self.device)
        )

    def kernel(self, overlapping: bool) -> Kernel:
        if overlapping not in self.kernels:
            reqs = [Req.WRITE] * len(self.outputs)
            self.kernels[overlapping] = lower(self.task, reqs, overlapping)
        return self.kernels[overlapping]

    def derivative(self, op: Op, links: Sequence[Link | None]) -> Derivative:
        key = op.scalars
        for link in links:
            key += (link is None,)
        if (derivative := self.derivatives.get(key)) is None:
            wanted = [link is not None for link in links]
            graph = single_node_graph(op, len(wanted))
            values = [*map(Value, graph.inputs), *graph.outputs]
            specs = dict(zip(values, self.task.inputs + self.task.outputs, strict=True))
            derivative = Derivative(graph, specs, wanted, self.device, self.visible)
            self.derivatives.keep(key, derivative)
        return derivative


_plans: BoundedCache[tuple, _Plan] = BoundedCache(4096)


def invoke(
    op: Op,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None = None,
    device: Device | None = None,
    view_at: int | None = None,
    site: Site | None = None,
) -> Sequence[H]:
    """Apply `op`, and return its visible outputs as handles of `kind`.

    They are written into `out` if that is given. With `view_at`, the caller knows that the one
    output is a run of the first input's bytes from that offset, and gets a view of them.
    """
    scopes = thread.scopes
    site = site or site_above(sys._getframe(1), scopes.block)
    if op.mode_dependent:
        op = op.in_mode(scopes.training)
    # Plain loops cost a third of what a comprehension or `map` does, which counts on this path.
    arrays, specs = [], []
    for handle in inputs:
        arrays.append(handle._array)
        specs.append(handle._array.spec)
    if device is None:
        device = arrays[0].storage.device if arrays else CPU
    key = (op.key, device, tuple(specs))
    computed = None
    if (plan := _plans.get(key)) is None:
        if isinstance(op, ControlFlow):
            from .control_flow import invoke_control_flow  # which is built on `invoke`

            return invoke_control_flow(op, inputs, kind, device)
        if isinstance(op, Composite):
            from .composite import invoke_composite  # which is built on `invoke`

            return invoke_composite(op, inputs, kind, out, device, site)
        # No plan is ever kept for a sparse call, so each one comes this way.
        if op.for_dense() is not op or any(array.is_sparse for array in arrays):
            return _invoke_sparse(op, inputs, kind, out, device)
        op = op.settled(arrays)
        plan, computed = _make_plan(key, op, arrays, device, site)
    if gpus and op.name not in _MOVERS:
        everything = arrays + [handle._array for handle in out or ()]
        check_together(op.name, [*op.input_names(), *op.output_names()], everything, device)
    links = live_links(inputs) if scopes.recording else None

    values = None
    if plan.direct and out is view_at is scopes.observer is scopes.dry_run is None:
        with engine.turn:
            if (values := engine.ready_values(arrays)) is not None:
                result = quietly().run(plan.direct, values, op.scalars)
    if values is not None:
        spec, nbytes = plan.outputs[0]
        results = [Array(Storage(nbytes, device, result), 0, spec, result)]
    elif view_at is not None:
        results = [Array(arrays[0].storage, arrays[0].offset + view_at, plan.outputs[0][0])]
    elif out is not None:
        if len(out) == 1 and out[0]._array.spec.dtype is not plan.outputs[0][0].dtype:
            plan = plan.converting_to(out[0]._array.spec.dtype)
        try:
            results = _destinations(op, plan, out, arrays, links)
        except InferenceError:  # a sparse destination fits no plan
            if not any(handle._array.is_sparse for handle in out):
                raise
            return _invoke_sparse(op, inputs, kind, out, device)
    else:
        results = [Array(new_storage(nbytes, device), 0, spec) for spec, nbytes in plan.outputs]

    serial = next_serial()
    if scopes.dry_run is not None:
        for array in results if out is None and view_at is None else ():
            history.without_values(array)
    elif values is None and (view_at is None or scopes.observer is not None):
        _run(op, plan, arrays, results, out is not None, view_at, computed, serial, site)
    history.remember(serial, op, site, arrays, results)
    if plan.makes_mask or (plan.keeps_masks and arrays[0].storage.mask_version >= 0):
        _mark_mask(op, arrays, results[0])

    if links is not None and any(links):
        entry = Entry(plan.derivative(op, links), serial, site, links, arrays + results)
        if out is None and plan.visible == 1:
            return [kind._wrap(results[0], (entry, 0))]
        handles = out or list(map(kind._wrap, results[: plan.visible]))
        for index, handle in enumerate(handles):
            handle._link = (entry, index)
        return handles
    link = None if links is None else UNATTACHED
    if links and FREED in links and not plan.derivative(op, links).is_flat:
        link = FREED
    if out is None and plan.visible == 1:
        return [kind._wrap(results[0], link)]
    return out or [kind._wrap(array, link) for array in results[: plan.visible]]


def _mark_mask(op: Op, arrays: Sequence[Array], result: Array) -> None:
    if op.gives_mask([array.is_mask for array in arrays]):
        result.mark_as_mask()


def _invoke_sparse(
    op: Op, inputs: Sequence[Handle], kind: type[H], out: Sequence[H] | None, device: Device
) -> Sequence[H]:
    from .sparse.dispatch import invoke_sparse  # which is built on `invoke`

    return invoke_sparse(op, inputs, kind, out, device)


def _make_plan(
    key: tuple, op: Op, arrays: Sequence[Array], device: Device, site: Site
) -> tuple[_Plan, list[np.ndarray] | None]:
    """The plan, and the results too if only computing them can tell their shapes."""
    specs = tuple(array.spec for array in arrays)
    try:
        if op.dynamic_shape:
            computed = _compute_now(op, arrays)
            outputs = tuple(Spec(each.shape, each.dtype) for each in computed)
            return _Plan(Task(op, specs, outputs, device=device), device), computed
        plan = _Plan(Task(op, specs, tuple(infer_outputs(op, specs)), device=device), device)
    except InferenceError as error:
        raise history.explained(error, op, site, arrays) from None
    return (plan if op.runs_python else _plans.keep(key, plan)), None


def _compute_now(op: Op, arrays: Sequence[Array]) -> list[np.ndarray]:
    graph = single_node_graph(op, len(arrays))
    known = infer(graph, {node: each.spec for node, each in zip(graph.inputs, arrays, strict=True)})
    for array in arrays:
        engine.wait_to_read(array.storage)
    seed = {"seed": draw_seed()} if op.is_seeded() else {}
    results = evaluate(op, [array.view() for array in arrays], **seed)
    return [np.array(x, known[v].dtype) for x, v in zip(results, graph.outputs, strict=True)]


def _destinations(
    op: Op, plan: _Plan, out: Sequence[Handle], arrays: list[Array], links: list[Link | None] | None
) -> list[Array]:
    """The arrays of `out`, checked, and new ones for the hidden outputs."""
    if len(out) != plan.visible:
        raise ArgumentError(f"{op.name} gives {plan.visible} arrays, but `out` has {len(out)}.")
    results = [handle._array for handle in out]
    for array, (spec, _) in zip(results, plan.outputs, strict=False):
        if array.spec != spec:
            raise _misfit(op, spec, array.spec)
    for handle in out:
        if links is not None:
            check_overwrite(handle)
        note_unrecorded_write(handle)
    if links is not None and any(links):
        for array in results:
            if array.spec.nbytes != array.storage.nbytes:
                raise AutogradError(
                    "A recorded value cannot be written into part of another array, where its "
                    "gradient would be lost. Join the parts with concat or stack."
                )
            for index, each in enumerate(arrays):
                if each.storage is array.storage:  # backward may need it as it was
                    arrays[index] = _copy_of(each)
    return results + [Array.empty(spec, plan.device) for spec, _ in plan.outputs[plan.visible :]]


def _copy_of(array: Array) -> Array:
    return invoke(make("_copy"), [Handle._wrap(array)], Handle)[0]._array


def _misfit(op: Op, result: Spec, destination: Spec) -> InferenceError:
    if result.shape != destination.shape:
        wanted, found = format_shape(result.shape), format_shape(destination.shape)
        error: InferenceError = ShapeError(
            f"{op.name} gives shape {wanted}, which does not fit a destination of shape {found}."
        )
    else:
        error = DTypeError(
            f"{op.name} gives {result.dtype}, but its destination is {destination.dtype}."
        )
    error.op, error.shapes = op.name, [result.shape, destination.shape]
    error.source, error.block = here().source, here().block
    return error


def _run(
    op: Op,
    plan: _Plan,
    arrays: list[Array],
    results: list[Array],
    into_existing: bool,
    view_at: int | None,
    computed: list[np.ndarray] | None,
    serial: int,
    site: Site,
) -> None:
    reads = [array.storage for array in arrays]
    writes = [array.storage for array in results]
    kept = writes[: plan.visible] if into_existing else []
    overlapping = False
    if into_existing:
        for result in results:
            for array in arrays:
                if array.storage is result.storage and not _is_same(op, array, result):
                    overlapping |= array.overlaps(result)
            if result.spec.nbytes != result.storage.nbytes:
                reads.append(result.storage)
    for index in plan.mutated:
        writes.append(reads[index])
        kept.append(reads[index])
    operation = None
    if thread.scopes.observer is not None:
        requests = [_request(op, arrays, each, into_existing, view_at) for each in results]
        operation = describe_call(op, arrays, results, requests, serial, site)
    if op.runs_python:
        return run_python(op, arrays, results, operation)
    kernel: Kernel
    if view_at is not None:
        kernel, writes = Idle(), []
    elif computed is not None:
        kernel = Deliver(computed)
    else:
        kernel = plan.kernels.get(overlapping) or plan.kernel(overlapping)
        if gpus and op.name == "_copy":
            origin, goal = memory_of(reads[0].device), memory_of(writes[0].device)
            kernel = kernel if origin == goal else Transfer(results[0].spec, origin, goal)
    scalars = (*op.scalars, draw_seed()) if plan.seeded and computed is None else op.scalars
    launch(kernel, arrays + results, scalars, reads, writes, kept, site, operation)
    if kept:
        written = [*results, *(arrays[index] for index in plan.mutated)]
        for array in written:
            if array.spec.nbytes != array.storage.nbytes:
                note_partial_write(array)
    return None


def _is_same(op: Op, array: Array, result: Array) -> bool:
    """Whether `op` may write `result` straight over `array`."""
    return array.offset == result.offset and array.spec == result.spec and can_overwrite_input(op)


def _request(
    op: Op, arrays: Sequence[Array], result: Array, into_existing: bool, view_at: int | None
) -> tuple[Req, Why]:
    if view_at is not None:
        return Req.INPLACE, Why.SAME_BYTES
    if not into_existing:
        return Req.WRITE, Why.NEW
    in_place = any(each.storage is result.storage and _is_same(op, each, result) for each in arrays)
    return (Req.INPLACE if in_place else Req.WRITE), Why.REQUESTED
