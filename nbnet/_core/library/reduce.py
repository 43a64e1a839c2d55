"""Reductions over axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT32, DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, fractional, multiplying, summing
from ..ir.spec import Shape, Spec
from ..primitives.reduce import accumulator
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term


class Reduction(Op):
    """Reduces the axes in `axis`, or the others if `exclude`; all of them if `axis` is empty.

    The result has shape `(1,)` if no axis is left.
    """

    axis: Shape | None = None
    keepdims: bool = False
    exclude: bool = False
    how: ClassVar[str] = "sum"

    def axes(self, ndim: int) -> tuple[int, ...]:
        named = {axis % ndim for axis in self.axis or ()}
        return tuple(a for a in range(ndim) if not named or (a in named) != self.exclude)

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        named = [s.axis(data, axis) for axis in self.axis or ()]
        s.require(len(set(named)) == len(named), f"was given an axis twice in {self.axis}")
        axes = self.axes(data.ndim)
        for size in (data[axis] for axis in axes if self.how in ("max", "min")):
            s.require(size.value != 0, "has no value for an empty axis", size)
        if self.keepdims:
            return tuple(1 if axis in axes else size for axis, size in enumerate(data))
        return tuple(size for axis, size in enumerate(data) if axis not in axes) or (1,)

    def unreduced(self, result: Term, data: Term) -> Term:
        """`result`, or its gradient, reshaped so that it broadcasts against `data`."""
        axes = self.axes(data.ndim)
        return result.reshape(1 if axis in axes else n for axis, n in enumerate(data.shape))

    def define(self, F: Builder, data: Term) -> Term:
        return data.reduce(self.how, *self.axes(data.ndim))


def _exact_sum(axes: Shape, divisor: int, output: Spec) -> Callable[..., Any] | None:
    shape, dtype = output

    def run(inputs: Sequence[np.ndarray], scalars: Any) -> np.ndarray:
        total = np.add.reduce(inputs[0], axes, np.float64, keepdims=True)
        return np.array(total if divisor == 1 else total / divisor, dtype).reshape(shape)

    return run if dtype.kind == "f" else None


@register("sum", "sum_axis")
class Sum(Reduction):
    """The sum over `axis`, or over the other axes if `exclude`; over everything by default.

    That of integers is int64.
    """

    promotion = staticmethod(summing)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.sum(self.axes(data.ndim), accumulator(data))

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        return _exact_sum(self.axes(len(inputs[0].shape)), 1, output)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return self.unreduced(g, data).broadcast_to(data.shape)


@register("mean")
class Mean(Reduction):
    """The mean over `axis`, or over the other axes if `exclude`; over everything by default."""

    promotion = staticmethod(fractional)

    def define(self, F: Builder, data: Term) -> Term:
        return data.mean(*self.axes(data.ndim))

    def count(self, shape: Shape) -> int:
        return math.prod(shape[axis] for axis in self.axes(len(shape)))

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.sum(self.axes(data.ndim), accumulator(data)) / self.count(data.shape)

    def exact_numpy(self, inputs: Sequence[Spec], output: Spec) -> Callable[..., Any] | None:
        shape = inputs[0].shape
        return _exact_sum(self.axes(len(shape)), self.count(shape), output)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return self.unreduced(g / self.count(data.shape), data).broadcast_to(data.shape)


@register("max", "max_axis")
class Max(Reduction):
    """The largest value over `axis`. Elements that tie for it share the gradient."""

    how = "max"


@register("min", "min_axis")
class Min(Reduction):
    """The smallest value over `axis`. Elements that tie for it share the gradient."""

    how = "min"


@register("prod")
class Prod(Reduction):
    """The product over `axis`, or over the other axes if `exclude`; over everything by default."""

    how = "prod"
    promotion = staticmethod(multiplying)


@register("nansum")
class NanSum(Reduction):
    """As `sum`, with NaN counted as 0."""

    promotion = staticmethod(summing)

    def define(self, F: Builder, data: Term) -> Term:
        return super().define(F, F.pointwise(lambda x: p.where(x == x, x, 0), data))


@register("nanprod")
class NanProd(Prod):
    """As `prod`, with NaN counted as 1."""

    def define(self, F: Builder, data: Term) -> Term:
        return super().define(F, F.pointwise(lambda x: p.where(x == x, x, 1), data))


def peak_of(sizes: Term, how: str, axes: Shape) -> Term:
    """What to divide by before a norm, since powers may overflow or vanish where it does not."""
    if not sizes.size:
        return sizes.F.full(Spec((), sizes.dtype), 1)
    peak = sizes.F.BlockGrad(sizes.reduce(how, *axes))
    return sizes.F.pointwise(lambda x: p.where((x > 0) & (x < math.inf), x, 1), peak)


@register("norm")
class Norm(Op):
    """The root of the sum of squares over `axis`; for `ord=1` the sum of absolute values."""

    ord: Literal[1, 2] = 2
    axis: Shape | None = None
    out_dtype: DType | None = None
    keepdims: bool = False

    def _sum(self) -> Sum:
        return Sum.create({"axis": self.axis, "keepdims": self.keepdims})

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return self._sum().infer(s, data)

    def promotion(self, types: Types) -> Promotion:
        return summing(types) if self.ord == 1 else fractional(types)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        if self.out_dtype is None:
            super().infer_type(s, *inputs)
        else:
            s.set_type(s.out, self.out_dtype)

    def define(self, F: Builder, data: Term) -> Term:
        axes, sizes = self._sum().axes(data.ndim), F.abs(data.widened())
        if self.ord == 1:
            return sizes.sum(*axes)
        scale = peak_of(sizes, "max", axes)
        return F.sqrt(F.square(data.widened() / scale).sum(*axes)) * scale

    def numpy(self, data: np.ndarray) -> np.ndarray:
        axes = self._sum().axes(data.ndim)
        if self.ord == 1:
            return np.abs(data).sum(axes, accumulator(data))
        peak = np.abs(data).max(axes, keepdims=True, initial=0) if data.itemsize == 8 else 1.0
        scale = np.ldexp(1.0, np.frexp(peak)[1] - 1)
        return np.sqrt(np.square(data / scale, dtype=np.float64).sum(axes, keepdims=True)) * scale

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        g, norm = (self._sum().unreduced(x, data).astype(data.dtype) for x in (g, F.output))
        if self.ord == 1:
            return F.pointwise(lambda g, x: g * p.sign(x), g, data)
        return F.pointwise(lambda g, x, norm: g * p.over_norm(x, norm), g, data, norm)


@register("moments")
class Moments(Op):
    """The mean and the (biased) variance over `axes`; over everything by default."""

    axes: Shape | None = None
    keepdims: bool = False
    promotion = staticmethod(fractional)

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def _mean(self) -> Mean:
        return Mean.create({"axis": self.axes, "keepdims": self.keepdims})

    def infer(self, s: Equations, data: Operand) -> list[tuple[Extent, ...]]:
        return [self._mean().infer(s, data)] * 2

    def define(self, F: Builder, data: Term) -> list[Term]:
        axes, x = self._mean().axes(data.ndim), data.widened()
        mean = x.mean(*axes)
        return [mean, F.square(x - mean).mean(*axes)]


@register("_np_cumsum", "cumsum")
class CumSum(Op):
    """Running totals along `axis`, or along the flattened array without one."""

    axis: int | None = None
    dtype: DType | None = None

    def infer(self, s: Equations, a: Operand) -> tuple[Dim, ...]:
        if self.axis is None:
            return (a.size,)
        s.axis(a, self.axis)
        return a.shape

    promotion = staticmethod(summing)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype or summing([inputs[0].dtype]).result)

    def define(self, F: Builder, a: Term) -> Term:
        truncates = self.dtype is not None and self.dtype.kind != "f" == a.dtype.kind
        x = F.trunc(a) if truncates else a
        if (
            self.dtype is not None
            and self.dtype.kind == "f"
            and self.dtype.itemsize > x.dtype.itemsize
        ):
            x = x.astype(self.dtype)
        return F._scan(x.reshape((-1,)) if self.axis is None else x, how="sum", axis=self.axis or 0)


class OfMany(Op):
    """Reduces any number of arrays to float32. MXNet calls that number `num_arrays`."""

    num_args: int
    num_arrays: int | None = None

    def check(self) -> None:
        fits = self.num_arrays in (None, self.num_args)
        self.require(fits, f"num_arrays is {self.num_arrays}, for {self.num_args} arrays")

    def to_strings(self) -> dict[str, str]:
        strings = super().to_strings()
        return {"num_arrays": strings.pop("num_args"), **strings}

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.float32)


@register("multi_sum_sq")
class SumsOfSquares(OfMany):
    """A float32 vector with the sum of squares of each array."""

    def infer(self, s: Equations, *data: Operand) -> Shape:
        return (len(data),)

    def define(self, F: Builder, *data: Term) -> Term:
        squares = (
            F.square(x.widened() if x.dtype.kind == "f" else x.astype(FLOAT32)) for x in data
        )
        return F.Concat(*(x.reshape((-1,)).sum(0).astype(FLOAT32) for x in squares), dim=0)
