"""A document as a static SVG, for readers with no kernel and no JavaScript."""

import base64
from collections.abc import Iterator
from typing import Any

from nbnet.debug._captions import counted, times

from . import _assets
from ._layout import ROW_HEIGHT, ROW_WIDTH, SHAPE_X, Document, Lane, Layout, Row, shape_width
from ._markup import Markup, fit, fit_name, join, tag, text

_VALUE_X, _GRADIENT_X = 106, 126
_CHIP_GAP, _CHIP_WIDTH, _CHIP_HEIGHT = 14, 186, 21
_REQUESTS = {"write": "= write", "add": "+= add", "inplace": "↻ inplace", "null": "∅ null"}
_PILL_WIDTHS = {"write": 46, "add": 50, "inplace": 62, "null": 48}
_HEADS = {"down": "l-3.4 -5h6.8z", "up": "l-3.4 5h6.8z", "right": "l-5 -3.4v6.8z"}


def picture(document: Document, standalone: bool = True) -> Markup:
    """A standalone picture carries its own styles, in the light theme."""
    return _Picture(document).svg(standalone)


def image(svg: str, description: str, classes: str = "") -> Markup:
    """`svg` as an `<img>`, which even an untrusted notebook keeps."""
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return tag("img", classes, src=address, alt=description)


def inline_or_image(inline: Markup, standalone: Markup, description: str) -> Markup:
    """SVG that follows the theme. An untrusted notebook strips it, and shows the image instead."""
    hidden = tag("div", "nbnet-inline", inline, style="display: none")  # or its words would remain
    return join(hidden, image(standalone, description))


