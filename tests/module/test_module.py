"""A Module counts each sample once, and uses what it is given or refuses it."""

import numpy as np
import pytest

import nbnet as mx
from tests.support import close, fails_naming, nd

DATA, LABEL = mx.sym.var("data"), mx.sym.var("softmax_label")
LINE = mx.sym.FullyConnected(DATA, num_hidden=1, name="fc")
SAMPLES = np.arange(5, dtype=np.float32).reshape(5, 1)


def ready(symbol, batches, **settings):
    module = mx.mod.Module(symbol, **settings)
    module.bind(batches.provide_data, batches.provide_label or None, for_training=False)
    module.init_params()
    return module


@pytest.mark.parametrize("ending", ["pad", "roll_over"])
@pytest.mark.parametrize("contexts", [1, 2, 4])
def test_score_and_predict_see_each_sample_once(ending, contexts):
    scores = np.array([[1, 0]] * 4 + [[0, 1]], np.float32)
    batches = mx.io.NDArrayIter(scores, np.zeros(5), 4, last_batch_handle=ending)
    symbol = mx.sym.SoftmaxOutput(DATA, LABEL)
    module = ready(symbol, batches, context=[mx.cpu(k) for k in range(contexts)])
    for _ in range(2):
        list(batches)
        assert module.score(batches, "acc") == [("accuracy", 4 / 5)]
        close(module.predict(batches).argmax(1), [0, 0, 0, 0, 1])
    assert batches.last_batch_handle == ending


@pytest.mark.parametrize("layout", ["NT", "TN"])
@pytest.mark.parametrize("shape", [(0, 0), (-1,)])
def test_padding_is_left_out_of_sequences(layout, shape):
    words = np.repeat(SAMPLES, 3, 1) if layout == "NT" else np.repeat(SAMPLES.T, 3, 0)
    batches = mx.io.NDArrayIter(words, words * 0, 4, layout=layout)
    module = ready(DATA.reshape(shape) + LABEL.reshape(shape), batches)
    assert module.score(batches, "mae") == [("mae", 2)]


def test_predict_trims_all_the_rows_of_a_padding_sample():
    batches = mx.io.NDArrayIter(np.repeat(SAMPLES, 3, 1), None, 4)
    close(
        ready(DATA.reshape(-1), batches, label_names=None).predict(batches), np.repeat(range(5), 3)
    )


def loaded(tmp_path, symbol, **saved):
    mx.model.save_checkpoint(tmp_path / "net", 0, symbol, saved, {})
    module = mx.mod.Module.load(tmp_path / "net", 0, label_names=None)
    module.bind([("data", (1, 1))], for_training=False)
    return module


def test_a_weight_that_a_checkpoint_lacks_is_refused_until_it_is_initialized(tmp_path):
    module = loaded(tmp_path, LINE, fc_bias=nd([1]))
    fails_naming(lambda: module.predict(nd([[1]])), "fc_weight")
    module.init_params(mx.init.Constant(2))
    close(module.predict(nd([[1]])), [[3]])


def test_a_checkpoint_need_not_hold_the_label(tmp_path):
    symbol = mx.sym.LinearRegressionOutput(LINE, mx.sym.var("target"))
    close(loaded(tmp_path, symbol, fc_weight=nd([[2]]), fc_bias=nd([1])).predict(nd([[1]])), [[3]])


def test_a_weight_that_was_allowed_to_be_missing_does_not_run_as_zeros():
    module = mx.mod.Module(LINE, label_names=None)
    module.bind([("data", (1, 1))])
    module.set_params({"fc_bias": nd([1])}, {}, allow_missing=True)
    fails_naming(lambda: module.predict(nd([[1]])), "fc_weight")


def fit(module, **settings):
    batches = mx.io.NDArrayIter(SAMPLES, SAMPLES, 5)
    module.fit(batches, eval_metric="mse", num_epoch=1, **settings)


