"""From an operator and its requests to a kernel. No operator or kernel sees a request itself."""

import functools
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..ir.binding import Binding, example_binding
from ..ir.dtype import FLOAT32
from ..ir.errors import ArgumentError
from ..ir.graph import Graph, Node
from ..ir.op import Op, make
from ..ir.site import user_source
from ..ir.size import Sizes
from ..ir.spec import Device, Req, Shape, Spec
from ..passes.pipeline import Options
from ..primitives.convolution import Filters
from ..primitives.definition import definition_of
from ..primitives.pointwise import Pointwise
from ..primitives.scalar.formula import Formula
from .defined import kernel_from_definition
from .kernel import SCRATCH, Kernel, Memory, Part, Place, Task, aligned, task_of
from .link import link
from .numpy.kernels import NumpyKernel, Plain
from .promoted import Conversions, promotion_of
from .staging import Staged, Visitor

# Below this much work NumPy is as fast, and nobody has to wait for the compiler.
_WORTH_COMPILING = 1 << 14
_PYTHON_WORK = 1 << 9  # the least that a task counts for, since each costs NumPy a call
_POLICIES = {"auto": _WORTH_COMPILING, "always": 0, "never": float("inf")}

_policy = os.environ.get("NBNET_KERNELS") or "auto"
if _policy not in _POLICIES:
    raise ArgumentError(f"NBNET_KERNELS must be one of {', '.join(_POLICIES)}, not {_policy!r}.")

# How often each operator was lowered to NumPy for want of a compiled kernel.
fallbacks: Counter[str] = Counter()
through_host: Counter[str] = Counter()  # the same for GPUs


def can_overwrite_input(op: Op) -> bool:
    """Whether an output of `op` may have the very bytes of an input of the same spec."""
    return isinstance(op, Pointwise)


