"""Operators that keep the elements, and change only the shape or the order of the axes."""

from collections.abc import Sequence
from typing import Any

from ..ir.dim import Dim, Extent, product
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, format_shape
from ..primitives.plumbing import View
from ..primitives.terms import Builder, Term
from ..primitives.transpose import Permutation


class Reshaping(View):
    def define(self, F: Builder, data: Term, *others: Term) -> Term:
        return data.reshape(F.results[0].shape)


@register("Reshape", "reshape")
class Reshape(Reshaping):
    """The same elements in a new shape, which may use these codes.

    0 copies one size, -1 is whatever is left, -2 copies all the remaining sizes, -3 merges two,
    and -4 splits one into the two that follow. `reverse` reads both shapes from the right.

    Old models have `target_shape` instead, where 0 is what is left and `keep_highest` copies the
    first size.
    """

    shape: Shape = ()
    reverse: bool = False
    target_shape: Shape = ()
    keep_highest: bool = False

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        if self.target_shape and not self.shape:
            self.shape = tuple(size or -1 for size in self.target_shape)
            self.shape = (0, *self.shape[1:]) if self.keep_highest else self.shape

    def given(self) -> dict[str, Any]:
        found = super().given()
        return found | {"shape": self.shape} if self.target_shape else found

    def check(self) -> None:
        self.require(bool({"shape", "target_shape"} & set(self._given)), "it needs a `shape`")
        self.require(min(self.shape, default=0) >= -4, "sizes below -4 have no meaning in `shape`")

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if min(self.shape, default=1) > 0:
            s.match(s.out, *self.shape)
        order = -1 if self.reverse else 1
        sizes = self._decode(s, data[::order], self.shape[::order])[::order]
        rest = product(size for size in sizes if size is not None)
        misfit = f"cannot put {data.size} elements into shape {format_shape(self.shape)}"
        open_sizes = sum(size is None for size in sizes)
        s.require(open_sizes <= 1, "can infer only one size, but `shape` has several -1")
        if s.out.has_rank and s.out.size.value is not None:
            _solve_last_unknown(s, data, s.out.size, misfit)
        if open_sizes and rest.value is not None and data.size.value is not None:
            s.require(rest > 0 and data.size % rest == 0, misfit, *data)
        elif not open_sizes:
            _solve_last_unknown(s, data, rest, misfit)
            s.equal(data.size, rest, misfit)
        return tuple(data.size // rest if size is None else size for size in sizes)

    def _decode(self, s: Equations, dims: Sequence[Dim], codes: Shape) -> list[Extent | None]:
        """The size that each code stands for, None for -1."""
        sizes: list[Extent | None] = []
        pending, at = list(codes), 0
        while pending:
            code = pending.pop(0)
            used = {0: 1, -3: 2, -4: 1}.get(code, 0)
            s.require(not used or at + used <= len(dims), f"has no axis left for the code {code}")
            if code == -2:
                sizes += dims[at:]
                at = len(dims)
            elif code == -4:
                sizes += self._split(s, dims[at], pending[:2])
                del pending[:2]
            elif used:
                sizes.append(product(dims[at : at + used]))
            else:
                sizes.append(None if code == -1 else code)
            at += max(used, 1)
        return sizes

    def _split(self, s: Equations, dim: Dim, parts: Sequence[int]) -> list[Extent]:
        valid = len(parts) == 2 and max(parts) > 0 and (min(parts) > 0 or min(parts) == -1)
        s.require(valid, "needs two sizes after the code -4, of which one may be -1")
        sizes = [dim // max(parts) if part == -1 else part for part in parts]
        s.equal(dim, product(sizes), f"cannot split a size of {dim} into {tuple(parts)}")
        return sizes


def _solve_last_unknown(s: Equations, data: Operand, total: Dim, rule: str) -> None:
    unknown = [dim for dim in data if dim.value is None]
    known = product(dim for dim in data if dim.value is not None)
    if len(unknown) == 1 and known:
        s.equal(unknown[0], total // known, rule)


@register("reshape_like")
class ReshapeLike(Reshaping):
    """`lhs` in the shape of `rhs`, or with one range of its axes replaced by a range of those."""

    lhs_begin: int | None = None
    lhs_end: int | None = None
    rhs_begin: int | None = None
    rhs_end: int | None = None
    any_type = ("rhs",)

    def infer(self, s: Equations, lhs: Operand, rhs: Operand) -> tuple[Dim, ...]:
        begin, end = self._range(s, lhs, self.lhs_begin, self.lhs_end)
        new = rhs[slice(*self._range(s, rhs, self.rhs_begin, self.rhs_end))]
        old, wanted = product(lhs[begin:end]), product(new)
        s.equal(old, wanted, f"cannot put {old} elements into a shape that holds {wanted}")
        return (*lhs[:begin], *new, *lhs[end:])

    def _range(self, s: Equations, x: Operand, begin: int | None, end: int | None) -> list[int]:
        bounds = [n + x.ndim if n < 0 else n for n in (begin or 0, x.ndim if end is None else end)]
        valid = 0 <= bounds[0] <= bounds[1] <= x.ndim
        s.require(valid, f"cannot take the axes {begin}:{end} of its {x}, which has {x.ndim}")
        return bounds


@register("Flatten", "flatten")
class Flatten(Reshaping):
    """One row for each index of the first axis: `(2, 3, 4)` gives `(2, 12)`."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        rows, features = s.rows_and_features(data, flatten=True)
        return (*rows, features)


@register("expand_dims")
class ExpandDims(Reshaping):
    """`data` with a new axis of size 1 at position `axis`."""

    axis: int

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if not data.has_rank:
            s.rank(data, s.out.ndim - 1)
        axis = s.axis(data, self.axis, extra=1)
        return (*data[:axis], 1, *data[axis:])


@register("squeeze")
class Squeeze(Reshaping):
    """`data` without the axes of size 1, or without those in `axis`. At least one axis stays."""

    axis: Shape | None = None

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        if self.axis is None:
            dropped = [axis for axis, size in enumerate(data) if size == 1]
        else:
            dropped = [s.axis(data, axis) for axis in self.axis]
        for axis in dropped:
            s.equal(data[axis], 1, f"can drop only axes of size 1, and axis {axis} is not")
        return tuple(size for axis, size in enumerate(data) if axis not in dropped) or (1,)


@register("SwapAxis", "swapaxes")
class SwapAxes(Permutation):
    """`data` with two axes exchanged."""

    dim1: int = 0
    dim2: int = 0

    def named_axes(self) -> Shape:
        return self.dim1, self.dim2

    def order(self, ndim: int) -> Shape:
        order = list(range(ndim))
        order[self.dim1], order[self.dim2] = order[self.dim2], order[self.dim1]
        return tuple(order)

    def define(self, F: Builder, data: Term) -> Term:
        return data.transpose(*self.order(data.ndim))
