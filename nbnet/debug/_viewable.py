"""What a run and a graph have in common: they show themselves, and can be saved."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from .._core import ArgumentError
from .._frontend import display as _display
from ._document import Document


class Viewable:
    _holds_values = False

    def __init__(self) -> None:
        self._viewers: list[Callable[[], None]] = []  # each tells one viewer to look again

    def _changed(self) -> Self:
        for tell in self._viewers:
            tell()
        return self

    def _document(self) -> Document:
        raise NotImplementedError

    def _answer(self, request: dict[str, Any]) -> Any:
        """The reply to what the viewer in the browser asks the kernel."""
        if request["ask"] != "document":
            raise ArgumentError(f"Unknown request {request['ask']!r}.")
        return self._document()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return _display.extension().bundle(self)

    def _save_picture(self, path: str | os.PathLike, document: Document, formats: str) -> None:
        suffix = Path(path).suffix.lower()
        if suffix not in (".html", ".svg"):
            raise ArgumentError(f"The file's name must end in {formats}, not {str(path)!r}.")
        extension = _display.extension()
        text = extension.page(document) if suffix == ".html" else extension.picture(document)
        Path(path).write_text(text, encoding="utf-8")
