"""Pooling regions of images to one size. A region is `(image, left, top, right, bottom)`."""

import math
from typing import Any

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from ..primitives.terms import Builder, Term
from .bins import Sparse, crossed, pooled, ragged, side, sparse, stacked
from .upsampling import IMAGE_AXES, axes_with_pixels

MOST_SAMPLES = 1 << 16  # along one side of a region


class _Regions(OnFloats):
    pooled_size: Shape
    spatial_scale: float

    def check(self) -> None:
        valid = len(self.pooled_size) == 2 and min(self.pooled_size) > 0
        self.require(valid, "pooled_size must be a positive height and width")

    def infer(self, s: Equations, data: Operand, rois: Operand) -> list[Any]:
        regions, _ = s.match(rois, regions=None, numbers=5)
        channels = s.axes(data, *IMAGE_AXES)[1]
        return [(regions, channels, *self.pooled_size)] * len(s.outs)

    def images(self, rois: np.ndarray, count: int) -> np.ndarray:
        """That of each region. A negative one marks padding."""
        self.require(bool(np.isfinite(rois).all()), "the regions must be finite")
        images = checked_indices(self, np.maximum(rois[:, 0], 0), count, noun="image")
        return np.where(rois[:, 0] < 0, -1, images)


def own_images(op: Op, rois: np.ndarray, count: int) -> np.ndarray:
    """As `_Regions.images`, where there is no padding."""
    op.require(bool(np.isfinite(rois).all()), "the regions must be finite")
    for index in np.flatnonzero((rois[:, 0] < 0) | (rois[:, 0] >= count))[:1]:
        op.require(False, f"region {index} names no image")
    return checked_indices(op, rois[:, 0], count, noun="image")


def rounded(x: np.ndarray) -> np.ndarray:
    """Halves go away from zero."""
    return np.trunc(x + np.copysign(0.5, x))


def group_of_each_bin(bins: int, groups: int) -> np.ndarray:
    down, across = np.indices((bins, bins)).reshape(2, -1) * groups // bins
    return down * groups + across


def _by_bins(F: Builder, op: Op, data: Term, rois: Term, groups: int = 1) -> Term:
    """Each of the output's channels comes from `groups` neighbouring ones."""
    regions, channels, height, width = F.results[0].shape
    planes = data.reshape((data.shape[0], channels, groups, *data.shape[2:]))
    rows = pooled(F, op, planes, regions * height * width, rois)
    return rows.reshape((regions, height * width, channels)).mT


def _in_grids(down: Sparse, across: Sparse, planes: np.ndarray, plane_count: int) -> Sparse:
    """For `planes` of `(regions, height, width)`, and sides for each row and column of those."""
    _, height, width = planes.shape
    region, i, j = np.indices(planes.shape).reshape(3, -1)
    return crossed(
        down[region * height + i], across[region * width + j], planes.ravel(), plane_count
    )


