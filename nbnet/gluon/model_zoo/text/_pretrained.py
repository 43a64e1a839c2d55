"""Pretrained language models and their tokenizers, by name or from a folder."""

from typing import Any

from ...._core import FormatError, UnsupportedError
from .._hub import Checkpoint, hub_package
from ._causal import CausalModel
from ._families import FAMILIES


def from_pretrained(
    name: Any, ctx: Any = None, dtype: Any = "float32", revision: str | None = None
) -> Any:
    """A GPT2, Llama or BERT with the weights of `name`: a folder, or a model on the Hub.

    Only its settings and its safetensors are read, so none of its code runs.
    """
    checkpoint = Checkpoint(name, revision)
    if (family := checkpoint.config.get("model_type")) not in FAMILIES:
        raise UnsupportedError(
            f"{checkpoint.name} is of the family {family!r}. nbnet has its own models for "
            f"{', '.join(FAMILIES)}. Load any other with transformers, and bring it here with "
            "mx.from_torch. For images, see model_zoo.vision.from_pretrained."
        )
    try:
        net, source = FAMILIES[family](checkpoint)
    except KeyError as error:
        raise FormatError(f"The config.json of {checkpoint.name} lacks {error}.") from None
    net.cast(dtype)
    checkpoint.load(net, source, ctx)
    if isinstance(net, CausalModel):
        settings = checkpoint.config | (checkpoint.settings("generation_config.json") or {})
        ends = settings.get("eos_token_id")
        net.end_tokens = ends if isinstance(ends, list) else [] if ends is None else [ends]
    return net


def tokenizer_of(name: Any, revision: str | None = None) -> Any:
    """The model's `tokenizers.Tokenizer`: `encode(text).ids` are tokens, which `decode` takes."""
    if (path := Checkpoint(name, revision).file("tokenizer.json")) is None:
        raise FormatError(
            f"{name} has no tokenizer.json. transformers' AutoTokenizer can make one."
        )
    return hub_package("tokenizers").Tokenizer.from_file(str(path))
