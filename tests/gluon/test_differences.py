"""Where nbnet allows what MXNet refuses, or warns of what MXNet passes over."""

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.gluon import nn
from tests.support import close, fails_naming, nd, values


def test_running_statistics_change_in_forward():
    layer = nn.BatchNorm()
    layer.initialize()
    with autograd.train_mode():
        layer(nd([[0], [4]]))
    close(layer.running_mean.data(), [0.2])
    close(layer.running_var.data(), [1.3])


def test_a_hybridized_model_has_a_summary(capsys):
    net = nn.HybridSequential()
    net.add(nn.Dense(3), nn.BatchNorm())
    net.initialize()
    net.hybridize()
    net.summary(nd(values(2, 4)))
    assert "27 parameters, of which 21 are trained" in capsys.readouterr().out


def test_a_file_that_does_not_fit_changes_nothing(tmp_path):
    mx.nd.save(tmp_path / "a.params", {"weight": nd([[5]]), "bias": nd([5, 5])})
    layer = nn.Dense(1, in_units=1)
    layer.initialize("ones")
    fails_naming(lambda: layer.load_parameters(tmp_path / "a.params"), "bias", "a.params")
    close(layer.weight.data(), [[1]])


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


def test_an_estimator_watches_a_loss_downwards():
    handlers, loss = gluon.contrib.estimator, mx.metric.Loss()
    stopper = handlers.EarlyStoppingHandler(loss)
    for value, stops in ((3, False), (2, False), (2.5, True)):
        loss.reset()
        loss.update(None, nd([value]))
        assert stopper.epoch_end(None) is stops


@pytest.mark.parametrize("kind", ["DeformableConvolution", "ModulatedDeformableConvolution"])
def test_deformable_convolutions_have_gradients(kind):
    shapes = [(2, 4, 4, 3), (2, 16, 3, 2), *[(2, 8, 3, 2)] * ("Mod" in kind), (2, 2, 2, 2), (2,)]
    inputs = [nd(values(*shape, seed=k).astype(np.float64)) for k, shape in enumerate(shapes)]
    settings = {"kernel": (2, 2), "num_filter": 2, "num_group": 2, "num_deformable_group": 2}
    assert mx.debug.check_gradients(
        lambda *x: getattr(mx.nd.contrib, kind)(*x, **settings), *inputs
    ).ok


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


def test_a_function_as_initializer_leaves_a_parameter_its_own():
    def threes(name, array):
        array[:] = 3

    layer = nn.Dense(1, in_units=1)
    layer.initialize(threes)
    close(layer.weight.data(), [[3]])
    close(layer.bias.data(), [0])


def test_mixed_takes_initializers_by_name():
    array = nd([5])
    mx.init.Mixed(["a", ".*"], ["zeros", "ones"])("b_weight", array)
    close(array, [1])


@pytest.mark.parametrize("kind", ["Concurrent", "HybridConcurrent"])
def test_a_slice_of_branches_keeps_their_axis(kind):
    branches = getattr(gluon.contrib.nn, kind)(axis=0)
    branches.add(*(gluon.contrib.nn.Identity() for _ in range(3)))
    close(branches[:2](nd([[1, 2]])), [[1, 2], [1, 2]])


def test_settings_that_could_give_only_nonsense_are_refused():
    fails_naming(lambda: gluon.loss.HuberLoss(0), "rho")
    fails_naming(lambda: nn.PReLU(in_channels=-2), "in_channels")
    fails_naming(lambda: gluon.contrib.rnn.Conv2DLSTMCell((1, 2, 2), 2, 5, 3), "i2h_kernel")


def test_random_apply_takes_a_tuple():
    close(gluon.data.vision.transforms.RandomApply((mx.nd.negative,), 1)(nd([2])), [-2])


def test_resuming_keeps_the_best_checkpoint(tmp_path):
    estimators = gluon.contrib.estimator

    def best_after(epochs, label):
        net = nn.Dense(1, in_units=1, use_bias=False)
        net.initialize("zeros")
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.5})
        model = estimators.Estimator(net, gluon.loss.L2Loss(), trainer=trainer)
        saver = estimators.CheckpointHandler(
            tmp_path, monitor=model.train_metrics[0], save_best=True, resume_from_checkpoint=True
        )
        model.train_metrics[0].name = "loss"
        data = gluon.data.DataLoader(gluon.data.ArrayDataset(nd([[1]]), nd([[label]])), 1)
        model.fit(data, epochs=epochs, event_handlers=saver)
        return mx.nd.load(tmp_path / "model-best.params")["weight"]

    close(best_after(2, label=1), [[0.75]])
    close(best_after(3, label=100), [[0.75]])
    (tmp_path / "model-best.json").write_text('{"version": 2}')
    with pytest.raises(ValueError, match="version is 2"):
        best_after(9, label=1)


@pytest.mark.parametrize("periods", [{}, {"epoch_period": None, "batch_period": 2}])
def test_resuming_by_batches_trains_all_that_are_left(periods, tmp_path):
    estimators = gluon.contrib.estimator
    data = gluon.data.DataLoader(gluon.data.ArrayDataset(nd([[1]] * 3), nd([[1]] * 3)), 1)
    for batches in 6, 10:
        net = nn.Dense(1, in_units=1)
        net.initialize()
        trainer = gluon.Trainer(net.collect_params(), "sgd")
        saver = estimators.CheckpointHandler(tmp_path, resume_from_checkpoint=True, **periods)
        model = estimators.Estimator(net, gluon.loss.L2Loss(), trainer=trainer)
        model.fit(data, batches=batches, event_handlers=saver)
        assert trainer.optimizer.num_update == batches


def test_labels_of_another_shape_get_no_gradient_computed():
    pred, label = nd([[1], [-1]], "write"), nd([1, 0])
    with mx.debug.record() as run:
        with autograd.record():
            loss = gluon.loss.SigmoidBCELoss()(pred, label)
        loss.backward()
    close(pred.grad, [[-0.2689414], [0.2689414]])
    steps = [step.op.lower() for step in run.steps if step.phase == "backward"]
    assert "mean" in steps and not any("reshape" in name for name in steps)
