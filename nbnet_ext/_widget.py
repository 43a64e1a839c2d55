"""The widget that carries the viewer, and through which the browser asks the kernel for values."""

import weakref
from typing import Any

import anywidget
import traitlets
from IPython import get_ipython

from nbnet import MXNetError
from nbnet.debug._viewable import Viewable

from . import _assets
from ._packing import changes, pack
from ._reruns import note_widget
from ._stored import stored_forms

_of_runs: list["ViewerWidget"] = []


class ViewerWidget(anywidget.AnyWidget):
    _esm = _assets.script("widget.js")
    packed = traitlets.Dict().tag(sync=True)
    styles = traitlets.Unicode(_assets.styles("graph", "viewer", "timeline")).tag(sync=True)

    def __init__(self, subject: Viewable, packed: dict[str, Any]) -> None:
        super().__init__(packed=packed)
        self._subject = weakref.ref(subject)
        # A widget lives until its cell is run again, and a run's snapshots must not.
        is_kept = subject._belongs_to_its_output or not subject._holds_values
        self._kept = subject if is_kept else None
        self._is_answering = False
        self._revision, self._sent = 0, dict[str, Any]()
        self.on_msg(self._reply)
        subject._viewers.append(self._announce_change)
        self._expression: str | None = None
        note_widget(self)
        if subject._holds_values and (shell := get_ipython()) is not None:
            _of_runs.append(self)
            shell.events.register("post_run_cell", _announce_expressions)

    def close(self) -> None:
        self._kept = None
        super().close()

    def _announce_change(self) -> None:
        if not self._is_answering:
            self.send({"changed": True})

    def _reply(self, widget: Any, request: dict[str, Any], buffers: Any) -> None:
        reply: dict[str, Any] = {"id": request.get("id")}
        self._is_answering = True
        try:
            answer = self._answer(request)
            if isinstance(answer, dict) and "live" in answer:  # which comes again at every step
                reply["changesOnly"] = request.get("has") == self._revision > 0
                earlier, self._sent = self._sent, answer
                reply["revision"] = self._revision = self._revision + 1
                answer = changes(earlier, answer) if reply["changesOnly"] else answer
            reply["answer"] = pack(answer)
        except Exception as error:  # nobody would see it here, and the browser is waiting
            reply["error"] = str(error) or type(error).__name__
        finally:
            self._is_answering = False
        self.send(reply)

    def _answer(self, request: dict[str, Any]) -> Any:
        subject = self._subject()
        if subject is None:
            raise MXNetError("The values are gone, as no variable holds this run any more.")
        match request["ask"]:
            case "page":
                return subject._page(subject._document())
            case "stored":
                return stored_forms(subject, document := subject._document(), pack(document))
            case "expression":
                return _expressions().get(id(subject))
        return subject._answer(request)


def _expressions() -> dict[int, str]:
    """By the identity of each value that the notebook holds, the Python that gives it now."""
    variables = getattr(get_ipython(), "user_ns", {})
    # Names such as `_` and `_7` are left out, as IPython's own.
    found = {id(value): name for name, value in variables.items() if name.strip("_0123456789")}
    results = {id(value): f"Out[{number}]" for number, value in variables.get("_oh", {}).items()}
    return results | found


def _announce_expressions(result: Any) -> None:
    """A cell may have given the name of one run to another."""
    _of_runs[:] = [widget for widget in _of_runs if widget._subject() or widget._expression]
    expressions = _expressions() if _of_runs else {}
    for widget in _of_runs:
        subject = widget._subject()
        expression = expressions.get(id(subject)) if subject else None
        if expression != widget._expression:
            widget._expression = expression
            widget.send({"expression": expression})
