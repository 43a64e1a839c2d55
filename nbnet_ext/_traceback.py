"""Tracebacks without nbnet's own frames, so that the user's line and the message are in view."""

import sys
from collections.abc import Iterator
from types import TracebackType
from typing import Any

_OURS = ("nbnet", "nbnet_ext")
_AROUND_A_CELL = ("IPython", "contextlib")
# Frames of these are nbnet's doing when nbnet called them. Any other library may hold a model.
_CALLED_BY_US = {"numpy", "scipy", "numba", "llvmlite", "PIL", *sys.stdlib_module_names}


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
        packages = {_package(each) for each in _entries(handled.__traceback__)}
        error.__suppress_context__ |= packages <= {*_OURS, *_CALLED_BY_US}
    shell.showtraceback((type(error), error, _shortened(shell, entry)), tb_offset=0)


def _shortened(shell: Any, first: TracebackType | None) -> TracebackType | None:
    if _is_verbose(shell):
        return first
    kept, is_ours = [], False
    for entry in _entries(first):
        package = _package(entry)
        is_ours = package in _OURS or (is_ours and package in _CALLED_BY_US)
        if not is_ours and package not in _AROUND_A_CELL:
            kept.append(entry)
    short = None
    for entry in reversed(kept):
        short = TracebackType(short, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return short


def _is_verbose(shell: Any) -> bool:
    return shell.InteractiveTB.mode == "Verbose"


def _passes_through_nbnet(first: TracebackType | None) -> bool:
    return any(_package(entry) in _OURS for entry in _entries(first))


def _entries(entry: TracebackType | None) -> Iterator[TracebackType]:
    while entry is not None:
        yield entry
        entry = entry.tb_next


def _package(entry: TracebackType) -> str:
    return entry.tb_frame.f_globals.get("__name__", "").partition(".")[0]
