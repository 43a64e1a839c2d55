"""Metrics pair each label with its prediction or refuse, and do not depend on batching."""

import math

import numpy as np
import pytest

import nbnet as mx
from nbnet import metric
from tests.support import close, fails_naming, nd, values

OF_CLASSES = {
    "acc": lambda **given: metric.Accuracy(-1, **given),
    "top": lambda **given: metric.TopKAccuracy(1, **given),
    "perplexity": lambda ignore_label=None: metric.Perplexity(ignore_label),
    **{kind.__name__: kind for kind in (metric.CrossEntropy, metric.F1, metric.MCC, metric.PCC)},
}
OF_QUANTITIES = ["mae", "mse", "rmse", "pearsonr"]
LABELS = np.array([1, 1, 0, 0, 0, 1, 0], np.float32)
CHANCES = mx.nd.softmax(nd(values(7, 2))).asnumpy()
every_classifier = pytest.mark.parametrize("make", OF_CLASSES.values(), ids=OF_CLASSES)


def score(measure, *batches, library=mx.nd):
    for labels, predictions in batches:
        measure.update([library.array(labels)], [library.array(predictions)])
    return measure.get()[1]


def in_parts(*arrays):
    return zip(*(np.split(each, [2, 3]) for each in arrays), strict=True)


@every_classifier
@pytest.mark.parametrize("library", [mx.nd, mx.np], ids=["nd", "np"])
def test_batching_changes_no_score_of_classes(make, library):
    whole = score(make(), (LABELS, CHANCES))
    close(score(make(), *in_parts(LABELS, CHANCES), library=library), whole)


@pytest.mark.parametrize("kind", [*OF_QUANTITIES, "loss", lambda a, b: (a * b).mean()])
def test_batching_changes_no_score_of_quantities(kind):
    both = values(7, 2), values(7, 2, seed=1)
    close(score(metric.create(kind), *in_parts(*both)), score(metric.create(kind), both))


def test_worked_examples():
    assert score(metric.MSE(), ([0, 0, 0], [0, 0, 0]), ([0], [2])) == 1
    close(score(metric.RMSE(), ([0], [3]), ([0, 0, 0], [1, 1, 1])), math.sqrt(3))
    assert score(metric.F1(), ([1, 1], [[0, 1], [0, 1]]), ([0, 0], [[1, 0], [1, 0]])) == 1
    close(score(metric.Perplexity(None), ([0], [[1e-20, 1]])) / 1e20, 1)


@every_classifier
def test_ignored_labels_change_no_score(make):
    padded = np.append(LABELS, [-100, -100]), np.concatenate([CHANCES, CHANCES[:2]])
    close(score(make(ignore_label=-100), padded), score(make(), (LABELS, CHANCES)))


@every_classifier
@pytest.mark.parametrize("label", [2, -100, 0.5, np.nan])
def test_a_label_that_is_no_class_is_refused(make, label):
    fails_naming(lambda: score(make(), ([0, label], CHANCES[:2])), "class")


@every_classifier
def test_minus_one_is_not_the_last_class(make):
    fails_naming(lambda: score(make(), ([0], CHANCES[:1]), ([-1], CHANCES[:1])), "ignore_label")


@every_classifier
def test_a_nan_prediction_is_no_guess(make):
    assert math.isnan(score(make(), (LABELS, CHANCES), ([0], [[np.nan, np.nan]])))


@pytest.mark.parametrize("name", sorted(OF_CLASSES.keys() - {"top"}))
@pytest.mark.parametrize("shape", [(7,), (7, 1)])
def test_one_probability_for_each_label_is_that_of_class_one(name, shape):
    make = OF_CLASSES[name]
    close(score(make(), (LABELS, CHANCES[:, 1].reshape(shape))), score(make(), (LABELS, CHANCES)))


def test_predictions_that_are_neither_classes_nor_probabilities_are_refused():
    fails_naming(lambda: score(metric.Accuracy(), ([1, 0], [[2.5], [-1]])), "probability")
    fails_naming(lambda: score(metric.Accuracy(), (np.eye(2), CHANCES[:2])), "one-hot")
    fails_naming(lambda: score(metric.CrossEntropy(), ([0], [[2, 3]])), "softmax")
    fails_naming(lambda: score(metric.TopKAccuracy(2), ([0, 0], [[1], [1]])), "each class")
    assert score(metric.Accuracy(), ([2, -1], [[2], [-1]])) == 1


def test_equal_scores_rank_as_argmax_has_them():
    assert score(metric.TopKAccuracy(2), ([0, 1, 2], np.ones((3, 3)))) == pytest.approx(2 / 3)
    assert score(metric.TopKAccuracy(1), ([0], [[1, 1]])) == 1


@pytest.mark.parametrize("kind", ["mae", "mse", "rmse"])
@pytest.mark.parametrize("shape", [(6, 1), (6, 1, 1), (1, 6), (2, 3)])
def test_errors_pair_each_label_with_its_own_prediction(kind, shape):
    assert score(metric.create(kind), (np.arange(6), np.arange(6).reshape(shape) + 1)) == 1


@pytest.mark.parametrize("kind", [*OF_QUANTITIES, "acc"])
@pytest.mark.parametrize("shapes", [((3, 2), (2, 3)), ((1,), (3,)), ((3, 2), (2, 4, 3))], ids=str)
def test_shapes_that_do_not_pair_are_refused(kind, shapes):
    fails_naming(lambda: score(metric.create(kind), map(np.ones, shapes)), "shape")
