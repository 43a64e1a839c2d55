"""HTML and SVG from Python. Any string that is not already Markup is escaped."""

import html
import re
from collections.abc import Iterable
from typing import Any

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Markup(str):
    __slots__ = ()


def join(*parts: Any) -> Markup:
    """Strings, numbers and nested iterables of them. None and False are left out."""
    pieces: list[str] = []
    for part in parts:
        if isinstance(part, Markup):
            pieces.append(part)
        elif isinstance(part, Iterable) and not isinstance(part, str):
            pieces.append(join(*part))
        elif part is not None and part is not False:
            pieces.append(html.escape(_NOT_IN_XML.sub("\ufffd", str(part))))
    return Markup("".join(pieces))


def tag(name: str, classes: str = "", /, *children: Any, **attributes: Any) -> Markup:
    given = {"class": classes.strip() or None, **attributes}
    listed = "".join(
        f' {key}="{join(round(value, 1) if isinstance(value, float) else value)}"'
        for key, value in given.items()
        if value is not None
    )
    closing = "" if name == "img" else f"</{name}>"
    return Markup(f"<{name}{listed}>{join(children)}{closing}")


def text(x: float, y: float, classes: str, *children: Any) -> Markup:
    return tag("text", classes, children, x=x, y=y)


def fit(words: str, width: float, each: float = 6.6) -> str:
    """`words`, shortened in the middle to about `width` pixels of characters `each` wide."""
    room = int(width / each)
    if len(words) <= room:
        return words
    tail = (room - 1) // 2
    return "" if room < 4 else f"{words[: room - 1 - tail]}…{words[-tail:]}"


def fit_name(name: str, width: float, each: float = 6.6) -> str:
    """As `fit`, but its words are cut first, since a number or any word may tell it from others.

    `abbreviate` in `format.js` does the same.
    """
    parts, room = re.split(r"([A-Z]?[a-z]+)", name), int(width / each)
    words, last = range(1, len(parts), 2), len(parts) - 2
    while len(name) > room and (long := [at for at in words if len(parts[at]) > 1]):
        at = max(long, key=lambda at: len(parts[at]) - 3 * (at == last))
        parts[at] = parts[at][:-1]
        name = "".join(parts) + "…"
    return fit(name, width, each)
