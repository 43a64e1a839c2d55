"""A LivePlot as SVG, and the notebook output that keeps up with it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from nbnet.debug import LivePlot

from . import _assets
from ._markup import Markup, fit, join, tag, text
from ._picture import inline_or_image

_PANEL_WIDTH, _PANEL_HEIGHT = 380, 190
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 364, 36, 164
_MOST_POINTS = 156  # one for every two pixels
_COLUMNS = 3
_LARGEST = 1e300  # so that the spans and sums of a diverging curve neither overflow nor vanish


class Curves(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def curves(self) -> dict[str, list[tuple[float, float]]]: ...


def plot(subject: Curves, standalone: bool = True) -> Markup:
    """A panel for each curve, since a loss and an accuracy share no scale."""
    curves, top = subject.curves or {"no points yet": []}, 22 * bool(subject.title)
    width = _PANEL_WIDTH * min(len(curves), _COLUMNS)
    height = top + _PANEL_HEIGHT * math.ceil(len(curves) / _COLUMNS)
    panels = []
    for index, (name, points) in enumerate(curves.items()):
        row, column = divmod(index, _COLUMNS)
        place = f"translate({column * _PANEL_WIDTH} {top + row * _PANEL_HEIGHT})"
        panels.append(tag("g", "panel", _panel(name, points), transform=place))
    return tag(
        "svg",
        "nbg",
        standalone and tag("style", "", _assets.light_styles("plot")),
        standalone and tag("rect", "paper", width=width, height=height, rx=10),
        text(14, 22, "name", fit(subject.title, width - 28)),
        panels,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
    )


def _panel(name: str, points: Sequence[tuple[float, float]]) -> Iterator[Markup]:
    yield text(14, 22, "name", fit(name, 200))
    finite = np.array([point for point in points if math.isfinite(point[1])])
    finite = np.where(np.abs(finite) < 1 / _LARGEST, 0, finite.clip(-_LARGEST, _LARGEST))
    if bad := [step for step, value in points if not math.isfinite(value)]:
        yield text(_RIGHT, 22, "warning end", f"! NaN or Inf from step {bad[0]:g}")
    elif points:
        yield text(_RIGHT, 22, "latest end", f"{points[-1][1]:.4g}")
    if not len(finite):
        return
    steps, values = finite.T
    x, y = _Axis(steps, _LEFT, _RIGHT), _Axis(values, _BOTTOM, _TOP)
    for tick in y.ticks():
        yield tag("path", "grid", d=f"M{_LEFT} {y(tick):.1f}H{_RIGHT}")
        yield text(_LEFT - 7, y(tick) + 3.5, "tick end", f"{tick:.4g}")
    for tick in x.ticks():
        yield text(x(tick), _BOTTOM + 16, "tick middle", f"{tick:g}")
    # Many points are drawn as the mean of each few, inside a band from their least to their most.
    groups = np.array_split(finite, min(len(finite), _MOST_POINTS))
    low, mean, high = (
        [f"{x(group[:, 0].mean()):.1f},{y(summary(group[:, 1])):.1f}" for group in groups]
        for summary in (np.min, np.mean, np.max)
    )
    if len(groups) < len(finite):
        yield tag("polygon", "band", points=" ".join(low + high[::-1]))
    yield tag("polyline", "curve", points=" ".join(mean))
    yield tag("circle", "last", cx=x(steps[-1]), cy=y(values[-1]), r=3)


class _Axis:
    def __init__(self, values: np.ndarray, start: float, end: float) -> None:
        self.low, self.high, self.start, self.end = values.min(), values.max(), start, end
        if self.low == self.high:
            margin = abs(self.low) / 2 or 1
            self.low, self.high = self.low - margin, self.high + margin

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return float(self.start + share * (self.end - self.start))

    def ticks(self) -> list[float]:
        least = (self.high - self.low) / 5
        power = 10 ** math.floor(math.log10(least))
        gap = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
        return [n * gap for n in range(math.ceil(self.low / gap), math.floor(self.high / gap) + 1)]


def plot_bundle(subject: LivePlot) -> dict[str, Any]:
    pictures = inline_or_image(plot(subject, False), plot(subject), repr(subject))
    style = tag("style", "", Markup(_assets.styles("plot")))
    return {
        "text/html": str(join(style, tag("div", "nbnet-plot", pictures))),
        "text/plain": repr(subject),
    }


class LiveOutput:
    def __init__(self, subject: LivePlot) -> None:
        from IPython import get_ipython
        from IPython.display import display

        self._subject, self._shell = subject, get_ipython()
        self._events, self._cell = self._shell.events, self._shell.execution_count
        self._handle = display(plot_bundle(subject), raw=True, display_id=True)
        self._is_waiting = False

    @property
    def is_in_this_cell(self) -> bool:
        return self._cell == self._shell.execution_count

    def draw(self) -> None:
        self._handle.update(plot_bundle(self._subject), raw=True)

    def draw_when_cell_ends(self) -> None:
        if not self._is_waiting:
            self._is_waiting = True
            self._events.register("post_run_cell", self._draw_last)

    def _draw_last(self, result: Any) -> None:
        self._is_waiting = False
        self._events.unregister("post_run_cell", self._draw_last)
        self.draw()
