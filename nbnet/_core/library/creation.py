"""Operators that make an array from nothing, or from another's shape alone."""

import math
from typing import Any, ClassVar

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT32, FLOAT64, INT64, DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.spec import PartialShape, Shape, Spec
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term


class Source(Op):
    """An operator without inputs. A subclass has the attribute `dtype`."""

    hints: ClassVar[tuple[str, ...]] = ("ctx",)  # the caller's choice, not the operator's
    default_type: ClassVar[DType] = FLOAT32

    def output_type(self) -> DType:
        return getattr(self, "dtype") or self.default_type  # noqa: B009

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.output_type())


class Shaped(Source):
    """A Source with the attribute `shape`, in which 0 and `()` are left for inference to find."""

    _exact: bool = False  # they are real sizes instead, as in an imperative call

    def output_shape(self) -> Shape:
        return getattr(self, "shape") or ()  # noqa: B009

    def check(self) -> None:
        super().check()
        shape = self.output_shape()
        self.require(min(shape, default=0) >= 0, f"{shape} has a negative size")

    def given_shape(self) -> PartialShape | None:
        """`shape`, with None for what inference has to find."""
        shape = self.output_shape()
        return shape if self._exact else tuple(size or None for size in shape) or None

    @staticmethod
    def attributes_for(shape: PartialShape | None) -> dict[str, Any]:
        """The inverse of `given_shape`. Beside an unknown size, a 0 becomes unknown too."""
        sizes = tuple(size or 0 for size in shape or ())
        is_exact = shape is not None and None not in shape and (not shape or 0 in shape)
        return {"shape": sizes, "_exact": True} if is_exact else {"shape": sizes}

    def infer(self, s: Equations) -> PartialShape | None:
        return self.given_shape()


@register("_zeros")
class Zeros(Shaped):
    """Zeros. In a Symbol, a size of 0 is left for inference to find."""

    shape: Shape = ()
    dtype: DType = FLOAT32

    def content(self) -> Scalar:
        return 0

    def define(self, F: Builder) -> Term:
        return F.full(F.results[0], self.content())


@register("_ones")
class Ones(Zeros):
    """Ones. In a Symbol, a size of 0 is left for inference to find."""

    def content(self) -> Scalar:
        return 1


@register("_full")
class Full(Zeros):
    """`value` in every element. In a Symbol, a size of 0 is left for inference to find."""

    value: Scalar
    scalar_names = ("value",)

    def content(self) -> Scalar:
        return self.value


def _int_if_whole(x: Scalar) -> Scalar:
    return int(x) if isinstance(x, float) and x.is_integer() else x


