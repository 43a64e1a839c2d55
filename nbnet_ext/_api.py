"""All that `nbnet` asks of this package."""

import json
from typing import Any

from nbnet._core.ir.errors import ArgumentError, InferenceError
from nbnet.debug import record
from nbnet.debug._diagnosis import diagnose
from nbnet.debug._viewable import Viewable

from ._abridge import abridged
from ._card import card
from ._packing import pack, page
from ._picture import image, picture
from ._plot import LiveOutput, plot, plot_bundle
from ._traceback import short_traceback, show_interrupt

__all__ = [
    "LiveOutput",
    "bundle",
    "debug_cell",
    "page",
    "picture",
    "plot",
    "plot_bundle",
    "rich_bundle",
    "short_traceback",
    "show_card",
    "show_interrupt",
]

MIME = "application/vnd.nbnet.debugger+json"
_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
_OUTPUT_BYTES = 195_000


def bundle(subject: Viewable) -> dict[str, Any]:
    """Every form of a graph or run. A front end shows the first that it understands."""
    from ._widget import ViewerWidget

    document = subject._document()
    document["variable"] = _variable_holding(subject)
    packed, svg = pack(document), picture(document)
    pictures = {"text/html": str(image(svg, document["title"])), "image/svg+xml": str(svg)}
    room = _OUTPUT_BYTES - len(json.dumps(pictures))
    widget = ViewerWidget(subject, packed)
    return {
        MIME: packed if len(packed["gzip"]) <= room else abridged(document, room),
        _WIDGET_MIME: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id},
        **pictures,
        "text/plain": document["title"],
    }


def _variable_holding(subject: Viewable) -> str | None:
    from IPython import get_ipython

    variables = getattr(get_ipython(), "user_ns", {})
    names = [name for name, value in variables.items() if value is subject]
    return min(names, key=lambda name: name.startswith("_"), default=None)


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
    # The blank line stands for the magic's own, so that line numbers are the cell's.
    file = shell.compile.cache(f"\n{source}", shell.execution_count - 1, raw_code=f"\n{cell}")
    code = shell.compile(f"\n{source}", file, "exec")
    run = None
    try:
        with record() as run:
            shell.user_ns[name] = run
            exec(code, shell.user_global_ns, shell.user_ns)
    finally:
        if run is not None:
            display(run)
