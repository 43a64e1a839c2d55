"""Pooling regions of images to one size. A region is `(image, left, top, right, bottom)`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from .derived import HandDerived
from .resize import interpolating, mixed
from .upsampling import IMAGE_AXES

_MOST_SAMPLES = 1 << 16  # along one side of a region


class _Regions(HandDerived, OnFloats):
    pooled_size: Shape
    spatial_scale: float

    def check(self) -> None:
        valid = len(self.pooled_size) == 2 and min(self.pooled_size) > 0
        self.require(valid, "pooled_size must be a positive height and width")

    def infer(self, s: Equations, data: Operand, rois: Operand) -> list[Any]:
        regions, _ = s.match(rois, regions=None, numbers=5)
        channels = s.axes(data, *IMAGE_AXES)[1]
        return [(regions, channels, *self.pooled_size)] * len(s.outs)

    def regions(self, rois: np.ndarray, images: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each region's number, image and scaled corners. A negative image marks padding."""
        self.require(bool(np.isfinite(rois).all()), "the regions must be finite")
        checked_indices(self, np.maximum(rois[:, 0], 0), images, noun="image")
        for index, roi in enumerate(rois):
            if roi[0] >= 0:
                yield index, int(roi[0]), roi[1:] * self.spatial_scale


@register("ROIPooling")
class ROIPooling(_Regions):
    """The maximum in each bin of each region, whose corners are scaled and rounded to pixels."""

    def output_names(self) -> tuple[str, ...]:
        return ("output", "maxidx")

    def visible_outputs(self) -> int:
        return 1

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.outs[1], np.int64)
        s.same_type(*inputs, s.out)
        s.floating(inputs[0])

    def numpy(self, data: np.ndarray, rois: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        channels = np.arange(data.shape[1])
        places = np.full((len(rois), len(channels), *self.pooled_size), -1)
        for index, image, corners in self.regions(rois, len(data)):
            left, top, right, bottom = np.trunc(corners + np.copysign(0.5, corners))
            rows = _bins(top, bottom, self.pooled_size[0], data.shape[2])
            columns = _bins(left, right, self.pooled_size[1], data.shape[3])
            for i, j in np.ndindex(*self.pooled_size):
                window = data[image, :, rows[i], columns[j]]
                if window.size:
                    y, x = divmod(window.reshape(len(channels), -1).argmax(1), window.shape[2])
                    where = (image, channels, y + rows[i].start, x + columns[j].start)
                    places[index, :, i, j] = np.ravel_multi_index(where, data.shape)
        return np.append(data, 0)[places], places

    def numpy_grad(self, g: np.ndarray, maxidx: np.ndarray, shapes: Sequence[Shape]) -> np.ndarray:
        return np.bincount(maxidx[maxidx >= 0], g[maxidx >= 0], math.prod(shapes[0]))


def _bins(first: float, last: float, count: int, size: int) -> list[slice]:
    # In float32, because which pixel an edge falls in depends on the rounding.
    edges = np.arange(count + 1, dtype=np.float32) * (np.float32(max(last - first + 1, 1)) / count)
    starts, ends = ((x + first).clip(0, size) for x in (np.floor(edges[:-1]), np.ceil(edges[1:])))
    return [slice(int(start), int(end)) for start, end in zip(starts, ends, strict=True)]


@register("_contrib_ROIAlign")
class ROIAlign(_Regions):
    """The mean of evenly spaced, interpolated samples in each bin of each region.

    A bin has `sample_ratio` samples along a side, or about one to a pixel. `aligned` puts pixels'
    centres at halves. With `position_sensitive`, each bin reads channels of its own.
    """

    sample_ratio: int = -1
    position_sensitive: bool = False
    aligned: bool = False

    def infer(self, s: Equations, data: Operand, rois: Operand) -> list[Any]:
        [(regions, channels, height, width)] = super().infer(s, data, rois)
        s.require(data[2].value != 0 and data[3].value != 0, "needs images that are not empty")
        bins = height * width if self.position_sensitive else 1
        if bins > 1:
            s.require(channels % bins == 0, f"needs a multiple of {bins} channels", channels)
        return [(regions, channels // bins, height, width)]

    def _matrices(self, corners: np.ndarray, sizes: Shape) -> list[np.ndarray]:
        left, top, right, bottom = corners - 0.5 * self.aligned
        return list(map(self._matrix, (top, left), (bottom, right), self.pooled_size, sizes))

    def _matrix(self, start: Any, end: Any, bins: int, size: int) -> np.ndarray:
        length = end - start if self.aligned else max(end - start, 1)
        each = self.sample_ratio if self.sample_ratio > 0 else math.ceil(length / bins)
        self.require(each * bins <= _MOST_SAMPLES, f"a region is {length:g} pixels long")
        if each <= 0:
            return np.zeros((bins, size))
        positions = start + (np.arange(bins * each) + 0.5) * length / (bins * each)
        inside = (positions >= -1) & (positions <= size)
        samples = interpolating(size, positions.clip(-1, size)) * inside[:, None]
        return samples.reshape(bins, each, size).mean(1)

    def _own_bins(self, pooled: np.ndarray) -> np.ndarray:
        """A view of what is kept of a region's pooled channels."""
        if not self.position_sensitive:
            return pooled
        return np.einsum("cijij->cij", pooled.reshape(-1, *self.pooled_size, *self.pooled_size))

    def numpy(self, data: np.ndarray, rois: np.ndarray) -> np.ndarray:
        one = self._own_bins(np.empty((data.shape[1], *self.pooled_size)))
        result = np.zeros((len(rois), *one.shape), data.dtype)
        for index, image, corners in self.regions(rois, len(data)):
            window, rows, columns = _trimmed(*self._matrices(corners, data.shape[2:]))
            result[index] = self._own_bins(mixed(data[image][window], rows, columns))
        return result

    def numpy_grad(self, g: np.ndarray, rois: np.ndarray, shapes: Sequence[Shape]) -> np.ndarray:
        total = np.zeros(shapes[0], g.dtype)
        for index, image, corners in self.regions(rois, len(total)):
            window, rows, columns = _trimmed(*self._matrices(corners, total.shape[2:]))
            share = np.zeros((total.shape[1], *self.pooled_size), g.dtype)
            self._own_bins(share)[...] = g[index]
            total[image][window] += mixed(share, rows.T, columns.T)
        return total


def _trimmed(rows: np.ndarray, columns: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """The part of an image that the matrices read, and the matrices for just that part."""
    used = [np.flatnonzero(matrix.any(0)) for matrix in (rows, columns)]
    down, across = (slice(each[0], each[-1] + 1) if each.size else slice(0) for each in used)
    return (..., down, across), rows[:, down], columns[:, across]


@register("_contrib_PSROIPooling")
class PositionSensitivePooling(HandDerived, OnFloats):
    """The mean in each bin of each region, read from channels that belong to that bin.

    `data` has `output_dim * group_size**2` channels, and `group_size` is `pooled_size` by default.
    """

    spatial_scale: float
    output_dim: int
    pooled_size: int
    group_size: int = 0

    def check(self) -> None:
        sizes = (self.output_dim, self.pooled_size, self.group_size + 1)
        self.require(min(sizes) > 0, "sizes must be positive")

    def infer(self, s: Equations, data: Operand, rois: Operand) -> tuple[Any, ...]:
        regions, _ = s.match(rois, regions=None, numbers=5)
        needed = self.output_dim * (self.group_size or self.pooled_size) ** 2
        s.equal(s.axes(data, *IMAGE_AXES)[1], needed, f"needs {needed} channels")
        return regions, self.output_dim, self.pooled_size, self.pooled_size

    def _windows(self, rois: np.ndarray, shape: Shape) -> Iterator[tuple[Any, Any]]:
        """For each bin, its index in the output, and that of what it covers in the data."""
        self.require(bool(np.isfinite(rois).all()), "the regions must be finite")
        bins, groups = self.pooled_size, self.group_size or self.pooled_size
        for index, (image, *corners) in enumerate(rois):
            self.require(0 <= image < shape[0], f"region {index} names no image")
            rounded = np.trunc(corners + np.copysign(0.5, corners)) + (0, 0, 1, 1)
            left, top, right, bottom = (rounded * self.spatial_scale).astype(rois.dtype)
            rows, columns = map(self._bins, (top, left), (bottom, right), shape[2:])
            for i, j in np.ndindex(bins, bins):
                channels = slice(i * groups // bins * groups + j * groups // bins, None, groups**2)
                yield (index, ..., i, j), (int(image), channels, rows[i], columns[j])

    def _bins(self, start: Any, end: Any, size: int) -> list[slice]:
        step = max(end - start, start.dtype.type(0.1)) / self.pooled_size
        edges = np.arange(self.pooled_size + 1, dtype=start.dtype) * step + start
        pairs = zip(np.floor(edges[:-1]), np.ceil(edges[1:]), strict=True)
        return [slice(*np.clip(pair, 0, size).astype(int)) for pair in pairs]

    def numpy(self, data: np.ndarray, rois: np.ndarray) -> np.ndarray:
        result = np.zeros((len(rois), self.output_dim, self.pooled_size, self.pooled_size))
        for place, window in self._windows(rois, data.shape):
            result[place] = data[window].mean((1, 2)) if data[window].size else 0
        return result

    def numpy_grad(self, g: np.ndarray, rois: np.ndarray, shapes: Sequence[Shape]) -> np.ndarray:
        total = np.zeros(shapes[0], g.dtype)
        for place, window in self._windows(rois, total.shape):
            total[window] += g[place][:, None, None] / max(total[window][0].size, 1)
        return total


@register("_contrib_RROIAlign")
class RotatedROIAlign(HandDerived, OnFloats):
    """`ROIAlign` for turned regions, each `(image, centre x, centre y, width, height, degrees)`."""

    pooled_size: Shape
    spatial_scale: float
    sampling_ratio: int = -1

    def check(self) -> None:
        valid = len(self.pooled_size) == 2 and min(self.pooled_size) > 0
        self.require(valid, "pooled_size must be a positive height and width")

    def infer(self, s: Equations, data: Operand, rois: Operand) -> tuple[Any, ...]:
        regions, _ = s.match(rois, regions=None, numbers=6)
        channels = s.axes(data, *IMAGE_AXES)[1]
        s.require(data[2].value != 0 and data[3].value != 0, "needs images that are not empty")
        return (regions, channels, *self.pooled_size)

    def _offsets(self, length: float, bins: int) -> np.ndarray:
        """How far each bin's samples are from the centre, along one side."""
        length = max(length * self.spatial_scale, 1)
        each = self.sampling_ratio if self.sampling_ratio > 0 else math.ceil(length / bins)
        self.require((each * bins) ** 2 <= 64 * _MOST_SAMPLES, f"a region is {length:g} long")
        return ((np.arange(bins * each) + 0.5) / (bins * each) - 0.5).reshape(bins, each) * length

    def _mixtures(self, rois: np.ndarray, shape: Shape) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each region's number and image, and the share of every pixel in each of its bins."""
        self.require(bool(np.isfinite(rois).all()), "the regions must be finite")
        for index, (image, x, y, width, height, degrees) in enumerate(rois.astype(np.float64)):
            self.require(0 <= image < shape[0], f"region {index} names no image")
            down = self._offsets(height, self.pooled_size[0])[:, None, :, None]
            across = self._offsets(width, self.pooled_size[1])[:, None, :]
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            places = down * cos - across * sin, across * cos + down * sin
            sides = []
            for offsets, centre, size in zip(places, (y, x), shape[2:], strict=True):
                positions = offsets.ravel() + centre * self.spatial_scale
                inside = (positions >= -1) & (positions <= size)
                shares = interpolating(size, positions.clip(-1, size)) * inside[:, None]
                sides.append(shares.reshape(*self.pooled_size, -1, size))
            yield index, int(image), sides[0].mT @ sides[1] / sides[0].shape[2]

    def numpy(self, data: np.ndarray, rois: np.ndarray) -> np.ndarray:
        result = np.zeros((len(rois), data.shape[1], *self.pooled_size))
        for index, image, mixture in self._mixtures(rois, data.shape):
            result[index] = np.tensordot(data[image], mixture, ((1, 2), (2, 3)))
        return result

    def numpy_grad(self, g: np.ndarray, rois: np.ndarray, shapes: Sequence[Shape]) -> np.ndarray:
        total = np.zeros(shapes[0])
        for index, image, mixture in self._mixtures(rois, total.shape):
            total[image] += np.tensordot(g[index], mixture, 2)
        return total
