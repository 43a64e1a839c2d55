"""An Estimator that is resumed trains as one that never stopped, and watches metrics rightly."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import gluon
from nbnet.gluon.contrib import estimator
from tests.support import close, fails_naming, nd, values

RELEASE = Path(__file__).parents[1] / "training" / "recorded" / "release"


class CrashError(Exception):
    pass


class CrashAfter(estimator.BatchBegin):
    def __init__(self, batches):
        self.left = batches

    def batch_begin(self, *args, **kwargs):
        if not self.left:
            raise CrashError
        self.left -= 1


def model(loss=None, units=1, **settings):
    net = gluon.nn.Dense(units, in_units=1, use_bias=False, flatten=False)
    net.initialize("zeros")
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
    return estimator.Estimator(net, loss or gluon.loss.L2Loss(), trainer=trainer, **settings)


def loader(samples=4):
    pairs = gluon.data.ArrayDataset(nd(values(samples, 1)), nd(values(samples, seed=1)))
    return gluon.data.DataLoader(pairs, 1, shuffle=True)


def resuming(folder, **periods):
    return estimator.CheckpointHandler(folder, resume_from_checkpoint=True, **periods)


@pytest.mark.parametrize("length", [{"epochs": 3}, {"batches": 11}])
@pytest.mark.parametrize("periods", [{"batch_period": 2}, {"batch_period": 1, "epoch_period": 0}])
@pytest.mark.parametrize("done", [2, 4, 7])
def test_resuming_in_mid_epoch_equals_going_on(length, periods, done, tmp_path):
    np.random.seed(0)
    (whole := model()).fit(loader(), **length)
    np.random.seed(0)
    with pytest.raises(CrashError):
        handlers = [resuming(tmp_path, **periods), CrashAfter(done)]
        model().fit(loader(), event_handlers=handlers, **length)
    np.random.seed(1)
    (resumed := model()).fit(loader(), event_handlers=resuming(tmp_path, **periods), **length)
    assert resumed.trainer.optimizer.num_update == whole.trainer.optimizer.num_update
    close(resumed.net.weight.data(), whole.net.weight.data().asnumpy())


@pytest.mark.parametrize("done", range(1, 8))
def test_resuming_keeps_the_samples_that_roll_over(done, tmp_path):
    def fitted(*handlers):
        np.random.seed(0)
        data = gluon.data.DataLoader(loader(8)._dataset, 3, shuffle=True, last_batch="rollover")
        (fitting := model()).fit(data, epochs=3, event_handlers=list(handlers))
        return fitting.trainer.optimizer.num_update, fitting.net.weight.data().asscalar()

    with pytest.raises(CrashError):
        fitted(resuming(tmp_path, batch_period=1), CrashAfter(done))
    assert fitted(resuming(tmp_path, batch_period=1)) == fitted()


def test_an_epoch_that_a_limit_on_batches_cut_short_is_finished(tmp_path):
    model().fit(loader(), batches=6, event_handlers=resuming(tmp_path))
    (resumed := model()).fit(loader(), epochs=2, event_handlers=resuming(tmp_path))
    assert resumed.trainer.optimizer.num_update == 8


def test_a_checkpoint_of_version_1_is_resumed_in_mid_epoch(tmp_path):
    for path in RELEASE.glob("model-epoch1batch5.*"):
        shutil.copy(path, tmp_path)
    (resumed := model()).fit(loader(), epochs=3, event_handlers=resuming(tmp_path, batch_period=2))
    assert resumed.trainer.optimizer.num_update == 12


def test_a_checkpoint_that_fails_leaves_no_part_of_itself(tmp_path):
    (tmp_path / "model-epoch0batch4.params").mkdir()
    with pytest.raises(OSError, match="params"):
        model().fit(loader(), epochs=1, event_handlers=estimator.CheckpointHandler(tmp_path))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("name", "sign"), [("mcc", 1), ("pcc", 1), ("pearsonr", 1), ("acc", 1), ("ce", -1), ("mae", -1)]
)
def test_a_metric_is_watched_in_its_own_direction(name, sign):
    assert estimator.EarlyStoppingHandler(mx.metric.create(name)).best == -sign * np.inf


def test_a_metric_of_unknown_direction_needs_a_mode():
    fails_naming(lambda: estimator.EarlyStoppingHandler(mx.metric.np(np.dot, "bleu")), "mode")


def test_a_loss_that_is_nan_stops_early():
    loss = mx.metric.Loss()
    loss.update(None, nd([np.nan]))
    assert estimator.EarlyStoppingHandler(loss).epoch_end(None)


def test_settings_that_would_go_unused_are_refused():
    fails_naming(lambda: model(initializer=mx.init.One()), "force_reinit")
    fitting = model()
    stopper = estimator.EarlyStoppingHandler(fitting.val_metrics[0])
    fails_naming(lambda: fitting.fit(loader(), epochs=1, event_handlers=stopper), "val_data")


def test_the_default_accuracy_follows_the_loss():
    fitting = model(gluon.loss.SoftmaxCELoss(ignore_label=2), units=2)
    pairs = gluon.data.ArrayDataset(mx.nd.ones((1, 3, 1)), nd([[0, 1, 2]]))
    fitting.evaluate(gluon.data.DataLoader(pairs, 1))
    assert fitting.val_metrics[0].get()[1] == 0.5


def test_an_estimator_watches_a_loss_downwards():
    loss = mx.metric.Loss()
    stopper = estimator.EarlyStoppingHandler(loss)
    for value, stops in ((3, False), (2, False), (2.5, True)):
        loss.reset()
        loss.update(None, nd([value]))
        assert stopper.epoch_end(None) is stops


def test_resuming_keeps_the_best_checkpoint(tmp_path):
    def best_after(epochs, label):
        net = gluon.nn.Dense(1, in_units=1, use_bias=False)
        net.initialize("zeros")
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        fitter = estimator.Estimator(net, gluon.loss.L2Loss(), trainer=trainer)
        saver = estimator.CheckpointHandler(
            tmp_path, monitor=fitter.train_metrics[0], save_best=True, resume_from_checkpoint=True
        )
        fitter.train_metrics[0].name = "loss"
        data = gluon.data.DataLoader(gluon.data.ArrayDataset(nd([[1]]), nd([[label]])), 1)
        fitter.fit(data, epochs=epochs, event_handlers=saver)
        return mx.nd.load(tmp_path / "model-best.params")["weight"]

    close(best_after(2, label=1), [[0.75]])
    close(best_after(3, label=100), [[0.75]])
    (tmp_path / "model-best.json").write_text('{"version": 2}')
    with pytest.raises(ValueError, match="version is 2"):
        best_after(9, label=1)


@pytest.mark.parametrize("periods", [{}, {"epoch_period": None, "batch_period": 2}])
def test_resuming_by_batches_trains_all_that_are_left(periods, tmp_path):
    data = gluon.data.DataLoader(gluon.data.ArrayDataset(nd([[1]] * 3), nd([[1]] * 3)), 1)
    for batches in 6, 10:
        net = gluon.nn.Dense(1, in_units=1)
        net.initialize()
        trainer = gluon.Trainer(net.collect_params(), "sgd")
        saver = estimator.CheckpointHandler(tmp_path, resume_from_checkpoint=True, **periods)
        fitter = estimator.Estimator(net, gluon.loss.L2Loss(), trainer=trainer)
        fitter.fit(data, batches=batches, event_handlers=saver)
        assert trainer.optimizer.num_update == batches
