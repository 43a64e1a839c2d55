"""Loading Symbols."""

from typing import Any

from .._core import ArgumentError
from .._core.formats import from_symbol_json, path_of, reading
from .symbol import Symbol


def load(fname: Any) -> Symbol:
    """The Symbol in a JSON file, as `Symbol.save` or any version of MXNet wrote it."""
    with reading(fname) as file:
        return Symbol(from_symbol_json(file.read(), path_of(fname)))


def load_json(json_str: str) -> Symbol:
    """The Symbol that `Symbol.tojson` turned into this text."""
    if not isinstance(json_str, str):
        raise ArgumentError(f"load_json needs a string, not {type(json_str).__name__}.")
    return Symbol(from_symbol_json(json_str, "the given text"))
