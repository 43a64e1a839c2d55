"""All that `nbnet` asks of this package."""

from typing import Any

from nbnet._core import ArgumentError, InferenceError
from nbnet.debug import record
from nbnet.debug._diagnosis import diagnose

from ._bundle import bundle
from ._card import card
from ._packing import page
from ._picture import picture
from ._plot import LiveOutput, plot, plot_bundle
from ._timed import keep_lines
from ._timeline import LiveTimeline, timeline_bundle
from ._traceback import short_traceback, show_interrupt

__all__ = [
    "LiveOutput",
    "LiveTimeline",
    "bundle",
    "debug_cell",
    "keep_lines",
    "page",
    "picture",
    "plot",
    "plot_bundle",
    "rich_bundle",
    "short_traceback",
    "show_card",
    "show_interrupt",
    "timeline_bundle",
]


def show_card(error: InferenceError) -> None:
    from IPython.display import display

    if (diagnosis := diagnose(error)) is None:
        return
    plain = f"{diagnosis['kind']}: {diagnosis['headline']}"
    display({"text/html": str(card(diagnosis)), "text/plain": plain}, raw=True)


def rich_bundle(kind: str, value: Any) -> dict[str, Any]:
    from ._rich import DISPLAYS

    return DISPLAYS[kind](value)


def debug_cell(shell: Any, line: str, cell: str) -> None:
    """`%%nbnet_debug [name]`. The debugger is shown even if the cell raises."""
    from IPython.display import display

    name = line.strip() or "_run"
    if not name.isidentifier():
        raise ArgumentError(f"%%nbnet_debug takes a name for the run, or nothing; not {name!r}.")
    source = shell.transform_cell(cell)
    # Whether `execution_count` has moved on by now depends on IPython's version.
    number = len(shell.history_manager.input_hist_raw) - 1
    # The blank line stands for the magic's own, so that line numbers are the cell's.
    file = shell.compile.cache(f"\n{source}", number, raw_code=f"\n{cell}")
    code = shell.compile(f"\n{source}", file, "exec")
    run = None
    try:
        with record() as run:
            shell.user_ns[name] = run
            exec(code, shell.user_global_ns, shell.user_ns)
    finally:
        if run is not None:
            display(run)
