"""A half type is stored small and worked on in float32, so a result is rounded only once."""

import pickle

import numpy as np
import pytest

import nbnet as mx
from nbnet._core import BFLOAT16, FLOAT32, as_dtype
from nbnet._core.backends import cpu, lower
from nbnet.gluon import nn
from tests.cuda.cases import task_of, values
from tests.cuda.support import run
from tests.operators.test_definitions import FASTER, calls_by_name

HALVES = pytest.mark.parametrize("half", ["float16", "bfloat16"])
STEP = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


def wide(array):
    return (array.asnumpy() if hasattr(array, "asnumpy") else array).astype("f4")


def assert_close(got, wanted, half, steps=1, what=""):
    got, wanted = wide(got), wide(wanted)
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-3)
    np.testing.assert_allclose(got, wanted, 0, steps * STEP[half] * scale, err_msg=what)


def test_a_type_equals_numpys_and_knows_that_bfloat16_is_a_float():
    assert np.float32 == FLOAT32 and np.dtype("f4") == FLOAT32 and BFLOAT16 != FLOAT32
    assert {np.dtype("f4"): 1}[FLOAT32] and np.zeros(1, BFLOAT16).itemsize == 2
    assert (BFLOAT16.kind, f"{BFLOAT16}", BFLOAT16.limits.nmant) == ("f", "bfloat16", 7)
    assert pickle.loads(pickle.dumps(BFLOAT16)) is as_dtype(str(BFLOAT16.type)) is BFLOAT16


@HALVES
@pytest.mark.parametrize(
    "name", sorted(n for n, kind in FASTER.items() if cpu.implements.knows(kind))
)
def test_each_compiled_kernel_takes_them(name, half):
    for op, inputs in calls_by_name()[name][:6]:
        if "dtype" in op.given() or not any(x.dtype == "f4" for x in inputs):
            continue
        narrow = [x.astype(half) if x.dtype == "f4" else x for x in inputs]
        rounded = [y.astype(x.dtype) for x, y in zip(inputs, narrow, strict=True)]
        try:
            task = task_of(op, narrow)
        except mx.MXNetError:  # it keeps some inputs in float32
            continue
        if (reference := cpu.kernel_for(task_of(op, rounded))) is None:
            continue
        wanted = run(reference, task_of(op, rounded), rounded)
        for compiled in True, False:
            kernel = lower.lower(task, ["write"] * len(task.outputs), compiled=compiled)
            for got, want in zip(run(kernel, task, narrow), wanted, strict=True):
                assert_close(got, want, half, 4, f"{op}, compiled={compiled}")


@HALVES
@pytest.mark.parametrize("size", [5000, 70_001])
def test_long_sums_do_not_stall(half, size):
    x = mx.nd.full((size,), 0.125, dtype=half)
    assert x.sum().dtype == as_dtype(half).type
    assert wide(x.sum()) == pytest.approx(size / 8, rel=STEP[half])
    assert wide(x.mean()) == 0.125


@HALVES
def test_a_kernel_rounds_as_numpy_does(half):
    special = [np.nan, np.inf, -np.inf, -0.0, 1e-40, 3.4e38, 65520, 1 + 2**-8, 1 + 3 * 2**-8]
    x = np.concatenate([values(40_001) * 100, special], dtype="f4")
    with np.errstate(all="ignore"):
        wanted = wide(x.astype(half))
    np.testing.assert_array_equal(wide(mx.nd.array(x).astype(half)), wanted)


@HALVES
@pytest.mark.parametrize("rows", [1, 7, 40])
@pytest.mark.parametrize(("units", "depth"), [(1003, 131), (3, 9000), (700, 1024)])
def test_dense_reads_narrow_weights(half, rows, units, depth):
    shapes = (rows, depth), (units, depth), (units,)
    x, weight, bias = (mx.nd.array(values(*shape), dtype=half) for shape in shapes)
    got = mx.nd.FullyConnected(x, weight, bias, num_hidden=units)
    assert_close(got, wide(x) @ wide(weight).T + wide(bias), half)


@HALVES
@pytest.mark.parametrize("hybridized", [False, True])
def test_a_net_trains_in_them(half, hybridized):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(8, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D(), nn.Dense(4))
    net.initialize()
    net.cast(half)
    net.hybridize(hybridized)
    x, y = mx.nd.array(values(32, 3, 12, 12), dtype=half), mx.nd.arange(32) % 4
    trainer, losses = mx.gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01}), []
    for _ in range(30):
        with mx.autograd.record():
            loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()(net(x), y)
        loss.backward()
        trainer.step(32)
        losses.append(wide(loss).mean())
    assert net[0].weight.data().dtype == loss.dtype == as_dtype(half).type
    assert losses[-1] < losses[0] / 5


@pytest.mark.parametrize("name", ["saved.params", "saved.safetensors"])
def test_bfloat16_is_saved_as_it_is_and_loads_into_float32(tmp_path, name):
    if name.endswith("safetensors"):
        pytest.importorskip("safetensors")
    net, other = nn.Dense(3, in_units=2), nn.Dense(3, in_units=2)
    net.initialize()
    net.cast("bfloat16")
    net.save_parameters(path := str(tmp_path / name))
    assert mx.nd.load(path)["weight"].dtype is BFLOAT16.type
    other.load_parameters(path)
    assert other.weight.data().dtype is np.float32
    np.testing.assert_array_equal(other.weight.data().asnumpy(), wide(net.weight.data()))


def test_bfloat16_in_the_np_interface():
    x = mx.np.array([[1.5, -2], [3, 4]], dtype="bfloat16")
    assert x.dtype == "bfloat16" and "bfloat16" in repr(x) and float(x[0, 0]) == 1.5
    for got in (
        x * 2 + 1,
        x @ x,
        mx.np.exp(x),
        x.T.mean(0),
        mx.np.sort(x),
        x / mx.np.ones(2, "int32"),
    ):
        assert got.dtype == "bfloat16"
    assert (x + x.astype("float16")).dtype == np.float32
    assert mx.np.array(x.asnumpy()).asnumpy().tolist() == [[1.5, -2], [3, 4]]


def test_the_debugger_records_bfloat16(tmp_path):
    x = mx.nd.array([[1, 2], [3, np.inf]], dtype="bfloat16")
    x.attach_grad()
    with mx.debug.record() as run:
        with mx.autograd.record():
            y = (x * x).sum()
        y.backward()
    run.save(tmp_path / "run.html", values=True)
    assert run.first_nonfinite() is run.steps[0]
    assert wide(run.steps[0].writes[0]).tolist() == [[1, 4], [9, np.inf]]


def test_onnx_export_refuses_bfloat16(tmp_path):
    pytest.importorskip("onnx")
    graph = mx.sym.var("x").astype("bfloat16") * 0.5
    with pytest.raises(mx.MXNetError, match="does not export bfloat16"):
        mx.onnx.export_model(graph, {}, [(2,)], "float32", tmp_path / "m.onnx")