def schedule(rate):
    return {"learning_rate": rate, "lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.5)}


@pytest.mark.filterwarnings("ignore:The parameters have values")
@pytest.mark.parametrize(
    "settings",
    [
        lambda value: {"initializer": mx.init.Constant(value)},
        lambda value: {"arg_params": {"fc_weight": nd([[value]])}, "allow_missing": True},
        lambda value: {"optimizer_params": schedule(value)},
        lambda value: {"optimizer": mx.optimizer.Adam(value, rescale_grad=0.2)},
    ],
)
def test_a_second_fit_goes_on_with_the_same_settings_and_refuses_others(settings):
    module, first = mx.mod.Module(mx.sym.LinearRegressionOutput(LINE, LABEL)), settings(0.1)
    for each in (first, first, settings(0.1), {}):
        fit(module, **each)
    assert module._optimizer.num_update == 4
    fails_naming(lambda: fit(module, **settings(0.2)), "force_init=True")


def test_an_optimizer_object_follows_the_graphs_multipliers_and_refuses_other_settings():
    weight = mx.sym.var("fc_weight", lr_mult=0)
    symbol = mx.sym.LinearRegressionOutput(mx.sym.FullyConnected(DATA, weight, num_hidden=1), LABEL)
    settings = {"optimizer": mx.optimizer.SGD(rescale_grad=0.2), "initializer": mx.init.Zero()}
    fit(module := mx.mod.Module(symbol), **settings)
    close(module.get_params()[0]["fc_weight"], [[0]])
    fails_naming(lambda: fit(mx.mod.Module(symbol), **settings, optimizer_params={"wd": 1}), "wd")


def test_a_checkpoint_that_fails_leaves_the_old_files(tmp_path):
    module = mx.mod.Module(mx.sym.LinearRegressionOutput(LINE, LABEL))
    fit(module)
    module.save_checkpoint(tmp_path / "net", 0, save_optimizer_states=True)
    (tmp_path / "net-symbol.json").unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (tmp_path / "net-symbol.json").mkdir()
    fit(module)
    with pytest.raises(OSError, match="symbol"):
        module.save_checkpoint(tmp_path / "net", 0, save_optimizer_states=True)
    assert {path: path.read_bytes() for path in before} == before


def weight_after_a_step(optimizer, batch_size):
    """Of a line through 0, each of whose samples pulls the weight up by 1."""
    ones = np.ones((batch_size, 1), np.float32)
    module = mx.mod.Module(mx.sym.LinearRegressionOutput(LINE, LABEL))
    module.fit(
        mx.io.NDArrayIter(ones, ones, batch_size),
        optimizer=optimizer,
        initializer=mx.init.Zero(),
        eval_metric="mse",
        num_epoch=1,
    )
    return module.get_params()[0]["fc_weight"].asscalar()


def test_an_optimizer_object_averages_over_each_modules_batch():
    optimizer = mx.optimizer.SGD(learning_rate=1)
    assert [weight_after_a_step(optimizer, size) for size in (4, 8)] == [1, 1]
    assert optimizer.rescale_grad == 1


def test_a_scale_that_an_optimizer_object_was_given_is_kept():
    for scale in (1, 0.25, 0.5):
        optimizer = mx.optimizer.SGD(learning_rate=1, rescale_grad=scale)
        assert weight_after_a_step(optimizer, 4) == 4 * scale
    optimizer = mx.optimizer.SGD(learning_rate=1)
    optimizer.rescale_grad = 0.125
    assert weight_after_a_step(optimizer, 4) == 0.5


def classifier(key=None):
    scores = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc")
    return mx.sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]


def test_predictions_are_trimmed_and_joined_along_their_batch_axis():
    values = np.arange(15).reshape(5, 3)
    source = mx.io.PrefetchingIter(mx.io.NDArrayIter(values, batch_size=2, layout="TN"))
    output = mx.sym.identity(mx.sym.var("data"), attr={"__layout__": "TN"})
    module = mx.mod.Module(output, label_names=None)
    module.bind(source.provide_data, for_training=False)
    module.init_params()
    close(module.predict(source), values)
    assert source.batch_size == 2


def test_a_bucketing_checkpoint_can_hold_the_optimizer(tmp_path):
    def train(module, **options):
        source = mx.io.NDArrayIter(nd([[1], [2]]), nd([0, 1]), 2)
        module.fit(source, optimizer="adam", **options)
        return module.get_params()[0]["fc_weight"].asnumpy()

    first = mx.mod.BucketingModule(classifier, 1)
    save = mx.callback.module_checkpoint(first, tmp_path / "net", save_optimizer_states=True)
    expected = train(first, num_epoch=3, epoch_end_callback=save)
    second = mx.mod.BucketingModule.load(tmp_path / "net", 2, classifier, 1)
    second.bind(first.data_shapes, first.label_shapes)
    second.init_optimizer(optimizer="adam")
    second.load_optimizer_states(tmp_path / "net-0002.states")
    np.testing.assert_array_equal(train(second, begin_epoch=2, num_epoch=3), expected)


def test_feed_forward_takes_a_list_of_labels():
    model = mx.model.FeedForward(classifier()[0], num_epoch=5, learning_rate=1)
    model.fit(np.array([[-1], [1]]), [0, 1])
    assert model.predict(np.array([[-1], [1]])).argmax(1).tolist() == [0, 1]
