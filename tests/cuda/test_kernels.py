"""Every GPU kernel agrees with its operator's NumPy version."""

import functools
import re

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.backends.numpy.kernel import NumpyKernel
from nbnet._core.library.dropout import RANDOM_BITS, random_bits
from tests.cuda.cases import RANDOM, all_cases, task_of, with_gradients
from tests.cuda.support import SEED, kernel_for, run

pytestmark = pytest.mark.gpu
# These reduce a large argument in float64.
TRIGONOMETRIC = re.compile(r"\b(sin_|cos_|tan_|digamma|trigamma)\(")


def checked_kernel_for(task):
    kernel = kernel_for(task)
    for function, _, parameters, _ in kernel.launches if kernel else ():
        if function is not None and all(each.dtype != "f8" for each in parameters):
            assert_single_precision(function, parameters)
    return kernel


@functools.cache
def assert_single_precision(function, parameters):
    """Float64 is many times slower on most GPUs, and one bare number brings it in."""
    from nbnet._core.backends.cuda.ptx import cached_ptx

    source = getattr(function, "source", "cos_(" * (function.__name__ == "_draw"))
    if not TRIGONOMETRIC.search(source):
        assert ".f64" not in cached_ptx(function, parameters, (9, 0)), source or function


def agree(op, inputs):
    for accumulate in True, False:
        task = task_of(op, inputs)._replace(accumulate=accumulate)
        kernel = checked_kernel_for(task)
        assert kernel is not None or accumulate, f"{op} has no kernel"
        if kernel is not None:
            expected = run(NumpyKernel(task), task, inputs)
            for got, want in zip(run(kernel, task, inputs), expected, strict=True):
                tolerance = {"float16": 2e-3, "float32": 1e-4}.get(want.dtype.name, 1e-12)
                scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1)
                np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=f"{op}")
    return expected[len(inputs) :]


CASES = list(all_cases())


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
