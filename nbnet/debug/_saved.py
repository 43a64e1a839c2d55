"""The graph of a model's file, for `nbnet view` and for JupyterLab's file browser."""

import re

from .._core import ArgumentError
from ..symbol import Symbol
from ._diagram import Diagram
from ._show import GraphView, show_shaped, show_symbol

_SIZES = r"\s*\d+((\s*[,xX×*]\s*|\s+)\d+)*[\s,]*"
_TYPED_SHAPE = re.compile(rf"{_SIZES}|\({_SIZES}\)|\[{_SIZES}\]")


def show_saved(symbol: Symbol, shapes: str) -> GraphView:
    """With shapes as they are typed, such as `data=1,3,224,224` or `x=(2, 5), y=[2]`."""
    given = _typed_shapes(shapes)
    return show_shaped(symbol, given) if given else show_symbol(symbol)


def show_onnx(contents: bytes, source: str, shapes: str) -> GraphView:
    from ..onnx._importing.drawing import drawing_of  # which would slow `import nbnet.debug`

    graph, specs, notes = drawing_of(contents, source, _typed_shapes(shapes))
    diagram = Diagram()
    diagram.add_graph(graph, specs)
    return GraphView(diagram, notes)


def _typed_shapes(shapes: str) -> dict[str, tuple[int, ...]]:
    given = {}
    unnamed, *named = re.split(r"([^\s,;=()\[\]]+)\s*=", shapes)
    pairs = [("data", unnamed)] if unnamed.strip() else []
    for name, text in [*pairs, *zip(named[::2], named[1::2], strict=True)]:
        if not (match := _TYPED_SHAPE.fullmatch(text.strip(" ,;"))) or name in given:
            raise ArgumentError(
                "Write a shape for each input once, as in data=1,3,224,224 label=1, "
                f"not {shapes.strip()!r}."
            )
        given[name] = tuple(map(int, re.findall(r"\d+", match[0])))
    return given
