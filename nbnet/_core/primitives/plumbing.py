"""Operators that move values about unchanged, and that the core itself is built on.

Those that take a `shape` follow NumPy: 0 is a size, and `()` is 0-d.
"""

from typing import Any

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, product
from ..ir.dtype import DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.spec import Shape, format_shape
from .exact import as_type, cast_scalar
from .terms import Builder, Term


class View(Op):
    """An operator that only changes the shape. A subclass writes `infer`."""

    only_moves = True

    def is_view(self) -> bool:
        return True

    def numpy(self, data: np.ndarray, *others: np.ndarray) -> np.ndarray:
        return data

    def grad(self, F: Builder, g: Term, data: Term, *others: Term) -> list[Term | None]:
        return [g.reshape(data.shape), *(None for _ in others)]


@register("_copy", "identity")
class Copy(View):
    """A copy of `data`."""

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)


@register("BlockGrad", "stop_gradient")
class BlockGrad(Copy):
    """A copy of `data` through which no gradient flows."""

    grad = no_gradient  # type: ignore[assignment]


@register("_reshape")
class ExactReshape(View):
    """The same elements in `shape`."""

    shape: Shape

    def infer(self, s: Equations, data: Operand) -> Shape:
        rule = f"cannot put {data.size} elements into shape {format_shape(self.shape)}"
        s.equal(data.size, product(self.shape), rule)
        return self.shape


@register("_accumulate")
class Accumulate(Op):
    """A gradient so far plus one more share. The memory plan turns it into an `add` request."""

    def infer(self, s: Equations, total: Operand, share: Operand) -> tuple[Dim, ...]:
        return s.same(total, share, s.out)

    def numpy(self, total: np.ndarray, share: np.ndarray) -> np.ndarray:
        return total + share

    def grad(self, F: Builder, g: Term, total: Term, share: Term) -> list[Term]:
        return [g, g]


@register("Cast", "cast")
class Cast(Op):
    """`data` converted to `dtype`. Floats truncate towards zero when they become integers."""

    dtype: DType

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return data

    def grad(self, F: Builder, g: Term, data: Term) -> Term | None:
        is_rounded = data.dtype.kind == "f" != self.dtype.kind
        return None if is_rounded else g.astype(data.dtype)


@register("_exact_cast")
class ExactCast(Cast):
    """`data` in `dtype`, which must hold every value. An error speaks of `who`."""

    who: str

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return as_type(self.who, data, self.dtype)


@register("_fill")
class Fill(Op):
    """`value` in every element of `shape`."""

    shape: Shape
    dtype: DType
    value: Scalar
    scalar_names = ("value",)

    def infer(self, s: Equations) -> Shape:
        return self.shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)

    def numpy(self) -> Any:
        return cast_scalar(self.value, self.dtype)


@register("_constant")
class Constant(Op):
    """An array that is part of the graph. `content` holds its bytes."""

    content: bytes
    shape: Shape
    dtype: DType

    def to_strings(self) -> dict[str, str]:
        return {"shape": format_shape(self.shape), "dtype": self.dtype.name}

    def infer(self, s: Equations) -> Shape:
        return self.shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)

    def numpy(self) -> np.ndarray:
        return np.frombuffer(self.content, self.dtype)


@register("_iota")
class Iota(Op):
    """0 up to `size`, as int64."""

    size: int

    def infer(self, s: Equations) -> Shape:
        return (self.size,)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)

    def numpy(self) -> np.ndarray:
        return np.arange(self.size)


def check_broadcast(s: Equations, small: tuple[Any, ...], large: tuple[Any, ...]) -> None:
    small, large = (tuple(Dim.of(n).known for n in shape) for shape in (small, large))
    pairs = zip(small[::-1], large[::-1], strict=False)
    fits = len(small) <= len(large) and all(a in (1, b) for a, b in pairs)
    s.require(fits, f"cannot broadcast {format_shape(small)} to {format_shape(large)}")


@register("_broadcast")
class Broadcast(Op):
    """`data` broadcast to `shape`."""

    shape: Shape

    def infer(self, s: Equations, data: Operand) -> Shape:
        check_broadcast(s, data.shape, self.shape)
        return self.shape

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.broadcast_to(data, self.shape)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return g.sum_to(data.shape)
