"""Tracebacks without nbnet's own frames, so that the user's line and the message are in view."""

import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType, ModuleType, TracebackType
from typing import Any

_AROUND_A_CELL = ("IPython", "contextlib")
_INSTALLED = {"site-packages", "dist-packages"}


def short_traceback(shell: Any, error: BaseException) -> list[str]:
    """For an error that nbnet raised. `%xmode Verbose` has every frame."""
    entry = _shortened(shell, error.__traceback__)
    return shell.InteractiveTB.structured_traceback(type(error), error, entry, tb_offset=0)


def show_interrupt(shell: Any, error: BaseException) -> None:
    """An interrupt strikes anywhere, and most often deep in a wait for the engine."""
    entry = error.__traceback__
    if _is_verbose(shell) or not _passes_through_nbnet(entry):
        shell.showtraceback((type(error), error, entry))
        return
    # It may have struck while nbnet or Numba was handling an exception of its own.
    if (handled := error.__context__) is not None:
        frames = (each.tb_frame for each in _entries(handled.__traceback__))
        error.__suppress_context__ |= all(_is_nbnets(each) or _is_tool(each) for each in frames)
    shell.showtraceback((type(error), error, _shortened(shell, entry)), tb_offset=0)


def _shortened(shell: Any, first: TracebackType | None) -> TracebackType | None:
    if _is_verbose(shell):
        return first
    kept, is_ours = [], False
    for entry in _entries(first):
        frame = entry.tb_frame
        is_ours = _is_nbnets(frame) or (is_ours and _is_tool(frame))
        if not is_ours and _package(frame) not in _AROUND_A_CELL and not _starts_timing(entry):
            kept.append(entry)
    short = None
    for entry in reversed(kept):
        short = TracebackType(short, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return short


def _starts_timing(entry: TracebackType) -> bool:
    """What IPython makes of `%%time`: the whole cell as one string, whose own frame follows."""
    line = linecache.getline(entry.tb_frame.f_code.co_filename, entry.tb_lineno)
    return line.startswith("get_ipython().run_cell_magic('time',")


def _is_verbose(shell: Any) -> bool:
    return shell.InteractiveTB.mode == "Verbose"


def _passes_through_nbnet(first: TracebackType | None) -> bool:
    return any(_is_nbnets(entry.tb_frame) for entry in _entries(first))


def _entries(entry: TracebackType | None) -> Iterator[TracebackType]:
    while entry is not None:
        yield entry
        entry = entry.tb_next


def _package(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]


def _is_nbnets(frame: FrameType) -> bool:
    return _package(frame).partition("_")[0] == "nbnet"  # also nbnet_ext, and generated kernels


def _is_tool(frame: FrameType) -> bool:
    """Whether it is generated code, or a library's that does not use nbnet and so has no model."""
    if _package(frame) in ("", *sys.stdlib_module_names):
        return True
    if _INSTALLED.isdisjoint(Path(frame.f_code.co_filename).parts):
        return False
    imported = (each for each in frame.f_globals.values() if type(each) in (ModuleType, type))
    modules = (getattr(x, "__module__" if type(x) is type else "__name__", "") for x in imported)
    return not any(str(name).partition(".")[0] == "nbnet" for name in modules)
