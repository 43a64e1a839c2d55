"""A small graph computed on the spot with NumPy, where a Program would cost more than the work."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..backends.lower import is_worth_compiling
from ..backends.reference import Direct, direct
from ..ir.graph import Graph, Value
from ..ir.spec import Spec
from .optimize import task_of

_Step = tuple[Direct, list[int], tuple[Any, ...]]


class Shortcut:
    """Takes the values of a graph's inputs, and gives a new array for each of its outputs."""

    def __init__(self, steps: list[_Step], outputs: list[int], specs: list[Spec]) -> None:
        self._steps, self._outputs, self.specs = steps, outputs, specs

    @classmethod
    def of(cls, graph: Graph, specs: Mapping[Value, Spec]) -> "Shortcut | None":
        """None unless the graph is small and has no side effects."""
        tasks = [task_of(node, specs) for node in graph.nodes]
        if any(task.op.runs_python for task in tasks) or is_worth_compiling(tasks):
            return None
        position = {Value(node): i for i, node in enumerate([*graph.inputs, *graph.nodes])}
        steps = []
        for node, task in zip(graph.nodes, tasks, strict=True):
            if (function := direct(task)) is None:
                return None
            steps.append((function, [position[value] for value in node.inputs], task.op.scalars))
        outputs = [position[value] for value in graph.outputs]
        if len(set(outputs) - set(range(len(graph.inputs)))) < len(outputs):
            return None  # those would not be new arrays
        return cls(steps, outputs, [specs[value] for value in graph.outputs])

    def __call__(self, values: list[np.ndarray]) -> list[np.ndarray]:
        find = values.__getitem__
        for function, inputs, scalars in self._steps:
            values.append(function(list(map(find, inputs)), scalars))
        return list(map(find, self._outputs))
