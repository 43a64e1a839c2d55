"""Every GPU kernel agrees with its operator's NumPy version."""

import functools
import platform
import re

import numpy as np
import pytest

from nbnet._core.backends.lower import lower
from nbnet._core.ir.dtype import as_dtype
from nbnet._core.ir.op import make
from nbnet._core.ir.spec import Req
from nbnet._core.primitives.pointwise import Pointwise
from tests.cuda.cases import all_cases, in_float64, task_of, values, with_gradients
from tests.cuda.gpu_cases import attention_cases, gpu_cases
from tests.cuda.support import GPU, kernel_for, run
from tests.support import on_numpy

pytestmark = pytest.mark.gpu
TOLERANCES = {"bfloat16": 8e-3, "float16": 1e-3, "float32": 1e-4, "float64": 1e-11}
# These reduce a large argument in float64.
TRIGONOMETRIC = re.compile(r"\b(sin_|cos_|tan_|digamma|trigamma)\(")


def checked_kernel_for(task):
    kernel = kernel_for(task)
    for function, _, parameters, *_ in kernel.launches if kernel else ():
        if function is not None and all(each.dtype != "f8" for each in parameters):
            assert_single_precision(function, parameters)
    return kernel


@functools.cache
def assert_single_precision(function, parameters):
    """Float64 is many times slower on most GPUs, and one bare number brings it in."""
    from nbnet._core.backends.cuda.ptx import cached_ptx

    source = getattr(
        function, "source", "cos_(" * (function.__name__ in ("_draw", "_roots_of_unity"))
    )
    if not TRIGONOMETRIC.search(source):
        assert ".f64" not in cached_ptx(function, parameters, (9, 0)), source or function


def agree(op, inputs):
    for accumulate in True, False:
        task = task_of(op, inputs)._replace(accumulate=accumulate)
        kernel = checked_kernel_for(task)
        is_table = (
            op.name in ("_numpy_call", "_constant") and not inputs
        )  # which the host only sends
        if kernel is None and (op.define or is_table) and not accumulate:
            kernel = lower(task._replace(device=GPU), [Req.WRITE] * len(task.outputs))
            assert not kernel.through_host
        assert kernel is not None or accumulate, f"{op} has no kernel"
        if kernel is not None:
            expected = run(on_numpy(task), task, inputs)
            for got, want in zip(run(kernel, task, inputs), expected, strict=True):
                if as_dtype(want.dtype).kind != "f":
                    np.testing.assert_array_equal(got, want, err_msg=f"{op}")
                    continue
                tolerance = TOLERANCES[want.dtype.name]
                got, want = got.astype(float), want.astype(float)
                scale = np.abs(want[np.isfinite(want)]).max(initial=1)
                np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=f"{op}")
    return expected[len(inputs) :]


def has_news(op, seen):
    """Whether `op` is more than a formula, or has a function that no earlier formula had."""
    if not isinstance(op, Pointwise) or op.name in SOME_FORMULAS:
        return True
    news = {step[0] for step in op.formula.steps} - seen
    seen |= news
    return bool(news)


# Each formula is a kernel to compile, and all are printed alike, so some stand for all.
SOME_FORMULAS = ("erfinv", "gammaln", "sin", "broadcast_power", "adam_update")
_SEEN = {}  # by type
CASES = [
    (op, inputs)
    for op, inputs in [*all_cases(), *gpu_cases()]
    if has_news(op, _SEEN.setdefault(inputs and inputs[0].dtype.kind or "", set()))
]


def first_of(*names):
    """In float32."""
    first = {op.name: (op, x) for op, x in reversed(CASES) if x and x[0].dtype == "f4"}
    return [first[name] for name in names]


@pytest.mark.parametrize("op, inputs", CASES, ids=[op.name for op, _ in CASES])
def test_against_numpy(op, inputs):
    if isinstance(op, Pointwise) and op.name not in SOME_FORMULAS:
        agree(op, inputs)
    else:
        with_gradients(op, inputs, agree)


