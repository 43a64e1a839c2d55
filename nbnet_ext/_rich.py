"""What a notebook shows for a Symbol, a Block, a ParameterDict or an array.

Each keeps its usual text for front ends that draw nothing, and looking changes none of them.
"""

import base64
import io
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from nbnet import MXNetError
from nbnet.debug._captions import counted, times
from nbnet.debug._show import show_symbol
from nbnet.debug._statistics import Histogram, summarise

from . import _assets
from ._bundle import bundle
from ._markup import Markup, join, tag

_ROWS = 300
_PICTURED_FROM = 101  # elements; fewer are better read as text
_SIDE = 96


def _html(*content: Any) -> dict[str, Any]:
    style = tag("style", "", Markup(_assets.styles("rich")))
    return {"text/html": str(join(style, tag("div", "nbnet-rich", content)))}


def _table(headings: Sequence[str], rows: Iterable[Sequence[Any]], total: str) -> Markup:
    rows = list(rows)
    more = f" ({len(rows) - _ROWS:,} rows not shown)" * (len(rows) > _ROWS)
    return tag(
        "table",
        "",
        tag("tr", "", [tag("th", "", each) for each in headings]),
        [tag("tr", "", [tag("td", "", each) for each in row]) for row in rows[:_ROWS]],
        tag("tr", "nbnet-total", tag("td", "", total, more, colspan=len(headings))),
    )


def _shape(parameter: Any) -> str:
    return times(parameter.shape and tuple(n if n > 0 else None for n in parameter.shape))


def _total(parameters: Sequence[Any]) -> str:
    known = [each for each in parameters if each._shape_known]
    waiting = len(parameters) - len(known)
    later = f", and {counted(waiting, 'array')} whose size the first call sets" * bool(waiting)
    return counted(sum(math.prod(each.shape) for each in known), "parameter") + later


def _symbol(symbol: Any) -> dict[str, Any]:
    return bundle(show_symbol(symbol)) | {"text/plain": repr(symbol)}


def _block(block: Any) -> dict[str, Any]:
    rows = []
    for path, each in block._walk():
        own = [[name, " ", tag("code", "", _shape(p)), " "] for name, p in each._reg_params.items()]
        name = tag("b", "", path[:-1].rpartition(".")[2])
        rows.append([["\N{EM SPACE}" * (path.count(".") - 1), name], each._title, own])
    total = _total(list(block._all_params().values()))
    return _html(_table(("Block", "Made as", "Parameters"), rows, total))


def _parameters(parameters: Any) -> dict[str, Any]:
    def row(each: Any) -> list[Any]:
        state = "waiting for the first call" if each._deferred_init else "not initialised"
        places = ", ".join(map(str, each._arrays)) or state
        shape, dtype = tag("code", "", _shape(each)), np.dtype(each.dtype).name
        return [tag("b", "", each.name), shape, dtype, each.grad_req, places]

    values = list(parameters.values())
    headings = ("Parameter", "Shape", "Type", "Gradient", "Values")
    return _html(_table(headings, map(row, values), _total(values)))


def _array(array: Any) -> dict[str, Any]:
    if array.size < _PICTURED_FROM or array._array.is_sparse:  # it may have no room to be dense
        return {}
    try:
        values = array.asnumpy()
    except MXNetError:  # its text is about to raise the same
        return {}
    statistics, histogram, _ = summarise(values)
    figures = [
        tag("div", "", tag("small", "", name), tag("code", "", f"{value:.4g}"))
        for name, value in zip(
            ("min", "max", "mean", "std", "norm", "NaN", "Inf"), statistics, strict=True
        )
        if value or name not in ("NaN", "Inf")
    ]
    title = f"{type(array).__name__} {times(array.shape)} · {values.dtype} · {array.context}"
    return _html(
        tag("b", "", title),
        tag(
            "div",
            "nbnet-glance",
            values.ndim > 1 and _heat_map(values),
            histogram and _bars(histogram),
            figures,
        ),
        tag("details", "", tag("summary", "", "Values"), tag("pre", "", str(values))),
    )


def _bars(histogram: Histogram) -> Markup:
    low, high, counts = histogram
    bars = [tag("i", style=f"height: {math.ceil(100 * n / max(counts))}%") for n in counts]
    return tag("div", "nbnet-bars", bars, title=f"{low:.4g} to {high:.4g}")


def _heat_map(values: np.ndarray) -> Markup:
    """The corner of its first slice: orange where positive, grey where negative."""
    from PIL import Image

    piece = values.reshape(-1, *values.shape[-2:])[0, :_SIDE, :_SIDE].astype(np.float64)
    finite = np.isfinite(piece)
    strength = np.where(finite, np.abs(piece), 0)
    colours = np.array([[198, 98, 20], [108, 120, 138], [214, 41, 107]])
    alpha = np.where(finite, strength / (strength.max() or 1), 1) * 255
    pixels = np.dstack([colours[np.where(finite, piece < 0, 2)], alpha]).astype(np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    address = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    index = ", ".join(["0"] * (values.ndim - 2) + [f":{size}" for size in piece.shape])
    return tag("img", src=address, alt=f"Slice [{index}]", title=f"Slice [{index}]")


DISPLAYS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "symbol": _symbol,
    "block": _block,
    "parameters": _parameters,
    "array": _array,
}
