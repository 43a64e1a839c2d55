"""A graph as plain data, which is all that the pictures are drawn from.

Lists refer to each other by index. A reader must refuse a `version` that it does not know.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._core import Source
from ._captions import counted, place_of, summary
from ._diagram import Port, Vertex
from ._outline import Group

VERSION = 1
Document = dict[str, Any]


class GraphWriter:
    def __init__(self, vertices: Sequence[Vertex]) -> None:
        self.node = numbered(vertices)
        self.port = numbered(port for vertex in vertices for port in vertex.outputs)
        self._sources: dict[Source, int] = {}

    def document(self, kind: str, title: str, top: Group, notes: Sequence[str]) -> Document:
        return {
            "version": VERSION,
            "kind": kind,
            "title": title,
            "notes": list(notes),
            "nodes": [self._vertex(vertex) for vertex in self.node],
            "ports": [self._port(port) for port in self.port],
            "models": sorted({vertex.root for vertex in self.node} - {""}),
            "outline": self._group(top)["children"],
            "sources": self.sources(),
        }

    def source(self, source: Source | None) -> int | None:
        return source and self._sources.setdefault(source, len(self._sources))

    def sources(self) -> list[dict[str, str]]:
        return [{"where": str(source), "text": source.text} for source in self._sources]

    def _vertex(self, vertex: Vertex) -> dict[str, Any]:
        op, scope = vertex.op, vertex.site.scope
        marks = [vertex.region] if vertex.region else []
        marks += ["recomputed"] * vertex.recomputed + ["Python"] * bool(op and op.runs_python)
        words = (
            summary(op) if op else vertex.role or f"{counted(len(vertex.parts), 'operator')} as one"
        )
        caption, attributes = vertex.caption or vertex.title, op.to_strings() if op else {}
        if op and words == caption.partition("#")[0]:
            words = ""
        return {
            "title": vertex.title,
            "caption": caption,
            "op": op.name if op and not vertex.fused else None,
            "summary": "fused" if vertex.fused else words,
            "attributes": {k: v for k, v in attributes.items() if k[0] != "_" and not vertex.fused},
            "role": vertex.role,
            "chip": vertex.is_chip,
            "marks": [*marks, *vertex.marks],
            "changed": vertex.is_changed,
            "source": self.source(vertex.site.source),
            "layer": scope.title if scope else None,
            "inputs": [[name, self.port[port]] for name, port in vertex.inputs],
            "outputs": [self.port[port] for port in vertex.outputs],
            **({"parts": self._parts(vertex)} if vertex.parts else {}),
            **({"aliases": _aliases(vertex)} if vertex.label else {}),
        }

    def _parts(self, vertex: Vertex) -> list[tuple[str, str, int | None]]:
        return [
            (place_of(node, vertex.root), summary(node.operator), self.source(node.site.source))
            for node in vertex.parts
        ]

    def _port(self, port: Port) -> dict[str, Any]:
        (shape, dtype), whole = port.spec, port.spec.complete()
        return {
            "node": self.node[port.vertex],
            "name": port.name,
            "shape": shape,
            "dtype": None if dtype is None else type_name(dtype),
            "bytes": whole.nbytes if whole else None,
        }

    def _group(self, group: Group) -> dict[str, Any]:
        return {
            "title": group.title,
            "caption": group.caption,
            "kind": group.kind,
            "repeats": group.repeats,
            "open": group.is_open,
            "children": [
                self._group(child) if isinstance(child, Group) else self.node[child]
                for child in group.children
            ],
        }


def _aliases(variable: Vertex) -> list[str]:
    """What files call it."""
    return [variable.name, *(variable.held_as[1:] if variable.held_as else ())]


def numbered(items: Iterable[Any]) -> dict[Any, int]:
    return {item: index for index, item in enumerate(items)}


@functools.cache
def type_name(dtype: np.dtype) -> str:
    """NumPy works it out anew each time, which is slow for thousands of values."""
    return dtype.name
