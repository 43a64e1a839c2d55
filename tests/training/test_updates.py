"""Updates and clipping at the edges: half precision, huge values, and many parameters."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.gluon.utils import clip_global_norm
from tests.support import close, fails_naming, nd
from tests.training.test_rates import RULES

STEADY_RULES = [each for each in RULES if each != "sgld"]


def model(name, dtype="float32", count=1, **settings):
    weights = [gluon.Parameter(f"w{k}_weight", shape=(3, 1), dtype=dtype) for k in range(count)]
    for each in weights:
        each.initialize("ones")
    return weights, gluon.Trainer(weights, name, settings)


def stepped(weights, trainer, steps=20, slopes=(0, 2**-10, 512)):
    for _ in range(steps):
        with autograd.record():
            ys = [w.data() * mx.nd.array(slopes, dtype=w.dtype).reshape(3, 1) for w in weights]
        autograd.backward(ys)
        trainer.step(1)
    return weights[-1].data().asnumpy().astype(float)


@pytest.mark.parametrize("name", STEADY_RULES)
def test_a_float16_weight_follows_a_float32_one(name):
    half, single = (stepped(*model(name, dtype, count=2)) for dtype in ("float16", "float32"))
    np.testing.assert_array_equal(half, single.astype(np.float16))


@pytest.mark.parametrize("name", STEADY_RULES)
@pytest.mark.parametrize("direct", [False, True])
def test_without_a_float32_copy_only_the_weight_is_rounded(name, direct):
    results = []
    for dtype in ("float16", "float32"):
        optimizer = mx.optimizer.create(name, learning_rate=0.01, multi_precision=False)
        weight = mx.nd.ones((3, 1), dtype=dtype)
        slopes = mx.nd.array([[0], [2**-10], [512]], dtype=dtype)
        state, updater = optimizer.create_state(0, weight), mx.optimizer.get_updater(optimizer)
        for _ in range(3):
            optimizer.update(0, weight, slopes, state) if direct else updater(0, slopes, weight)
        results.append(weight.asnumpy())
    close(*results, 2e-3)


def test_adam_moves_a_float16_weight_by_its_rate():
    close(stepped(*model("adam", "float16", learning_rate=0.01)), [[1], [0.8], [0.8]], 1e-3)


def test_values_given_to_a_float16_weight_are_not_undone_by_the_next_step():
    weights, trainer = model("sgd", "float16", learning_rate=1)
    stepped(weights, trainer, 1)
    weights[0].set_data(mx.nd.full((3, 1), 5, dtype="float16"))
    close(stepped(weights, trainer, 1, (0, 1, 2)), [[5], [4], [3]])


@pytest.mark.parametrize("name", ["sgd", "adam", "dcasgd", "rmsprop"])
def test_a_model_can_be_cast_between_steps(name):
    settings = {"learning_rate": 0.01} | ({"momentum": 0.5} if "sgd" in name else {})
    weights, trainer = model(name, **settings)
    for dtype in ("float32", "float16", "float64"):
        weights[0].cast(dtype)
        reached = stepped(weights, trainer, 2, (0, 1, 2))
    close(reached, stepped(*model(name, **settings), 6, (0, 1, 2)), 2e-3)


def test_a_sparse_float16_weight_is_trained():
    weight = mx.nd.ones((3, 1), dtype="float16").tostype("row_sparse")
    slopes = mx.nd.array([[0], [2**-10], [0]], dtype="float16").tostype("row_sparse")
    updater = mx.optimizer.get_updater(mx.optimizer.Adam(0.01))
    for _ in range(10):
        updater(0, slopes, weight)
    close(weight, [[1], [0.9], [1]], 1e-3)


def test_an_update_operator_refuses_to_keep_squares_in_float16():
    arrays = [mx.nd.zeros(2, dtype="float16") for _ in range(4)]
    fails_naming(lambda: mx.nd.adam_update(*arrays, lr=0.1), "float16", "float32")


@pytest.mark.parametrize("name", STEADY_RULES)
def test_a_weights_steps_do_not_depend_on_how_many_others_there_are(name):
    close(stepped(*model(name, count=3), 4), stepped(*model(name), 4), 1e-6)


def test_centred_rmsprop_survives_a_constant_gradient():
    trained = model("rmsprop", centered=True, gamma1=0.3)
    assert np.isfinite(stepped(*trained, 40, (0.7, 3.3, 1234.5))).all()


def test_lars_leaves_the_biases_of_a_gluon_model_unscaled():
    bias = gluon.Parameter("dense_bias", shape=(3, 1))
    bias.initialize("ones")
    trainer = gluon.Trainer([bias], "lars", {"learning_rate": 1})
    close(stepped([bias], trainer, 1, (0, 1, 2)), [[1], [0], [-1]])


@pytest.mark.parametrize("name", STEADY_RULES)
def test_a_clip_gradient_of_zero_clips_nothing(name):
    close(stepped(*model(name, clip_gradient=0), 2), stepped(*model(name), 2))


@pytest.mark.parametrize("library", [mx.nd, mx.np], ids=["nd", "np"])
@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("dtype", "unit", "limit"),
    [
        ("float32", 1, 1),
        ("float32", 1e19, 1),
        ("float32", 1e-25, 1e-26),
        ("float64", 1e200, 1),
        ("float16", 1e4, 1e-3),
    ],
)
def test_clipping_scales_to_the_limit(dtype, unit, limit, check, library):
    arrays = [library.array([side * unit], dtype=dtype) for side in (3, 4)]
    close(float(clip_global_norm([*arrays, arrays[0]], limit, check)) / unit, 5, 1e-3)
    close([float(each) / limit for each in arrays], [0.6, 0.8], 1e-3)


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("values", [[0, 0], [3e-9, 4e-9]])
def test_clipping_leaves_what_is_within_the_limit(values, check):
    array = nd(values)
    clip_global_norm([array], 1e-8, check)
    assert array.asnumpy().tolist() == nd(values).asnumpy().tolist()


@pytest.mark.parametrize("wrong", [np.inf, np.nan])
def test_clipping_refuses_what_is_not_finite_and_changes_nothing(wrong):
    arrays = [nd([3]), nd([wrong])]
    fails_naming(lambda: clip_global_norm(arrays, 1), "infinity or NaN", "check_isfinite=False")
    close(arrays[0], [3])
    assert not np.isfinite(clip_global_norm(arrays, 1, check_isfinite=False).asscalar())


def test_adamw_and_lamb_refuse_to_keep_squares_in_float16():
    arrays = [mx.nd.ones(2, dtype="float16") for _ in range(4)]
    for step in (
        lambda: mx.nd.contrib.adamw_update(*arrays, 1, lr=1, eta=1),
        lambda: mx.nd.lamb_update_phase1(*arrays, t=1, wd=0),
        lambda: mx.nd.contrib.multi_lamb_update(*([x] for x in arrays), [1], [1], [0]),
    ):
        with pytest.raises(mx.DTypeError, match="float16"):
            step()


def test_a_stale_gradient_stops_the_whole_step():
    used, unused = (gluon.Parameter(name, shape=(1,)) for name in "ab")
    for each in (used, unused):
        each.initialize("ones")
    trainer = gluon.Trainer([used, unused], "sgd", {"learning_rate": 1, "wd": 1})
    with autograd.record():
        (used.data() * 3).backward()
    with pytest.raises(UserWarning, match="`b`"):
        trainer.step(1)
    close(used.data(), [1])
    trainer.step(1, ignore_stale_grad=True)
    assert (used.data().asscalar(), unused.data().asscalar()) == (-3, 1)


def test_what_is_not_supported_says_so():
    graph, compression = mx.sym.var("data"), {"type": "2bit"}
    for action in (
        lambda: gluon.Trainer([], "sgd", compression_params=compression),
        lambda: mx.kv.create().set_gradient_compression(compression),
        lambda: mx.mod.Module(graph, compression_params=compression),
        lambda: mx.mod.Module(graph, group2ctxs={"a": mx.cpu()}),
    ):
        with pytest.raises(NotImplementedError, match="not supported"):
            action()
