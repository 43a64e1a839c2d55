"""A graph or a run as plain data, which is all that the pictures are drawn from.

Lists refer to each other by index. A reader must refuse a `version` that it does not know.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from .._core.ir.site import Source
from ._captions import summary
from ._diagram import Port, Vertex
from ._ledger import Tensor
from ._outline import Group
from ._reasons import explain_wait
from ._statistics import Histogram, Statistics
from ._step import Step, Write
from ._timeline import Clock

if TYPE_CHECKING:
    from ._run import Run

VERSION = 1
Document = dict[str, Any]

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class GraphWriter:
    def __init__(self, vertices: Sequence[Vertex]) -> None:
        self.node = _numbered(vertices)
        self.port = _numbered(port for vertex in vertices for port in vertex.outputs)
        self._sources: dict[Source, int] = {}

    def document(self, kind: str, title: str, top: Group, notes: Sequence[str]) -> Document:
        return {
            "version": VERSION,
            "kind": kind,
            "title": title,
            "notes": list(notes),
            "nodes": [self._vertex(vertex) for vertex in self.node],
            "ports": [self._port(port) for port in self.port],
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
        words = summary(op) if op else vertex.role or "run as one"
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
        }

    def _port(self, port: Port) -> dict[str, Any]:
        (shape, dtype), whole = port.spec, port.spec.complete()
        return {
            "node": self.node[port.vertex],
            "name": port.name,
            "shape": shape,
            "dtype": None if dtype is None else dtype.name,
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


def run_document(run: "Run") -> Document:
    title, recorder, usage = repr(run), run._recorder, run._usage()
    transcript, clock = recorder.transcript, Clock(recorder)
    steps, writer = transcript.steps, GraphWriter(transcript.diagram.vertices)
    document = writer.document("run", title, transcript.outline(), run._notes())
    tensors = _numbered(transcript.ledger.tensors)

    def tensor_data(tensor: Tensor) -> dict[str, Any]:
        statistics, histogram = _encoded(*tensor.summary) if tensor.summary else (None, None)
        made_by = tensor.writer
        return {
            "name": tensor.name,
            "gradient": tensor.is_gradient,
            "port": writer.port.get(tensor.port),
            "shape": tensor.spec.shape,
            "dtype": tensor.spec.dtype.name,
            "bytes": tensor.spec.nbytes,
            "device": str(tensor.buffer.device),
            "buffer": tensor.buffer.number,
            "step": made_by and min(made_by.number, len(steps)) - 1,
            "span": usage.tensors.get(tensor),
            "statistics": statistics,
            "histogram": histogram,
            "missing": tensor.missing if tensor.snapshot is None else None,
        }

    def write_data(write: Write) -> dict[str, Any]:
        before = write.before
        return {
            "tensor": tensors.get(write._tensor),
            "port": writer.port.get(write._tensor.port),
            "req": write.req,
            "reason": write.reason,
            "before": before and tensors[before._tensor],
        }

    def step_data(step: Step) -> dict[str, Any]:
        waits = {wait.step.number - 1: explain_wait(step, wait) for wait in step._waits[::-1]}
        return {
            "phase": step.phase,
            "title": step._title,
            "op": step.op,
            "node": writer.node.get(step._vertex),
            "source": writer.source(step.source),
            "recomputed": step.recomputed,
            "kernels": step.kernels,
            "sweep": step._sweep,
            "reads": list(dict.fromkeys(tensors[read._tensor] for read in step.reads)),
            "writes": [write_data(write) for write in step.writes],
            "waits": [[index, *why] for index, why in sorted(waits.items())],
            "error": step.error and f"{type(step.error).__name__}: {step.error}",
            **_timing(step, clock),
        }

    return document | {
        "stepwise": recorder.stepwise,
        "cursor": run._cursor,
        "steps": [step_data(step) for step in steps],
        "chores": [_timing(chore, clock) for chore in transcript.chores if chore._done],
        "blocks": [
            {
                "source": writer.source(site.source),
                "started": clock.milliseconds(started),
                "ended": clock.milliseconds(ended),
            }
            for site, started, ended in recorder.blocks
        ],
        "tensors": [tensor_data(tensor) for tensor in tensors],
        "buffers": [[each.number, each.nbytes, *span] for each, span in usage.buffers.items()],
        "bytesAt": usage.bytes_at,
        "measuredBytes": recorder.measured_bytes,
        "foundBytes": usage.found_bytes,
        "findings": [
            {"kind": kind, "message": message, "step": step and step.number - 1}
            for kind, message, step in run.findings
        ],
        "sources": writer.sources(),
    }


def _numbered(items: Iterable[Any]) -> dict[Any, int]:
    return {item: index for index, item in enumerate(items)}


def _timing(step: Step, clock: Clock) -> dict[str, Any]:
    """A step that has been pushed but has not run has no start or end."""
    times = {"started": step.started, "ended": step.ended}
    return {
        "worker": step.worker,
        **({"throughHost": step.through_host} if step.through_host else {}),
        "pushed": clock.milliseconds(step._pushed),
        **{name: clock.milliseconds(at) if step._done else None for name, at in times.items()},
    }


@functools.lru_cache(1 << 13)  # a live run sends them all again at every step
def _encoded(statistics: Statistics, histogram: Histogram | None) -> tuple[Any, Any]:
    bars = histogram and (*map(_rounded, histogram[:2]), _bars(histogram.counts))
    return tuple(map(_rounded, statistics)), bars


def _rounded(number: float) -> float | None:
    """JSON has no NaN or Inf."""
    if isinstance(number, int):
        return number
    short = float(f"{number:.5g}")
    return short if math.isfinite(short) else None


def _bars(counts: Sequence[int]) -> str:
    """One base-36 digit for the height of each bar."""
    tallest = max(counts)
    return "".join(_DIGITS[math.ceil(35 * count / tallest)] for count in counts)
