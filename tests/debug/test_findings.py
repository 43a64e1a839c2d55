"""Mistakes that raise nothing: each is found, and its correct twin is left alone."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, debug, gluon, nd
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


@mistake("underflow", "all of it was rounded to 0")
def small_values_in_float16(wrong):
    nd.array([1e-9]).astype("float16" if wrong else "bfloat16")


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


KEEP = np.tril(np.ones((4, 4)))
MASKS = {
    "where": lambda s: nd.where(nd.array(KEEP), s, nd.full((4, 4), -np.inf)),
    "added": lambda s: s + nd.array(np.where(KEEP, 0, -np.inf)),
    "ones times": lambda s: nd.where(nd.array(KEEP), s, nd.ones_like(s) * -np.inf),
    "negated": lambda s: nd.where(nd.array(KEEP), s, -nd.full((4, 4), np.inf)),
    "log": lambda s: (s + nd.array(KEEP).log()) / 2,
    "assigned": lambda s: (s.__setitem__((slice(None), 3), -np.inf), s)[1],
    "sequence": lambda s: nd.SequenceMask(s, nd.array([1, 2, 3, 4]), True, -np.inf, axis=1),
    "half": lambda s: (s + nd.array(1 - KEEP) * -1e9).astype("float16").astype("float32"),
    "numpy": lambda s: mx.np.where(
        mx.np.array(KEEP) > 0, s.as_np_ndarray(), -np.inf
    ).as_nd_ndarray(),
}


@pytest.mark.parametrize("max_steps", [1, 100])
@pytest.mark.parametrize("mask", MASKS)
def test_a_mask_is_no_problem_and_hides_none(mask, max_steps):
    def attend(shift):
        return nd.sqrt(nd.softmax(MASKS[mask](randn(4, 4) * 2)) - shift).asnumpy()

    assert recorded(attend, 0, max_steps=max_steps).findings == []
    assert recorded(attend, 0.5, max_steps=max_steps).first_nonfinite().op == "sqrt"
    dbg = debug.start(attend, 0.5, break_when="nonfinite")
    assert dbg.current.op == "sqrt"
    dbg.stop()


@pytest.mark.parametrize("optimized", [False, True])
def test_masked_attention_trains_without_findings(optimized):
    def attend(F, x):
        scores = F.dot(x, x, transpose_b=True)
        return F.dot(F.softmax(F.where(F.eye(4), scores, F.ones_like(scores) * -np.inf)), x)

    net = ready(chain(nn.Dense(3), nn.HybridLambda(attend)), True)
    assert recorded(forward_backward, net, randn(4, 2), optimized=optimized).findings == []


@pytest.mark.parametrize(
    ("op", "code"),
    [
        ("softmax", lambda: nd.softmax(nd.full((2, 3), -np.inf))),
        ("_mul_scalar", lambda: nd.array(KEEP) * -np.inf),
        ("exp", lambda: nd.softmax(nd.array([100, 1]).exp())),
        ("sum", lambda: nd.log_softmax(nd.array([1, -np.inf])).sum()),
        ("log", lambda: nd.softmax(nd.array([1, -np.inf])).log()),
    ],
)
def test_a_mask_that_goes_wrong_is_a_problem(op, code):
    assert recorded(code).first_nonfinite().op == op


@pytest.mark.parametrize(("kind", "words", "code"), MISTAKES)
def test_checks_go_on_beyond_max_steps(kind, words, code):
    def late(wrong):
        nd.ones(1) + 1 + 1
        code(wrong)

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        run = recorded(late, True, max_steps=2)
    assert (len(run.steps), {finding.kind for finding in run.findings}) == (2, {kind})
    assert any(words in note for note in run._document()["notes"])
    assert recorded(late, False, max_steps=2).findings == []


def test_a_nan_many_pages_on_has_its_number_and_the_pages_are_forgotten(monkeypatch):
    monkeypatch.setattr(debug._recording, "_CHECKED_AT_ONCE", 5)
    with debug.record(max_steps=10) as run:
        x = nd.ones(3)
        for turn in range(300):
            x = (x - 9).sqrt() if turn == 200 else (x + 1).log()
            x.wait_to_read()
    assert (run.first_nonfinite().number, run.first_nonfinite().op) == (403, "sqrt")
    assert len(run._recording.pages) == 2
    with pytest.raises(mx.MXNetError, match="larger `max_steps`"):
        run.goto(run.first_nonfinite())
