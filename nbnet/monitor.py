"""Monitor, as `nbnet.mon`: a statistic of every array in a graph, every so many batches."""

import logging
import re
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from . import ndarray as nd
from ._core import ArgumentError, changed
from .ndarray import NDArray

__all__ = ["Monitor"]


def _root_mean_square(array: NDArray) -> NDArray:
    return nd.array([np.sqrt(np.square(array.asnumpy(), dtype=float).mean())])


class Monitor:
    """Give one to `Module.fit`, or `install` it and put `tic` and `toc` around a step.

    Args:
        interval: it looks at one step in so many.
        stat_func: from an array to an array or a list of them. The default is the root mean square.
        pattern: a regular expression that a name must match, from its start.
        sort: order the results by name, rather than as they were computed.
        monitor_all: look at each operator's inputs too.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        if not isinstance(interval, int | float | np.number) or not interval >= 1:
            raise ArgumentError(
                f"`interval` is a number of steps, 1 or more, not {interval!r:.60}."
            )
        if stat_func is not None and not callable(stat_func):
            raise ArgumentError(f"`stat_func` must be a function, not {stat_func!r:.60}.")
        self.interval, self.stat_func = interval, stat_func or _root_mean_square
        self.re_prog, self.sort, self.monitor_all = re.compile(pattern), sort, monitor_all
        self.activated, self.step = False, 0
        self.queue: list[tuple[int, str, Any]] = []
        self._installed: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self, exe: Any) -> None:
        """Watch an Executor. It runs at full speed in the steps that are not looked at."""
        self._installed.add(exe)
        self._connect()

    def _connect(self) -> None:
        for executor in self._installed:
            executor.set_monitor_callback(self._look if self.activated else None, self.monitor_all)

    def _look(self, name: str, array: NDArray) -> None:
        if self.re_prog.match(name):
            with changed(recording=False):
                found = self.stat_func(array)
            parts = found if isinstance(found, list) else [found]
            self.queue.append((self.step, name, "".join(f"{_text(each)}\t" for each in parts)))

    def tic(self) -> None:
        """Call this before each step."""
        if self.step % self.interval == 0:
            self.activated, self.queue = True, []
            self._connect()
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """After a step: `(step, name, statistic)` for what it computed, and for its variables."""
        if not self.activated:
            return []
        ran = (executor for executor in self._installed if executor._watch is not None)
        for executor in sorted(ran, key=lambda executor: executor._watch.serial):
            for name, array in (executor.arg_dict | executor.aux_dict).items():
                self._look(name, array)
        found, self.queue, self.activated = self.queue, [], False
        self._connect()
        return sorted(found, key=lambda row: row[1]) if self.sort else found

    def toc_print(self) -> None:
        """`toc`, into the log."""
        for step, name, text in self.toc():
            logging.info("Batch: %7d %-30s %s", step, name, text)


def _text(value: Any) -> str:
    values = np.asarray(value)
    return str(values.flat[0] if values.size == 1 else values)
