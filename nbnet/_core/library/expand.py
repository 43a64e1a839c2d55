"""Operators that make an array larger by repeating or surrounding its elements."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.exact import cast_scalar
from ..primitives.terms import Builder, Term


class Broadcasting(Op):
    """Stretches axes of size 1. A subclass says in `infer` which, and how far."""

    def stretched(
        self, s: Equations, data: Operand, sizes: dict[int, Extent]
    ) -> tuple[Extent, ...]:
        for axis, size in sizes.items():
            have, want = data[axis], Dim.of(size)
            fits = have.value in (None, 1, want.value) or want.value is None
            rule = f"can stretch only a size of 1, but axis {axis} would go from {have} to {want}"
            s.require(fits, rule, have, want)
        return tuple(sizes.get(axis, size) for axis, size in enumerate(data))

    def define(self, F: Builder, data: Term, *others: Term) -> Term:
        return data.broadcast_to(F.results[0].shape)


@register("broadcast_to")
class BroadcastTo(Broadcasting):
    """`data` with axes of size 1 stretched to `shape`, in which 0 keeps a size."""

    shape: Shape

    def check(self) -> None:
        self.require(min(self.shape, default=0) >= 0, f"{self.shape} has a negative size")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        s.rank(data, len(self.shape))
        return self.stretched(s, data, {a: size for a, size in enumerate(self.shape) if size})


@register("broadcast_axis", "broadcast_axes")
class BroadcastAxis(Broadcasting):
    """`data` with each axis in `axis` stretched from 1 to its entry in `size`."""

    axis: Shape = ()
    size: Shape = ()

    def check(self) -> None:
        self.require(len(self.axis) == len(self.size), "it needs one size for each axis")
        self.require(min(self.size, default=0) >= 0, f"{self.size} has a negative size")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        axes = [s.axis(data, axis) for axis in self.axis]
        return self.stretched(s, data, dict(zip(axes, self.size, strict=True)))


@register("broadcast_like")
class BroadcastLike(Broadcasting):
    """`lhs` stretched to the shape of `rhs`, or its `lhs_axes` to the sizes of `rhs_axes`."""

    lhs_axes: Shape | None = None
    rhs_axes: Shape | None = None
    any_type = ("rhs",)

    def check(self) -> None:
        paired = len(self.lhs_axes or ()) == len(self.rhs_axes or ())
        self.require(paired, "lhs_axes and rhs_axes must be equally long")

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Extent, ...]:
        if not self.lhs_axes or not self.rhs_axes:
            s.rank(lhs, rhs.ndim)
            return self.stretched(s, lhs, dict(enumerate(rhs)))
        pairs = zip(self.lhs_axes, self.rhs_axes, strict=True)
        return self.stretched(s, lhs, {s.axis(lhs, a): rhs[s.axis(rhs, b)] for a, b in pairs})


@register("tile")
class Tile(Op):
    """Whole copies of `data`, `reps[i]` of them along axis i. The two line up from the right."""

    reps: Shape

    def check(self) -> None:
        self.require(min(self.reps, default=0) >= 0, "reps cannot be negative")

    def _pairs(self, shape: Sequence[Any]) -> list[tuple[int, Any]]:
        """The number of copies and the size of one, for each axis of the result."""
        missing = len(shape) - len(self.reps)
        return list(zip((1,) * missing + self.reps, (*(1,) * -missing, *shape), strict=True))

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return tuple(size * copies for copies, size in self._pairs(data.shape))

    def define(self, F: Builder, data: Term) -> Term:
        pairs = self._pairs(data.shape)
        apart = data.reshape(n for _, size in pairs for n in (1, size))
        return apart.broadcast_to(tuple(n for pair in pairs for n in pair))


@register("repeat")
class Repeat(Op):
    """Each item `repeats` times in a row along `axis`, or in the flattened array without one."""

    repeats: int
    axis: int | None = None

    def check(self) -> None:
        self.require(self.repeats >= 0, "repeats cannot be negative")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if self.axis is None:
            return (data.size * self.repeats,)
        axis = s.axis(data, self.axis)
        return (*data[:axis], data[axis] * self.repeats, *data[axis + 1 :])

    def define(self, F: Builder, data: Term) -> Term:
        cut = data.ndim if self.axis is None else self.axis % data.ndim + 1
        before, after = math.prod(data.shape[:cut]), math.prod(data.shape[cut:])
        return data.reshape((before, 1, after)).broadcast_to((before, self.repeats, after))


@register("Pad", "pad")
class Pad(Op):
    """`data` with a border. `pad_width` has a width before and one after, for each axis in turn.

    The border holds `constant_value`, copies of the edge, or the reflection about the edge.
    """

    mode: Literal["constant", "edge", "reflect"]
    pad_width: Shape
    constant_value: Scalar = 0

    def check(self) -> None:
        self.require(len(self.pad_width) % 2 == 0, "pad_width needs two widths for each axis")
        self.require(min(self.pad_width, default=0) >= 0, "pad_width cannot be negative")

    def _widths(self) -> list[tuple[int, int]]:
        return list(zip(self.pad_width[::2], self.pad_width[1::2], strict=True))

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        rule = f"needs {2 * data.ndim} widths in pad_width, but has {len(self.pad_width)}"
        s.require(len(self.pad_width) == 2 * data.ndim, rule)
        pairs = list(zip(data, self._widths(), strict=True))
        for size, widths in pairs:
            if max(widths) > 0 and size.value is not None and self.mode != "constant":
                least = max(widths) + 1 if self.mode == "reflect" else 1
                rule = f"needs {least} items for a border of {max(widths)}, but an axis has {size}"
                s.require(size >= least, rule, size)
        return tuple(size + sum(widths) for size, widths in pairs)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        if self.mode == "constant":
            border = cast_scalar(self.constant_value, data.dtype)
            return np.pad(data, self._widths(), constant_values=border)
        return np.pad(data, self._widths(), self.mode)

    def define(self, F: Builder, data: Term) -> Term:
        for axis, widths in enumerate(self._widths()):
            borders = [self._border(F, data, axis, n, side) for side, n in enumerate(widths) if n]
            parts = [*borders[: widths[0] > 0], data, *borders[widths[0] > 0 :]]
            data = F.Concat(*parts, dim=axis) if borders else data
        return data

    def _border(self, F: Builder, data: Term, axis: int, width: int, is_after: int) -> Term:
        shape, before = (*data.shape[:axis], width, *data.shape[axis + 1 :]), [slice(None)] * axis
        if self.mode == "constant":
            return F.full(Spec(shape, data.dtype), self.constant_value)
        if self.mode == "edge":
            return data[*before, slice(-1, None) if is_after else slice(1)].broadcast_to(shape)
        return data[*before, slice(-2, -2 - width, -1) if is_after else slice(width, 0, -1)]
