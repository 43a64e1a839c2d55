"""A kernel made from an operator's definition, for a backend that has none of its own."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ..ir.graph import Graph
from ..ir.op import make
from ..ir.scalars import value_of
from ..ir.spec import Req
from ..passes.memory import Instruction, MemoryPlan
from ..passes.pipeline import Options, finish
from ..primitives.definition import definition_of
from .kernel import SCRATCH, Kernel, Memory, Part, Place, Task, aligned
from .link import link

Lower = Callable[[Task, Sequence[Req]], Kernel]
SEED = object()  # among scalars, where the call's seed goes


def kernel_from_definition(task: Task, options: Options, lower: Lower) -> Kernel:
    op, arity = task.op, len(task.inputs)
    graph = definition_of(op, task.inputs, task.outputs)
    changes = zip(op.mutated_inputs(), graph.outputs[len(task.outputs) :], strict=True)
    changed = {index: value for index, value in changes if value.node is not graph.inputs[index]}
    graph = Graph([*graph.outputs[: len(task.outputs)], *changed.values()], graph.inputs)
    reqs = [Req.ADD if task.accumulate else Req.WRITE] * len(task.outputs)
    plan = finish(graph, reqs + [Req.WRITE] * len(changed), options)

    # The plan's buffers: the operands, the new values of inputs, and the temporaries.
    homes = [(base, 0) for base in range(arity + len(task.outputs))]
    reserved, copies = 0, list[Part]()
    for index, value in changed.items():
        if _can_write_over(plan, len(homes), index, options):
            homes.append((index, 0))
            continue
        homes.append((SCRATCH, reserved))
        copy = lower(
            Task(make("_copy"), (value.spec,), (value.spec,), False, task.device), [Req.WRITE]
        )
        copies.append(Part(copy, (Place(SCRATCH, reserved, value.spec), Place(index))))
        reserved += aligned(value.spec.nbytes + 1)
    for temporary in plan.temporaries:
        homes.append((SCRATCH, reserved))
        reserved += aligned(temporary.nbytes + 1)

    parts, scalars = list[Part](), list[Any]()
    for each in (each for each in plan.instructions if each.computes):
        values = [*each.reads, *(write.value for write in each.writes)]
        specs = tuple(value.spec for value in values)
        inner = Task(
            each.op, specs[: len(each.reads)], specs[len(each.reads) :], False, task.device
        )
        places = tuple(Place(*homes[plan.buffer_of[value]], value.spec) for value in values)
        parts.append(Part(lower(inner, [write.req for write in each.writes]), places))
        scalars += [*each.op.scalars, *[SEED] * each.op.is_seeded()]
    assert sum(each is SEED for each in scalars) <= op.is_seeded(), (
        f"{op.name} has one seed at most"
    )
    kernel = link([*parts, *copies], arity + len(task.outputs), reserved)
    if [getattr(each, "position", -1) for each in scalars] == list(range(task.scalar_count)):
        return kernel
    return _WithScalars(kernel, scalars, task.scalar_count)


def _can_write_over(plan: MemoryPlan, buffer: int, old: int, options: Options) -> bool:
    """Whether what is made in `buffer` may go straight into the input that it will replace."""

    def writes_it(each: Instruction) -> bool:
        return any(plan.buffer_of[write.value] == buffer for write in each.writes)

    def reads_old(each: Instruction) -> list[Any]:
        return [value for value in each.reads if plan.buffer_of[value] == old]

    first, *later = itertools.dropwhile(lambda each: not writes_it(each), plan.instructions)
    is_elementwise = options.target.can_overwrite_input(first.op)
    fits = all(is_elementwise and x.spec == first.writes[0].value.spec for x in reads_old(first))
    return fits and not any(map(reads_old, later))


class _WithScalars(Kernel):
    """Works out the scalars of the operators inside from those of the call."""

    def __init__(self, kernel: Kernel, scalars: Sequence[Any], count: int) -> None:
        self.kernel, self.scalars, self.scalar_count = kernel, scalars, count
        self.scratch, self.work, self.device = kernel.scratch, kernel.work, kernel.device
        self.waits_for_gpu, self.through_host = kernel.waits_for_gpu, kernel.through_host
        self.wide = kernel.wide

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        inner = [scalars[-1] if x is SEED else value_of(x, scalars) for x in self.scalars]
        self.kernel.run(operands, inner)
