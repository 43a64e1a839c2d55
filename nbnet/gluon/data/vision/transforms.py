"""Blocks that prepare images, for `dataset.transform_first`.

Images are `(height, width, channels)` until ToTensor, and `(channels, height, width)` after it.
A `size` is one number for both sides, or `(width, height)`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ndarray as nd
from ...._core.ir.errors import ArgumentError, ShapeError
from ...block import Block, HybridBlock
from ...nn import Sequential


class _Fixed(HybridBlock):
    """A transform without chance, which a DataLoader can apply to a whole batch at once."""

    @property
    def _same_for_batches(self) -> bool:
        return type(self).__module__ == __name__  # a subclass may do anything

    def _check_image(self, x: Any, axes: str) -> None:
        if isinstance(x, nd.NDArray) and x.ndim not in (3, 4):
            raise ShapeError(
                f"{type(self).__name__} needs an image ({axes}) or a batch of them, "
                f"not shape {x.shape}."
            )


class Compose(Sequential):
    """Applies `transforms` in turn."""

    def __init__(self, transforms: Sequence[Block]) -> None:
        super().__init__()
        self.add(*transforms)

    @property
    def _same_for_batches(self) -> bool:
        return type(self) is Compose and all(getattr(t, "_same_for_batches", False) for t in self)


class Cast(_Fixed):
    """Converts to another type."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x.astype(self._dtype)


class ToTensor(_Fixed):
    """Moves the channels first, converts to float32 and divides by 255, whatever the type was."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        self._check_image(x, "height, width, channels")
        if F is nd:
            moved = x.transpose(axes=(2, 0, 1) if x.ndim == 3 else (0, 3, 1, 2))
        else:  # the number of axes is not known
            moved = x.swapaxes(dim1=-1, dim2=-2).swapaxes(dim1=-2, dim2=-3)
        return moved.astype("float32") / 255


class Normalize(_Fixed):
    """`(x - mean) / std`, after ToTensor. Each is one number, or one for each channel."""

    def __init__(self, mean: Any = 0.0, std: Any = 1.0) -> None:
        super().__init__()
        self._mean, self._std = (np.asarray(each, float).ravel().tolist() for each in (mean, std))
        if 0 in self._std:
            raise ArgumentError("Normalize cannot divide by a std of 0.")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        self._check_image(x, "channels, height, width")
        counts = {len(self._mean), len(self._std)} - {1}
        if not counts:
            return (x - self._mean[0]) / self._std[0]
        if F is not nd:
            return F.image.normalize(x, mean=self._mean, std=self._std)
        if counts != {x.shape[-3]}:
            raise ShapeError(
                f"Normalize has values for {max(counts)} channels, but shape {x.shape} has "
                f"{x.shape[-3]}. It goes after ToTensor, which moves the channels first."
            )
        mean, std = (
            nd.array(np.reshape(v, (-1, 1, 1)), dtype=x.dtype) for v in (self._mean, self._std)
        )
        return (x - mean) / std
