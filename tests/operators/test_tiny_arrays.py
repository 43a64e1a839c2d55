"""The quick way for tiny arrays gives the bits of the NumPy kernel, in an array of its own."""

import numpy as np
import pytest

from nbnet._core.backends.numpy.direct import direct
from nbnet._core.backends.numpy.kernels import quietly
from nbnet._core.ir.op import make
from nbnet._core.ir.spec import CPU, Spec
from nbnet._core.runtime.array import Array
from tests.cuda.cases import all_cases, task_of, values, with_gradients
from tests.support import on_numpy


def more_cases():
    for dtype in "f2", "f4", "f8":
        for shape in (), (0, 3), (3, 1), (2, 3, 4):
            x = values(*shape, dtype=dtype)
            yield from ((make(name), [np.array(x)]) for name in ("sum", "mean", "relu", "sign"))
        x, w, b = (values(*shape, dtype=dtype) for shape in ((3, 4), (2, 4), (2,)))
        yield make("_square_sum", axis=1), [x]
        yield make("broadcast_add"), [x[:, :1].copy(), x[:1]]
        yield make("FullyConnected", num_hidden=2), [x, w, b]
        yield make("FullyConnected", num_hidden=2, no_bias=True), [x, w]
        yield make("dot", transpose_b=True), [x, w]
        yield make("dot", transpose_a=True), [x, x]
    yield make("dot"), [np.zeros((1, 1), "f4"), np.full((1, 2), np.nan, "f4")]


CASES = [pytest.param(*case, id=case[0].name) for case in (*all_cases(), *more_cases())]


def compare(op, inputs):
    task, inputs = task_of(op, inputs), [np.array(each, order="C") for each in inputs]
    operands = [Array.copy_of(each, each.dtype, CPU) for each in inputs]
    operands += [Array.empty(spec, CPU) for spec in task.outputs]
    kernel = on_numpy(task)
    scratch = [Array.empty(Spec.of_bytes(kernel.scratch), CPU)] * bool(kernel.scratch)
    kernel.run(operands + scratch, [*op.scalars, 1][: task.scalar_count])
    expected = [each.view().copy() for each in operands[len(inputs) :]]
    if (function := direct(task)) is not None:
        found = quietly().run(function, inputs, op.scalars)
        assert type(found) is np.ndarray and found.flags.c_contiguous and found.flags.writeable
        assert not any(np.shares_memory(found, each) for each in inputs)
        np.testing.assert_array_equal(found, expected[0], strict=True)
    return expected


@pytest.mark.parametrize("op, inputs", CASES)
def test_the_operator_and_its_gradient(op, inputs):
    with_gradients(op, inputs, compare)
