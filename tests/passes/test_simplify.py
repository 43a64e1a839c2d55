"""What the simplifying and layout passes leave of a graph, and that it means the same."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nbnet as mx
from nbnet._core.passes import pipeline
from nbnet.gluon import nn
from tests.support import close, values


@pytest.fixture
def planned(monkeypatch):
    """Counts the operators of the last forward graph that was planned."""
    counts, prepare = Counter(), pipeline.prepare

    def counting(*args):
        plan, routes = prepare(*args)
        counts.clear()
        counts.update(each.op.name for each in plan.instructions if each.computes)
        return plan, routes

    monkeypatch.setattr("nbnet._core.runtime.function.prepare", counting)
    return counts


def agrees(function, *calls, tolerance=1e-4):
    """Hybridized as imperative: outputs and gradients, and last of all in prediction."""

    def results(net, shapes):
        inputs = [mx.np.array(values(*shape, seed=i)) for i, shape in enumerate(shapes)]
        for each in inputs:
            each.attach_grad()
        with mx.autograd.record():
            y = net(*inputs)
        y.backward(mx.np.array(values(*y.shape, seed=9)))
        return [y, *(each.grad for each in inputs), net(*inputs)]

    plain, hybrid = (nn.HybridLambda(lambda F, *x: function(F, *x)) for _ in range(2))
    hybrid.hybridize()
    for shapes in calls:
        for got, wanted in zip(results(hybrid, shapes), results(plain, shapes), strict=True):
            close(got, wanted.asnumpy(), tolerance)


@st.composite
def rearrangements(draw):
    """A shape, an order of axes, another grouping of the same factors, and a second order."""

    def grouped(factors):
        cuts = sorted(draw(st.lists(st.integers(0, len(factors)), max_size=4)))
        return [factors[a:b] for a, b in zip([0, *cuts], [*cuts, len(factors)], strict=True)]

    groups = grouped(draw(st.lists(st.sampled_from([2, 2, 3]), min_size=1, max_size=5)))
    first = draw(st.permutations(range(len(groups))))
    moved = [factor for axis in first for factor in groups[axis]]
    between = grouped(draw(st.permutations(moved)) if draw(st.booleans()) else moved)
    second = draw(st.permutations(range(len(between))))
    return tuple(map(math.prod, groups)), first, tuple(map(math.prod, between)), second


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(rearrangements())
def test_transposes_with_a_reshape_between_move_each_element_to_its_place(case):
    shape, first, between, second = case
    x = np.arange(math.prod(shape), dtype="f4").reshape(shape)
    graph = mx.sym.var("x").transpose(first).reshape(between).transpose(second)
    [y] = graph.eval(x=mx.nd.array(x))
    np.testing.assert_array_equal(
        y.asnumpy(), x.transpose(first).reshape(between).transpose(second)
    )


def test_tokens_become_an_image_and_tokens_again_without_being_moved(planned):
    def mixed(F, tokens, weight):
        batch, count, width = tokens.shape
        image = tokens.transpose(0, 2, 1).reshape(batch, width, count // 12, 12)
        image = F.npx.convolution(
            image, weight, kernel=(3, 3), pad=(1, 1), num_filter=40, num_group=40, no_bias=True
        )
        return image.reshape(batch, width, count).transpose(0, 2, 1)

    agrees(mixed, *([(batch, 12 * rows, 40), (40, 1, 3, 3)] for batch, rows in SIZES))
    assert planned == {"Convolution": 1}


SIZES = (4, 12), (5, 11), (3, 40), (12, 13)


def test_attention_reads_its_heads_where_they_are(planned):
    def attend(F, *arrays):
        q, k, v = (each.transpose(0, 2, 1, 3) for each in arrays)
        return F.npx.scaled_dot_product_attention(q, k, v, causal=True).transpose(0, 2, 1, 3)

    agrees(attend, *([(batch, length, 3, 4)] * 3 for batch, length in SIZES))
    assert planned == {"scaled_dot_product_attention": 1}


def test_a_product_reads_transposed_factors_where_they_are(planned):
    agrees(lambda F, a, b: F.np.matmul(a.swapaxes(1, 2), b.swapaxes(1, 2)), [(2, 3, 4), (2, 5, 3)])
    assert planned == {"_matmul": 1}


def test_a_comparison_is_fused_with_the_choice_that_it_makes(planned):
    agrees(lambda F, x: F.np.where(x > 0.3, x * 2, -x) * (x < 0.9), [(200, 100)])
    assert "Cast" not in planned


@pytest.mark.parametrize("groups", [1, 24])
@pytest.mark.parametrize(
    ("widths", "stride", "value", "is_taken_over"),
    [
        ((1, 1), 1, 0, True),
        ((0, 1), 2, 0, True),
        ((1, 4), 2, 0, True),
        ((0, 1), 1, 0, False),
        ((2, 1), 2, 0, False),
        ((1, 1), 1, 0.5, False),
    ],
)
def test_a_convolution_takes_over_a_border_of_zeros(
    planned, groups, widths, stride, value, is_taken_over
):
    def padded(F, x, weight):
        x = F.np.pad(x, ((0, 0), (0, 0), widths, widths), constant_values=value)
        window = {"kernel": (3, 3), "stride": (stride,) * 2, "pad": (0, 1)}
        return F.npx.convolution(x, weight, num_filter=24, num_group=groups, no_bias=True, **window)

    agrees(padded, [(3, 24, 20, 21), (24, 24 // groups, 3, 3)])
    assert ("Pad" not in planned) == is_taken_over


def test_images_stay_channels_last_through_scales_and_lookups(planned):
    def layers(F, x, weight, scale):
        def convolved(x):
            return F.npx.convolution(x, weight, kernel=(1, 1), num_filter=24, no_bias=True)

        rows = F.np.arange(40, dtype="int64") // 2
        return convolved(F.np.take(convolved(x) * scale, rows, axis=2))

    agrees(layers, [(3, 24, 20, 21), (24, 24, 1, 1), (24, 1, 1)])
    assert planned["transpose"] == 2


def test_a_product_on_merged_rows_takes_an_epilogue(planned):
    def layer(F, x, weight, bias, skip):
        return F.np.tanh(F.np.matmul(x, weight) + bias) + skip

    agrees(layer, *([(n, 9 * m, 70), (70, 90), (90,), (n, 9 * m, 90)] for n, m in SIZES))
    assert planned == {"_with_epilogue": 1}


def test_a_transposed_state_is_read_before_it_changes():
    x, state = mx.sym.var("x"), mx.sym.var("state")
    before = state.transpose()
    update = mx.sym.sgd_mom_update(x, x, state, lr=1, momentum=0.5)
    graph = mx.sym.Group([update, before.transpose() * 1])
    start = values(3, 4)
    _, read = graph.eval(x=mx.nd.ones((3, 4)), state=mx.nd.array(start))
    close(read, start)


@pytest.mark.parametrize("classes", [37, 3000])
@pytest.mark.parametrize("settings", [{}, {"ignore_label": 3}, {"label_smoothing": 0.1}], ids=str)
def test_a_cross_entropy_writes_no_log_probabilities(planned, settings, classes):
    scores = values(8, 40, classes) * 30 + 1e4
    scores[0, 0, 5], scores[1, 2, 6] = -np.inf, np.nan
    scores, labels = mx.nd.array(scores), mx.nd.arange(320).reshape(8, 40) % 37
    scores.attach_grad()
    loss_of, found = mx.gluon.loss.SoftmaxCrossEntropyLoss(**settings), []
    for hybridized in False, True:
        loss_of.hybridize(hybridized)
        with mx.autograd.record():
            loss = loss_of(scores, labels)
        loss.backward()
        found.append((loss.asnumpy(), scores.grad.asnumpy()))
    for plain, joined in zip(*found, strict=True):
        np.testing.assert_allclose(joined, plain, 1e-5, 1e-7)
    assert ("log_softmax" in planned) == ("label_smoothing" in settings)
    with pytest.raises(IndexError, match=r"^pick.*ignore_label"):
        loss_of(scores, labels + classes).wait_to_read()


def test_an_image_goes_channels_last_before_it_is_enlarged(planned):
    def head(F, tokens, weight):
        image = F.np.reshape(F.np.transpose(tokens, (0, 2, 1)), (2, 24, 10, 12))
        larger = F.np.take(image, F.np.arange(40, dtype="int64") // 4, axis=2)
        both = F.np.concatenate([larger, larger * 2], axis=1)
        return F.npx.convolution(both, weight, kernel=(1, 1), num_filter=20, no_bias=True)

    agrees(head, [(2, 120, 24), (20, 48, 1, 1)])
    assert planned["transpose"] == 1
