"""Tiny work as a plain function of NumPy arrays, where a kernel and a job would cost more."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ...ir.graph import Graph, Value
from ...ir.scalars import Given, value_of
from ...primitives.definition import definition_of
from ..kernel import Task, task_of
from ..promoted import promotion_of
from .kernels import blame, convert_into, widened_inputs

# From inputs and scalars to a new array, or for a graph to all its outputs. Run it `quietly`.
Direct = Callable[[list[np.ndarray], Sequence[Any]], Any]


def direct(task: Task) -> Direct | None:
    """For an operator with one output and no side effects: what its kernel computes."""
    op = task.op
    if len(task.outputs) != 1 or op.mutated_inputs() or op.is_seeded():
        return None
    if op.runs_python or op.dynamic_shape or promotion_of(task) is not None:
        return None
    if op.numpy is None:
        return _of_definition(definition_of(op, task.inputs, task.outputs))
    if widened_inputs(task):
        return None
    shape, dtype = task.outputs[0].shape, task.outputs[0].dtype.dtype
    if (exact := op.exact_numpy(task.inputs, task.outputs[0])) is not None:
        return exact

    def run(inputs: Sequence[np.ndarray], scalars: Sequence[Any]) -> np.ndarray:
        try:
            result = (op.with_scalars(scalars) if scalars else op).numpy(*inputs)
        except Exception as error:
            blame(op, error)
        if type(result) is np.ndarray and result.base is None and result.dtype is dtype:
            for each in inputs:
                if each is result:
                    break
            else:
                if result.shape == shape and result.flags.c_contiguous:
                    return result
        out = np.empty(shape, dtype)
        convert_into(out, np.asarray(result[0] if type(result) is tuple else result), False)
        return out

    return run


def _of_definition(graph: Graph) -> Direct | None:
    if len(graph.nodes) == 1:  # such as `dot` of matrices, which is `_matmul`
        [node], given = graph.nodes, tuple(map(Value, graph.inputs))
        is_all = node.inputs == given and list(graph.outputs) == list(node.outputs)
        if is_all and not (node.operator.scalars or node.operator.is_view()):
            return direct(task_of(node))
    if (whole := direct_graph(graph)) is None:
        return None
    return lambda inputs, scalars: whole(list(inputs), scalars)[0]


def direct_graph(graph: Graph, shareable: int = 0) -> Direct | None:
    """The same for a typed graph. It appends to the list of inputs that it is given.

    Its outputs may be views of the first `shareable` inputs, and of no others.
    """
    position = {Value(node): index for index, node in enumerate(graph.inputs)}
    borrowed = set(map(Value, graph.inputs[shareable:]))
    steps: list[tuple[Direct, Any, Sequence[Any], bool]] = []

    def add(function: Direct, inputs: Sequence[Value], scalars: Sequence[Any] = ()) -> int:
        places = picker([position[value] for value in inputs])
        steps.append((function, places, scalars, Given in map(type, scalars)))
        return len(graph.inputs) + len(steps) - 1

    for node in graph.nodes:
        op, source = node.operator, node.inputs[:1]
        if op.is_view() and op.numpy is not None:
            shape = node.specs[0].shape
            same = source[0].spec.shape == shape
            position[Value(node)] = position[source[0]] if same else add(_reshaped, source, shape)
            borrowed.update(node.outputs if source[0] in borrowed else ())
        elif (function := direct(task_of(node))) is not None:
            position[Value(node)] = add(function, node.inputs, op.scalars)
        else:
            return None
    outputs = picker([add(_copied, [v]) if v in borrowed else position[v] for v in graph.outputs])

    if not steps:  # as in the gradient of a sum
        return lambda values, _: outputs(values)

    def run(values: list[np.ndarray], given: Sequence[Any]) -> Sequence[np.ndarray]:
        for function, inputs, scalars, has_given in steps:
            if has_given:
                scalars = [value_of(each, given) for each in scalars]
            values.append(function(inputs(values), scalars))
        return outputs(values)

    return run


def _reshaped(inputs: Sequence[np.ndarray], shape: Sequence[int]) -> np.ndarray:
    return inputs[0].reshape(shape)


def _copied(inputs: Sequence[np.ndarray], _: Any) -> np.ndarray:
    return inputs[0].copy()


def picker(positions: list[int]) -> Callable[[list[Any]], Any]:
    """A quick function from a list to its items at these positions."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
