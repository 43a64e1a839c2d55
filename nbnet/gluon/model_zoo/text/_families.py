"""For each family of checkpoints: the model that it describes, and where its weights are."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ... import nn
from .._hub import Checkpoint, Source, Stored
from .bert import BERT, FirstToken
from .gpt2 import GPT2
from .llama import Llama


def _named(checkpoint: Checkpoint, **settings: str) -> dict[str, Any]:
    return {argument: checkpoint.config[name] for argument, name in settings.items()}


def _finder(checkpoint: Checkpoint, renamings: Mapping[str, str]) -> Callable[[str], str]:
    """From a parameter's path to its key, whichever model the checkpoint was saved from."""

    def key_of(path: str) -> str:
        for pattern, replacement in renamings.items():
            path = re.sub(pattern, replacement, path)
        usual = path.replace(".gamma", ".weight").replace(".beta", ".bias")
        keys = (key for key in checkpoint.keys() if {usual, path} & {key, key.partition(".")[2]})  # noqa: SIM118
        return next(keys, usual)

    return key_of


def gpt2(checkpoint: Checkpoint) -> tuple[Any, Source]:
    get, no = checkpoint.config.get, [False]
    checkpoint.require(activation_function=["gelu_new", "gelu_pytorch_tanh", "gelu_fast"])
    checkpoint.require(
        scale_attn_weights=[True],
        scale_attn_by_inverse_layer_idx=no,
        add_cross_attention=no,
    )
    sizes = _named(
        checkpoint,
        vocabulary="vocab_size",
        max_length="n_positions",
        units="n_embd",
        layers="n_layer",
        heads="n_head",
    )
    dropout: Any = tuple(get(f"{name}_pdrop", 0.1) for name in ("attn", "resid", "embd"))
    settings = {
        "epsilon": get("layer_norm_epsilon", 1e-5),
        "tied": get("tie_word_embeddings", True),
    }
    net = GPT2(**sizes, hidden=get("n_inner"), dropout=dropout, **settings)
    parts = ("query", "key", "value")
    key_of = _finder(
        checkpoint,
        {"|".join(parts): "c_attn", r"output|(?<=mlp\.)2": "c_proj", r"(?<=mlp\.)0": "c_fc"},
    )

    def source(path: str) -> Stored:
        key, (*_, layer, role) = key_of(path), path.split(".")
        part = (parts.index(layer), 3) if layer in parts else (0, 1)
        return Stored(key, ".c_" in key and role == "weight", part)

    return net, source


def llama(checkpoint: Checkpoint) -> tuple[Any, Source]:
    config, get = checkpoint.config, checkpoint.config.get
    checkpoint.require(hidden_act=["silu"], mlp_bias=[False], use_sliding_window=[False])
    if config["model_type"] == "mistral":
        checkpoint.require(sliding_window=range(config["max_position_embeddings"], 2**62))
    heads, units = config["num_attention_heads"], config["hidden_size"]
    width = get("head_dim") or units // heads
    net = Llama(
        *(config["vocab_size"], config["max_position_embeddings"], units),
        *(config["num_hidden_layers"], heads, get("num_key_value_heads") or heads),
        *(config["intermediate_size"], width),
        frequencies=_frequencies(checkpoint, width),
        use_bias=get("attention_bias", config["model_type"] == "qwen2"),
        dropout=get("attention_dropout", 0),
        epsilon=get("rms_norm_eps", 1e-6),
        tied=get("tie_word_embeddings", False),
    )
    for layer in net.layers if config["model_type"] == "qwen2" else ():
        with layer.attn.name_scope():  # it has biases only on the way in
            layer.attn.output = nn.Dense(units, None, False, False, in_units=heads * width)
    renamings = {
        r"^embed\.": "embed_tokens.",
        "attn_norm": "input_layernorm",
        "mlp_norm": "post_attention_layernorm",
        r"attn\.([qkvo])[a-z]+": r"self_attn.\1_proj",
        r"mlp\.(\w+)": r"mlp.\1_proj",
    }
    key_of = _finder(checkpoint, renamings)
    return net, lambda path: Stored(key_of(path))


def _frequencies(checkpoint: Checkpoint, width: int) -> list[float]:
    get = checkpoint.config.get
    rope = get("rope_parameters") or get("rope_scaling") or {}
    plain = rope.get("rope_theta", get("rope_theta", 10000.0)) ** -(np.arange(0, width, 2) / width)
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind not in ("default", "linear", "llama3"):
        checkpoint.require(rope_parameters=(), rope_scaling=())
    if kind == "default":
        return plain.tolist()
    kept = 0
    if kind == "llama3":  # fast turns stay as they are, and only the slow ones are stretched
        turns = rope["original_max_position_embeddings"] * plain / (2 * math.pi)
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        kept = np.clip((turns - low) / (high - low), 0, 1)
    return (plain * (kept + (1 - kept) / rope["factor"])).tolist()


