"""Kernels that run an operator's NumPy version."""

import contextvars
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ...ir.errors import MXNetError
from ...ir.op import Op
from ..kernel import Kernel, Memory, Task

# NaN and Inf are results like any other. Entering a context is ten times quicker than `errstate`.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def evaluate(op: Op, inputs: Sequence[np.ndarray], **keywords: Any) -> tuple[Any, ...]:
    try:
        results = _QUIET.copy().run(op.numpy, *inputs, **keywords)
    except Exception as error:
        blame(op, error)
    return results if type(results) is tuple else (results,)


def blame(op: Op, error: Exception) -> NoReturn:
    if isinstance(error, MXNetError):
        raise error
    raise MXNetError(f"{op.name} failed: {error}") from error


quietly = _QUIET.copy  # `quietly().run(function, *arguments)`


def widened_inputs(task: Task) -> list[int]:
    """Those of a half type, in which NumPy is slow and would also keep its sums."""
    typed = task.op.typed_inputs() if task.op.only_moves else ()
    return [i for i, spec in enumerate(task.inputs) if spec.dtype.is_half and i not in typed]


class NumpyKernel(Kernel):
    def __init__(self, task: Task) -> None:
        self.op = task.op
        self.arity = len(task.inputs)
        self.accumulate = task.accumulate
        self.seeded = task.op.is_seeded()
        self.scalar_count = task.scalar_count
        self.work = task.work
        self.widened = widened_inputs(task)

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        op, arrays = self.op, [operand.view() for operand in operands]
        inputs = arrays[: self.arity]
        for index in self.widened:
            inputs[index] = inputs[index].astype(np.float32)
        if self.seeded:
            results = evaluate(op.with_scalars(scalars[:-1]), inputs, seed=scalars[-1])
        else:
            results = evaluate(op.with_scalars(scalars) if scalars else op, inputs)
        for index in op.mutated_inputs() if self.widened else ():
            convert_into(arrays[index], inputs[index], False)
        for index, out in enumerate(arrays[self.arity :]):
            result = results[index]
            exact = type(result) is np.ndarray and result.dtype is out.dtype
            if exact and result.shape == out.shape:
                store(out, result, self.accumulate)
            else:
                convert_into(out, np.asarray(result), self.accumulate)


def store(out: np.ndarray, values: np.ndarray, accumulate: bool) -> None:
    """Write or add `values`, which have the spec of `out`."""
    if accumulate:
        _QUIET.copy().run(np.add, out, values, out)
    else:
        out[...] = values


@np.errstate(all="ignore")
def convert_into(out: np.ndarray, result: np.ndarray, accumulate: bool) -> None:
    if result.size == out.size:
        result = result.reshape(out.shape)
    if accumulate:
        out += result.astype(out.dtype, copy=False)
    else:
        out[...] = result


class Idle(Kernel):
    """Stands for a step that needs no work, such as a view, where one has to be seen."""

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        pass


class Deliver(Kernel):
    """Writes results that had to be computed before their arrays could be made."""

    def __init__(self, results: Sequence[np.ndarray]) -> None:
        self.results = results

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        for out, result in zip(operands[-len(self.results) :], self.results, strict=True):
            out.view()[...] = result


class Plain:
    """A NumPy array as a kernel's operand."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = values

    @property
    def address(self) -> int:
        return self._values.ctypes.data

    def view(self) -> np.ndarray:
        return self._values
