"""`interpolate` and `grid_sample`."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ... import numpy as np
from ...numpy._call import Tensor, apply
from ._registry import RULES, cast, like, lined_up, rule, without_gradient
from .creation import known
from .elementwise import clamp

Sizes = Sequence[Any] | None


def _targets(x: Tensor, sizes: Sizes, factors: Sizes) -> list[tuple[int, int, int, float]]:
    """For each axis: its number, its old and new size, and the old length of a new step."""
    found = []
    for at, old in enumerate(map(int, x.shape[2:])):
        new = int(sizes[at]) if sizes else math.floor(old * factors[at])  # type: ignore[index]
        found.append((at + 2, old, new, 1 / factors[at] if factors else old / new))
    return found


def _nearest(offset: float) -> Callable[..., Tensor]:
    def resize(x: Tensor, sizes: Sizes, factors: Sizes) -> Tensor:
        if x.ndim == 4 and factors and factors[0] == factors[1] == int(factors[0]):
            return apply("UpSampling", x, scale=int(factors[0]), sample_type="nearest")
        targets = _targets(x, sizes, factors)
        is_small_image = x.ndim == 4 and targets[0][2] + targets[1][2] <= 128
        for axis, old, new, step in targets:
            if is_small_image and not offset and new in (old, 2 * old):
                step = old / new  # there PyTorch goes by the sizes, whatever the factor
            centres = (numpy.arange(new, dtype="float32") + offset) * numpy.float32(step)
            x = np.take(x, known(numpy.minimum(centres.astype("int64"), old - 1)), axis)
        return x

    return resize


def _linear_weights(part: Any) -> dict[int, Any]:
    """For the neighbours of a point that is `part` of the way from one element to the next."""
    return {0: 1 - part, 1: part}


def _cubic_weights(part: Any) -> dict[int, Any]:
    """Keys' kernel with a = -0.75."""

    def near(d: Any) -> Any:
        return (1.25 * d - 2.25) * d * d + 1

    def far(d: Any) -> Any:
        return -0.75 * (d - 1) * (d - 2) * (d - 2)

    return {-1: far(1 + part), 0: near(part), 1: near(1 - part), 2: far(2 - part)}


def _smooth(weights: Callable[[Any], dict[int, Any]]) -> Callable[..., Tensor]:
    def resize(x: Tensor, sizes: Sizes, aligns_corners: bool, factors: Sizes) -> Tensor:
        for axis, old, new, step in _targets(x, sizes, factors):
            if new == old and weights is _linear_weights:
                continue
            if aligns_corners:
                points = numpy.linspace(0, old - 1, new)
            else:
                points = (numpy.arange(new) + 0.5) * step - 0.5
            below = numpy.floor(points).astype("int64")
            terms = [
                np.take(x, known((below + offset).clip(0, old - 1)), axis)
                * lined_up(known(weight.astype(x.dtype)), axis, x.ndim)
                for offset, weight in weights(points - below).items()
            ]
            x = sum(terms[1:], terms[0])
        return x

    return resize


for _rank, _kind in enumerate(("linear", "bilinear", "trilinear"), 1):
    RULES[f"upsample_nearest{_rank}d.vec"] = _nearest(0)
    RULES[f"_upsample_nearest_exact{_rank}d.vec"] = _nearest(0.5)
    RULES[f"upsample_{_kind}{_rank}d.vec"] = _smooth(_linear_weights)
RULES["upsample_bicubic2d.vec"] = _smooth(_cubic_weights)

_BILINEAR, _NEAREST, _BICUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


def _folded_in(point: Tensor, size: int, outside: int, aligns_corners: bool) -> Tensor:
    if outside == _REFLECTION:
        low, length = (0, max(size - 1, 1)) if aligns_corners else (-0.5, size)
        point = low + length - np.abs(np.mod(point - low, 2 * length) - length)
    return point if outside == _ZEROS else clamp(point, 0, size - 1)


def _taps(point: Tensor, size: int, method: int, outside: int, aligns: bool) -> list[Any]:
    """The positions that each point of a grid reads along one axis, with their weights."""
    point = (point + 1) * ((size - 1) / 2) if aligns else ((point + 1) * size - 1) / 2
    if method != _BICUBIC:
        point = _folded_in(point, size, outside, aligns)
    below = without_gradient(np.rint(point) if method == _NEAREST else np.floor(point))
    weigh = _cubic_weights if method == _BICUBIC else _linear_weights
    taps = []
    for offset, weight in (
        {0: like(1, point)} if method == _NEAREST else weigh(point - below)
    ).items():
        place = below + offset
        place = _folded_in(place, size, outside, aligns) if method == _BICUBIC else place
        inside = clamp(place, 0, size - 1)
        taps.append((inside.astype("int64"), weight * cast(inside == place, point.dtype)))
    return taps


@rule("grid_sampler", "grid_sampler_2d", "grid_sampler_3d")
def grid_sample(x: Tensor, grid: Tensor, method: int, outside: int, aligns: bool) -> Tensor:
    sizes, last = x.shape[2:], np.moveaxis(x, 1, -1)
    axes = [_taps(grid[..., -1 - at], n, method, outside, aligns) for at, n in enumerate(sizes)]
    samples = lined_up(np.arange(x.shape[0], dtype="int64"), 0, grid.ndim - 1)
    terms = []
    for corner in itertools.product(*axes):
        places, weights = zip(*corner, strict=True)
        weight = math.prod(weights[1:], start=weights[0])
        terms.append(last[(samples, *places)] * np.expand_dims(weight, -1))
    return np.moveaxis(sum(terms[1:], terms[0]), -1, 1)
