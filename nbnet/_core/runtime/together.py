"""Many in-place calls as one job, which is how an optimizer updates all of a model."""

from collections.abc import Sequence
from operator import attrgetter

from ..backends.kernel import Kernel, Part, Place, Task
from ..backends.link import link
from ..backends.lower import is_worth_compiling, lower
from ..ir.cache import BoundedCache
from ..ir.errors import InferenceError
from ..ir.infer import infer_outputs
from ..ir.op import Op
from ..ir.spec import Req
from .array import Handle
from .invoke import invoke
from .launch import launch
from .scopes import here, thread

# An elementwise operator and its inputs, the first of which gets its one output.
Call = tuple[Op, Sequence[Handle]]

_spec_of, _storage_of, _device_of = map(attrgetter, ("spec", "storage", "device"))
_kernels: BoundedCache[tuple, tuple[Kernel, list[int]]] = BoundedCache(64)


def invoke_together(calls: Sequence[Call]) -> None:
    """The same as invoking each call in turn, and does just that where they have to be seen."""
    if not calls:
        return
    scopes = thread.scopes
    arrays = [handle._array for _, inputs in calls for handle in inputs]
    key = (arrays[0].storage.device, *(op.key for op, _ in calls), *map(_spec_of, arrays))
    planned = None
    if len(calls) > 1 and scopes.observer is scopes.dry_run is None and not scopes.recording:
        planned = _kernels.get(key) or _plan(key, calls)
    storages = list(map(_storage_of, arrays)) if planned else []
    if not planned or len({*storages}) < len(arrays) or len({*map(_device_of, storages)}) > 1:
        for op, inputs in calls:
            invoke(op, inputs, type(inputs[0]), inputs[:1])
        return
    kernel, written = planned
    writes = [storages[index] for index in written]
    scalars = [scalar for op, _ in calls for scalar in op.scalars]
    launch(kernel, arrays, scalars, storages, writes, writes, here(), None)


def _plan(key: tuple, calls: Sequence[Call]) -> tuple[Kernel, list[int]] | None:
    """One kernel, and which of its operands it writes. None if a call needs more care."""
    tasks = []
    for op, inputs in calls:
        if any(handle._array.is_sparse for handle in inputs):
            return None
        specs = tuple(handle._array.spec for handle in inputs)
        try:
            tasks.append(Task(op, specs, tuple(infer_outputs(op, specs)), device=key[0]))
        except InferenceError:
            return None
    if any(task.outputs != task.inputs[:1] for task in tasks):
        return None
    compiled, parts, written, first = is_worth_compiling(tasks), [], [], 0
    for task in tasks:
        places = [Place(first + index) for index in range(len(task.inputs))]
        parts.append(Part(lower(task, [Req.WRITE], compiled=compiled), (*places, places[0])))
        written += [first + index for index in (0, *task.op.mutated_inputs())]
        first += len(places)
    return _kernels.keep(key, (link(parts, first), written))
