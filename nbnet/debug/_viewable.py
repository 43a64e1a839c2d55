"""What a run and a graph have in common: they show themselves, and can be saved."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from .._core import ArgumentError
from .._core.formats import replacing
from .._frontend import display as _display
from ._document import Document

_PATTERN_BYTES_IN_PAGE = 4_000_000


class Viewable:
    _holds_values = False
    _belongs_to_its_output = False  # which then keeps the values, though no variable does

    def __init__(self) -> None:
        self._viewers: list[Callable[[], None]] = []  # each tells one viewer to look again

    def _changed(self) -> Self:
        for tell in self._viewers:
            tell()
        return self

    def _document(self) -> Document:
        raise NotImplementedError

    def _patterns(self, room: int) -> dict[int, Any]:
        """The attention patterns for a saved copy, within `room` bytes once it is packed."""
        return {}

    def _page(self, document: Document) -> str:
        patterns = self._patterns(_PATTERN_BYTES_IN_PAGE)
        return _display.extension().page(document | {"patterns": patterns})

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
        text = self._page(document) if suffix == ".html" else _display.extension().picture(document)
        with replacing(path) as file:
            file.write(text.encode())
