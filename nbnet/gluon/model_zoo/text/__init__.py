"""Language models, and their pretrained weights."""

from ._causal import CausalModel
from ._pretrained import from_pretrained, tokenizer_of
from .bert import BERT
from .gpt2 import GPT2
from .llama import Llama

__all__ = ["BERT", "GPT2", "CausalModel", "Llama", "from_pretrained", "tokenizer_of"]
