"""The widget that carries the viewer, and through which the browser asks the kernel for values."""

import weakref
from typing import Any

import anywidget
import traitlets

from nbnet import MXNetError
from nbnet.debug._viewable import Viewable

from . import _assets
from ._packing import changes, pack, page


class ViewerWidget(anywidget.AnyWidget):
    _esm = _assets.script("widget.js")
    packed = traitlets.Dict().tag(sync=True)
    styles = traitlets.Unicode(_assets.styles("graph", "viewer")).tag(sync=True)

    def __init__(self, subject: Viewable, packed: dict[str, Any]) -> None:
        super().__init__(packed=packed)
        # Widgets live as long as the kernel does, and a run's snapshots must not.
        self._subject = weakref.ref(subject) if subject._holds_values else lambda: subject
        self._is_answering = False
        self._revision, self._sent = 0, dict[str, Any]()
        self.on_msg(self._reply)
        subject._viewers.append(self._announce_change)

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
        return page(subject._document()) if request["ask"] == "page" else subject._answer(request)
