"""Generating text beside transformers in float32: `python benchmarks/generation.py [NAME ...]`.

It needs torch, transformers and nbnet[hub] in one environment, and downloads the models. For each
type of weight it gives tokens a second, the bytes of weights that this reads, and the perplexity
of the start of the project's licence.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
import transformers

import nbnet as mx
from nbnet.gluon.model_zoo import text

NAMES = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
NEW, ROUNDS = 48, 4
PROSE = " ".join((Path(__file__).parents[1] / "LICENSE").read_text().split())


def loaded(name, kind):
    net = text.from_pretrained(name, dtype="float32" if kind == "int8" else kind)
    if kind == "int8":
        mx.contrib.quantization.quantize_weights(net)
    net.hybridize()
    return net


def perplexity(net, tokens):
    logits = net(tokens[:, :-1]).astype("float32").as_nd_ndarray()
    chances = logits.log_softmax().pick(tokens[:, 1:].as_nd_ndarray())
    return float(np.exp(-chances.mean().asscalar()))


def seconds_of(generate):
    time.sleep(0.2)  # lets the other's threads stop spinning
    started = time.perf_counter()
    generate()
    return time.perf_counter() - started


def compare(name):
    tokenizer = text.tokenizer_of(name)
    prompt = torch.tensor([tokenizer.encode("A gradient tells us how").ids])
    prose = mx.np.array([tokenizer.encode(PROSE).ids[:513]], dtype="int64")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    settings = {"max_new_tokens": NEW, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    ours = {kind: loaded(name, kind) for kind in ("float32", "bfloat16", "int8")}
    ways = {
        kind: lambda net=net: net.generate(prompt.numpy(), NEW, stop_at=None)
        for kind, net in ours.items()
    }
    ways["transformers"] = lambda: theirs.generate(
        prompt, attention_mask=torch.ones_like(prompt), **settings
    )
    rounds = [{kind: seconds_of(way) for kind, way in ways.items()} for _ in range(ROUNDS)]
    rates = {kind: NEW / min(each[kind] for each in rounds) for kind in ways}
    print(f"{name}: transformers {rates['transformers']:.1f} tokens a second")
    for kind, net in ours.items():
        weights = [each.data() for each in net.collect_params().values()]
        size = sum(each.size * np.dtype(each.dtype).itemsize for each in weights)
        print(
            f"  {kind:9}{rates[kind]:6.1f}, {rates[kind] / rates['transformers']:.2f} times that, "
            f"{size * rates[kind] / 1e9:.0f} GB/s, perplexity {perplexity(net, prose):.3f}"
        )


if __name__ == "__main__":
    for each in sys.argv[1:] or NAMES:
        compare(each)
