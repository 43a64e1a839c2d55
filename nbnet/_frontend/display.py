"""The one seam to `nbnet_ext` and to advice, which are imported only when they are needed."""

import importlib
import sys
from types import ModuleType
from typing import Any

from .._core import InferenceError, MXNetError

_RICH_TYPES = {
    ("nbnet.symbol.symbol", "Symbol"): "symbol",
    ("nbnet.ndarray.ndarray", "NDArray"): "array",
    ("nbnet.gluon.block._block", "Block"): "block",
    ("nbnet.gluon.parameter._dict", "ParameterDict"): "parameters",
}


def extension() -> ModuleType:
    return importlib.import_module("nbnet_ext._api")


def advice(error: InferenceError) -> list[str]:
    """How the error's text ends. The debugger is not imported until one is read."""
    try:
        return importlib.import_module("nbnet.debug._advice").advice(error)
    except Exception:  # a fault in the advice must not take the place of the user's error
        return []


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def cell_name(file: str) -> str | None:
    """Such as `cell 3`, if `file` is IPython's name for a cell."""
    shell = _shell()
    found = shell and shell.compile.format_code_name(file)
    return f"cell {''.join(filter(str.isdigit, found[1]))}" if found else None


def in_notebook() -> bool:
    return hasattr(_shell(), "kernel")  # IPython in a terminal can draw nothing


def join_notebook() -> None:
    """In a notebook's kernel, add short tracebacks, cards, rich displays and `%%nbnet_debug`."""
    if not in_notebook():
        return
    shell = _shell()

    def draw_card(result: Any) -> None:
        if isinstance(error := getattr(result, "error_in_exec", None), InferenceError):
            extension().show_card(error)

    def keep_timed_lines(cell: Any) -> None:
        if "%time" in (cell.raw_cell or ""):
            extension().keep_lines(shell)

    def nbnet_debug(line: str, cell: str) -> None:
        """Record the cell and show the debugger. `%%nbnet_debug run` keeps the Run as `run`."""
        extension().debug_cell(shell, line, cell)

    def short_traceback(error: MXNetError) -> list[str]:
        return extension().short_traceback(shell, error)

    def show_interrupt(shell: Any, kind: type, error: BaseException, *_: Any, **__: Any) -> None:
        extension().show_interrupt(shell, error)

    if not shell.custom_exceptions:  # IPython has room for one handler, and the user's comes first
        shell.set_custom_exc((KeyboardInterrupt,), show_interrupt)
    MXNetError._render_traceback_ = short_traceback  # type: ignore[attr-defined]
    shell.events.register("pre_run_cell", keep_timed_lines)
    shell.events.register("post_run_cell", draw_card)
    shell.register_magic_function(nbnet_debug, "cell")
    for (module, name), kind in _RICH_TYPES.items():
        shell.display_formatter.mimebundle_formatter.for_type_by_name(
            module, name, lambda value, kind=kind: extension().rich_bundle(kind, value)
        )
