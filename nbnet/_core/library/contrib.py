"""Small operators that MXNet kept under `contrib`."""

from typing import Any

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT64
from ..ir.equations import Equations, Operand
from ..ir.errors import Misfit
from ..ir.op import Op, no_gradient, register
from ..ir.spec import Shape
from ..primitives.checks import indices
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from ..primitives.pointwise import elementwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .assign import with_points
from .unary import round_half_away


@register("_contrib_boolean_mask")
class BooleanMask(Op):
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

    def has_own_rules(self) -> bool:
        return False  # since they leave a size open

    def define(self, F: Builder, data: Term, index: Term) -> Term:
        if not -data.ndim <= self.axis < data.ndim or index.shape != (data.shape[self.axis],):
            raise Misfit("needs one item of its index for each slice")
        return data[*[slice(None)] * (self.axis % data.ndim), F.unsized(np.flatnonzero, index)]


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

    def define(self, F: Builder, old: Term, index: Term, new: Term) -> Term:
        return with_points(F, old, indices(self, index, old.shape[0])[None], new)

    def numpy(self, old: np.ndarray, index: np.ndarray, new: np.ndarray) -> np.ndarray:
        result = old.copy()
        result[checked_indices(self, index, len(old))] = new
        return result


@register("_contrib_index_array")
class IndexArray(Op):
    """The int64 coordinates of each element along `axes` (all by default), as a new last axis."""

    axes: Shape | None = None
    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (*data, len([s.axis(data, axis) for axis in self.axes or range(data.ndim)]))

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)

    def define(self, F: Builder, data: Term) -> Term:
        def along(axis: int) -> Term:
            shape = (data.shape[axis], *[1] * (data.ndim - 1 - axis % data.ndim))
            return F.iota(data.shape[axis]).reshape(shape).broadcast_to(data.shape)

        if not data.ndim:
            return F.full(F.results[0], 0)
        return F.stack(*map(along, self.axes or range(data.ndim)), axis=data.ndim)


@register("_contrib_div_sqrt_dim")
class DivSqrtDim(OnFloats):
    """`data` divided by the square root of the size of its last axis."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.require(len(s.same(data, s.out)) > 0, "needs an input with at least one axis")
        return data.shape

    def define(self, F: Builder, data: Term) -> Term:
        return F.pointwise(lambda x, size: x / p.sqrt(size), data, size=data.shape[-1])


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

    def define(self, F: Builder, a: Term, b: Term) -> Term:
        def is_apart(a: Expr, b: Expr, rtol: Expr, atol: Expr) -> Expr:
            is_close = (a == b) | ((abs(a - b) <= atol + rtol * abs(b)) & (b - b == 0))
            return ~(is_close | ((a != a) & (b != b)) if self.equal_nan else is_close)

        a, b = (x.widened() if x.dtype.kind == "f" else x.astype(FLOAT64) for x in (a, b))
        apart = F.pointwise(is_apart, a, b, rtol=self.rtol, atol=self.atol)
        return F._equal_scalar(apart.sum_to(()), scalar=0)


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