def _sampling(bins: np.ndarray, positions: np.ndarray, weight: Any, shape: Any) -> Sparse:
    """The side for interpolated samples. Up to a pixel beyond an edge, they take that edge."""
    weight, part = weight * ((positions >= -1) & (positions <= shape[1])), positions % 1
    return side(bins, positions, (weight * (1 - part), weight * part), shape)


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

    def _places(self, data: np.ndarray, rois: np.ndarray) -> np.ndarray:
        """Where each maximum is in the flattened data, or -1 for an empty bin."""
        channels, images = np.arange(data.shape[1]), self.images(rois, len(data))
        places = np.full((len(rois), len(channels), *self.pooled_size), -1)
        for index in np.flatnonzero(images >= 0):
            left, top, right, bottom = rounded(rois[index, 1:] * self.spatial_scale)
            rows = _bins(top, bottom, self.pooled_size[0], data.shape[2])
            columns = _bins(left, right, self.pooled_size[1], data.shape[3])
            for i, j in np.ndindex(*self.pooled_size):
                window = data[images[index], :, rows[i], columns[j]]
                if window.size:
                    y, x = divmod(window.reshape(len(channels), -1).argmax(1), window.shape[2])
                    place = (images[index], channels, y + rows[i].start, x + columns[j].start)
                    places[index, :, i, j] = np.ravel_multi_index(place, data.shape)
        return places

    def define(self, F: Builder, data: Term, rois: Term) -> list[Term]:
        places = F.call(self._places, [data, rois], F.results[1])
        zero = F.full(data.spec._replace(shape=(1,)), 0)  # at -1
        return [F.Concat(data.reshape((data.size,)), zero, dim=0)[places], places]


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
        axes_with_pixels(s, data)
        bins = height * width if self.position_sensitive else 1
        if bins > 1:
            s.require(channels % bins == 0, f"needs a multiple of {bins} channels", channels)
        return [(regions, channels // bins, height, width)]

    def _side(self, starts: Any, ends: Any, is_real: Any, bins: int, size: int) -> Sparse:
        lengths = ends - starts if self.aligned else np.maximum(ends - starts, 1)
        each = self.sample_ratio if self.sample_ratio > 0 else np.ceil(lengths / bins).clip(min=0)
        each = each * is_real.astype(np.float64)
        for length in lengths[each * bins > MOST_SAMPLES][:1]:
            self.require(False, f"a region is {length:g} pixels long")
        rows, samples = ragged(each.astype(np.int64).repeat(bins))
        region, count = rows // bins, each[rows // bins]
        steps = rows % bins * count + samples + 0.5
        positions = starts[region] + steps * lengths[region] / (bins * count)
        return _sampling(rows, positions, 1 / count, (len(starts) * bins, size))

    def matrix(self, sizes: Shape, rois: np.ndarray) -> Sparse:
        (count, groups, height, width), (rows, columns) = sizes, self.pooled_size
        images = self.images(rois, count)
        left, top, right, bottom = rois[:, 1:].T * self.spatial_scale - 0.5 * self.aligned
        down = self._side(top, bottom, images >= 0, rows, height)
        across = self._side(left, right, images >= 0, columns, width)
        own = np.arange(rows * columns).reshape(rows, columns) % groups
        return _in_grids(down, across, images[:, None, None] * groups + own, count * groups)

    def define(self, F: Builder, data: Term, rois: Term) -> Term:
        groups = math.prod(self.pooled_size) if self.position_sensitive else 1
        return _by_bins(F, self, data, rois, groups)


@register("_contrib_PSROIPooling")
class PositionSensitivePooling(OnFloats):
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

    def _side(self, starts: np.ndarray, ends: np.ndarray, size: int) -> Sparse:
        steps = np.maximum(ends - starts, starts.dtype.type(0.1))[:, None] / self.pooled_size
        edges = np.arange(self.pooled_size + 1, dtype=starts.dtype) * steps + starts[:, None]
        first, end = (
            x.clip(0, size).astype(np.int64).ravel()
            for x in (np.floor(edges[:, :-1]), np.ceil(edges[:, 1:]))
        )
        rows, places = ragged(end - first)
        return sparse((1 / (end - first)[rows], (rows, first[rows] + places)), (len(first), size))

    def matrix(self, sizes: Shape, rois: np.ndarray) -> Sparse:
        (count, groups, height, width), bins = sizes, self.pooled_size
        own = group_of_each_bin(bins, self.group_size or bins).reshape(bins, bins)
        planes = own_images(self, rois, count)[:, None, None] * groups + own
        corners = rounded(rois[:, 1:].astype(np.float64)) + (0, 0, 1, 1)
        left, top, right, bottom = (corners * self.spatial_scale).astype(rois.dtype).T
        down, across = self._side(top, bottom, height), self._side(left, right, width)
        return _in_grids(down, across, planes, count * groups)

    def define(self, F: Builder, data: Term, rois: Term) -> Term:
        return _by_bins(F, self, data, rois, (self.group_size or self.pooled_size) ** 2)


@register("_contrib_RROIAlign")
class RotatedROIAlign(_Regions):
    """`ROIAlign` for turned regions, each `(image, centre x, centre y, width, height, degrees)`."""

    sampling_ratio: int = -1

    def infer(self, s: Equations, data: Operand, rois: Operand) -> list[Any]:
        regions, _ = s.match(rois, regions=None, numbers=6)
        return [(regions, axes_with_pixels(s, data)[1], *self.pooled_size)]

    def _offsets(self, length: float, bins: int) -> np.ndarray:
        """How far each bin's samples are from the centre, along one side."""
        length = max(length * self.spatial_scale, 1)
        each = self.sampling_ratio if self.sampling_ratio > 0 else math.ceil(length / bins)
        self.require((each * bins) ** 2 <= 64 * MOST_SAMPLES, f"a region is {length:g} long")
        return ((np.arange(bins * each) + 0.5) / (bins * each) - 0.5).reshape(bins, each) * length

    def _region(self, sizes: Shape, image: int, roi: np.ndarray) -> Sparse:
        _, x, y, width, height, degrees = roi.astype(np.float64)
        down = self._offsets(height, self.pooled_size[0])[:, None, :, None]
        across = self._offsets(width, self.pooled_size[1])[:, None, :]
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        rows = (y * self.spatial_scale + down * cos - across * sin).ravel()
        columns = (x * self.spatial_scale + across * cos + down * sin).ravel()
        samples, each = np.arange(rows.size), rows.size // math.prod(self.pooled_size)
        shares = crossed(
            _sampling(samples, rows, 1 / each, (rows.size, sizes[2])),
            _sampling(samples, columns, 1, (rows.size, sizes[3])),
            np.full(rows.size, image),
            sizes[0],
        )
        shape = (math.prod(self.pooled_size), shares.shape[1])
        by_bin = sparse((shares.data, shares.indices, shares.indptr[::each].copy()), shape)
        by_bin.sum_duplicates()
        return by_bin

    def matrix(self, sizes: Shape, rois: np.ndarray) -> Sparse:
        regions = zip(own_images(self, rois, sizes[0]), rois, strict=True)
        return stacked([self._region(sizes, *each) for each in regions], math.prod(sizes))

    def define(self, F: Builder, data: Term, rois: Term) -> Term:
        return _by_bins(F, self, data, rois)
