"""What the measured iterations show of the layers. Most of it must show twice to count."""

import math
from collections.abc import Iterator

import numpy as np

from ._finding import TrainingFinding
from ._gauges import Layer, Measurement, Units

_APART = 10  # iterations between two sightings
_DEAD_SHARE, _LEAST_UNITS, _LEAST_ROWS = 0.9, 4, 16
_FLAT_SHARE = 0.75
_VANISHED, _STILL = 1e-5, 1e-5  # of the last layer's gradient; of the weights, in one update
_EXPLODED, _GROWN = 1e4, 300
_LEAST_DEPTH = 4
_UNKNOWN = (math.nan,) * 3


class LayerChecks:
    """Of the iterations in which the same trainers step."""

    def __init__(self) -> None:
        self.latest: Measurement | None = None
        self.largest_update = 0.0  # as a ratio, of any layer's weights so far
        self._at = -1
        self._first: Measurement | None = None
        self._largest_gradient = 0.0

    def note(self, at: int, now: Measurement, is_improving: bool) -> Iterator[TrainingFinding]:
        """The likeliest cause comes first."""
        weights = [now.parameters.get(each.parameter, _UNKNOWN) for each in now.layers]
        ratios = [numbers[2] for numbers in weights if numbers[2] >= 0]  # biases start at 0
        self.largest_update = max([self.largest_update, *ratios] if ratios else [math.inf])
        self._first = self._first or now
        yield from self._exploding(at, now)
        if self.latest is not None and at - self._at < _APART:
            return
        before, since, self.latest, self._at = self.latest, self._at, now, at
        if before is not None:
            pairs = [(k, before.units[k], x) for k, x in now.units.items() if k in before.units]
            for key, earlier, units in pairs:
                yield from _dead(since, at, earlier, units)
                from_the_start = key in self._first.units and _is_flat(self._first.units[key])
                if _is_flat(earlier) and _is_flat(units) and (from_the_start or not is_improving):
                    yield _saturated(since, at, units)
            if _starved(before) is not None and (layer := _starved(now)) is not None:
                yield _vanishing(since, layer, now.layers[-1])

    def _exploding(self, at: int, now: Measurement) -> Iterator[TrainingFinding]:
        layers, norms = now.layers, {k: x[1] for k, x in now.parameters.items() if x[1] >= 0}
        largest, self._largest_gradient = (
            self._largest_gradient,
            max([self._largest_gradient, *norms.values()]),
        )
        if len(layers) >= _LEAST_DEPTH and (last := layers[-1].output).grad_norm > 0:
            worst = max(layers[:-1], key=lambda each: each.output.grad_norm)
            factor = worst.output.grad_norm / last.grad_norm
            if factor > _EXPLODED or (factor > _GROWN and last.std > _GROWN * worst.output.std > 0):
                evidence = (
                    f"On its way back from {layers[-1].block} to {worst.block}, the gradient grows "
                    f"{factor:.2g}-fold, to a norm of {worst.output.grad_norm:.3g}."
                )
                advice = (
                    "Start with smaller weights (init.Xavier), normalise, or clip the gradient."
                )
                yield TrainingFinding("exploding_gradient", at, worst.block, evidence, advice)
        if self._largest_gradient > _EXPLODED * largest > 0:
            name = max(norms, key=norms.__getitem__)
            evidence = (
                f"The gradient of {name} has a norm of {norms[name]:.3g}, and none had more than "
                f"{largest:.3g} before."
            )
            advice = "Clip it with gluon.utils.clip_global_norm, or lower the learning rate."
            block = name.rpartition(".")[0] or name
            yield TrainingFinding("exploding_gradient", at, block, evidence, advice)


def _dead(since: int, at: int, earlier: Units, units: Units) -> Iterator[TrainingFinding]:
    if units.fired is None or earlier.fired is None or len(earlier.fired) != len(units.fired):
        return
    count, dead = len(units.fired), int(np.sum(~(units.fired | earlier.fired)))
    if dead >= _DEAD_SHARE * count and count >= _LEAST_UNITS and units.rows * 2 >= _LEAST_ROWS:
        evidence = (
            f"Of the {count:,} units of {units.block or 'a relu'}, {dead:,} fire for no sample, at "
            f"iteration {since:,} or at {at:,}. No gradient passes through those."
        )
        advice = "Lower the learning rate, look at how its biases start, or use LeakyReLU."
        yield TrainingFinding("dead_units", since, units.block, evidence, advice)


def _is_flat(units: Units) -> bool:
    return units.flat_share >= _FLAT_SHARE


def _saturated(since: int, at: int, units: Units) -> TrainingFinding:
    where = f" in {units.block}" if units.block else ""
    evidence = (
        f"{units.flat_share:.0%} of the values of the {units.function}{where} are at its flat ends "
        f"at iteration {at:,}, much as at {since:,}. Hardly any gradient passes there."
    )
    advice = "Scale the inputs to about 1, start with smaller weights, or normalise before it."
    return TrainingFinding("saturated", since, units.block, evidence, advice)


def _starved(measurement: Measurement) -> Layer | None:
    """The first layer that gets some gradient, if that is too little to move it."""
    layers = [each for each in measurement.layers if each.output.grad_norm > 0]
    if len(layers) < _LEAST_DEPTH:
        return None
    first, last = layers[0], layers[-1]
    ratio = measurement.parameters.get(first.parameter, _UNKNOWN)[2]
    is_starved = first.output.grad_norm < _VANISHED * last.output.grad_norm
    return first if is_starved and not ratio > _STILL else None


def _vanishing(since: int, layer: Layer, last: Layer) -> TrainingFinding:
    evidence = (
        f"The gradient has a norm of {last.output.grad_norm:.3g} at {last.block}, and only "
        f"{layer.output.grad_norm:.3g} at {layer.block}, which hardly moves."
    )
    advice = "Use relu with init.Xavier, add BatchNorm or skip connections, or use fewer layers."
    return TrainingFinding("vanishing_gradient", since, layer.block, evidence, advice)
