"""Small operators that MXNet kept under `contrib`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from ..primitives.pointwise import elementwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .derived import HandDerived
from .unary import round_half_away


@register("_contrib_boolean_mask")
class BooleanMask(HandDerived):
    """The slices of `data` along `axis` where the vector `index` is not zero.

    The result's size depends on values, so the call waits for them.
    """

    axis: int = 0
    any_type = ("index",)
    dynamic_shape = True

    def infer(self, s: Equations, data: Operand, index: Operand) -> tuple[Dim | None, ...]:
        axis = s.axis(data, self.axis)
        s.match(index, items=data[axis])
        return (*data[:axis], None, *data[axis + 1 :])

    def numpy(self, data: np.ndarray, index: np.ndarray) -> np.ndarray:
        return data.compress(index != 0, self.axis)

    def numpy_grad(self, g: np.ndarray, index: np.ndarray, shapes: Sequence[Shape]) -> np.ndarray:
        total = np.zeros(shapes[0], g.dtype)
        total.swapaxes(0, self.axis)[index != 0] = g.swapaxes(0, self.axis)
        return total


@register("_contrib_index_copy")
class IndexCopy(Op):
    """`old_tensor` with the rows of `new_tensor` in place of its rows `index_vector`."""

    any_type = ("index_vector",)

    def infer(
        self, s: Equations, old_tensor: Operand, index_vector: Operand, new_tensor: Operand
    ) -> tuple[Dim, ...]:
        s.require(old_tensor.ndim > 0, "needs an old_tensor with at least one axis")
        s.match(new_tensor, *s.axes(index_vector, "rows"), *old_tensor[1:])
        return old_tensor.shape

    def numpy(self, old: np.ndarray, index: np.ndarray, new: np.ndarray) -> np.ndarray:
        result = old.copy()
        result[checked_indices(self, index, len(old))] = new
        return result

    def grad(self, F: Builder, g: Term, old: Term, index: Term, new: Term) -> list[Term | None]:
        return [F._contrib_index_copy(g, index, F.full(new.spec, 0)), None, F.take(g, index)]


@register("_contrib_index_array")
class IndexArray(Op):
    """The int64 coordinates of each element along `axes` (all by default), as a new last axis."""

    axes: Shape | None = None
    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (*data, len([s.axis(data, axis) for axis in self.axes or range(data.ndim)]))

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.moveaxis(np.indices(data.shape)[list(self.axes or range(data.ndim))], 0, -1)


@register("_contrib_div_sqrt_dim")
class DivSqrtDim(OnFloats):
    """`data` divided by the square root of the size of its last axis."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.require(len(s.same(data, s.out)) > 0, "needs an input with at least one axis")
        return data.shape

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data / math.sqrt(data.shape[-1])

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F._contrib_div_sqrt_dim(g)


@register("_contrib_allclose")
class AllClose(Op):
    """A uint8 1 if `abs(a - b) <= atol + rtol * abs(b)` everywhere, and otherwise 0."""

    rtol: float = 1e-5
    atol: float = 1e-8
    equal_nan: bool = True
    grad = no_gradient

    def infer(self, s: Equations, a: Operand, b: Operand) -> Shape:
        s.same(a, b)
        return (1,)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.uint8)
        s.same_type(*inputs)

    def numpy(self, a: np.ndarray, b: np.ndarray) -> bool:
        return np.allclose(a, b, self.rtol, self.atol, self.equal_nan)


@elementwise("_contrib_quadratic")
def quadratic(data: Expr, *, a: Any = 0, b: Any = 0, c: Any = 0) -> Expr:
    """`a * data**2 + b * data + c`."""
    return (a * data + b) * data + c


@elementwise(
    "_contrib_gradientmultiplier", grad=lambda g, x, y, scalar: g * scalar, hints=("is_int",)
)
def gradient_multiplier(data: Expr, *, scalar: Any = 1) -> Expr:
    """`data` itself, but its gradient is multiplied by `scalar`."""
    return data


@elementwise("_contrib_round_ste", grad=lambda g, x, y: g)
def round_straight_through(data: Expr) -> Expr:
    """`round`, through which the gradient passes unchanged."""
    return round_half_away(data)


@elementwise("_contrib_sign_ste", grad=lambda g, x, y: g)
def sign_straight_through(data: Expr) -> Expr:
    """`sign`, through which the gradient passes unchanged."""
    return p.sign(data)


@elementwise("_contrib_isnan")
def isnan(data: Expr) -> Expr:
    """1 where `data` is NaN, and 0 elsewhere."""
    return data != data


@elementwise("_contrib_isinf")
def isinf(data: Expr) -> Expr:
    """1 where `data` is infinite, and 0 elsewhere."""
    return (data == data) & (data - data != 0)


@elementwise("_contrib_isfinite")
def isfinite(data: Expr) -> Expr:
    """1 where `data` is neither infinite nor NaN, and 0 elsewhere."""
    return data - data == 0
