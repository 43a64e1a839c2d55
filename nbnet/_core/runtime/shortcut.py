"""A small graph computed on the spot with NumPy, where a Program would cost more than the work."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ..backends.lower import is_worth_compiling
from ..backends.numpy.kernel import Direct, direct
from ..ir.graph import Graph, Value
from ..ir.spec import Spec
from ..primitives.plumbing import Copy
from .optimize import task_of

_Picker = Callable[[list[np.ndarray]], Any]
_Step = tuple[Direct, _Picker, tuple[Any, ...]]


class Shortcut:
    """Takes the values of a graph's inputs, and gives those of its outputs."""

    def __init__(self, steps: list[_Step], outputs: _Picker) -> None:
        self._steps, self._outputs = steps, outputs

    @classmethod
    def of(cls, graph: Graph, specs: Mapping[Value, Spec], heads: int) -> "Shortcut | None":
        """None unless the graph is small and has no side effects.

        Only the first `heads` inputs may be passed on as outputs, without a copy.
        """
        tasks = [task_of(node, specs) for node in graph.nodes]
        if any(task.op.runs_python for task in tasks) or is_worth_compiling(tasks):
            return None
        position = {Value(node): i for i, node in enumerate(graph.inputs)}
        steps: list[_Step] = []
        for node, task in zip(graph.nodes, tasks, strict=True):
            inputs = [position[value] for value in node.inputs]
            if isinstance(task.op, Copy) and inputs[0] < heads:
                position[Value(node)] = inputs[0]
            elif (function := direct(task)) is not None:
                position[Value(node)] = len(graph.inputs) + len(steps)
                steps.append((function, _picker(inputs), task.op.scalars))
            else:
                return None
        outputs = [position[value] for value in graph.outputs]
        if any(heads <= each < len(graph.inputs) for each in outputs):
            return None
        return cls(steps, _picker(outputs))

    def run(self, values: list[np.ndarray]) -> Sequence[np.ndarray]:
        for function, inputs, scalars in self._steps:
            values.append(function(inputs(values), scalars))
        return self._outputs(values)


def _picker(positions: list[int]) -> _Picker:
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
