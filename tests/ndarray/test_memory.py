"""What shares memory and what copies, within nbnet and with other libraries."""

import gc
import weakref

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd
from nbnet._core.runtime import storage

A = nd.array
VIEWS = "a[1];a[1:3];a[1, 1:3];a.reshape(-1);a.detach();a.as_np_ndarray();a.as_in_context(mx.cpu())"
COPIES = (
    "a[:, 1];a[:, 1:3];a[::2];a[[0, 1]];a.T;nd.reshape(a, -1);a.flatten();a.expand_dims(0);"
    "a.astype('float32');a.asnumpy();a.as_in_context(mx.cpu(1))"
)


@pytest.mark.parametrize("expression", VIEWS.split(";") + COPIES.split(";"))
def test_views_and_copies(expression):
    a = nd.zeros((3, 4))
    part = eval(expression, {"a": a, "nd": nd, "mx": mx})
    part[:] = 1
    assert a.asnumpy().any() == (expression in VIEWS.split(";"))


@pytest.mark.parametrize("expression", COPIES.replace("a.asnumpy();", "").split(";"))
@pytest.mark.parametrize("size", [4, 3000])
def test_a_write_to_a_temporary_copy_is_refused(expression, size):
    with pytest.raises(mx.MXNetError, match="temporary copy"):
        exec(f"{expression}[0] = 1", {"a": nd.zeros((size, size // 2)), "nd": nd, "mx": mx})


@pytest.mark.parametrize("expression", VIEWS.split(";"))
def test_a_write_to_a_temporary_view_arrives(expression):
    a = nd.ones((3, 4)) * 0
    exec(f"{expression}[0] = 1", {"a": a, "mx": mx})
    assert a.asnumpy().any()


def test_in_place_writes_reach_views():
    a = nd.zeros((2, 2))
    row = a[0]
    a += 1
    assert nd.negative(a, out=a) is a
    assert row.asnumpy().tolist() == [-1, -1]


def test_arrays_are_hashable():
    a, b = A([1]), A([1])
    assert {a: "a", b: "b"}[a] == "a"


def test_from_numpy_takes_over_the_memory():
    source = np.zeros(3, "int32")
    nd.from_numpy(source)[1] = 5
    nd.waitall()
    assert source.tolist() == [0, 5, 0] and not source.flags.writeable
    with pytest.raises(ValueError, match="zero_copy=False"):
        nd.from_numpy(np.zeros((2, 3)).T)
    assert nd.from_numpy(np.zeros((2, 3)).T, zero_copy=False).shape == (3, 2)


def test_dlpack_shares_both_ways():
    source = np.zeros(3, "float32")
    x = nd.from_dlpack(source)
    x += 1
    assert np.shares_memory(np.from_dlpack(x), source) and source.tolist() == [1, 1, 1]


def test_exported_memory_outlives_its_array():
    exported = np.from_dlpack(nd.full(1 << 18, 3))
    gc.collect()
    for _ in range(3):
        nd.zeros(1 << 18).wait_to_read()
    assert (exported == 3).all()


def test_going_through_many_sizes_again_takes_no_fresh_memory(monkeypatch):
    def predict():
        for size in 1_000_000, 700_000, 500_000, 300_000, 100_000:
            nd.zeros(size).wait_to_read()

    monkeypatch.setattr(storage, "pool", storage._Pool())
    predict()
    monkeypatch.setattr(storage, "_allocate", None)
    predict()
    assert storage.pool.peak_bytes < 5_000_000


@pytest.fixture
def without_the_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("hybridized", [False, True])
def test_nothing_waits_for_the_cycle_collector(hybridized, without_the_collector, tmp_path):
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Dense(8, "relu"), mx.gluon.nn.Dense(3))
    net.initialize()
    net.hybridize(hybridized)
    trainer, x = mx.gluon.Trainer(net.collect_params(), "adam"), nd.ones((4, 5))
    with mx.autograd.record():
        y = net(x)
    y.backward()
    trainer.step(1)
    trainer.save_states(tmp_path / "states")
    trainer.load_states(tmp_path / "states")
    nd.waitall()
    batch = [weakref.ref(each._array.storage) for each in (x, y, net(x))]
    model = [trainer._updaters[0].states[0][0], net[0].weight.data()]
    model = [weakref.ref(each._array.storage) for each in model]
    del x, y
    assert [each() for each in batch] == [None] * 3
    del net, trainer
    assert [each() for each in model] == [None] * 2