# These reach the kernels that are written by hand, which must not round to float32 on the way.
WIDE = first_of(
    *("erfinv", "gammaln", "sum", "Pooling", "Convolution", "sort", "argmax", "_np_cumsum", "take"),
    *("Dropout", "_fft", "scaled_dot_product_attention"),
)


@pytest.mark.parametrize("op, inputs", WIDE, ids=[op.name for op, _ in WIDE])
def test_in_float64(op, inputs):
    with_gradients(*in_float64(op, inputs), agree)


def narrowed(inputs, dtype):
    return [each.astype(dtype) if each.dtype == "f4" else each for each in inputs]


HALVES = [
    *((case, "float16") for case in first_of("FullyConnected", "Convolution", "Pooling")),
    *(
        (case, "bfloat16")
        for case in first_of(
            *("FullyConnected", "batch_dot", "Convolution", "scaled_dot_product_attention"),
            *("cached_attention", "LayerNorm", "softmax", "Dropout", "take", "sort", "mean"),
        )
    ),
]


@pytest.mark.parametrize("case, dtype", HALVES, ids=[f"{x[0].name}-{t}" for x, t in HALVES])
def test_in_a_half_type(case, dtype):
    with_gradients(case[0], narrowed(case[1], dtype), agree)


def test_bfloat16_is_rounded_as_on_the_cpu():
    edges = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-20, -0.0, 1e-39, 3.4e38, -np.inf, np.nan]
    x = np.append(np.array(edges, "f4"), np.array([0x7FFFFFFF, 0x7F800001], "u4").view("f4"))
    task = task_of(make("Cast", dtype="bfloat16"), [x])
    with np.errstate(all="ignore"):
        expected = x.astype("bfloat16").astype("f4")
    np.testing.assert_array_equal(run(kernel_for(task), task, [x])[1].astype("f4"), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_factors_go_to_cublas_and_are_rounded_once(dtype):
    """Neither a sum in the half type nor rounding before the bias would leave the 1."""
    x, bias = np.ones((2, 4097), dtype), np.full(2, -4096, dtype)
    task = task_of(make("FullyConnected", num_hidden=2), inputs := [x, x, bias])
    [product] = [each for each in kernel_for(task).launches if each.function is None]
    assert [each.dtype for each in product.parameters if each.is_pointer] == [dtype, dtype, "f4"]
    assert run(kernel_for(task), task, inputs)[-1].tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("floats", [1, 150, 700, 1400])
def test_attention_in_tiles(floats, monkeypatch):
    """From single rows to several samples."""
    monkeypatch.setattr("nbnet._core.backends.cuda.attention.MOST_SCRATCH", 4 * floats)
    for op, inputs in attention_cases():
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


def stand_in(*shape):
    return np.broadcast_to(np.float32(0), shape)


def assert_bounded(op, inputs):
    task = task_of(op, inputs)
    assert kernel_for(task).scratch <= 400 << 20, op
    return [np.broadcast_to(spec.dtype.type(0), spec.shape) for spec in task.outputs]


@pytest.mark.parametrize("shape", [(64, 64, 224, 224), (1, 64, 4096, 4096), (1, 64, 2, 1024, 1024)])
def test_the_scratch_memory_of_a_convolution_is_bounded(shape):
    kernel = (3,) * (len(shape) - 2)
    op = make("Convolution", kernel=kernel, pad=(1,) * len(kernel), num_filter=64, no_bias=True)
    with_gradients(op, [stand_in(*shape), stand_in(64, 64, *kernel)], assert_bounded, stand_in)


@pytest.mark.parametrize("shape", [(64, 1024, 12, 64), (1, 65536, 2, 128)])
def test_the_scratch_memory_of_attention_is_bounded(shape):
    """All of the scores would take 3 GiB and 32 GiB."""
    op = make("scaled_dot_product_attention", causal=True, layout="BLHD", p=0.1).in_mode(True)
    with_gradients(op, [stand_in(*shape)] * 3, assert_bounded, stand_in)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="NumPy differs on others")
@pytest.mark.parametrize(
    "given, wanted", [("f2", "i1"), ("f4", "u1"), ("f4", "i4"), ("f4", "i8"), ("f8", "i4")]
)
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