def _steps(F: Builder, start: Scalar, step: Scalar, repeat: int) -> Term:
    count, dtype = F.results[0].size, F.results[0].dtype
    steps = F.iota(-(-count // repeat))
    steps = steps if repeat == 1 else F.repeat(steps, repeats=repeat)[:count]
    if float in (type(start), type(step)):
        steps = steps.astype(FLOAT64)
    if start != 0 or step != 1:
        steps = F.pointwise(lambda n, start, step: start + n * step, steps, start=start, step=step)
    return steps.exactly_as(dtype, "arange")


@register("_arange")
class Arange(Source):
    """From `start` up to `stop` in steps, each value `repeat` times; from 0 if `stop` is None.

    With `infer_range` and no `stop`, it is as long as the rest of the graph needs it to be.
    """

    start: Scalar
    stop: Scalar | None = None
    step: Scalar = 1
    repeat: int = 1
    infer_range: bool = False
    dtype: DType = FLOAT32

    def check(self) -> None:
        self.require(self.step != 0, "step cannot be 0")
        self.require(self.repeat > 0, "repeat must be positive")
        fractions = (x for x in (self.start, self.stop, self.step) if isinstance(x, float))
        self.require(all(map(math.isfinite, fractions)), "start, stop and step must be finite")

    def _bounds(self) -> tuple[Scalar, Scalar | None]:
        from_zero = self.stop is None and not self.infer_range
        return (0, self.start) if from_zero else (self.start, self.stop)

    def infer(self, s: Equations) -> tuple[int | None]:
        start, stop = self._bounds()
        if stop is None:
            return (None,)
        first, last, step = map(_int_if_whole, (start, stop, self.step))
        if float in map(type, (first, last, step)):
            count: Any = math.ceil((last - first) / step)
        else:  # this way, a symbolic size stays one
            count = ((last - first if step > 0 else first - last) + abs(step) - 1) // abs(step)
        return (max(count, 0) * self.repeat,)

    def define(self, F: Builder) -> Term:
        return _steps(F, self._bounds()[0], self.step, self.repeat)


def evenly_spaced(F: Builder, start: Scalar, stop: Scalar, num: int, endpoint: bool) -> Term:
    """As float64."""

    def spaced(n: Any, start: Any, stop: Any, last: Any) -> Any:
        return p.where(n == last, stop, n * ((stop - start) / last) + start)

    last = max(num - int(endpoint), 1)
    return F.pointwise(spaced, F.iota(num).astype(FLOAT64), start=start, stop=stop, last=last)


@register("_linspace")
class Linspace(Source):
    """`num` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`."""

    start: float
    stop: float
    num: int
    endpoint: bool = True
    dtype: DType = FLOAT32

    def check(self) -> None:
        self.require(self.num >= 0, "num cannot be negative")

    def infer(self, s: Equations) -> Shape:
        return (self.num,)

    def define(self, F: Builder) -> Term:
        values = evenly_spaced(F, self.start, self.stop, self.num, self.endpoint)
        if self.dtype.kind in "iu":
            return F.trunc(values).exactly_as(self.dtype, "linspace")
        return values


@register("_eye")
class Eye(Source):
    """An `N` by `M` matrix (square if `M` is 0) with ones on diagonal `k`, and zeros elsewhere."""

    N: int
    M: int = 0
    k: int = 0
    dtype: DType = FLOAT32

    def check(self) -> None:
        self.require(min(self.N, self.M) >= 0, "N and M cannot be negative")

    def infer(self, s: Equations) -> Shape:
        return (self.N, self.M or self.N)

    def define(self, F: Builder) -> Term:
        return F.broadcast_equal(F.iota(self.N).reshape((-1, 1)) + self.k, F.iota(self.M or self.N))


@register("_contrib_arange_like")
class ArangeLike(Op):
    """`start`, `start + step` and so on, in the shape of `data` or as long as its `axis`."""

    start: Scalar = 0
    step: Scalar = 1
    repeat: int = 1
    ctx: object = None
    axis: int | None = None
    hints = ("ctx",)
    grad = no_gradient

    def check(self) -> None:
        self.require(self.repeat > 0, "repeat must be positive")

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return data.shape if self.axis is None else (data[s.axis(data, self.axis)],)

    def define(self, F: Builder, data: Term) -> Term:
        start, step = self.start, self.step
        if data.dtype.is_half:  # which nobody chose for them, so positions must not be rounded
            start, step = map(_int_if_whole, (start, step))
        return _steps(F, start, step, self.repeat)


@register("shape_array")
class ShapeArray(Op):
    """The shape of `data`, as an int64 vector."""

    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (data.ndim,)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)

    def sizes(self, data: Term) -> Shape:
        return data.shape

    def define(self, F: Builder, data: Term) -> Term:
        parts = [F.full(Spec((1,), INT64), size) for size in self.sizes(data)]
        return F.Concat(*parts, dim=0) if parts else F.iota(0)


@register("size_array")
class SizeArray(ShapeArray):
    """The number of elements in `data`, as an int64 vector of one."""

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (1,)

    def sizes(self, data: Term) -> Shape:
        return (data.size,)
