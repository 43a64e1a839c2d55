"""Save tiny checkpoints with random weights, and what `transformers` computes with them.

    python tools/record_transformers.py

It needs PyTorch and transformers, and rewrites tests/models/recorded.
"""

import json
import shutil
from pathlib import Path

import torch
import transformers as hf

FOLDER = Path(__file__).parents[1] / "tests" / "models" / "recorded"
TOKENS = [[3, 9, 4, 12, 7], [5, 8, 6, 1, 1]]
SMALL = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 6}
SHARED = {"num_key_value_heads": 1, **SMALL}
STRETCHED = {
    "rope_type": "llama3",
    "rope_theta": 50.0,
    "factor": 4.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 12,
}
DISTILLED = {"dim": 8, "n_layers": 1, "n_heads": 2, "hidden_dim": 6}
MODELS = {
    "gpt2": (hf.GPT2LMHeadModel, {"n_embd": 8, "n_layer": 2, "n_head": 2}),
    "llama": (hf.LlamaForCausalLM, {"rope_parameters": STRETCHED, **SHARED}),
    "qwen2": (hf.Qwen2ForCausalLM, {"tie_word_embeddings": True, **SHARED}),
    "bert": (hf.BertModel, SMALL),
    "bert-guesser": (hf.BertForMaskedLM, SMALL),
    "bert-classifier": (hf.BertForSequenceClassification, SMALL),
    "roberta-guesser": (hf.RobertaForMaskedLM, SMALL),
    "roberta-tagger": (hf.RobertaForTokenClassification, SMALL),
    "distilbert-classifier": (hf.DistilBertForSequenceClassification, DISTILLED),
}


def record(name: str, kind: type, settings: dict) -> None:
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    model = kind(kind.config_class(vocab_size=13, max_position_embeddings=16, **ids, **settings))
    for parameter in model.eval().parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    model.save_pretrained(FOLDER / name, max_shard_size="3KB" if name == "qwen2" else "1GB")
    tokens = torch.tensor(TOKENS)
    mask = torch.ones_like(tokens) if model.can_generate() else (tokens != 1).long()
    found = {"tokens": TOKENS, "output": model(tokens, attention_mask=mask)[0].tolist()}
    if model.can_generate():
        options = {"max_new_tokens": 6, "do_sample": False, "eos_token_id": None}
        found["continued"] = model.generate(tokens, attention_mask=mask, **options).tolist()
    (FOLDER / name / "expected.json").write_text(json.dumps(found))


if __name__ == "__main__":
    torch.manual_seed(0)
    for name, (kind, settings) in MODELS.items():
        record(name, kind, settings)
