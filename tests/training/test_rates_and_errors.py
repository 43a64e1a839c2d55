"""Rates and measures that are easy to get silently wrong."""

import warnings

import pytest

import nbnet as mx
from nbnet.lr_scheduler import CosineScheduler, FactorScheduler, PolyScheduler
from nbnet.optimizer import SGD, Adam
from tests.support import fails_naming


@pytest.mark.parametrize("kind", [CosineScheduler, PolyScheduler])
def test_a_schedule_that_is_joined_after_its_end_gives_the_final_rate(kind):
    assert SGD(lr_scheduler=kind(10, 1.0, final_lr=0.1), begin_num_update=11).learning_rate == 0.1


def test_a_chosen_rate_that_goes_unused_is_pointed_out():
    with pytest.warns(UserWarning, match="learning_rate=0.5 has no effect.*base_lr=0.01"):
        assert SGD(learning_rate=0.5, lr_scheduler=CosineScheduler(10)).learning_rate == 0.01
    with pytest.warns(UserWarning, match="Adam's default learning_rate=0.001 replaces"):
        assert Adam(lr_scheduler=FactorScheduler(10, base_lr=0.5)).learning_rate == 0.001


def test_one_chosen_rate_that_is_used_is_not():
    with warnings.catch_warnings(action="error"):
        assert SGD(learning_rate=0.5, lr_scheduler=FactorScheduler(10)).learning_rate == 0.5
        assert SGD(learning_rate=0.5, lr_scheduler=CosineScheduler(10, 0.5)).learning_rate == 0.5
        assert Adam(lr_scheduler=CosineScheduler(10, 0.5)).learning_rate == 0.5


def test_a_scheduler_is_anything_that_can_be_called():
    assert Adam(lr_scheduler={0: 0.3}.get).learning_rate == 0.3
    fails_naming(lambda: SGD(lr_scheduler="cosine"), "lr_scheduler", "cosine")


@pytest.mark.parametrize("kind", ["mae", "mse", "rmse"])
@pytest.mark.parametrize("shape", [(3, 1), (3, 1, 1), (1, 3)])
def test_errors_pair_each_label_with_its_own_prediction(kind, shape):
    metric, labels = mx.metric.create(kind), mx.nd.arange(3)
    metric.update(labels, labels.reshape(shape) + 1)
    assert metric.get() == (kind, 1)
