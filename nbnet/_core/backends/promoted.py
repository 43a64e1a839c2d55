"""A task on integers, as the conversions around an operator that works in one type."""

from typing import NamedTuple

import numpy as np

from ..ir.dtype import FLOAT64
from ..ir.op import make
from ..ir.promotion import Promotion
from ..ir.spec import Spec
from ..primitives.callers import caller_of
from .kernel import SCRATCH, Place, Task, aligned


class Step(NamedTuple):
    task: Task
    places: tuple[Place, ...]


def promotion_of(task: Task) -> Promotion | None:
    """None if the operator can take these operands as they are."""
    op = task.op
    if op.promotion is None:
        return None
    types = [task.inputs[index].dtype for index in op.typed_inputs()]
    if all(each.kind == "f" for each in (*types, task.outputs[0].dtype)):
        return None
    found = op.promotion(types)
    is_plain = not found.may_overflow and {*types, task.outputs[0].dtype} == {found.work}
    return None if is_plain else found


class Conversions:
    """The `steps` that do a task, and the bytes of scratch memory that they have `reserved`."""

    def __init__(self, task: Task, promotion: Promotion) -> None:
        self.task, self.steps, self.reserved = task, list[Step](), 0
        arity = len(task.inputs)
        outputs = [Place(arity + index) for index in range(len(task.outputs))]
        made = [Spec(spec.shape, promotion.work) for spec in task.outputs]
        is_final = tuple(made) == task.outputs
        results = outputs if is_final else list(map(self._scratch, made))
        if promotion.may_overflow:
            self._compute_with_trial(made, results)
        else:
            self._compute(made, results)
        if not is_final:
            for each in zip(made, results, task.outputs, outputs, strict=True):
                self._convert(*each)

    def _compute_with_trial(self, made: list[Spec], results: list[Place]) -> None:
        """Once in float64, which rounds, and once in int64, which wraps around."""
        rough = [Spec(spec.shape, FLOAT64) for spec in made]
        trials, wrapped = (list(map(self._scratch, specs)) for specs in (rough, made))
        self._compute(rough, trials)
        self._compute(made, wrapped)
        op = make("_unwrapped", who=caller_of(self.task.op))
        for index, spec in enumerate(made):
            task = Task(op, (rough[index], spec), (spec,), device=self.task.device)
            self.steps.append(Step(task, (trials[index], wrapped[index], results[index])))

    def _compute(self, made: list[Spec], results: list[Place]) -> None:
        task, dtype = self.task, made[0].dtype
        specs, inputs = list(task.inputs), [Place(index) for index in range(len(task.inputs))]
        for index in task.op.typed_inputs():
            if specs[index].dtype != dtype:
                specs[index] = Spec(specs[index].shape, dtype)
                inputs[index] = self._scratch(specs[index])
                self._convert(task.inputs[index], Place(index), specs[index], inputs[index])
        inner = task._replace(steady=False, inputs=tuple(specs), outputs=tuple(made))
        self.steps.append(Step(inner, (*inputs, *results)))

    def _convert(self, given: Spec, source: Place, wanted: Spec, target: Place) -> None:
        if np.can_cast(given.dtype, wanted.dtype):
            op = make("Cast", dtype=wanted.dtype)
        else:
            op = make("_exact_cast", dtype=wanted.dtype, who=caller_of(self.task.op))
        self.steps.append(
            Step(Task(op, (given,), (wanted,), device=self.task.device), (source, target))
        )

    def _scratch(self, spec: Spec) -> Place:
        place = Place(SCRATCH, self.reserved, spec)
        self.reserved += aligned(spec.nbytes + 1)
        return place
