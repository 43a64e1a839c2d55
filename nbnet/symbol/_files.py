"""Loading Symbols."""

from typing import Any

from .._core.formats import files, symbol_json
from .._core.ir.errors import ArgumentError
from .symbol import Symbol


def load(fname: Any) -> Symbol:
    """The Symbol in a JSON file, as `Symbol.save` or any version of MXNet wrote it."""
    with files.reading(fname) as file:
        return Symbol(symbol_json.loads(file.read(), files.path_of(fname)))


def load_json(json_str: str) -> Symbol:
    """The Symbol that `Symbol.tojson` turned into this text."""
    if not isinstance(json_str, str):
        raise ArgumentError(f"load_json needs a string, not {type(json_str).__name__}.")
    return Symbol(symbol_json.loads(json_str, "the given text"))
