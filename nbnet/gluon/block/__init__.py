"""Blocks: the layers of a model, and the models that they add up to."""

from ._block import Block
from ._hybrid import HybridBlock
from ._nesting import _flatten, _regroup
from ._symbol_block import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock"]
