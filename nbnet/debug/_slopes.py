"""Backward against finite differences, for one function."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import ArgumentError, DTypeError, IndexRangeError, UserCodeError, as_dtype
from ._rehearsal import holding, is_float, rehearse

# By the bytes of a number: the steps to try, as shares of an input's size, and the tolerance.
_PRECISIONS = {8: ((1e-4, 1e-6), 1e-4), 4: ((2e-2, 3e-3, 5e-4), 3e-2), 2: ((1e-1, 2e-2), 1e-1)}
_FINEST_STEP = 1e-9  # which only a function that is float64 throughout can follow
_ELEMENTS = 32  # that are moved one at a time


class Mismatch(NamedTuple):
    input: int
    is_zero: bool  # all of its gradient
    evidence: str  # with `{x}` for the input's name

    def told_of(self, name: str) -> str:
        return self.evidence.format(x=name)


class _Slope(NamedTuple):
    """Along one direction."""

    analytic: float
    numeric: float
    step: float


def first_mismatch(
    function: Callable[..., Any], inputs: Sequence[Any], wanted: Sequence[int], training: bool
) -> Mismatch | None:
    """In float64, unless the function refuses it, as one with float32 parameters does."""
    widened = [holding(x.asnumpy(), x, np.float64) if is_float(x) else x for x in inputs]
    try:
        head = _Head(function, widened, training)
    except (DTypeError, UserCodeError):
        head = _Head(function, inputs, training)
    for index in wanted:
        probe = _Probe(head, index)
        for direction in _directions(probe.start, probe.gradient):
            if (slope := probe.wrong_slope(direction)) is not None:
                return _explained(probe, *_narrowed(probe, direction, slope))
    return None


class _Head:
    """A function's outputs, each element with a head gradient: by default, fixed noise."""

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Any],
        training: bool,
        weights: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.function, self.inputs, self.training = function, inputs, training
        self.outcome = rehearse(function, inputs, training, head_gradients=weights)
        self.weights, self.outputs = _joined(self.outcome.weights), _joined(self.outcome.outputs)

    def weighted(self, weights: np.ndarray) -> "_Head":
        outputs = self.outcome.outputs
        parts = np.split(weights, np.cumsum([each.size for each in outputs])[:-1])
        shaped = [part.reshape(each.shape) for part, each in zip(parts, outputs, strict=True)]
        return _Head(self.function, self.inputs, self.training, shaped)

    def name_of(self, position: int) -> str:
        outputs = self.outcome.outputs
        number = 0
        while position >= outputs[number].size:
            position, number = position - outputs[number].size, number + 1
        name = f"output {number}" if len(outputs) > 1 else "output"
        return name + _subscript(position, outputs[number].shape)


class _Probe:
    """The slope of the weighted sum of a function's outputs, as one of its inputs moves."""

    def __init__(self, head: _Head, index: int) -> None:
        self.head, self.index = head, index
        self.start, self.gradient = head.inputs[index].asnumpy(), head.outcome.gradients[index]
        finite = np.abs(self.start[np.isfinite(self.start)], dtype=np.float64)
        self.size = (float(finite.mean()) if finite.size else 0) or 1

    def outputs_around(self, direction: np.ndarray, step: float) -> list[np.ndarray]:
        head, found = self.head, []
        for shift in (step * direction, -step * direction):
            inputs = list(head.inputs)
            inputs[self.index] = holding(self.start + shift, inputs[self.index])
            try:
                outcome = rehearse(head.function, inputs, head.training, differentiate=False)
                found.append(_joined(outcome.outputs))
            except (ArgumentError, IndexRangeError):  # a label or an index cannot be moved a little
                found.append(np.full(head.outputs.shape, np.nan))
        return found

    def wrong_slope(self, direction: np.ndarray) -> _Slope | None:
        """None if the slope at any step size agrees with the gradient."""
        parts = self.gradient[direction != 0] * direction[direction != 0]
        analytic, found = float(parts.sum()), None
        width = min(self.start.itemsize, 8)
        for precision in [8, 4] if width == 8 else [width]:  # it may work in float32 inside
            (shares, tolerance), measured = _PRECISIONS[precision], []
            for share in shares:
                step = float(f"{share * self.size:.0e}")
                numeric, rounding, kink = self._measure(direction, step, precision)
                if not np.isfinite(numeric):  # it stepped out of the function's domain
                    continue
                scale = max(abs(numeric), abs(analytic), float(np.linalg.norm(parts)))
                allowed = tolerance * scale + rounding + kink * (share == shares[-1])
                if abs(numeric - analytic) <= allowed and np.isfinite(analytic):
                    return None
                measured.append(_Slope(analytic, numeric, step))
                is_clear = abs(numeric - analytic) > 10 * allowed and share == shares[-1]
                if is_clear and precision == 8 and self._is_exact(direction, measured[-1]):
                    return measured[0]
            found = measured[0] if measured else found
        return found

    def _measure(self, direction: np.ndarray, step: float, width: int) -> tuple[float, ...]:
        """The slope, and how far off rounding and a kink may have put it."""
        centre, weights = self.head.outputs, self.head.weights
        above, below = self.outputs_around(direction, step)
        is_mask = np.isinf(centre) & (above == centre) & (below == centre)
        with np.errstate(all="ignore"):
            above, centre, below = (weights[~is_mask] * y[~is_mask] for y in (above, centre, below))
            kind = self.start.dtype if width == 2 else f"f{width}"
            size = np.linalg.norm(above[above != below]) + np.abs(above).max(initial=0)
            return (
                float((above - below).sum()) / (2 * step),
                4 * float(as_dtype(kind).limits.eps) * size / step,
                # At a kink or a jump, the slopes on the two sides differ by this much.
                np.abs(above + below - 2 * centre).sum() / (2 * step),
            )

    def _is_exact(self, direction: np.ndarray, slope: _Slope) -> bool:
        """Whether nothing is in float32: which a finer step would lose, or a coarser find."""
        fine, coarse = (self._measure(direction, s * self.size, 8)[0] for s in (_FINEST_STEP, 3e-3))
        is_steady = abs(fine - slope.numeric) < 1e-4 * abs(slope.numeric)
        return is_steady and abs(coarse - slope.numeric) < abs(coarse - slope.analytic)


