"""Reductions over axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.promotion import Promotion, Types, fractional, multiplying, summing
from ..ir.spec import FLOAT32, Shape, Spec
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term


class Reduction(Op):
    """Reduces the axes in `axis`, or the others if `exclude`; all of them if `axis` is empty.

    The result has shape `(1,)` if no axis is left.
    """

    axis: Shape | None = None
    keepdims: bool = False
    exclude: bool = False
    needs_elements: ClassVar[bool] = False  # it has no value for an empty selection

    def axes(self, ndim: int) -> tuple[int, ...]:
        named = {axis % ndim for axis in self.axis or ()}
        return tuple(a for a in range(ndim) if not named or (a in named) != self.exclude)

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        named = [s.axis(data, axis) for axis in self.axis or ()]
        s.require(len(set(named)) == len(named), f"was given an axis twice in {self.axis}")
        axes = self.axes(data.ndim)
        for size in (data[axis] for axis in axes if self.needs_elements):
            s.require(size.value != 0, "has no value for an empty axis", size)
        if self.keepdims:
            return tuple(1 if axis in axes else size for axis, size in enumerate(data))
        return tuple(size for axis, size in enumerate(data) if axis not in axes) or (1,)

    def unreduced(self, result: Term, data: Term) -> Term:
        """`result`, or its gradient, reshaped so that it broadcasts against `data`."""
        axes = self.axes(data.ndim)
        return result.reshape(1 if axis in axes else n for axis, n in enumerate(data.shape))


def accumulator(data: np.ndarray) -> Any:
    """The type in which to sum `data`."""
    return np.float64 if data.dtype.kind == "f" else np.int64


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

    needs_elements = True

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.max(self.axes(data.ndim))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        g, best = self.unreduced(g, data), self.unreduced(F.output, data)
        wins = F.pointwise(lambda x, best: (x == best) | (x != x), data, best)
        counted = wins.astype(FLOAT32) if data.dtype.itemsize < 4 else wins
        share = g.astype(counted.dtype) / counted.sum_to(best.shape)
        return F.pointwise(
            lambda wins, share: p.where(wins, share, 0), wins, share.astype(data.dtype)
        )


@register("min", "min_axis")
class Min(Max):
    """The smallest value over `axis`. Elements that tie for it share the gradient."""

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.min(self.axes(data.ndim))


@register("nansum")
class NanSum(Reduction):
    """As `sum`, with NaN counted as 0."""

    promotion = staticmethod(summing)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.nansum(data, self.axes(data.ndim), accumulator(data))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F.pointwise(lambda g, x: p.where(x == x, g, 0), self.unreduced(g, data), data)


@register("prod")
class Prod(Reduction):
    """The product over `axis`, or over the other axes if `exclude`; over everything by default."""

    promotion = staticmethod(multiplying)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data.prod(self.axes(data.ndim), accumulator(data))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        # Each slope is the product of the others. Dividing gives that except at a zero.
        over = {"axis": self.axis, "exclude": self.exclude, "keepdims": True}
        zeros = F.sum(F._equal_scalar(data, scalar=0), **over)
        nonzero = F.prod(F.pointwise(lambda x: p.where(x == 0, 1, x), data), **over)
        total = self.unreduced(F.output, data)
        return F.pointwise(_product_slope, self.unreduced(g, data), data, total, nonzero, zeros)


def _product_slope(g: Expr, x: Expr, total: Expr, nonzero: Expr, zeros: Expr) -> Expr:
    return g * p.where(x == 0, nonzero * (zeros == 1), total / p.where(x == 0, 1, x))


@register("nanprod")
class NanProd(Prod):
    """As `prod`, with NaN counted as 1."""

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.nanprod(data, self.axes(data.ndim), accumulator(data))

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        slopes = super().grad(F, g, F.pointwise(lambda x: p.where(x == x, x, 1), data))
        return F.pointwise(lambda slope, x: p.where(x == x, slope, 0), slopes, data)


@register("norm")
class Norm(Op):
    """The root of the sum of squares over `axis`; for `ord=1` the sum of absolute values."""

    ord: Literal[1, 2] = 2
    axis: Shape | None = None
    out_dtype: np.dtype | None = None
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

    def numpy(self, data: np.ndarray) -> np.ndarray:
        axes = self._sum().axes(data.ndim)
        if self.ord == 1:
            return np.abs(data).sum(axes, accumulator(data))
        # Squares of float64 may overflow or vanish where the norm does not.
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

    def numpy(self, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        axes, count = self._mean().axes(data.ndim), self._mean().count(data.shape)
        mean = data.sum(axes, np.float64, keepdims=True) / count
        return mean, np.square(data - mean).sum(axes) / count

    def grad(self, F: Builder, g: list[Term], data: Term) -> Term:
        wide = [self._mean().unreduced(x, data) for x in (*g, F.output)]
        return F.pointwise(
            lambda of_mean, of_variance, mean, x, n: (of_mean + of_variance * 2 * (x - mean)) / n,
            *wide,
            data,
            n=self._mean().count(data.shape),
        )


@register("_np_cumsum", "cumsum")
class CumSum(Op):
    """Running totals along `axis`, or along the flattened array without one."""

    axis: int | None = None
    dtype: np.dtype | None = None

    def infer(self, s: Equations, a: Operand) -> tuple[Dim, ...]:
        if self.axis is None:
            return (a.size,)
        s.axis(a, self.axis)
        return a.shape

    promotion = staticmethod(summing)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype or summing([inputs[0].dtype]).result)

    def numpy(self, a: np.ndarray) -> np.ndarray:
        truncates = self.dtype is not None and self.dtype.kind != "f"
        return (np.trunc(a) if truncates else a).cumsum(self.axis, accumulator(a))

    def grad(self, F: Builder, g: Term, a: Term) -> Term:
        axis = self.axis or 0
        totals = F.reverse(F.cumsum(F.reverse(g, axis=axis), axis=axis), axis=axis)
        return totals.reshape(a.shape).astype(a.dtype)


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

    def numpy(self, *data: np.ndarray) -> np.ndarray:
        return np.array([np.square(each, dtype=np.float64).sum() for each in data])
