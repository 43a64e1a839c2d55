"""The layout of a static picture. `static/layout.js` does the same in the browser.

Pictures and cards are drawn with no browser, and saved runs fold with no kernel, so both are
needed. A browser test holds them to the same rows and lanes.

Each operator or folded block has a row, in program order, and a value that skips rows takes a lane
on the left. So layout takes no search, and a row's place never depends on what comes after it.
"""

from dataclasses import dataclass, field
from typing import Any

from nbnet.debug._captions import times

Document = dict[str, Any]
Item = int | dict[str, Any]  # of an outline: the index of a node, or a group

ROW_WIDTH, ROW_HEIGHT = 232, 28
_FRAME_HEADER, _FRAME_FOOTER = 22, 9
SHAPE_X = 95  # where the shape under a row ends
_LANES_WIDTH = 170


@dataclass(eq=False)
class Row:
    item: Item
    members: list[int]
    index: int
    y: float
    below: float  # where the gap under it starts, past any frames that close there
    chips: dict[int, str] = field(default_factory=dict)  # what its operator calls each port
    down: int | None = None  # the port that the next row reads
    port: int | None = None  # the port whose shape is written under it


@dataclass
class Frame:
    caption: str
    depth: int
    top: float
    bottom: float = 0


@dataclass
class Lane:
    port: int
    source: Row
    targets: list[Row]
    x: float = 0

    @property
    def span(self) -> tuple[int, int]:
        return self.source.index, self.targets[-1].index


class Layout:
    """Rows start at x = 0. `paired` leaves room for a gradient beside each lane."""

    def __init__(self, document: Document, paired: bool, gap: int = 25) -> None:
        self.gap, self.height = gap, 14.0
        self.rows: list[Row] = []
        self.frames: list[Frame] = []
        self._place(document["outline"], 0)
        self.row_of = {node: row for row in self.rows for node in row.members}
        self.lanes = self._connect(document["nodes"], document["ports"])
        numbers = _lane_numbers(self.lanes)
        count = max(numbers, default=-1) + 1
        self.pitch = min(44 if paired else 20, _LANES_WIDTH / max(count, 1))
        shapes = [document["ports"][row.port]["shape"] for row in self.rows if row.port is not None]
        overhang = max(map(shape_width, shapes), default=0) - SHAPE_X + 8
        innermost = max(52, overhang + 18) if paired else max(30, overhang)
        for lane, number in zip(self.lanes, numbers, strict=True):
            lane.x = -innermost - number * self.pitch
        self.depth = max((frame.depth + 1 for frame in self.frames), default=0)
        lanes_left = 14 - min((lane.x for lane in self.lanes), default=0)
        self.left = max(lanes_left, overhang, 70 if self.depth else 0) + self.depth * 8

    def room_beside(self, lane: Lane, target: Row) -> float | None:
        """A height on its way to `target` at which no other lane runs on its left."""
        outer = [each.span for each in self.lanes if each.x < lane.x]
        passed = self.rows[lane.source.index : target.index]
        free = [row for row in passed if not any(a <= row.index < b for a, b in outer)]
        return free[len(free) // 2].below + self.gap / 2 if free else None

    def _place(self, items: list[Item], depth: int) -> None:
        for item in items:
            if isinstance(item, dict) and item["open"]:
                frame = Frame(item["caption"], depth, self.height)
                self.frames.append(frame)
                self.height += _FRAME_HEADER
                self._place(item["children"], depth + 1)
                frame.bottom = self.rows[-1].below = self.height - self.gap + _FRAME_FOOTER
            else:
                y = self.height
                self.rows.append(Row(item, _members(item), len(self.rows), y, y + ROW_HEIGHT))
            self.height = self.rows[-1].below + self.gap

    def _connect(self, nodes: list[Document], ports: list[Document]) -> list[Lane]:
        lanes: dict[int, Lane] = {}
        for row in self.rows:
            for name, port in (each for node in row.members for each in nodes[node]["inputs"]):
                maker = ports[port]["node"]
                if nodes[maker]["chip"]:
                    row.chips.setdefault(port, name)
                elif (source := self.row_of[maker]) is not row:
                    if source.index == row.index - 1 and source.down in (None, port):
                        source.down = port
                    elif row not in lanes.setdefault(port, Lane(port, source, [])).targets[-1:]:
                        lanes[port].targets.append(row)
        leaving = {lane.source: lane.port for lane in reversed(lanes.values())}
        for row in self.rows:
            choices = row.down, leaving.get(row), *nodes[row.members[-1]]["outputs"]
            row.port = next((port for port in choices if port is not None), None)
        return list(lanes.values())


def shape_width(shape: Any) -> float:
    """In pixels, as the graph writes it."""
    return 6.4 * len(times(shape))


def _members(item: Item) -> list[int]:
    if isinstance(item, int):
        return [item]
    return [node for child in item["children"] for node in _members(child)]


def _lane_numbers(lanes: list[Lane]) -> list[int]:
    """Short links go innermost, so that nested ones do not cross."""
    taken: list[list[tuple[int, int]]] = []
    numbers = [0] * len(lanes)
    for index in sorted(range(len(lanes)), key=lambda i: lanes[i].span[1] - lanes[i].span[0]):
        top, bottom = lanes[index].span
        free = (
            n for n, spans in enumerate(taken) if all(b <= top or bottom <= a for a, b in spans)
        )
        numbers[index] = number = next(free, len(taken))
        if number == len(taken):
            taken.append([])
        taken[number].append((top, bottom))
    return numbers
