"""Mistakes that raise nothing: each is found, and its correct twin is left alone."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, gluon, nd
from nbnet.gluon import nn
from tests.debug.models import Net, chain, forward_backward, randn, ready, recorded

# Each takes whether to make the mistake. The string is part of what the finding must say.
MISTAKES = []


def mistake(kind, words):
    return lambda code: MISTAKES.append(pytest.param(kind, words, code, id=code.__name__))


def cross_entropy(labels):
    return gluon.loss.SoftmaxCrossEntropyLoss()(randn(2, 10), nd.array(labels))


@mistake("outer_broadcast", "(4, 1) against (4,)")
def column_minus_row(wrong):
    randn(4, 1) - randn(4) if wrong else gluon.loss.L2Loss()(randn(4, 1), randn(4))


@mistake("index_clipped", "holds 10, which silently counts as 9")
def label_past_the_classes(wrong):
    cross_entropy([0, 9 + wrong])


@mistake("index_clipped", "holds -1, which silently counts as 0")
def negative_token(wrong):
    ready(nn.Embedding(5, 2), True)(nd.array([4, -wrong]))


@mistake("index_clipped", "a row of zeros")
def one_hot_past_its_depth(wrong):
    nd.one_hot(nd.array([2 + wrong]), 3)


@mistake("index_truncated", "0.9, which silently counts as 0")
def fractional_label(wrong):
    cross_entropy([0.9 * wrong, 1])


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


@mistake("stale_value", "x was changed after it was saved")
def changed_before_backward(wrong):
    x, other = nd.array([2]), nd.array([2])
    x.attach_grad()
    with autograd.record():
        y = x * x
    (x if wrong else other)[:] = 10
    y.backward()


@mistake("elements_dropped", "drops 2 of 6 elements")
def reshaped_too_small(wrong):
    with warnings.catch_warnings(action="ignore"):
        nd.reshape(nd.arange(6), (2, 3 - wrong))


@mistake("float64_batch", "astype('float32')")
def float64_data(wrong):
    next(iter(gluon.data.DataLoader(np.ones((4, 2), "float64" if wrong else "float32"), 2)))


@mistake("scalar_truncated", "0.5 counts as 0")
def integers_times_a_half(wrong):
    nd.array([5], dtype="int32") * (0.5 if wrong else 2)


@mistake("scalar_truncated", "0.5 counts as 0")
def numpy_integers_times_a_half(wrong):
    mx.np.array([5], dtype="int32") * (0.5 if wrong else 2)


@mistake("integer_division", "drops the remainder")
def bytes_over_255(wrong):
    nd.array([200], dtype="uint8" if wrong else "float32") / 255


@mistake("integer_division", "remainder by 0")
def remainder_by_zero(wrong):
    nd.array([5], dtype="int32") % (0 if wrong else 3)


@mistake("integer_reduction", "gives 44 for 300")
def sum_of_bytes(wrong):
    nd.array([200, 100 if wrong else 10], dtype="uint8").sum()


@mistake("mask_as_index", "picks items 0 and 1")
def mask_as_index(wrong):
    v = nd.array([10, 20, 30])
    v[v > 15 if wrong else nd.array([0, 1, 1])]


@mistake("graph_cut", "cuts the graph")
def attach_grad_on_an_intermediate(wrong):
    x = randn(2)
    x.attach_grad()
    with autograd.record():
        h = x * 2
        (h if wrong else h.detach()).attach_grad()


@mistake("second_initialize", "force_reinit=True")
def initialize_twice(wrong):
    ready(nn.Dense(2, in_units=2)).initialize(force_reinit=not wrong)


@mistake("unregistered_block", "layers[0]")
def blocks_in_a_list(wrong):
    net = nn.Block()
    net.layers = [nn.Dense(2)] if wrong else chain(nn.Dense(2))
    net.collect_params()


@mistake("stale_attribute", "`scale` is now 3")
def attribute_changed_after_tracing(wrong):
    net = ready(chain(nn.Dense(2)), True)
    net.scale = 2
    net(randn(1, 2))
    net.scale = 2 + wrong
    net(randn(1, 2))


@mistake("graph_freed", "An earlier backward freed the graph behind")
def fake_not_detached(wrong):
    forger, critic = ready(nn.Dense(3), True), ready(nn.Dense(1))
    with autograd.record():
        fake = forger(randn(2, 3))
        loss = critic(fake if wrong else fake.detach())
    loss.backward()
    with autograd.record():
        loss = critic(fake * 2)
    loss.backward()


@mistake("graph_freed", "If none should, use its detach() here.")
def state_carried_over(wrong):
    cell, state = ready(nn.Dense(2)), randn(1, 2)
    for _ in range(3):
        with autograd.record():
            state = cell(state if wrong else state.detach())
            state.backward()
            state.mean()  # only to report it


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


def test_a_number_modulo_an_array_with_a_zero_is_found():
    [finding] = recorded(lambda: 5 % nd.array([0, 2], dtype="int32")).findings
    assert finding.kind == "integer_division" and "remainder by 0" in finding.message
