"""The card for a shape or type error: plain HTML, so that every front end can show it."""

from collections.abc import Iterator
from typing import Any

from nbnet.debug._captions import times

from . import _assets
from ._layout import Document
from ._markup import Markup, join, tag
from ._picture import inline_or_image, picture


def card(diagnosis: Document) -> Markup:
    graph = diagnosis["graph"]
    shown = [each["line"] for each in diagnosis["origins"]]
    origins = [
        [
            tag("p", "", tag("b", "", each["name"]), " ", _with_code(each["text"])),
            each["line"] not in shown[index + 1 :] and _source(each["line"], "b"),
        ]
        for index, each in enumerate(diagnosis["origins"])
    ]
    words = [
        tag("h4", "nbnet-kind", diagnosis["kind"]),
        tag("h3", "", _with_code(diagnosis["headline"])),
        bool(diagnosis["operands"]) and _operands(diagnosis["operands"], diagnosis["rightAligned"]),
        diagnosis["call"] not in shown and _source(diagnosis["call"], "b"),
        bool(origins) and [tag("h4", "", "Where it comes from"), origins],
        bool(diagnosis["fixes"]) and tag("h4", "", "What to change"),
        [
            [tag("p", "nbnet-fix", _with_code(fix)), [_source(line, "ins") for line in lines]]
            for fix, lines in zip(diagnosis["fixes"], diagnosis["mended"], strict=True)
        ],
        bool(diagnosis["advice"]) and tag("p", "nbnet-advice", _with_code(diagnosis["advice"])),
    ]
    described = "The graph up to the error"
    drawing = inline_or_image(picture(graph, False), picture(graph), described)
    return join(
        tag("style", "", Markup(_assets.styles("graph", "card"))),
        tag(
            "div",
            "nbnet-card",
            tag("div", "nbnet-drawing", drawing),
            tag("div", "nbnet-words", words),
        ),
    )


def _with_code(words: str) -> list[Any]:
    return [tag("code", "", part) if i % 2 else part for i, part in enumerate(words.split("`"))]


def _source(line: Document | None, stress: str) -> Markup | None:
    """A line of the user's code, with every second part in the element `stress`."""
    if not line:
        return None
    code = [tag(stress, "", part) if i % 2 else part for i, part in enumerate(line["parts"])]
    return tag("div", "nbnet-source", tag("code", "", code), " ", tag("span", "", line["where"]))


def _operands(operands: list[Document], right_aligned: bool) -> Markup:
    """The operands one above the other, axis by axis."""
    columns = max(len(each["shape"] or "?") for each in operands)
    rows, last_names = [], None
    for operand in operands:
        if operand is not operands[0] and _are_alike(operands):
            signs = [
                "=" if a == b else "≠" if axis in operand["marks"] else ""
                for axis, (a, b) in enumerate(
                    zip(*(each["shape"] for each in operands), strict=True)
                )
            ]
            rows.append(tag("tr", "", tag("td"), [tag("td", "nbnet-axis", s) for s in signs]))
        padding = [tag("td")] * (columns - len(operand["shape"] or "?")) * right_aligned
        if any(operand["axes"]) and operand["axes"] != last_names and not operand["dtype"]:
            last_names = operand["axes"]
            names = [tag("td", "nbnet-axis", name) for name in last_names]
            rows.append(tag("tr", "", tag("td"), padding, names))
        origin = operand["from"] and tag("span", "", f" from {operand['from']}")
        name = tag("td", "nbnet-operand", tag("b", "", operand["name"]), origin)
        rows.append(tag("tr", "", name, padding, _cells(operand)))
    return tag("table", "", rows)


def _are_alike(operands: list[Document]) -> bool:
    """Whether they are two shapes whose axes mean the same."""
    facts = {(len(x["shape"] or ()), *x["marks"], "", *x["axes"], x["dtype"]) for x in operands}
    return len(operands) == 2 and len(facts) == 1 and bool(operands[0]["marks"])


def _cells(operand: Document) -> Iterator[Markup]:
    def cell(words: str, is_marked: bool) -> Markup:
        return tag("td", "nbnet-size", tag("mark" if is_marked else "span", "", words))

    if operand["dtype"]:
        yield cell(operand["dtype"], operand["typeMarked"])
    elif not operand["shape"]:
        yield cell(times(operand["shape"]), False)
    else:
        for axis, size in enumerate(operand["shape"]):
            yield cell(times((size,)), axis in operand["marks"])