def is_worth_compiling(tasks: Iterable[Task]) -> bool:
    """Whether tasks that run in a row are, together, too much for NumPy and Python."""
    threshold, total = _POLICIES[_policy], 0
    for task in _unfolded(tasks):
        work = task.work
        total += max(work, _PYTHON_WORK)
        # Several small ones have to be well over the threshold, since each is compiled by itself.
        if task.device.kind == "gpu" or max(work, total // 4) >= threshold:
            return True
    return threshold == 0


def _unfolded(tasks: Iterable[Task]) -> Iterator[Task]:
    for task in tasks:
        if task.op.numpy is None and task.op.define and type(task.op).work is Op.work:
            nodes = definition_of(task.op, task.inputs, task.outputs).nodes
            yield from _unfolded(task_of(n, task.device) for n in nodes if not n.operator.is_view())
        else:
            yield task


class Backends:
    """What the passes ask of a device. `compiled` fixes the answer to `compiles`."""

    def __init__(self, device: Device, compiled: bool | None = None) -> None:
        self.device, self.compiled = device, compiled
        self.wants_channels_last = self.wants_epilogues = device.kind != "gpu"

    can_overwrite_input = staticmethod(can_overwrite_input)

    def compiles(self, graph: Graph, sizes: Sizes) -> bool:
        if self.compiled is not None:
            return self.compiled

        def question(binding: Binding) -> bool:
            tasks = (task_of(n, self.device) for n in graph.nodes if not n.operator.is_view())
            return is_worth_compiling(map(binding.__getitem__, tasks))

        return sizes.assume(question, example_binding(sizes))

    def fuses(self, formula: Formula, spec: Spec) -> bool:
        if not (spec.dtype is FLOAT32 or spec.dtype.is_half) or 0 in spec.shape:
            return False
        if self.device.kind == "gpu":
            from . import cuda

            return cuda.can_print(formula, spec.dtype)
        from . import cpu

        return cpu.can_print(formula)

    def can_expand(self, before: Shape, after: Shape, filters: Filters) -> bool:
        from . import cpu

        return cpu.epilogue.can_expand(before, after, filters)

    def compute(self, node: Node, inputs: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        return compute(node.operator, inputs, node.specs)


def compute(op: Op, inputs: Sequence[np.ndarray], specs: Sequence[Spec]) -> list[np.ndarray]:
    """The outputs of an operator that draws no seed, at once and with NumPy."""
    task = Task(op, tuple(Spec(each.shape, each.dtype) for each in inputs), tuple(specs))
    kernel = lower(task, [Req.WRITE] * len(specs), compiled=False)
    outputs = [np.empty(*spec) for spec in specs]
    scratch = [np.empty(kernel.scratch, np.uint8)] if kernel.scratch else []
    kernel.run([Plain(each) for each in (*inputs, *outputs, *scratch)], op.scalars)
    return outputs


def lower(
    task: Task, reqs: Sequence[Req], overlapping: bool = False, compiled: bool | None = None
) -> Kernel:
    """A kernel for `task` that honours `reqs`. `overlapping` outputs may share inputs' bytes.

    `compiled` says whether to prefer a compiled kernel, and by default follows from its work.
    """
    compiled = is_worth_compiling([task]) if compiled is None else compiled
    adds = [req is Req.ADD for req in reqs]
    if not overlapping and len(set(adds)) <= 1:
        asked = task if task.accumulate == any(adds) else task._replace(accumulate=any(adds))
        if (kernel := _with_conversions(asked, compiled)) is not None:
            return kernel
    # Otherwise the results are made in scratch memory, and copied or added from there.
    task = task._replace(steady=False)
    arity, reserved = len(task.inputs), 0
    places = [Place(base) for base in range(arity + len(reqs))]
    deliveries = []
    for index, (spec, add) in enumerate(zip(task.outputs, adds, strict=True), arity):
        if add or overlapping:
            places[index] = Place(SCRATCH, reserved, spec)
            reserved += aligned(spec.nbytes + 1)
            req = Req.ADD if add else Req.WRITE
            copy = lower(
                Task(make("_copy"), (spec,), (spec,), device=task.device), [req], compiled=compiled
            )
            deliveries.append(Part(copy, (places[index], Place(index))))
    compute = lower(task, [Req.WRITE] * len(reqs), compiled=compiled)
    return link([Part(compute, tuple(places)), *deliveries], len(places), reserved)


class _Twice(Kernel):
    """Gives its scalars to a trial, and again to the operator itself."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.scalar_count = kernel, kernel.scalar_count // 2
        self.scratch, self.work, self.device = kernel.scratch, kernel.work, kernel.device
        self.waits_for_gpu, self.through_host = kernel.waits_for_gpu, kernel.through_host

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        self.kernel.run(operands, (*scalars, *scalars))


def _with_conversions(task: Task, compiled: bool) -> Kernel | None:
    """As `_choose`, for operands that may have to be converted first."""
    if (promotion := promotion_of(task)) is None:
        return _choose(task, compiled)
    if task.accumulate:
        return None
    plan = Conversions(task, promotion)
    parts = [Part(_choose(each, compiled), places) for each, places in plan.steps]  # type: ignore[arg-type]
    kernel = link(parts, len(task.inputs) + len(task.outputs), plan.reserved)
    return _Twice(kernel) if promotion.may_overflow and task.op.scalars else kernel


def _choose(task: Task, compiled: bool) -> Kernel | None:
    """The best kernel, or None if that one cannot accumulate and was asked to."""
    empty = True in [0 in shape for shape, _ in task.inputs + task.outputs]
    if task.device.kind == "gpu":
        return _choose_for_gpu(task, empty)
    if compiled and not empty:
        from . import cpu  # imports Numba, which takes half a second

        if (kernel := cpu.kernel_for(task)) is not None:
            return kernel
    if task.op.numpy is None:
        return _by_definition(task, compiled)
    if compiled and not empty:
        if task.accumulate and task.op.name != "_copy":  # which is how the others are added
            return None
        fallbacks[task.op.name] += 1
    return NumpyKernel(task)


def _by_definition(task: Task, compiled: bool) -> Kernel:
    options = Options(Backends(task.device, compiled))
    return kernel_from_definition(task, options, functools.partial(lower, compiled=compiled))


def _choose_for_gpu(task: Task, empty: bool) -> Kernel | None:
    from . import cuda

    if not empty and (found := cuda.kernel_for(task, task.device)) is not None:
        return found
    if task.op.define is not None and not (empty and task.op.numpy):
        return _by_definition(task, True)
    if task.accumulate:
        return None
    arity, changed = len(task.inputs), task.op.mutated_inputs()
    visitors = [
        Visitor(i, spec, task.device, i < arity, i >= arity or i in changed)
        for i, spec in enumerate(task.inputs + task.outputs)
    ]
    kernel = Staged(NumpyKernel(task), visitors, task.device)
    # A step of a definition goes by the name of the operator that it serves, if it knows that.
    name = getattr(task.op, "who", None) or (getattr(task.op, "owner", None) or task.op).name
    if not empty and task.inputs:  # with no input, the host only makes values and sends them
        kernel.through_host = (name,)
        through_host[name] += 1
        if through_host[name] == 1:
            message = f"{name} has no GPU kernel for this case, so its arrays go through the host."
            warnings.warn_explicit(message, UserWarning, *(user_source() or (__file__, 0)))
    return kernel
