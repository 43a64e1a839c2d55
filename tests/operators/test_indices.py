"""An index or a label picks the item that it names, or is refused: at every size, in graphs too."""

import contextlib

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, nd

CLASSES = 3
USES = {
    "take": lambda F, x, i: F.take(x, i, axis=1),
    "pick": lambda F, x, i: F.pick(x, i),
    "batch_take": lambda F, x, i: F.batch_take(x, F.cast(i, "int32")),
    "Embedding": lambda F, x, i: F.Embedding(i, F.slice_axis(x, 0, 0, CLASSES), CLASSES, CLASSES),
    "one_hot": lambda F, x, i: F.one_hot(i, CLASSES) + x,
    "softmax_cross_entropy": lambda F, x, i: F.softmax_cross_entropy(x, i),
    "loss": lambda F, x, i: gluon.loss.SoftmaxCELoss()(x, i),
}
ways = pytest.mark.parametrize("hybridized", [False, True])


def run(use, index, rows, hybridized):
    block = gluon.nn.HybridLambda(use)
    block.hybridize(hybridized)
    labels = np.zeros(rows)
    labels[-1] = index
    return block(nd.ones((rows, CLASSES)), nd.array(labels)).asnumpy()


@ways
@pytest.mark.parametrize("rows", [3, 2000])
@pytest.mark.parametrize("index", [CLASSES, -CLASSES - 1, 1e9])
@pytest.mark.parametrize("name", USES)
def test_an_index_out_of_range_is_refused(name, index, rows, hybridized):
    with pytest.raises(IndexError, match="out of range"):
        run(USES[name], index, rows, hybridized)


@ways
@pytest.mark.parametrize("rows", [3, 2000])
@pytest.mark.parametrize("index", [1.5, np.nan])
@pytest.mark.parametrize("name", [name for name in USES if name != "batch_take"])
def test_an_index_that_is_not_whole_is_refused(name, index, rows, hybridized):
    with pytest.raises(IndexError, match="not a whole number"):
        run(USES[name], index, rows, hybridized)


@pytest.mark.parametrize("name", ["Embedding", "softmax_cross_entropy", "loss"])
def test_minus_one_is_no_class_and_no_token(name):
    with pytest.raises(IndexError, match="-1 is out of range"):
        run(USES[name], -1, 3, False)


def test_a_negative_position_counts_from_the_end():
    x = nd.array([[10, 20, 30]])
    assert nd.take(x[0], nd.array([-1])).item() == nd.pick(x, nd.array([-1])).item() == 30
    assert not nd.one_hot(nd.array([-1]), 3).asnumpy().any()


def test_a_mode_that_was_written_keeps_its_meaning():
    x, outside = nd.array([10, 20, 30]), nd.array([-1, 7])
    assert nd.take(x, outside, mode="clip").asnumpy().tolist() == [10, 30]
    assert nd.take(x, outside, mode="wrap").asnumpy().tolist() == [30, 20]
    with pytest.raises(IndexError, match="whole"):
        nd.take(x, nd.array([np.nan]), mode="clip").asnumpy()


def test_an_exported_loss_still_refuses_minus_one():
    scores, label = mx.sym.var("scores"), mx.sym.var("label")
    loaded = mx.sym.load_json(gluon.loss.SoftmaxCELoss()(scores, label).tojson())
    with pytest.raises(IndexError):
        loaded.eval(scores=nd.ones((1, 3)), label=nd.array([-1]))[0].asnumpy()


@pytest.mark.parametrize(("label", "is_refused"), [(3, True), (-1, False)])
def test_softmax_output_checks_every_label_but_the_ignored_one(label, is_refused):
    def gradient():
        x = nd.zeros((1, 3))
        x.attach_grad()
        with autograd.record():
            y = nd.SoftmaxOutput(x, nd.array([label]), use_ignore=True, ignore_label=-1)
        y.backward()
        return x.grad.asnumpy()

    if is_refused:
        with pytest.raises(IndexError, match="label 3"):
            gradient()
    else:
        assert not gradient().any()


OBSERVERS = {
    "unwatched": contextlib.nullcontext,
    "recorded": mx.debug.record,
    "recorded optimized": lambda: mx.debug.record(optimized=True),
}


@ways
@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("classes", [10, 3000])
def test_a_bad_label_that_is_found_on_a_worker_fails_once_and_changes_no_weight(
    classes, observer, hybridized
):
    net = mx.gluon.nn.Sequential()
    net.add(mx.gluon.nn.Dense(1000), mx.gluon.nn.Dense(classes))
    net.initialize()
    trainer, x = mx.gluon.Trainer(net.collect_params(), "sgd"), nd.ones((600, 2000))

    loss_of = gluon.loss.SoftmaxCrossEntropyLoss()
    loss_of.hybridize(hybridized)

    def weights_after(label):
        with OBSERVERS[observer]():
            with autograd.record():
                loss = loss_of(net(x), nd.full(600, label))
            loss.backward()
            trainer.step(1)
            nd.waitall()
        return net[1].weight.data().asnumpy()

    before = weights_after(0)
    with pytest.raises(mx.MXNetError, match="out of range"):
        weights_after(classes)
    nd.waitall()
    np.testing.assert_array_equal(net[1].weight.data().asnumpy(), before)
    assert (weights_after(1) != before).any()


def test_a_step_with_a_bad_label_leaves_the_weights_as_they_were():
    net = gluon.nn.Dense(CLASSES, in_units=1200)
    net.initialize(mx.init.One())
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    with pytest.raises(IndexError):
        with autograd.record():
            loss = gluon.loss.SoftmaxCELoss()(net(nd.ones((4000, 1200))), nd.full(4000, CLASSES))
        loss.backward()
        trainer.step(1)
        net.weight.data().asnumpy()
    assert (net.weight.data().asnumpy() == 1).all()


# ---- Subscripts


@ways
def test_a_comparison_as_an_index_selects(hybridized):
    block = gluon.nn.HybridLambda(lambda F, x: x[(x > 15) * (x < 35)])
    block.hybridize(hybridized)
    assert block(nd.array([10, 20, 30, 40])).asnumpy().tolist() == [20, 30]


def test_a_comparison_selects_what_is_assigned_to():
    x = nd.array([[1, -2, 3], [-4, 5, 6], [7, 8, -9]])
    x[x < 0] = 0
    assert x.min().item() == 0 and x.sum().item() == 30


def test_a_comparison_looks_up_one_of_two_rows_unless_it_could_be_a_mask():
    table = nd.array([10, 20])
    assert table[nd.array([1, -1, 1]) > 0].asnumpy().tolist() == [20, 10, 20]
    with pytest.raises(IndexError, match="could be a mask"):
        table[table > 15]
    assert table[(table > 15).astype("bool")].item() == 20


def test_a_mask_of_several_axes_may_stand_beside_other_indices():
    values = np.arange(24.0).reshape(2, 3, 4)
    mask = values[0] % 3 == 0
    x = mx.np.array(values)
    for key in (1, mask), (slice(None), mask), (values[..., 0] > 5, slice(1, 3)), (..., mask):
        ours = tuple(mx.np.array(k) if isinstance(k, np.ndarray) else k for k in key)
        assert x[ours].tolist() == values[key].tolist()


def test_a_subscript_with_a_fraction_is_refused():
    with pytest.raises(IndexError, match="whole"):
        nd.arange(3)[nd.array([0, 1.5])]
