"""Pretrained language models, on the tiny checkpoints of tools/record_transformers.py."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import autograd, gluon
from nbnet.gluon.model_zoo import text

pytest.importorskip("safetensors")
RECORDED = Path(__file__).parent / "recorded"


def loaded(name):
    expected = json.loads((RECORDED / name / "expected.json").read_text())
    return text.from_pretrained(RECORDED / name), mx.np.array(expected["tokens"], "int64"), expected


@pytest.mark.parametrize("name", sorted(each.name for each in RECORDED.iterdir()))
@pytest.mark.parametrize("hybridized", [False, True])
def test_it_computes_what_transformers_does(name, hybridized):
    net, tokens, expected = loaded(name)
    net.hybridize(hybridized)
    if "continued" in expected:
        found = net(tokens)
        assert net.generate(tokens, 6, stop_at=None).tolist() == expected["continued"]
    else:
        found = net(tokens, mask=tokens != 1)
        found = found if net.head is None else net.head(found)
    assert isinstance(found, mx.np.ndarray)
    assert_allclose(found.asnumpy(), expected["output"], atol=1e-4)


def test_a_row_that_has_ended_is_filled_up_and_generating_stops_with_the_last():
    net, tokens, expected = loaded("llama")
    first, second = (row[5:] for row in expected["continued"])
    found = net.generate(tokens, 6, stop_at=[first[0], second[2]]).tolist()
    assert len(found[0]) <= 8 and set(found[0][5:]) == {first[0]}
    assert net.end_tokens == [2]
    net.end_tokens = [first[0]]
    assert net.generate(tokens[:1], 6).shape == (1, 6)


@pytest.mark.parametrize("settings, kept", [({}, 13), ({"top_k": 3}, 3), ({"top_p": 0.6}, None)])
def test_tokens_are_drawn_by_their_chances(settings, kept):
    net, tokens, expected = loaded("gpt2")
    chances = np.exp(np.array(expected["output"])[0, -1] / 2)
    order = np.argsort(-chances)
    kept = kept or np.searchsorted(chances[order].cumsum() / chances.sum(), 0.6) + 1
    chances[order[kept:]] = 0
    prompts, found = mx.np.tile(tokens[:1], (1500, 1)), []
    for _ in range(2):
        mx.random.seed(1)
        found.append(net.generate(prompts, 1, temperature=2, **settings).asnumpy()[:, -1])
    assert (found[0] == found[1]).all() and chances[found[0]].min() > 0
    assert_allclose(np.bincount(found[0], minlength=13) / 1500, chances / chances.sum(), atol=0.04)


@pytest.mark.parametrize(
    "prompt, settings, cause",
    [
        ([1, 2], {}, "batch, length"),
        ([[1.5]], {}, "numbers of tokens"),
        ([[1] * 14], {}, "takes 16 positions"),
        ([[13]], {}, "out of range"),
        ([[1]], {"top_p": 0}, "top_p"),
    ],
)
def test_a_wrong_request_says_why(prompt, settings, cause):
    with pytest.raises(mx.MXNetError, match=cause):
        loaded("gpt2")[0].generate(prompt, 3, **settings)


def test_it_can_be_trained_further_and_its_head_is_its_embedding():
    net, tokens, _ = loaded("gpt2")
    assert net.lm_head.weight is net.wte.weight and not net.wte.weight.grad().asnumpy().any()
    trainer, losses = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.02}), []
    for _ in range(60):
        with autograd.record():
            loss = gluon.loss.SoftmaxCELoss()(net(tokens[:, :-1]), tokens[:, 1:]).mean()
        loss.backward()
        trainer.step(1)
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 2


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RECORDED / "llama", tmp_path / "llama")


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"model_type": "mamba"}, "from_torch"),
        ({"hidden_act": "relu"}, "hidden_act='relu'"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "yarn"),
        ({"num_hidden_layers": 3}, "has no `layers.2"),
        ({"intermediate_size": 7}, "gate_proj"),
    ],
)
def test_settings_that_it_cannot_follow_are_refused(folder, change, cause):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(mx.MXNetError, match=cause):
        text.from_pretrained(folder)


def test_a_damaged_file_a_pickle_and_a_missing_extra_each_say_what_to_do(folder, monkeypatch):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(mx.MXNetError, match="model.safetensors is damaged"):
        text.from_pretrained(folder)
    weights.rename(folder / "pytorch_model.bin")
    with pytest.raises(mx.MXNetError, match="pickles"):
        text.from_pretrained(folder)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"nbnet\[hub\]"):
        text.from_pretrained("someone/model")