class _Picture:
    def __init__(self, document: Document) -> None:
        self.document, self.nodes, self.ports = document, document["nodes"], document["ports"]
        self.problem = document.get("problem") or {"node": None, "starts": [], "marks": {}}
        steps = document.get("steps", [])
        backward = [
            each for each in steps if each["phase"] == "backward" and not each["recomputed"]
        ]
        self.paired = bool(backward)
        self.layout = Layout(document, self.paired, 34 if "problem" in document else 25)
        row_of = self.layout.row_of
        self.requests = {
            (write["port"], row_of.get(step["node"])): write["req"]
            for step in backward
            for write in step["writes"]
        }
        flagged = [steps[f["step"]] for f in document.get("findings", []) if f["step"] is not None]
        flagged += [step for step in steps if step["error"]]
        self.flagged = {self.problem["node"], *(step["node"] for step in flagged)}
        self.culprit = row_of.get(self.problem["node"])

    def svg(self, standalone: bool) -> Markup:
        layout = self.layout
        labelled = self._labelled_lanes()
        widths = (16 - lane.x + shape_width(self.ports[lane.port]["shape"]) for lane, _ in labelled)
        left = max([layout.left + 48 * bool(labelled), *widths])  # 48 is room for a type's name
        right = _CHIP_GAP + _CHIP_WIDTH if any(map(self._chips, layout.rows)) else 76
        width, height = round(left + ROW_WIDTH + right + layout.depth * 8 + 16), layout.height
        content = [
            standalone and tag("style", "", _assets.light_styles("graph")),
            standalone and tag("rect", "paper", x=-left, width=width, height=height, rx=10),
            self._frames(8 - left, width - 16),
            map(self._lane, layout.lanes),
            (
                text(lane.x - 8, y + 3.6, "shape end", self._shape(lane.port))
                for lane, y in labelled
            ),
            map(self._link, layout.rows),
            ([self._draw_chips(row), self._row(row)] for row in layout.rows),
        ]
        return tag(
            "svg",
            "nbg",
            content,
            xmlns="http://www.w3.org/2000/svg",
            width=width,
            height=height,
            viewBox=f"{-left:g} 0 {width} {height:g}",
        )

    def _labelled_lanes(self) -> list[tuple[Lane, float]]:
        """Those into the operator at fault that have room for their shape, and its height."""
        layout, culprit = self.layout, self.culprit
        if culprit is None:
            return []
        lanes = (lane for lane in layout.lanes if culprit in lane.targets)
        return [(lane, y) for lane in lanes if (y := layout.room_beside(lane, culprit)) is not None]

    def _frames(self, left: float, width: float) -> Iterator[Markup]:
        for frame in self.layout.frames:
            x, height = left + frame.depth * 8, frame.bottom - frame.top
            box = tag(
                "rect", x=x, y=frame.top, width=width - frame.depth * 16, height=height, rx=11
            )
            x = max(x, -32) if self.layout.lanes else x  # clear of the lanes
            caption = text(
                x + 10, frame.top + 16, "name", fit_name(frame.caption, _VALUE_X - x - 18, 7)
            )
            yield tag("g", "frame", box, caption)

    def _is_unreached(self, row: Row) -> bool:
        return self.culprit is not None and row.index > self.culprit.index

    def _shape(self, port: int) -> list[Any]:
        shape, marks = self.ports[port]["shape"], self.problem["marks"].get(port)
        if self.problem.get("ofTypes"):
            return [self.ports[port]["dtype"] or "?"]
        if not marks:
            return [times(shape)]
        return [
            ["×" * (axis > 0), tag("tspan", "conflict", size) if axis in marks else times((size,))]
            for axis, size in enumerate(shape)
        ]

    def _link(self, row: Row) -> Iterator[Markup]:
        if row.port is None or (self.culprit and row is self.layout.rows[-1]):
            return
        rows, middle = self.layout.rows, row.below + self.layout.gap / 2
        above = rows[row.index - 1].port if row.index else None
        same = above is not None and self.ports[above]["shape"] == self.ports[row.port]["shape"]
        weight = "" if same or self.culprit else "changed"
        yield text(SHAPE_X, middle + 3.6, f"shape end {weight}", self._shape(row.port))
        if row.down is None:
            return
        below = rows[row.index + 1]
        top, bottom = row.y + ROW_HEIGHT + 1, below.y - 1
        classes = "value pending" if self._is_unreached(below) else "value"
        yield _arrow(classes, f"M{_VALUE_X} {top:g}V{bottom - 4:g}", _VALUE_X, bottom, "down")
        if (req := self.requests.get((row.down, below))) is not None:
            if req != "null":
                line = f"M{_GRADIENT_X} {bottom:g}V{top + 4:g}"
                yield _arrow("gradient", line, _GRADIENT_X, top, "up")
            yield _request(req, _GRADIENT_X + 11, middle)

    def _lane(self, lane: Lane) -> Iterator[Markup]:
        source, inner = lane.source, lane.x + min(18, self.layout.pitch / 2.4)
        for row in lane.targets:
            leaves, arrives = source.y + 18 - 2 * self.paired, row.y + 10 + 2 * self.paired
            classes = "value pending" if self._is_unreached(row) else "value"
            yield _arrow(classes, _bracket(lane.x, leaves, arrives, 12), -1, arrives, "right")
            if (req := self.requests.get((lane.port, row), "null")) != "null":
                line = _bracket(inner, row.y + 5, source.y + 23, 9)
                yield _arrow("gradient", line, -1, source.y + 23, "right")
                if self.layout.pitch >= 40:
                    above = self.layout.rows[max(row.index - 2, source.index)]
                    yield _request(req, inner - 13, above.below + self.layout.gap / 2 + 2)

    def _row(self, row: Row) -> Markup:
        item, y = row.item, row.y
        data = self.nodes[item] if isinstance(item, int) else item
        is_group, is_origin = not isinstance(item, int), item in self.problem["starts"]
        summary = counted(len(row.members), "operator") if is_group else data["summary"]
        summary = f"×{data['repeats']}" if data.get("repeats", 1) > 1 else summary
        summary = "not reached" if self._is_unreached(row) else summary
        caption = fit_name(data["caption"], ROW_WIDTH - 25 - (76 if is_group else 36), 7)
        flags = {
            "variable": data.get("role"),
            "marked": data.get("marks") and not data.get("changed"),
            "changed": data.get("changed"),
            "origin": is_origin,
            "culprit": row is self.culprit,
            "unreached": self._is_unreached(row),
        }

        def box(classes: str, shift: int) -> Markup:
            size = {"width": ROW_WIDTH, "height": ROW_HEIGHT}
            return tag(
                "rect", classes, x=shift, y=y + shift, rx=14 if flags["variable"] else 7, **size
            )

        badge = tag("circle", cx=ROW_WIDTH, cy=y, r=8), text(ROW_WIDTH, y + 4, "middle", "!")
        return tag(
            "g",
            " ".join(["row", *(name for name, value in flags.items() if value)]),
            tag("title", "", data["title"]),
            is_group and box("stack", 3),
            box("box", 0),
            text(13, y + 18.2, "name", caption),
            text(ROW_WIDTH - 12, y + 18, "muted end", fit(summary, 199 - len(caption) * 7, 6)),
            _marks(data.get("marks", []), y),
            is_origin and self._origin_note(row),
            not self.flagged.isdisjoint(row.members) and tag("g", "problem", badge),
        )

    def _origin_note(self, row: Row) -> Iterator[Markup]:
        if change := self.problem["changes"].get(row.item):
            yield text(ROW_WIDTH + 9, row.y + 11, "name", change)
        yield text(ROW_WIDTH + 9, row.y + (25 if change else 18), "remark", "starts here")

    def _chips(self, row: Row) -> list[tuple[int, str]]:
        """At most two. A folded block shows only the inputs, and a card only what is at fault."""
        chips = []
        for port, name in row.chips.items():
            index = self.ports[port]["node"]
            node = self.nodes[index]
            if self.culprit:
                wanted = row is self.culprit and index in self.problem["starts"]
            else:
                wanted = node["role"] == "input" or isinstance(row.item, int)
            if wanted:
                chips.append((port, node["title"] if node["role"] == "input" else name))
        return chips[:2]

    def _draw_chips(self, row: Row) -> Iterator[Markup]:
        chips, x, middle = self._chips(row), ROW_WIDTH + _CHIP_GAP, row.y + ROW_HEIGHT / 2
        for index, (port, name) in enumerate(chips):
            y = middle + (index - (len(chips) - 1) / 2) * (_CHIP_HEIGHT + 2)
            req = self.requests.get((port, row))
            room = _CHIP_WIDTH - 18 - 46 * bool(req) - 6 * len(times(self.ports[port]["shape"]))
            shape = tag("tspan", "shape", self._shape(port), dx=4)
            yield tag(
                "g",
                "chip origin" if self.culprit else "chip",
                tag("path", d=f"M{ROW_WIDTH} {middle:g}L{x} {y:g}"),
                tag("rect", x=x, y=y - 10.5, width=_CHIP_WIDTH, height=_CHIP_HEIGHT, rx=6),
                text(x + 9, y + 3.6, "", fit_name(name, max(room, 36), 5.6), shape),
                req and text(x + _CHIP_WIDTH - 8, y + 3.6, f"note end {req}", _REQUESTS[req]),
            )


