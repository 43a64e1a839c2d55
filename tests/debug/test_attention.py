"""Attention patterns, from Python and as the viewer gets them."""

import base64
import gzip
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import autograd, debug, nd, npx
from nbnet.gluon import nn
from nbnet.gluon.model_zoo import text

MIME = "application/vnd.nbnet.debugger+json"


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def attended(query, key, dtype="float32", **settings):
    query, key = (mx.np.array(each).astype(dtype) for each in (query, key))
    with debug.record() as run:
        npx.scaled_dot_product_attention(query, key, key, **settings)
    return run


def shown(run, which=0, **view):
    return run._answer({"ask": "pattern", "step": run.attentions[which]._index, "view": view})


def weights(answer):
    levels = np.frombuffer(base64.b64decode(answer["levels"]), "u1")
    levels = levels.reshape(-1, answer["rows"], answer["columns"])
    return (levels / 254) ** 2 * np.reshape(answer["limits"], (-1, 1, 1))


def unpacked(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed["gzip"])))


@pytest.fixture(scope="module")
def gpt2():
    net = text.GPT2(11, 16, 8, layers=2, heads=2)
    net.initialize(mx.init.Normal(1))
    return net


SEEN = np.array([[1, 1, 1, 0, 1], [1, 0, 1, 1, 1]], bool)[:, None, None]
CASES = {
    "plain": ({}, 0),
    "causal": ({"causal": True}, np.where(np.tri(3, 5, 2), 0, -np.inf)),
    "mask": ({"mask": SEEN}, np.where(SEEN, 0, -np.inf)),
    "bias": ({"bias": normal(4, 3, 5)}, normal(4, 3, 5)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_pattern_follows_masks_and_shares_grouped_keys(case):
    (settings, added), query, key = CASES[case], normal(2, 4, 3, 6), normal(2, 2, 5, 6)
    given = {k: mx.np.array(v, v.dtype) if k != "causal" else v for k, v in settings.items()}
    [step] = attended(query, key, scale=0.7, **given).attentions
    scores = query @ key.repeat(2, axis=1).swapaxes(2, 3) * 0.7
    assert_allclose(step.pattern(), softmax(scores + added), atol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_other_types_have_patterns(dtype):
    x = normal(1, 2, 3, 4)
    [step] = attended(x, x, dtype).attentions
    assert step.pattern().dtype == ("float64" if dtype == "float64" else "float32")
    assert_allclose(step.pattern(), softmax(x @ x.swapaxes(2, 3) / 2), atol=0.01)


@pytest.mark.parametrize("hybridized", [False, True])
def test_generating_with_a_cache_gives_the_rows_of_the_whole_pattern(gpt2, hybridized):
    gpt2.hybridize(hybridized)
    with debug.record() as run:
        tokens = gpt2.generate([[1, 2, 3]], 3, stop_at=None)
    with debug.record() as whole:
        gpt2(tokens)
    wanted = whole.attentions[1].pattern()
    prompt, second, third = (step.pattern() for step in run.attentions[1::2])
    assert_allclose(prompt, wanted[:, :, :3, :3], atol=1e-4)
    assert_allclose(second, wanted[:, :, 3:4, :4], atol=1e-4)
    assert_allclose(third, wanted[:, :, 4:5, :5], atol=1e-4)
    answer = shown(run.set_tokens(list("abcdef")), -1)
    assert answer["tokens"] == [["e"], list("abcde")] and answer["firstQuery"] == 4


def test_looking_leaves_out_dropout_and_draws_no_random_number(gpt2):
    with debug.record() as run, autograd.record():
        gpt2(nd.array([[1, 2, 3]], dtype="int64"))
    draws = []
    for steps in [], run.attentions:
        mx.random.seed(3)
        for step in steps:
            assert_allclose(step.pattern().sum(-1), 1, 1e-5)
        draws.append(nd.random.uniform().asscalar())
    assert draws[0] == draws[1] and len(run.attentions) == 2


def test_a_softmax_between_products_is_an_attention_and_others_are_not():
    x = nd.array(normal(2, 3, 4))
    with debug.record() as run:
        shares = nd.batch_dot(x, x, transpose_b=True).softmax()
        nd.batch_dot(nd.Dropout(shares, 0.5, mode="always"), x)
        nd.dot(x.softmax(), nd.ones((4, 2)))
    [step] = run.attentions
    assert_allclose(step.pattern(), shares.asnumpy()[:, None])
    with pytest.raises(mx.MXNetError, match="run.attentions"):
        run.steps[0].pattern()
    del run
    assert step.pattern().shape == (2, 1, 3, 3)


def test_a_long_pattern_keeps_its_peaks_and_zooms_to_its_tokens():
    run = attended(normal(2, 2, 150, 8), normal(2, 1, 150, 8))
    pattern, tokens = run.attentions[0].pattern(), [[f"{s}{i}" for i in range(150)] for s in "ab"]
    peaks = pattern[0].reshape(2, 50, 3, 50, 3).max(axis=(2, 4))
    assert_allclose(weights(shown(run.set_tokens(tokens))), peaks, atol=0.004)
    part = shown(run, sample=1, ranges=[[140, 160], [7, 9]])
    assert_allclose(weights(part), pattern[1, :, 140:, 7:9], atol=0.004)
    assert part["tokens"] == [tokens[1][140:], ["b7", "b8"]]


def test_each_block_can_have_its_tokens_and_none_gets_those_of_another_length():
    net = nn.HybridSequential()
    net.own, net.cross = (nn.MultiHeadAttention(4, 2, in_units=4) for _ in range(2))
    net.initialize()
    net.forward = lambda x, memory: net.cross(net.own(x), memory)
    with debug.record() as run:
        net(nd.ones((2, 2, 4)), nd.ones((2, 3, 4)))
    run.set_tokens(["x", "y"])
    assert shown(run, 1)["tokens"] == [["x", "y"], None]
    run.set_tokens(["p", "q"], keys=["a", "b", "c"], within="cross")
    assert shown(run, 0)["tokens"] == [["x", "y"], ["x", "y"]]
    assert shown(run, 1)["tokens"] == [["p", "q"], ["a", "b", "c"]]
    assert shown(run, 0, sample=1)["tokens"] == [None, None]


@pytest.mark.parametrize(
    "tokens, settings, cause",
    [
        ("a b c", {}, "list of strings"),
        ([1, 2, 3], {}, "tokenizer.decode"),
        (mx.np.array([[1, 2, 3]]), {}, "tokenizer.decode"),
        ([], {}, "list of strings"),
        (list("abcd"), {}, "3 queries and 3 keys"),
        (list("abc"), {"within": "decoder"}, "no attention within 'decoder'"),
    ],
)
def test_wrong_tokens_are_refused(tokens, settings, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        attended(normal(1, 1, 3, 2), normal(1, 1, 3, 2)).set_tokens(tokens, **settings)


def test_without_its_inputs_a_pattern_says_why_and_the_run_still_saves(tmp_path):
    with debug.record(snapshot_bytes=0) as run:
        npx.scaled_dot_product_attention(*[mx.np.ones((1, 1, 2, 2))] * 3)
    with pytest.raises(mx.MXNetError, match="snapshot_bytes"):
        run.attentions[0].pattern()
    run.save(tmp_path / "run.html")


def test_a_notebook_keeps_the_patterns_that_fit_and_a_page_all(tmp_path):
    pytest.importorskip("anywidget")
    x = mx.np.array(normal(1, 12, 64, 4))
    with debug.record() as run:
        for scale in range(1, 9):
            npx.scaled_dot_product_attention(x, x, x, scale=scale / 10)
    forms = run.goto(run.attentions[5]).set_tokens(["<b>"] * 64)._repr_mimebundle_()
    kept = unpacked(forms[MIME])["patterns"]
    assert len(json.dumps(forms)) < 200_000 and 1 < len(kept) < 8
    assert kept["5"] == json.loads(json.dumps(shown(run, 5)))
    run.save(tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text()
    assert len(unpacked({"gzip": re.search(r'"gzip": "(.*?)"', page)[1]})["patterns"]) == 8
