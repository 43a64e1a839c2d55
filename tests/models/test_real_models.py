"""Small models from the Hugging Face Hub, against PyTorch and ONNX Runtime.

These import their peers inside, so that a missing one fails the test and does not skip it.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import debug
from nbnet.gluon.model_zoo import text, vision

pytestmark = pytest.mark.hub


def test_distilgpt2_gives_the_logits_patterns_and_greedy_tokens_of_transformers():
    import torch
    import transformers

    name = "distilbert/distilgpt2"
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager")
    ours, ids = (
        text.from_pretrained(name),
        text.tokenizer_of(name).encode("A gradient tells us").ids,
    )
    prompt, tokens = torch.tensor([ids]), mx.np.array([ids], dtype="int64")
    with torch.no_grad():
        wanted = theirs(prompt, output_attentions=True)
    with debug.record() as run:
        assert_allclose(ours(tokens).asnumpy(), wanted.logits, atol=1e-3)
    for step, pattern in zip(run.attentions, wanted.attentions, strict=True):
        assert_allclose(step.pattern(), pattern, atol=1e-4)
    settings = {"max_new_tokens": 12, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    continued = theirs.generate(prompt, attention_mask=torch.ones_like(prompt), **settings)
    ours.hybridize()
    assert ours.generate(tokens, 12, stop_at=None).tolist() == continued.tolist()


def test_minilm_from_its_onnx_file_agrees_with_onnx_runtime_and_has_its_patterns():
    import onnxruntime
    from huggingface_hub import hf_hub_download

    onnxruntime.disable_telemetry_events()
    name = "Xenova/all-MiniLM-L6-v2"
    path, tokenizer = hf_hub_download(name, "onnx/model.onnx"), text.tokenizer_of(name)
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(["A gradient tells us how to improve.", "So it does."])
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    feed = {k: np.array([getattr(row, v) for row in rows], "int64") for k, v in fields.items()}
    [wanted] = onnxruntime.InferenceSession(path).run(None, feed)
    net, inputs = (
        mx.onnx.import_to_gluon(path),
        {k: mx.np.array(v, v.dtype) for k, v in feed.items()},
    )
    assert_allclose(net(**inputs).asnumpy(), wanted, atol=1e-4)
    with debug.record() as run:
        net(**inputs)
    assert len(run.set_tokens([row.tokens for row in rows]).attentions) == 6
    is_seen = run.attentions[0].pattern().max(axis=(1, 2)) > 0
    assert is_seen.tolist() == feed["attention_mask"].astype(bool).tolist()


def resnet18_in_pytorch(weights, x):
    from torch.nn import functional as f

    def layer(x, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        parts = (weights[f"{norm}.{x}"] for x in ("running_mean", "running_var", "weight", "bias"))
        return f.batch_norm(f.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *parts)

    x = f.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
        if shrinks:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (x + layer(y, f"{block}.conv2", f"{block}.bn2", 1)).relu()
    return f.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def test_timms_resnet18_agrees_with_pytorch():
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    name = "timm/resnet18.a1_in1k"
    net, weights = (
        vision.from_pretrained(name),
        load_file(hf_hub_download(name, "model.safetensors")),
    )
    x = net.preprocess(np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8))[None]
    assert_allclose(
        net(x).asnumpy(), resnet18_in_pytorch(weights, torch.tensor(x.asnumpy())), atol=1e-3
    )
    assert len(net.classes) == 1000 and "goldfish" in net.classes[1]
