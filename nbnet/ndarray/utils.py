"""Making, loading and saving arrays of any storage type."""

from ._creation import array, empty, zeros
from ._files import load, load_frombuffer, save

__all__ = ["array", "empty", "load", "load_frombuffer", "save", "zeros"]
