"""A Graphviz graph that does without the program `dot`, which few machines have."""

import importlib.util
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import graphviz

from .._core import MXNetError
from .._core.formats import replacing
from .._frontend import display as _display
from ..symbol import Symbol
from ._show import show_shaped


def literal(*lines: str) -> str:
    """A label that shows `lines` as they are. DOT would read HTML, escapes and entities in them."""
    return graphviz.nohtml(r"\n".join(graphviz.escape(x.replace("&", "&amp;")) for x in lines))


class Drawing(graphviz.Digraph):
    """Where `dot` is missing it uses pygraphviz, whose wheels hold Graphviz."""

    _subject: tuple[Symbol, Mapping[str, Any]] | None = None

    def stand_for(self, symbol: Symbol, shapes: Mapping[str, Any]) -> None:
        """What a notebook shows in its place if there is no Graphviz at all."""
        self._subject = symbol, shapes

    def pipe(self, format: str | None = None, *args: Any, **options: Any) -> Any:
        if shutil.which("dot"):
            return super().pipe(format, *args, **options)
        if importlib.util.find_spec("pygraphviz") is None:
            raise MXNetError(
                "Drawing this needs Graphviz: run `pip install pygraphviz`. Without it, "
                "debug.show(symbol).save('graph.svg') writes nbnet's own picture."
            )
        import pygraphviz

        engine = options.get("engine") or self.engine
        drawn = pygraphviz.AGraph(string=self.source).draw(None, format or self.format, engine)
        return drawn.decode(options["encoding"]) if options.get("encoding") else drawn

    def render(
        self,
        filename: Any = None,
        directory: Any = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        **options: Any,
    ) -> str:
        if shutil.which("dot"):
            return super().render(filename, directory, view, cleanup, format, **options)
        outfile = options.pop("outfile", None)
        format = format or (Path(outfile).suffix[1:] if outfile else self.format)
        drawn = self.pipe(format, **options)
        source = self.save(filename, directory=directory)
        path = Path(outfile or f"{source}.{format}")
        with replacing(path) as file:
            file.write(drawn)
        if cleanup:
            Path(source).unlink()
        if view:
            graphviz.view(path)
        return str(path)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None, **_: Any) -> Any:
        if shutil.which("dot") or importlib.util.find_spec("pygraphviz") or not self._subject:
            return {"image/svg+xml": self.pipe("svg", encoding="utf-8")}
        symbol, shapes = self._subject
        return _display.extension().bundle(show_shaped(symbol, shapes))
