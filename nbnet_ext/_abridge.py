"""A document that is too large for a notebook file, cut down to a summary of each folded block."""

import itertools
import re
from typing import Any

from nbnet.debug._captions import counted

from ._layout import Document, Item, Layout, Row
from ._packing import pack

_NOTE = "To keep the notebook small, this holds {}. The save method writes all of it."


def abridged(document: Document, room: int) -> dict[str, Any]:
    """Packed, and within `room` bytes if leaving out later steps can make it so."""
    limit = len(document.get("steps", ()))
    while True:
        packed = pack(_Summary(document, limit).document())
        if len(packed["gzip"]) <= room or limit <= 1:
            return packed | {"partial": True}
        limit = max(int(0.8 * limit * room / len(packed["gzip"])), 1)


class _Numbers(dict[Any, int]):
    """Gives each old index a new one when it is first asked for."""

    def __missing__(self, old: int) -> int:
        return self.setdefault(old, len(self))


class _Summary:
    """Each row of the picture becomes one node, and its steps in a row become one step."""

    def __init__(self, full: Document, limit: int) -> None:
        self.full, self.limit, self.layout = full, limit, Layout(full, paired=False)
        self.rows, self.ports, self.tensors = self.layout.rows, _Numbers(), _Numbers()
        self.chips = _Numbers()  # the variables beside single operators, numbered after the rows
        self.step_of: dict[int, int] = {}

    def document(self) -> Document:
        full = self.full
        inputs = [self._inputs(row) for row in self.rows]
        for port in (row.port for row in self.rows if row.port is not None):
            self.ports.setdefault(port, len(self.ports))
        ports = [full["ports"][old] for old in self.ports]
        ports = [port | {"node": self._node(port["node"])} for port in ports]
        nodes = [
            self._row(row) | {"inputs": each} for row, each in zip(self.rows, inputs, strict=True)
        ]
        nodes += [full["nodes"][old] for old in self.chips]
        for index, node in enumerate(nodes):
            nodes[index] = node | {
                "outputs": [i for i, p in enumerate(ports) if p["node"] == index]
            }
        what = "a summary of each block"
        what += f", for its first {self.limit:,} steps" * (self.limit < len(full.get("steps", ())))
        return (
            {key: full[key] for key in ("version", "kind", "title", "sources")}
            | {"nodes": nodes, "ports": ports, "notes": [*full["notes"], _NOTE.format(what)]}
            | {"outline": [self._item(item) for item in full["outline"]]}
            | (self._run() if full.get("steps") else {})
        )

    def _node(self, old: int | None) -> int | None:
        if old is None:
            return None
        row = self.layout.row_of.get(old)
        return row.index if row else len(self.rows) + self.chips[old]

    def _item(self, item: Item) -> Any:
        if isinstance(item, dict) and item["open"]:
            return item | {"children": [self._item(child) for child in item["children"]]}
        return next(row.index for row in self.rows if row.item is item or row.item == item)

    def _inputs(self, row: Row) -> list[list[Any]]:
        found = {}
        for name, port in (
            each for node in row.members for each in self.full["nodes"][node]["inputs"]
        ):
            source = self.layout.row_of.get(self.full["ports"][port]["node"])
            if source is not row and (source is not None or isinstance(row.item, int)):
                found[port] = [name, self.ports[port]]
        return list(found.values())

    def _row(self, row: Row) -> Document:
        if isinstance(row.item, int):
            return self.full["nodes"][row.item]
        return {
            **{key: row.item[key] for key in ("title", "caption")},
            "op": None,
            "attributes": {},
            "role": None,
            "chip": False,
            "marks": [],
            "summary": counted(len(row.members), "operator"),
            "source": None,
            "layer": None,
        }

    def _run(self) -> Document:
        full = self.full
        steps = [
            (i, s) for i, s in enumerate(full["steps"][: self.limit]) if s["ended"] is not None
        ]

        def place(each: tuple[int, Document]) -> object:
            step = each[1]
            return step["phase"], step["phase"] != "update" and self._node(step["node"])

        groups = [dict(group) for _, group in itertools.groupby(steps, place)]
        self.step_of = {old: new for new, group in enumerate(groups) for old in group}
        return {
            "steps": [self._step(group) for group in groups],
            "tensors": (tensors := [self._tensor(full["tensors"][old]) for old in self.tensors]),
            "buffers": self._buffers({each["buffer"] for each in tensors if each["span"]}),
            "bytesAt": [max(full["bytesAt"][old] for old in group) for group in groups],
            "findings": [
                each | {"step": self.step_of[each["step"]], "message": self._text(each["message"])}
                for each in full["findings"]
                if each["step"] in self.step_of
            ],
            "cursor": self.step_of.get(full["cursor"], 0),
            "chores": [],
            "blocks": [],
            **({"live": full["live"] | {"breakpoints": []}} if "live" in full else {}),
            **{key: full[key] for key in ("stepwise", "foundBytes", "measuredBytes")},
        }

    def _step(self, group: dict[int, Document]) -> Document:
        steps, index = list(group.values()), self.step_of[next(iter(group))]
        first, node = steps[0], self._node(steps[0]["node"])
        writes = {w["port"]: w for step in steps for w in step["writes"] if w["port"] in self.ports}
        made = {write["tensor"] for step in steps for write in step["writes"]}
        reads = [each for step in steps for each in step["reads"] if each not in made]
        reads = [each for each in reads if self.full["tensors"][each]["port"] in self.ports]
        waits = {self.step_of[old]: why for step in steps for old, *why in step["waits"]}
        title = first["title"] if node is None else self._row(self.rows[node])["title"]
        return first | {
            "title": "optimizer" if first["phase"] == "update" else title,
            "node": None if first["phase"] == "update" else node,
            "reads": [self.tensors[each] for each in dict.fromkeys(reads)],
            "writes": [self._write(write) for write in writes.values() or steps[-1]["writes"]],
            "waits": [[earlier, *why] for earlier, why in waits.items() if earlier < index],
            "masks": any(step.get("masks") for step in steps),
            "error": next((step["error"] for step in steps if step["error"]), None),
            "started": min(step["started"] for step in steps),
            "ended": max(step["ended"] for step in steps),
        }

    def _write(self, write: Document) -> Document:
        tensor = None if write["tensor"] is None else self.tensors[write["tensor"]]
        changes = {"port": self.ports.get(write["port"]), "reason": self._text(write["reason"])}
        return write | changes | {"tensor": tensor, "before": None}

    def _tensor(self, tensor: Document) -> Document:
        span = tensor["span"] and [self._nearest(old) for old in tensor["span"]]
        step = None if tensor["step"] is None else self._nearest(tensor["step"])
        return tensor | {"port": self.ports.get(tensor["port"]), "step": step, "span": span}

    def _buffers(self, numbers: set[int]) -> list[list[int]]:
        kept = (each for each in self.full["buffers"] if each[0] in numbers)
        return [[number, size, *map(self._nearest, span)] for number, size, *span in kept]

    def _nearest(self, old: int) -> int:
        return self.step_of[min(max(old, 0), len(self.step_of) - 1)]

    def _text(self, words: str) -> str:
        first = self.full["skipped"] + 1
        return re.sub(
            r"(?<=[Ss]tep )\d+", lambda n: str(self._nearest(int(n[0]) - first) + 1), words
        )
