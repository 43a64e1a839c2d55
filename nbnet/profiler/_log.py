"""The observer behind the profiler, and what it has heard."""

import json
import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from .._core import Site, Storage, pool
from .._core.events import Operation, Silent
from .._core.formats import replacing
from ..debug._timeline import bar, lane, lane_name, trace_file

_MOST_EVENTS = 1_000_000  # the trace keeps the latest, and the totals count them all


@dataclass
class Settings:
    filename: str = "profile.json"
    profile_all: bool = False
    profile_symbolic: bool = True
    profile_imperative: bool = True
    profile_memory: bool = True
    profile_api: bool = True
    continuous_dump: bool = False
    dump_period: float = 1.0
    aggregate_stats: bool = True


@dataclass
class Totals:
    count: int = 0
    total: float = 0.0
    min: float = math.inf
    max: float = -math.inf

    @property
    def avg(self) -> float:
        return self.total / self.count

    def add(self, value: float) -> None:
        self.count, self.total = self.count + 1, self.total + value
        self.min, self.max = min(self.min, value), max(self.max, value)


class Log(Silent):
    def __init__(self) -> None:
        self.settings = Settings()
        self.is_running = self.is_paused = False
        self.epoch = self._dumped = time.perf_counter()
        self.events: deque[dict[str, Any]] = deque(maxlen=_MOST_EVENTS)
        # By kind ("Time" in ms, "Memory" in kB, or "Counter"), category and name.
        self.totals: dict[tuple[str, str, str], Totals] = {}
        self._workers: set[int | None] = {None}  # those that have a lane in the trace
        self._lock = threading.Lock()

    @property
    def is_listening(self) -> bool:
        return self.is_running and not self.is_paused

    def _wants(self, setting: str) -> bool:
        return self.is_listening and (self.settings.profile_all or getattr(self.settings, setting))

    def pushed(self, operation: Operation) -> None:
        settings = self.settings
        if settings.continuous_dump and operation.pushed - self._dumped > settings.dump_period:
            self.write()

    def finished(self, operation: Operation) -> None:
        super().finished(operation)
        kind = "profile_imperative" if operation.node is None else "profile_symbolic"
        if operation.op is not None and not operation.support and self._wants(kind):
            name = getattr(operation.op, "op_type", operation.op.name)
            if operation.phase == "backward" and not operation.recomputed:
                name = f"_backward_{name}"
            details = {"block": operation.site.block, "node": operation.name}
            timing = operation.started, operation.ended, operation.worker
            self.span("operator", name, *timing, args=details)
        if self._wants("profile_memory"):
            self.count("Device Storage", "Memory: cpu/0", pool.used_bytes() / 1000, "Memory")

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        if self._wants("profile_api"):
            name = "wait for all" if storage is None else "wait for an array"
            self.span("Python", name, started, ended, None)

    def span(
        self,
        category: str,
        name: str,
        started: float,
        ended: float,
        worker: int | None,
        **more: Any,
    ) -> None:
        self._workers.add(worker)
        event = bar(name, started - self.epoch, ended - self.epoch, worker, cat=category, **more)
        self._add(event, "Time", (ended - started) * 1000)

    def count(self, category: str, name: str, value: float, kind: str = "Counter") -> None:
        self._add(self._now(category, name, ph="C", args={name: value}), kind, value)

    def mark(self, category: str, name: str, scope: str) -> None:
        self._add(self._now(category, name, ph="i", s=scope), None, 0)

    def _now(self, category: str, name: str, **more: Any) -> dict[str, Any]:
        moment = (time.perf_counter() - self.epoch) * 1e6
        return {"name": name, "cat": category, "ts": moment, **lane(None), **more}

    def _add(self, event: dict[str, Any], kind: str | None, value: float) -> None:
        if self.is_listening:
            with self._lock:
                self.events.append(event)
                if kind is not None and self.settings.aggregate_stats:
                    self.totals.setdefault((kind, event["cat"], event["name"]), Totals()).add(value)

    def write(self) -> None:
        with self._lock:
            events = list(self.events)
        lanes = [lane_name(worker) for worker in list(self._workers)]
        with replacing(self.settings.filename) as file:
            file.write(json.dumps(trace_file(lanes + events)).encode())
        self._dumped = time.perf_counter()


log = Log()
