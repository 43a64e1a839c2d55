"""Operators that make an array larger by repeating or surrounding its elements."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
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

    def numpy(self, data: np.ndarray, *others: np.ndarray) -> np.ndarray:
        return data  # the runtime broadcasts each result to its inferred shape

    def grad(self, F: Builder, g: Term, data: Term, *others: Term) -> Term:
        return g.sum_to(data.shape)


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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.tile(data, self.reps)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        pairs = self._pairs(data.shape)
        apart = g.reshape(n for pair in pairs for n in pair)
        return apart.sum_to(tuple(n for _, size in pairs for n in (1, size))).reshape(data.shape)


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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.repeat(self.repeats, self.axis)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        cut = data.ndim if self.axis is None else self.axis % data.ndim + 1
        before, after = data.shape[:cut], data.shape[cut:]
        apart = g.reshape((*before, self.repeats, *after))
        return apart.sum_to((*before, 1, *after)).reshape(data.shape)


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

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        for axis, (before, after) in enumerate(self._widths()):
            if before or after:
                g = self._fold(F, g, axis, before, data.shape[axis], after)
        return g

    def _fold(self, F: Builder, g: Term, axis: int, before: int, size: int, after: int) -> Term:
        """`g` without its borders along `axis`, which are added to the items they came from."""
        inside = F.slice_axis(g, axis=axis, begin=before, end=before + size)
        if self.mode == "constant":
            return inside
        shape = inside.shape
        for start, width, is_before in ((0, before, True), (before + size, after, False)):
            if width == 0:
                continue
            border = F.slice_axis(g, axis=axis, begin=start, end=start + width)
            if self.mode == "edge":
                border, at = F.sum(border, axis=axis, keepdims=True), 0 if is_before else size - 1
            else:
                border, at = F.reverse(border, axis=axis), 1 if is_before else size - 1 - width
            key = ((None, None, None),) * axis + ((at, at + border.shape[axis], None),)
            inside = inside + F._getitem_backward(border, selection=key, shape=shape)
        return inside