_BERT_NAMES = {
    r"^words": "embeddings.word_embeddings",
    r"^positions": "embeddings.position_embeddings",
    r"^types": "embeddings.token_type_embeddings",
    r"^norm": "embeddings.LayerNorm",
    r"^layers": "encoder.layer",
    r"attn\.output": "attention.output.dense",
    r"attn\.": "attention.self.",
    r"attn_norm": "attention.output.LayerNorm",
    r"mlp\.0": "intermediate.dense",
    r"mlp\.2": "output.dense",
    r"mlp_norm": "output.LayerNorm",
}
_DISTILBERT_NAMES = {
    **dict(list(_BERT_NAMES.items())[:4]),
    r"^layers": "transformer.layer",
    r"attn\.(q|k|v|out)[a-z]*": r"attention.\1_lin",
    r"attn_norm": "sa_layer_norm",
    r"mlp\.0": "ffn.lin1",
    r"mlp\.2": "ffn.lin2",
    r"mlp_norm": "output_layer_norm",
}
# For each family, the names of a classifier's two layers, and of a guesser's three.
_HEADS = {
    "bert": (
        "pooler.dense classifier",
        "cls.predictions.transform.dense cls.predictions.transform.LayerNorm cls.predictions",
    ),
    "roberta": ("classifier.dense classifier.out_proj", "lm_head.dense lm_head.layer_norm lm_head"),
    "distilbert": ("pre_classifier classifier", "vocab_transform vocab_layer_norm vocab_projector"),
}


def bert(checkpoint: Checkpoint) -> tuple[Any, Source]:
    config, get = checkpoint.config, checkpoint.config.get
    family = config["model_type"].removeprefix("xlm-")
    checkpoint.require(hidden_act=["gelu"], activation=["gelu"], is_decoder=[False])
    checkpoint.require(position_embedding_type=["absolute"])
    sizes = _named(checkpoint, vocabulary="vocab_size", max_length="max_position_embeddings")
    if family == "distilbert":
        sizes |= _named(
            checkpoint, units="dim", layers="n_layers", heads="n_heads", hidden="hidden_dim"
        )
        net = BERT(**sizes, types=0, dropout=(get("attention_dropout", 0.1), get("dropout", 0.1)))
    else:
        sizes |= _named(checkpoint, units="hidden_size", layers="num_hidden_layers")
        sizes |= _named(checkpoint, heads="num_attention_heads", hidden="intermediate_size")
        net = BERT(
            **sizes,
            types=get("type_vocab_size", 2),
            dropout=(get("attention_probs_dropout_prob", 0.1), get("hidden_dropout_prob", 0.1)),
            epsilon=get("layer_norm_eps", 1e-12),
            padding=get("pad_token_id", 1) if family == "roberta" else None,
        )
    with net.name_scope():
        head_names = _add_head(net, checkpoint, family)
    key_of = _finder(
        checkpoint, (_DISTILBERT_NAMES if family == "distilbert" else _BERT_NAMES) | head_names
    )
    return net, lambda path: Stored(key_of(path))


def _add_head(net: BERT, checkpoint: Checkpoint, family: str) -> dict[str, str]:
    """Returns the renamings for its parameters."""
    task = (checkpoint.config.get("architectures") or [""])[0].partition("For")[2]
    labels = checkpoint.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    (vocabulary, units), (classifier, guesser) = (
        net.words.weight.shape,
        map(str.split, _HEADS[family]),
    )
    layers: dict[Any, str]
    if task == "SequenceClassification":
        squash = nn.Dense(units, "relu" if family == "distilbert" else "tanh")
        layers = {FirstToken(): "", squash: classifier[0], nn.Dense(len(labels)): classifier[1]}
    elif task in ("TokenClassification", "QuestionAnswering"):
        name = "qa_outputs" if task == "QuestionAnswering" else "classifier"
        layers = {nn.Dense(len(labels), flatten=False): name}
    elif task in ("MaskedLM", "PreTraining") and checkpoint.config.get("tie_word_embeddings", True):
        layers = {nn.Dense(units, flatten=False): guesser[0], nn.GELU(): ""}
        layers[nn.LayerNorm(epsilon=net.norm._epsilon)] = guesser[1]
        layers[nn.Dense(vocabulary, flatten=False, params=net.words.params)] = guesser[2]
    else:
        return {}
    net.head = nn.HybridSequential()
    net.head.add(*layers)
    if task.endswith("Classification"):
        net.classes = tuple(labels[str(index)] for index in range(len(labels)))
    return {rf"^head\.{index}(?=\.)": name for index, name in enumerate(layers.values())}


FAMILIES: dict[str, Callable[[Checkpoint], tuple[Any, Source]]] = {
    "gpt2": gpt2,
    **dict.fromkeys(("llama", "mistral", "qwen2"), llama),
    **dict.fromkeys(("bert", "distilbert", "roberta", "xlm-roberta"), bert),
}
