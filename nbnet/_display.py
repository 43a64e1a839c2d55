"""The one seam to `nbnet_ext`, which is not imported until there is something to show."""

import importlib
import sys
from types import ModuleType
from typing import Any

from ._core.ir.errors import InferenceError

_RICH_TYPES = {
    ("nbnet.symbol.symbol", "Symbol"): "symbol",
    ("nbnet.ndarray.ndarray", "NDArray"): "array",
    ("nbnet.gluon.block._block", "Block"): "block",
    ("nbnet.gluon.parameter._dict", "ParameterDict"): "parameters",
}


def extension() -> ModuleType:
    return importlib.import_module("nbnet_ext._api")


def join_notebook() -> None:
    """In a notebook's kernel, add the error card, the rich displays and `%%nbnet_debug`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):  # a terminal can draw none of them
        return
    assert shell is not None

    def draw_card(result: Any) -> None:
        if isinstance(error := getattr(result, "error_in_exec", None), InferenceError):
            extension().show_card(error)

    def nbnet_debug(line: str, cell: str) -> None:
        """Record the cell and show the debugger. `%%nbnet_debug run` keeps the Run as `run`."""
        extension().debug_cell(shell, line, cell)

    shell.events.register("post_run_cell", draw_card)
    shell.register_magic_function(nbnet_debug, "cell")
    for (module, name), kind in _RICH_TYPES.items():
        shell.display_formatter.mimebundle_formatter.for_type_by_name(
            module, name, lambda value, kind=kind: extension().rich_bundle(kind, value)
        )