def _marks(marks: list[str], y: float) -> Iterator[Markup]:
    """On the row's upper edge, on each side of the arrows."""
    if len(marks) > 1:
        yield text(9, y + 3, "mark", fit(marks[0], 95, 5))
    if marks:
        words = " · ".join(marks[1:] or marks)
        yield text(ROW_WIDTH - 9, y + 3, "mark end", fit(words, 95, 5))


def _arrow(classes: str, line: str, x: float, y: float, direction: str) -> Markup:
    head = tag("path", "head", d=f"M{x:g} {y:g}{_HEADS[direction]}")
    return tag("g", f"edge {classes}", tag("path", "line", d=line), head)


def _bracket(x: float, start: float, end: float, radius: int) -> str:
    turn = radius if end > start else -radius
    return (
        f"M0 {start:g}H{x + radius:g}q{-radius} 0 {-radius} {turn}"
        f"V{end - turn:g}q0 {turn} {radius} {turn}H-5"
    )


def _request(req: str, x: float, y: float) -> Markup:
    width = _PILL_WIDTHS[req]
    pill = tag("rect", x=x, y=y - 8, width=width, height=16, rx=8)
    return tag(
        "g", f"request {req}", join(pill, text(x + width / 2, y + 3.6, "middle", _REQUESTS[req]))
    )