def _directions(start: np.ndarray, gradient: np.ndarray) -> Iterator[np.ndarray]:
    stream = np.random.default_rng(1)
    for position in _telling_elements(start.ravel(), gradient.ravel(), stream):
        direction = np.zeros(start.shape)
        direction.flat[position] = 1
        yield direction
    if start.size > _ELEMENTS:
        # Along the gradient a wrong factor shows best, and along the others a missing part.
        yield np.sign(np.nan_to_num(gradient))
        for _ in range(3):
            yield stream.choice([-1.0, 1.0], start.shape)


def _telling_elements(
    values: np.ndarray, gradient: np.ndarray, stream: np.random.Generator
) -> list[int]:
    """Spread over the range of the values and of the gradient, to meet each branch of a rule."""
    if values.size <= _ELEMENTS:
        return list(range(values.size))
    ranks = np.linspace(0, values.size - 1, _ELEMENTS // 3).astype(int)
    by_rank = [*np.argsort(values)[ranks], *np.argsort(np.abs(gradient))[ranks]]
    others = stream.integers(values.size, size=_ELEMENTS - len(by_rank) - 2)
    return list(dict.fromkeys([0, values.size - 1, *by_rank, *others]))


def _narrowed(probe: _Probe, direction: np.ndarray, slope: _Slope) -> tuple[np.ndarray, _Slope]:
    """Halve the elements that move, for as long as one half is still wrong."""
    while len(moved := np.flatnonzero(direction)) > 1:
        for half in np.array_split(moved, 2):
            part = np.zeros(direction.shape)
            part.flat[half] = np.sign(direction.flat[half]) if len(half) > 1 else 1
            if (found := probe.wrong_slope(part)) is not None:
                direction, slope = part, found
                break
        else:
            break
    return direction, slope


def _explained(probe: _Probe, direction: np.ndarray, slope: _Slope) -> Mismatch:
    """If it can be, with the slope of one output in one element, which can be checked by hand."""
    moved = np.flatnonzero(direction)
    where = f"as {len(moved):,} elements move together"
    if len(moved) == 1:
        value = float(probe.start.flat[moved[0]])
        where = f"at {{x}}{_subscript(moved[0], direction.shape)} = {value:.7g}"
        for weights, name in _plain_heads(probe, direction, slope.step):
            plain = _Probe(probe.head.weighted(weights), probe.index)
            if (found := plain.wrong_slope(direction)) is not None:
                around = plain.outputs_around(direction, found.step)
                above, below = (each[weights != 0] @ weights[weights != 0] for each in around)
                evidence = (
                    f"{where}, backward gives {found.analytic + 0:.4g} as the slope of {name}, and "
                    f"finite differences give {found.numeric:.4g}: it goes from {below:.8g} to "
                    f"{above:.8g} between {found.step:g} below that value and {found.step:g} above"
                )
                return Mismatch(probe.index, not probe.gradient.any(), evidence)
    evidence = (
        f"{where}, with random head gradients, backward gives {slope.analytic:.4g} and finite "
        f"differences give {slope.numeric:.4g}"
    )
    return Mismatch(probe.index, not probe.gradient.any(), evidence)


def _plain_heads(
    probe: _Probe, direction: np.ndarray, step: float
) -> Iterator[tuple[np.ndarray, str]]:
    head, size = probe.head, probe.head.outputs.size
    above, below = probe.outputs_around(direction, step)
    with np.errstate(all="ignore"):
        change = np.nan_to_num(np.abs(above - below))
    positions = [each for each in np.argsort(-change)[:3] if change[each]]
    positions.append(int(direction.argmax()) % size)  # as for a function of each element
    for factor in (1, 2):  # a backward that ignores its head gradient is right for 1
        for position in dict.fromkeys(positions):
            weights = np.zeros(size)
            weights[position] = factor
            yield weights, f"{factor} × " * (factor > 1) + head.name_of(position)
    yield np.ones(size), "the sum of the outputs"


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([each.ravel() for each in arrays])


def _subscript(position: int, shape: tuple[int, ...]) -> str:
    return str([int(each) for each in np.unravel_index(position, shape)]) if shape else ""
