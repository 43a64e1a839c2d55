"""Metrics and initializers."""

import json

import numpy as np
import pytest

from tests.parity import mx, see, values

nd, metric, init = mx.nd, mx.metric, mx.init


def classified(classes, seed):
    labels = np.random.RandomState(seed).randint(0, classes, 6 + seed)
    return nd.array(labels), values(6 + seed, classes, seed=seed).softmax()


def estimated(columns, seed):
    return values(6 + seed, *columns, seed=seed), values(6 + seed, *columns, seed=seed + 9)


METRICS = {
    **dict.fromkeys(
        ["'acc'", "'top_k_acc', 2", "'ce'", "'nll_loss', 0.1", "'pcc'"], (classified, 3)
    ),
    **dict.fromkeys(["'perplexity', None", "'perplexity', 1", "['acc', 'ce']"], (classified, 3)),
    **{
        f"{name!r}, average={average!r}": (estimated, ()) if name == "pearsonr" else (classified, 2)
        for name in ("f1", "mcc", "pearsonr")
        for average in ("macro", "micro")
    },
    **dict.fromkeys(["'loss'", "'torch'", "'caffe'"], (estimated, (2,))),
    "lambda a, b: ((a * b).sum(), a.size), 'mine'": (estimated, ()),
}


@pytest.mark.parametrize("source", METRICS)
def test_metric(see, source):
    measure, (batch, kind) = eval(f"metric.create({source})"), METRICS[source]
    see(measure.get(), measure.get_global())
    for seed in range(3):
        label, pred = batch(kind, seed)
        measure.update([label], [pred])
        see(measure.get(), measure.get_name_value())
        if source != "'pearsonr', average='micro'":  # whose local reset MXNet gets wrong
            if seed == 1:
                measure.reset_local()
            see(measure.get_global_name_value())
    measure.reset()
    measure.update_dict({"label": label}, {"output": pred})
    see(measure.get())
    if "lambda" not in source:
        see(type(metric.create(json.dumps(measure.get_config()))).__name__)


@pytest.mark.parametrize("source", ["'mae'", "'mse'", "'rmse'", "lambda a, b: (a * b).mean()"])
def test_metric_of_one_batch(see, source):
    """Over several, MXNet gives the mean of the batches' values, whatever their sizes."""
    measure = eval(f"metric.create({source})")
    see(measure.get())
    measure.update(*([each] for each in estimated((2,), 0)))
    see(measure.get(), measure.get_global())


def test_unusual_input(see):
    def score(measure, *batches):
        for label, pred in batches:
            measure.update(nd.array(label), nd.array(pred))
        return measure.get()

    see(score(metric.Accuracy(), ([[1], [0]], [[0, 1], [0, 1]])))
    see(score(metric.Accuracy(axis=2), (np.ones((2, 2)), values(2, 2, 3))))
    see(score(metric.MAE(), ([1, 2], [[1], [4]])))
    see(
        score(metric.F1(), ([0, 0], [[1, 0], [1, 0]])),
        score(metric.MCC(), ([1, 1], [[0, 1], [0, 1]])),
    )
    see(
        lambda: score(metric.F1(), ([0, 1, 2], np.eye(3))),
        score(metric.PCC(), ([0, 1, 2], [0, 1, 1])),
    )
    see(lambda: score(metric.Accuracy(), ([0, 1, 2], np.eye(2))), lambda: metric.create("unknown"))
    see(lambda: metric.Accuracy().update([nd.ones(1)] * 2, [nd.ones(1)]), str(metric.Loss()))


def test_precision_and_recall(see):
    measure = metric.F1(average="micro")
    measure.update(*classified(2, 3))
    counts = measure.metrics
    see(counts.precision, counts.recall, counts.false_positives, counts.true_negatives)


def test_choosing_outputs(see):
    both = metric.CompositeEvalMetric()
    both.add(metric.MSE(output_names=["b"], label_names=["y"]))
    both.add(metric.np(lambda label, pred: float(np.sum(pred)), "total", True))
    both.update_dict({"y": values(2)}, {"a": values(2, seed=1), "b": values(2, seed=2)})
    see(both.get(), both.get_metric(1).name, metric.Accuracy(2, "n", ["a"]).get_config())


def test_a_metric_subclass(see):
    @metric.register
    class Largest(metric.EvalMetric):
        def __init__(self):
            super().__init__("largest")

        def update(self, labels, preds):
            self.sum_metric += preds[0].max().asscalar()
            self.num_inst += 1

    measure = metric.create("largest")
    measure.update(None, [values(3)])
    see(measure.get(), measure.get_global(), measure.get_config())


def given(initializer, name="a_weight", shape=(2, 3), **attributes):
    array = nd.full(shape, 9)
    initializer(init.InitDesc(name, attributes), array)
    return array


def test_fixed_initializers(see):
    for name in ("a_weight", "a_bias", "a_gamma", "a_beta", "a_min", "a_max", "foo"):
        see(lambda name=name: given(init.Constant(7), name, (1,)))
    see(given(init.One()), given(init.Constant(nd.arange(3))), given(init.Zero(), __init__="ones"))
    see(given(init.Bilinear(), shape=(2, 1, 4, 4)), given(init.Bilinear(), shape=(1, 1, 3, 3)))
    see(given(init.LSTMBias(2), shape=(8,)), lambda: given(init.Xavier(), shape=(3,)))
    mixed = init.Mixed(["a_", "b_"], [init.One(), init.Constant(2)])
    see(given(mixed), given(mixed, "b_weight"), lambda: given(mixed, "c_weight"))
    saved = init.Load({"arg:a_weight": values(2, 3)}, init.One())
    see(given(saved), given(saved, "b_weight"), lambda: given(saved, shape=(3,)))
    see(lambda: given(init.Load({})), given(init.FusedRNN(init.One(), 1, 1, "lstm"), shape=(16,)))
    for name in ("upsampling0", "stn_loc_weight", "stn_loc_bias", "a_moving_var", "a_moving_avg"):
        array = nd.full((1, 1, 2, 2) if name[0] == "u" else 6, 9)
        see(lambda name=name, array=array: init.One()(name, array) or array)


@pytest.mark.parametrize(
    "source",
    [
        "Uniform()",
        "Normal()",
        "Normal(2)",
        "Xavier()",
        "Xavier('gaussian', 'in', 2)",
        "Xavier(factor_type='out')",
        "MSRAPrelu()",
        "Orthogonal()",
        "Orthogonal(1, 'normal')",
    ],
)
def test_random_initializers(see, source):
    initializer = eval(f"init.{source}")
    drawn = given(initializer, shape=(100, 50, 3, 3)).asnumpy()
    see(float(drawn.std()), tol=0.03)
    if "Orthogonal" in source:
        rows = drawn.reshape(100, -1)
        see(rows @ rows.T)
    else:
        see(float(np.abs(drawn).mean()), tol=0.03)
    see(json.loads(initializer.dumps()), init.create(initializer.dumps()) == initializer)
