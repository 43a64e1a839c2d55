"""Freeing what a cell showed when that cell is run again, and its old output is gone.

Widgets and `Out[n]` would otherwise keep every run of it for as long as the kernel lives.
"""

from typing import Any

from IPython import get_ipython

from nbnet.debug import History, Run, Session
from nbnet.debug._watch._timeline import Timeline

_new_widgets: list[Any] = []
_shown: dict[str, tuple[list[Any], int | None]] = {}  # by cell: its widgets, and its `Out` number


def note_widget(widget: Any) -> None:
    if (shell := get_ipython()) is not None:
        _new_widgets.append(widget)
        shell.events.register("post_run_cell", _free_earlier_output)


def _free_earlier_output(result: Any) -> None:
    widgets, _new_widgets[:] = list(_new_widgets), []
    if (cell := getattr(getattr(result, "info", None), "cell_id", None)) is None:
        return
    old_widgets, number = _shown.pop(cell, ([], None))
    for widget in old_widgets:
        widget.close()
    if number is not None:
        shell = get_ipython()
        shell.user_ns.get("_oh", {}).pop(number, None)
        for variables in (shell.user_ns, shell.user_ns_hidden):
            variables.pop(f"_{number}", None)
    # A paused run would be stopped if nothing held it.
    value = result.result
    is_over = isinstance(value, Run | History | Timeline) and not isinstance(value, Session)
    if widgets or is_over:
        _shown[cell] = widgets, result.execution_count if is_over else None
