"""Every GPU kernel agrees with its operator's NumPy version."""

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.backends import gpus
from nbnet._core.backends.numpy.kernel import NumpyKernel
from nbnet._core.ir.spec import Device, Spec
from nbnet._core.library.dropout import RANDOM_BITS, random_bits
from nbnet._core.runtime.array import Array
from tests.cuda.cases import RANDOM, all_cases, task_of, values, with_gradients

pytestmark = pytest.mark.gpu
GPU, SEED = Device("gpu", 0), 12345


def run(kernel, task, inputs):
    outputs = [values(*spec.shape, dtype=spec.dtype, seed=9) for spec in task.outputs]
    arrays = [Array.copy_of(each, each.dtype, kernel.device) for each in (*inputs, *outputs)]
    scratch = [Array.empty(Spec.of_bytes(kernel.scratch), kernel.device)] * bool(kernel.scratch)
    kernel.run(arrays + scratch, [*task.op.scalars, SEED][: task.scalar_count])
    return [array.view().copy() for array in arrays]


def kernel_for(task):
    from nbnet._core.backends import cuda

    return cuda.kernel_for(task, GPU)


def agree(op, inputs):
    for accumulate in True, False:
        task = task_of(op, inputs)._replace(accumulate=accumulate)
        kernel = kernel_for(task)
        assert kernel is not None or accumulate, f"{op} has no kernel"
        if kernel is not None:
            expected = run(NumpyKernel(task), task, inputs)
            for got, want in zip(run(kernel, task, inputs), expected, strict=True):
                tolerance = {"float16": 2e-3, "float32": 1e-4}.get(want.dtype.name, 1e-12)
                scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1)
                np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=f"{op}")
    return expected[len(inputs) :]


CASES = list(all_cases(1 if gpus.SIMULATED else 1009))


@pytest.mark.parametrize("op, inputs", CASES, ids=[op.name for op, _ in CASES])
def test_against_numpy(op, inputs):
    with_gradients(op, inputs, agree)


def test_random_numbers():
    uniform, normal, integers = (run(kernel_for(t := task_of(op, [])), t, [])[0] for op in RANDOM)
    np.testing.assert_allclose(uniform, 4 * random_bits(SEED, 4000) / 2**RANDOM_BITS - 1, 0, 1e-6)
    assert abs(normal.mean() - 1) < 0.1 and abs(normal.std() - 2) < 0.1
    assert 0.65 < (abs(normal - 1) < 2).mean() < 0.71
    found, counts = np.unique(integers, return_counts=True)
    assert found.tolist() == list(range(-2, 5)) and counts.min() > 480


def test_a_seed_repeats_them():
    def draw():
        return mx.nd.random.normal(shape=9, ctx=mx.gpu()).asnumpy().tolist()

    mx.random.seed(3)
    first, second = draw(), draw()
    mx.random.seed(3)
    assert draw() == first != second
