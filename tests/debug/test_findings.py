"""Mistakes that raise nothing: each is found, and its correct twin is left alone."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

from nbnet import autograd, gluon, nd
from nbnet.gluon import nn
from tests.debug.models import Net, chain, forward_backward, randn, ready, recorded

# Each takes whether to make the mistake. The string is part of what the finding must say.
MISTAKES = []


def mistake(kind, words):
    return lambda code: MISTAKES.append(pytest.param(kind, words, code, id=code.__name__))


@mistake("outer_broadcast", "(4, 1) against (4,)")
def column_minus_row(wrong):
    randn(4, 1) - randn(4) if wrong else gluon.loss.L2Loss()(randn(4, 1), randn(4))


@mistake("channels_last", "transpose((0, 3, 1, 2))")
def channels_last(wrong):
    ready(nn.Conv2D(2, 3))(randn(2, 8, 8, 3) if wrong else randn(2, 3, 8, 8))


@mistake(
    "nonfinite", "1 Inf into log output, the first in this run. Of its inputs, data runs from 0"
)
def log_of_zero(wrong):
    nd.array([1 - wrong, 2]).log() * 0


@mistake("nonfinite", "The backward of sqrt")
def gradient_of_a_root_at_zero(wrong):
    x = nd.array([1 - wrong])
    x.attach_grad()
    with autograd.record():
        y = x.sqrt()
    y.backward()


@mistake("no_gradient", "spare.weight is trainable but gets no gradient: it was not used")
def unused_layer(wrong):
    net = Net()
    net.spare = nn.Dense(2, in_units=2)
    net.spare.collect_params().setattr("grad_req", "write" if wrong else "null")
    forward_backward(ready(net), randn(2, 3, 4, 4))


@mistake("no_gradient", "weight")
def layer_behind_a_stop(wrong):
    stop = nn.HybridLambda("stop_gradient" if wrong else "identity")
    forward_backward(ready(chain(nn.Dense(2), stop, nn.Dense(2)), True), randn(2, 2))


@mistake("float64_batch", "astype('float32')")
def float64_data(wrong):
    next(iter(gluon.data.DataLoader(np.ones((4, 2), "float64" if wrong else "float32"), 2)))


@pytest.mark.parametrize(("kind", "words", "code"), MISTAKES)
def test_the_mistake_is_found(kind, words, code):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        run = recorded(code, True)
    assert {finding.kind for finding in run.findings} == {kind}
    assert words in run.findings[0].message
    assert run.findings[0].step in (run.steps or [None])


@pytest.mark.parametrize(("kind", "words", "code"), MISTAKES)
def test_its_correct_twin_is_quiet(kind, words, code):
    assert recorded(code, False).findings == []


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize("options", [{}, {"hybridize": True}, {"hybridize": True, "mirror": True}])
def test_correct_training_has_no_findings(options, optimized):
    net, loss_of = ready(Net(), **options), gluon.loss.SoftmaxCrossEntropyLoss()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9})
    data = gluon.data.ArrayDataset(randn(4, 3, 6, 6).asnumpy(), np.array([0.0, 1, 2, 1]))

    def epoch():
        for x, y in gluon.data.DataLoader(data, 2):
            with autograd.record():
                loss = loss_of(net(x), y)
            loss.backward()
            trainer.step(2)

    run = recorded(epoch, optimized=optimized)
    assert (run.findings, run.first_nonfinite()) == ([], None)


def test_a_mistake_in_a_loop_is_reported_once_at_its_first_step():
    run = recorded(lambda: [nd.log(randn(4, 1) - randn(4)) for _ in range(3)])
    assert [(f.kind, f.step.number) for f in run.findings] == [
        ("outer_broadcast", 1),
        ("nonfinite", 2),
    ]
    assert run.first_nonfinite() is run.steps[1]


def test_the_manual_lists_every_kind():
    manual = (Path(__file__).parents[2] / "docs" / "debugger.md").read_text()
    section = manual.partition("## Mistakes that raise nothing")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)`", section, re.M)) == {each.values[0] for each in MISTAKES}
