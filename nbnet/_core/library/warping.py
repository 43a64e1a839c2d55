"""Sampling images on a grid. A grid is `(batch, 2, height, width)`: x then y, from -1 to 1."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from .derived import HandDerived
from .upsampling import IMAGE_AXES


def _half_spans(shape: Sequence[int]) -> np.ndarray:
    """Pixels to one unit of a grid, for x and y."""
    return (np.array([shape[3], shape[2]]).reshape(2, 1, 1) - 1) / 2


def _corners(grid: np.ndarray, shape: Shape) -> Iterator[tuple[Any, Any, Any]]:
    """For each of a point's four pixels: its key, its weight, and the weight's slope in x and y."""
    x, y = ((grid + 1) * _half_spans(shape)).swapaxes(0, 1)
    image = np.arange(len(grid))[:, None, None]
    for right, down in itertools.product((0, 1), repeat=2):
        column, row = np.floor(x) + right, np.floor(y) + down
        inside = (column >= 0) & (column < shape[3]) & (row >= 0) & (row < shape[2])
        across, along = (np.where(inside, 1 - abs(d), 0) for d in (x - column, y - row))
        row, column = (np.where(inside, each, 0).astype(int) for each in (row, column))
        slope = np.stack([along * (2 * right - 1), across * (2 * down - 1)], axis=1)
        yield (image, slice(None), row, column), (across * along)[..., None], slope


def sample(data: np.ndarray, grid: np.ndarray) -> np.ndarray:
    total: Any = sum(data[key] * weight for key, weight, _ in _corners(grid, data.shape))
    return np.moveaxis(total, 3, 1)


def sample_gradients(g: np.ndarray, data: np.ndarray, grid: np.ndarray) -> tuple:
    g = np.moveaxis(g, 1, 3)
    of_data, of_grid = np.zeros(data.shape), np.zeros(grid.shape)
    for key, weight, slope in _corners(grid, data.shape):
        np.add.at(of_data, key, g * weight)
        of_grid += slope * (g * data[key]).sum(3)[:, None]
    return of_data, of_grid * _half_spans(data.shape)


def _points(shape: Shape) -> np.ndarray:
    """The x, y and 1 of every pixel, as three rows."""
    x, y = np.meshgrid(np.linspace(-1, 1, shape[1]), np.linspace(-1, 1, shape[0]))
    return np.stack([x, y, np.ones(shape)]).reshape(3, -1)


def affine_grid(transforms: np.ndarray, shape: Shape) -> np.ndarray:
    return (transforms.reshape(-1, 2, 3) @ _points(shape)).reshape(-1, 2, *shape)


def affine_gradient(g: np.ndarray) -> np.ndarray:
    points = _points(g.shape[2:])
    return g.reshape(len(g), 2, points.shape[1]) @ points.T


def _images(s: Equations, data: Operand) -> tuple[Extent, Extent]:
    batch, channels, height, width = s.axes(data, *IMAGE_AXES)
    s.require(height.value != 0 and width.value != 0, "needs images that are not empty")
    return batch, channels


@register("BilinearSampler")
class BilinearSampler(HandDerived, OnFloats):
    """The images interpolated at the points of `grid`, with zeros outside them."""

    differentiable = ("data", "grid")
    hints = ("cudnn_off",)

    def infer(self, s: Equations, data: Operand, grid: Operand) -> tuple[Extent, ...]:
        batch, channels = _images(s, data)
        sizes = s.match(grid, images=batch, coordinates=2, rows=None, columns=None)[2:]
        return batch, channels, *sizes

    def numpy(self, data: np.ndarray, grid: np.ndarray) -> np.ndarray:
        return sample(data, grid)

    def numpy_grad(self, g: np.ndarray, data: np.ndarray, grid: np.ndarray) -> tuple:
        return sample_gradients(g, data, grid)


def _is_image_size(shape: Shape) -> bool:
    return len(shape) == 2 and min(shape) > 0


@register("GridGenerator")
class GridGenerator(HandDerived, OnFloats):
    """A grid for BilinearSampler.

    `affine` takes six numbers for each image, a 2 by 3 matrix, and makes a grid of `target_shape`.
    `warp` takes how far each pixel moves, in pixels, laid out like a grid.
    """

    transform_type: Literal["affine", "warp"]
    target_shape: Shape = (0, 0)

    def check(self) -> None:
        sized = self.transform_type == "warp" or _is_image_size(self.target_shape)
        self.require(sized, "an affine grid needs target_shape=(height, width)")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if self.transform_type == "warp":
            return s.match(data, images=None, coordinates=2, rows=None, columns=None)
        return s.match(data, images=None, numbers=6)[0], 2, *self.target_shape

    def numpy(self, data: np.ndarray) -> np.ndarray:
        if self.transform_type == "affine":
            return affine_grid(data, self.target_shape)
        return (data + np.indices(data.shape[2:])[::-1]) / _half_spans(data.shape) - 1

    def numpy_grad(self, g: np.ndarray) -> np.ndarray:
        return affine_gradient(g) if self.transform_type == "affine" else g / _half_spans(g.shape)


@register("SpatialTransformer")
class SpatialTransformer(HandDerived, OnFloats):
    """BilinearSampler on the affine grid that GridGenerator makes of `loc`."""

    target_shape: Shape
    transform_type: Literal["affine"]
    sampler_type: Literal["bilinear"]
    differentiable = ("data", "loc")
    hints = ("cudnn_off",)

    def check(self) -> None:
        self.require(_is_image_size(self.target_shape), "target_shape must be (height, width)")

    def infer(self, s: Equations, data: Operand, loc: Operand) -> tuple[Extent, ...]:
        batch, channels = _images(s, data)
        s.match(loc, images=batch, numbers=6)
        return batch, channels, *self.target_shape

    def numpy(self, data: np.ndarray, loc: np.ndarray) -> np.ndarray:
        return sample(data, affine_grid(loc, self.target_shape))

    def numpy_grad(self, g: np.ndarray, data: np.ndarray, loc: np.ndarray) -> tuple:
        of_data, of_grid = sample_gradients(g, data, affine_grid(loc, self.target_shape))
        return of_data, affine_gradient(of_grid)
