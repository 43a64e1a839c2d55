"""Parameters of which only the shape, or a part of it, is known."""

from typing import Any

import numpy as np

from ..._core import Array, Device, Label, PartialShape, Shape, Spec, format_shape
from ..._core.graphs import without_values
from ...ndarray import NDArray
from ...ndarray.ndarray import _array_type


class StandIn:
    """What a dry run knows about a parameter, in place of changing it."""

    def __init__(self, label: Label, shape: Shape | None) -> None:
        self._label = Label(label.name, label.role, dict(label.causes))
        self._shape: Any = shape
        self._array: NDArray | None = None

    @property
    def shape(self) -> Shape | None:
        return self._shape

    def array(self, dtype: Any, device: Device) -> NDArray:
        if self._array is None:
            array = Array.empty(Spec(self._shape, np.dtype(dtype or np.float32)), device)
            array.label = self._label
            self._array = _array_type()._wrap(without_values(array))
        return self._array


def open_sizes(shape: Shape | None) -> PartialShape | None:
    """A parameter's shape as the core writes it, with None for what is unknown."""
    return None if shape is None else tuple(size if size > 0 else None for size in shape)


def _with_gaps(shape: Shape | None) -> str:
    return format_shape(open_sizes(shape))
