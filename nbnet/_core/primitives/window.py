"""The geometry of a window sliding over 1 to 3 spatial axes, as in convolution and pooling."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op
from ..ir.spec import Shape

Layout = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"]
SPATIAL_NAMES = ("depth", "height", "width")


class Window(NamedTuple):
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape  # before the data; after it comes as much as the output needs
    channels_last: bool

    @classmethod
    def of(cls, op: Op, kernel: Shape, layout: str | None, **given: Shape) -> "Window":
        """The window that an operator's attributes describe. An empty tuple means the default."""
        rank = len(kernel)
        op.require(1 <= rank <= 3 and min(kernel) > 0, "kernel needs 1 to 3 positive sizes")
        op.require(len(layout or "NC" + "W" * rank) == rank + 2, f"{layout} does not fit {kernel}")
        filled = {}
        for name, least in (("stride", 1), ("dilate", 1), ("pad", 0)):
            sizes = filled[name] = given.get(name) or (least,) * rank
            valid = len(sizes) == rank and min(sizes) >= least
            op.require(valid, f"{name} needs {rank} sizes of at least {least}, not {sizes}")
        return cls(kernel, channels_last=is_channels_last(layout), **filled)

    @property
    def reach(self) -> Shape:
        """The extent of the kernel, with the gaps that dilation leaves."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilate, strict=True))

    def output_sizes(
        self, s: Equations | None, sizes: Sequence[Dim], round_up: bool = False
    ) -> list[Dim]:
        """How many windows fit along each axis. With `s`, there must be at least one."""
        found = []
        for size, reach, stride, pad in zip(sizes, self.reach, self.stride, self.pad, strict=True):
            padded = size + 2 * Dim(pad) if pad else size
            if s is not None and size.value is not None:
                rule = f"has a window of {reach}, larger than a padded input size of {padded}"
                s.require(padded >= reach, rule, size)
            found.append((padded - reach + (stride - 1) * round_up) // stride + 1)
        return found

    def infer_backwards(self, s: Equations, sizes: Sequence[Dim]) -> None:
        """Give unknown input `sizes` the values that the output implies where the stride is 1."""
        if not s.out.has_rank or s.out.ndim != len(sizes) + 2:
            return
        outputs = first_shape(s.out.shape, self.channels_last)[2:]
        for size, out, reach, stride, pad in zip(
            sizes, outputs, self.reach, self.stride, self.pad, strict=True
        ):
            if size.value is None and out.value is not None and stride == 1:
                s.equal(size, out + (reach - 1 - 2 * pad), "has an input that its output rules out")

    def taps(self, outputs: Sequence[int]) -> Iterator[tuple[Any, Any]]:
        """For each position in the kernel: its index, and that of all it meets in padded data."""
        for tap in itertools.product(*map(range, self.kernel)):
            steps = zip(tap, self.dilate, self.stride, outputs, strict=True)
            yield (..., *tap), (..., *(slice(t * d, t * d + n * s, s) for t, d, s, n in steps))

    def padded_sizes(self, inputs: Sequence[int], outputs: Sequence[int]) -> Shape:
        steps = zip(inputs, outputs, self.reach, self.stride, self.pad, strict=True)
        return tuple(max(n + p, (m - 1) * s + reach) for n, m, reach, s, p in steps)

    def interior(self, inputs: Sequence[int]) -> tuple[Any, ...]:
        """The index of the data inside the padded data."""
        return (..., *(slice(p, p + n) for p, n in zip(self.pad, inputs, strict=True)))

    def padded(self, data: np.ndarray, outputs: Sequence[int], fill: Any = 0) -> np.ndarray:
        """Channels-first `data` with its padding."""
        sizes = self.padded_sizes(data.shape[2:], outputs)
        result = np.full(data.shape[:2] + sizes, fill, data.dtype)
        result[self.interior(data.shape[2:])] = data
        return result


def is_channels_last(layout: str | None) -> bool:
    return layout is not None and layout.endswith("C")


def split_axes(
    s: Equations, data: Operand, rank: int, channels_last: bool
) -> tuple[Dim, Dim, tuple[Dim, ...]]:
    """The batch, the channels and the `rank` spatial sizes of `data`."""
    names = join_axes("batch", "channels", SPATIAL_NAMES[-rank:], channels_last)
    dims = s.axes(data, *names)
    return (dims[0], dims[-1], dims[1:-1]) if channels_last else (dims[0], dims[1], dims[2:])


def join_axes(batch: Any, channels: Any, spatial: Sequence[Any], channels_last: bool) -> tuple:
    return (batch, *spatial, channels) if channels_last else (batch, channels, *spatial)


def first_shape(shape: Sequence[Extent], channels_last: bool) -> tuple:
    """`shape` with the channels second."""
    return (shape[0], shape[-1], *shape[1:-1]) if channels_last else tuple(shape)


def to_first(data: np.ndarray, channels_last: bool) -> np.ndarray:
    """`data` with the channels second, and in a type that NumPy is quick with."""
    return np.moveaxis(data, -1, 1) if channels_last else data


def from_first(data: np.ndarray, channels_last: bool) -> np.ndarray:
    return np.moveaxis(data, 1, -1) if channels_last else data
