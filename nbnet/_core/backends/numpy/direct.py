"""Tiny work as a plain function of NumPy arrays, where a kernel and a job would cost more."""

import functools
from collections.abc import Callable, Sequence
from operator import itemgetter
from types import CodeType
from typing import Any

import numpy as np

from ...ir.graph import Graph, Value
from ...ir.scalars import Given, value_of
from ...primitives.definition import definition_of
from ..kernel import Task, task_of
from ..promoted import promotion_of
from .kernels import blame, convert_into, widened_inputs

# From inputs and scalars to a new array, or for a graph to all its outputs. Run it `quietly`.
Direct = Callable[[Sequence[np.ndarray], Sequence[Any]], Any]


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
    return lambda inputs, scalars: whole(inputs, scalars)[0]


def direct_graph(graph: Graph, shareable: int = 0) -> Direct | None:
    """The same for a typed graph, as one line of Python for each node.

    Its outputs may be views of the first `shareable` inputs, and of no others.
    """
    texts = {Value(node): f"inputs[{index}]" for index, node in enumerate(graph.inputs)}
    borrowed = set(map(Value, graph.inputs[shareable:]))
    scope: dict[str, Any] = {"value_of": value_of}
    lines = ["def run(inputs, given):"]
    for n, node in enumerate(graph.nodes):
        op, arguments = node.operator, [texts[value] for value in node.inputs]
        if op.is_view() and op.numpy is not None:
            scope[f"shape{n}"] = shape = node.specs[0].shape
            text = arguments[0] + f".reshape(shape{n})" * (node.inputs[0].spec.shape != shape)
            borrowed.update(node.outputs if node.inputs[0] in borrowed else ())
        elif (function := direct(task_of(node))) is not None:
            scope[f"f{n}"], scope[f"scalars{n}"], scalars = function, op.scalars, f"scalars{n}"
            if Given in map(type, op.scalars):
                scalars = f"[value_of(each, given) for each in {scalars}]"
            text = f"f{n}({_tuple_of(arguments)}, {scalars})"
        else:
            return None
        lines.append(f"    v{n} = {text}")
        texts[Value(node)] = f"v{n}"
    results = [texts[value] + ".copy()" * (value in borrowed) for value in graph.outputs]
    exec(_compiled("\n".join([*lines, f"    return {_tuple_of(results)}"])), scope)
    return scope.pop("run")


def _tuple_of(items: Sequence[str]) -> str:
    return f"({''.join(f'{each}, ' for each in items)})"


@functools.lru_cache(512)  # the text is the same for all sizes
def _compiled(text: str) -> CodeType:
    return compile(text, "<direct>", "exec")


def picker(positions: list[int]) -> Callable[[list[Any]], Any]:
    """A quick function from a list to its items at these positions."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
