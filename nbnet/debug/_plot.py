"""`LivePlot`: curves that grow while a training loop runs."""

import numbers
import os
import time
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from .._core import ArgumentError, MXNetError, changed, kind_of_values
from .._core.formats import replacing
from .._frontend import display as _display
from ..ndarray import NDArray

_SECONDS_BETWEEN_DRAWS = 0.4


class LivePlot:
    """A curve for each name given to `add`. In a notebook it appears at once, and redraws itself.

    Example:
        plot = debug.LivePlot()
        for x, y in batches:
            plot.add(loss=train_step(x, y))
    """

    def __init__(self, title: str = "") -> None:
        self.title = str(title)
        self._points: dict[str, list[tuple[float, float]]] = {}
        # Reading an array waits for the engine, so that is left until the next drawing.
        self._unread: deque[tuple[str, float, Any]] = deque()
        self._calls, self._drawn = 0, 0.0
        self._output = _display.extension().LiveOutput(self) if _display.in_notebook() else None

    def add(self, step: float | None = None, /, **values: Any) -> None:
        """Add a point to each named curve, at `step` or else the number of this call.

        A value is a number, or an array, which stands for its mean.
        """
        if not isinstance(step, numbers.Real | None) or not np.isfinite(step or 0) or not values:
            raise ArgumentError("Name each value, as in plot.add(loss=x) or plot.add(3, loss=x).")
        read = {name: _scalar(name, value) for name, value in values.items()}
        self._calls += 1
        position = self._calls if step is None else float(step)
        self._unread += [(name, position, value) for name, value in read.items()]
        if time.monotonic() - self._drawn > _SECONDS_BETWEEN_DRAWS:
            self._read()
            if self._output is not None:
                self._output.draw()
            self._drawn = time.monotonic()
        elif self._output is not None:
            self._output.draw_when_cell_ends()

    @property
    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """The `(step, value)` points of each curve."""
        self._read()
        return {name: list(points) for name, points in self._points.items()}

    def _read(self) -> None:
        """An interrupt in the wait loses no point, and an array with no values only its own."""
        while self._unread:
            name, position, value = self._unread[0]
            try:
                number = value.asnumpy().item() if isinstance(value, NDArray) else value
            except MXNetError:
                self._unread.popleft()
                raise
            self._unread.popleft()
            self._points.setdefault(name, []).append((position, float(number)))

    def save(self, path: str | os.PathLike) -> None:
        """Write the plot as `.svg`."""
        if Path(path).suffix.lower() != ".svg":
            raise ArgumentError(f"The file's name must end in .svg, not {str(path)!r}.")
        with replacing(path) as file:
            file.write(_display.extension().plot(self).encode())

    def __repr__(self) -> str:
        latest = ", ".join(f"{name} {points[-1][1]:.4g}" for name, points in self.curves.items())
        return f"<LivePlot: {latest or 'empty'}>"

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        if self._output is not None and self._output.is_in_this_cell:
            return {}  # it is on the screen already
        return _display.extension().plot_bundle(self)


def _scalar(name: str, value: Any) -> Any:
    if isinstance(value, NDArray):
        with changed(recording=False, observer=None):
            return value.astype("float64").mean()
    if isinstance(value, numbers.Real | np.ndarray) and kind_of_values(np.asarray(value)) in "biuf":
        return float(np.asarray(value).mean())
    raise ArgumentError(f"`{name}` must be a number or an array, not {value!r:.60}.")
