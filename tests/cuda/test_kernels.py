"""Every GPU kernel agrees with its operator's NumPy version."""

import functools
import platform
import re

import numpy as np
import pytest

from nbnet._core.backends.lower import lower
from nbnet._core.ir.op import make
from nbnet._core.ir.spec import Req
from nbnet._core.primitives.pointwise import Pointwise
from tests.cuda.cases import all_cases, in_float64, task_of, values, with_gradients
from tests.cuda.support import GPU, kernel_for, run
from tests.support import on_numpy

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
        is_table = op.name == "_numpy_call" and not inputs  # which the host only sends
        if kernel is None and (op.define or is_table) and not accumulate:
            kernel = lower(task._replace(device=GPU), [Req.WRITE] * len(task.outputs))
            assert not kernel.through_host
        assert kernel is not None or accumulate, f"{op} has no kernel"
        if kernel is not None:
            expected = run(on_numpy(task), task, inputs)
            for got, want in zip(run(kernel, task, inputs), expected, strict=True):
                if want.dtype.kind != "f":
                    np.testing.assert_array_equal(got, want, err_msg=f"{op}")
                    continue
                tolerance = {"float16": 2e-3, "float32": 1e-4, "float64": 1e-11}[want.dtype.name]
                scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1)
                np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=f"{op}")
    return expected[len(inputs) :]


CASES = list(all_cases())


@pytest.mark.parametrize("op, inputs", CASES, ids=[op.name for op, _ in CASES])
def test_against_numpy(op, inputs):
    with_gradients(op, inputs, agree)


# A formula is printed the same way for both types, so some stand for all.
SOME_FORMULAS = ("tanh", "erfinv", "digamma", "gammaln", "sin", "broadcast_power", "adam_update")
WIDE = [
    found
    for op, inputs in CASES
    if (op.name in SOME_FORMULAS or not isinstance(op, Pointwise))
    and (found := in_float64(op, inputs))
]


@pytest.mark.parametrize("op, inputs", WIDE, ids=[op.name for op, _ in WIDE])
def test_in_float64(op, inputs):
    with_gradients(op, inputs, agree)


@pytest.mark.parametrize("how", ["sum", "prod", "max", "min"])
def test_scans(how):
    from nbnet._core.backends.cuda import CudaKernel, CudaRecipe, scans

    x = 1 + values(2, 1100, 3) / 50
    x[1, 700, 2] = np.nan
    recipe = CudaRecipe(task := task_of(make("_copy"), [x]))
    scans.scan(recipe, *recipe.inputs, *recipe.outputs, how)
    kernel = CudaKernel(recipe.launches, 0, GPU)
    kernel.scratch = recipe.scratch_bytes
    combine = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}[how]
    np.testing.assert_allclose(run(kernel, task, [x])[1], combine.accumulate(x, 1, "f8"), 1e-5)


@pytest.mark.parametrize("pixels", [1, 4, 13, 70])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_a_convolution_in_tiles(pixels, layout, monkeypatch):
    """Some tiles lie wholly in the padding."""
    monkeypatch.setattr("nbnet._core.backends.cuda.convolution.MOST_SCRATCH", pixels * 152)
    window = {"kernel": (3, 2), "stride": (2, 1), "dilate": (1, 2), "pad": (4, 1)}
    op = make("Convolution", num_filter=6, num_group=2, layout=layout, **window)
    x, w = values(3, 4, 6, 5), values(6, 2, 3, 2)
    if layout == "NHWC":
        x, w = (np.moveaxis(each, 1, -1).copy() for each in (x, w))
    with_gradients(op, [x, w, values(6)], agree)


@pytest.mark.parametrize("shape", [(64, 64, 224, 224), (1, 64, 4096, 4096), (1, 64, 2, 1024, 1024)])
def test_the_scratch_memory_of_a_convolution_is_bounded(shape):
    def planned(op, inputs):
        task = task_of(op, inputs)
        assert kernel_for(task).scratch <= 400 << 20, op
        return [stand_in(*spec.shape) for spec in task.outputs]

    def stand_in(*shape):
        return np.broadcast_to(np.float32(0), shape)

    kernel = (3,) * (len(shape) - 2)
    op = make("Convolution", kernel=kernel, pad=(1,) * len(kernel), num_filter=64, no_bias=True)
    with_gradients(op, [stand_in(*shape), stand_in(64, 64, *kernel)], planned, stand_in)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="NumPy differs on others")
@pytest.mark.parametrize("wanted", ["i1", "u1", "i4", "i8"])
@pytest.mark.parametrize("given", ["f2", "f4", "f8"])
def test_a_cast_that_is_out_of_range(given, wanted):
    numbers = [-1.5, 200.7, 300, 6e4, 2**31 - 0.5, 2**31, 3e9 + 512, 2**63, 1e30, np.inf, np.nan]
    with np.errstate(all="ignore"):
        x = np.array([numbers, np.negative(numbers)]).astype(given)
        expected = x.astype(wanted)
    task = task_of(make("Cast", dtype=wanted), [x])
    assert run(kernel_for(task), task, [x])[1].tolist() == expected.tolist()


def test_many_threads_find_one_maximum():
    launches = kernel_for(task_of(make("_argmax", axis=0), [np.zeros(1 << 20, "f4")])).launches
    assert max(launch.blocks for launch in launches) >= 128
