"""The softmax family, and its gradient."""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.dtype import INT64, DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Spec
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_lengths
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term


def softmax(x: np.ndarray, axis: int, log: bool = False) -> np.ndarray:
    x = x.astype(np.float64)
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    total = np.exp(shifted).sum(axis, keepdims=True)
    return shifted - np.log(total) if log else np.exp(shifted) / total


def _lengths(values: np.ndarray, *, op: Op) -> np.ndarray:
    return checked_lengths(op, values)


def softmax_work(data: Spec, axis: int) -> int:
    """An exponential for each element, and the start of two reductions for each row."""
    return 4 * data.size + 128 * (data.size // max(data.shape[axis], 1))


@register("softmax")
class Softmax(Op):
    """`exp(data / temperature)`, divided by its sum along `axis`.

    With `use_length`, only the first `length` items of each row take part, and the rest give 0.
    """

    axis: int = -1
    temperature: float | None = None
    dtype: DType | None = None
    use_length: bool = False
    log: ClassVar[bool] = False
    sign: ClassVar[int] = 1

    @property
    def scale(self) -> float:
        return self.sign / (self.temperature or 1)

    def check(self) -> None:
        self.require(self.temperature != 0, "temperature cannot be 0")
        self.require(self.dtype is None or self.dtype.kind == "f", "dtype must be a float type")
        self.require(len(self.input_names()) > self.use_length, "it cannot use a length")

    def input_names(self) -> tuple[str, ...]:
        return self.declared_inputs()[: 1 + self.use_length]

    def infer(self, s: Equations, data: Operand, length: Operand | None = None) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        axis = s.axis(data, self.axis)
        s.match(length, *((*shape[:axis], *shape[axis + 1 :]) or (1,)))
        return shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        if self.dtype is None:
            s.same_type(inputs[0], s.out)
        else:
            s.set_type(s.out, self.dtype)
        s.floating(inputs[0])

    def _used(self, F: Builder, x: Term, length: Term) -> Term:
        axis = self.axis % x.ndim
        lengths = F.call(_lengths, [length], Spec(length.shape, INT64), op=self)
        lengths = lengths.reshape((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        places = F.iota(x.shape[axis]).reshape((-1, *[1] * (x.ndim - 1 - axis)))
        return F.broadcast_lesser(places, lengths).astype(x.dtype)

    def define(self, F: Builder, data: Term, length: Term | None = None) -> Term:
        x, axis = data.widened() * self.scale, self.axis % data.ndim
        if not x.size:
            return x
        if length is not None:
            used = self._used(F, x, length)
            x = F.pointwise(lambda x, used: p.where(used, x, -math.inf), x, used)
        shifted = x - F.BlockGrad(x.max(axis))
        total = F.exp(shifted).sum(axis)
        y = shifted - F.log(total) if self.log else F.exp(shifted) / total
        return y if length is None else F.pointwise(lambda y, used: p.where(used, y, 0), y, used)

    def numpy(self, data: np.ndarray, length: np.ndarray | None = None) -> np.ndarray:
        x = data.astype(np.float64) * self.scale
        if length is None:
            return softmax(x, self.axis, self.log)
        x = np.moveaxis(x, self.axis, -1)
        used = np.arange(x.shape[-1]) < checked_lengths(self, length).reshape(*x.shape[:-1], 1)
        return np.moveaxis(
            np.where(used, softmax(np.where(used, x, -np.inf), -1), 0), -1, self.axis
        )

    def grad(self, F: Builder, g: Term, data: Term, length: Term | None = None) -> Term:
        if length is not None:  # the gradient of a masked 0 may be infinite, as under a logarithm
            used = self._used(F, g, length)
            g = F.pointwise(lambda g, used: p.where(used, g, 0), g, used)
        settings = {"axis": self.axis, "log": self.log, "scale": self.scale}
        return F._softmax_backward(g, F.output, **settings).astype(data.dtype)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return softmax_work(inputs[0], self.axis)


class _WholeRows(Softmax):
    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:  # type: ignore[override]
        return super().infer(s, data)


@register("log_softmax")
class LogSoftmax(_WholeRows):
    """The logarithm of `softmax`, without its underflow."""

    log = True


@register("softmin")
class Softmin(_WholeRows):
    """`softmax(-data)`."""

    sign = -1


@register("SoftmaxActivation")
class SoftmaxActivation(OnFloats):
    """Softmax over the last axis (`instance`), or over axis 1 (`channel`)."""

    mode: Literal["instance", "channel"] = "instance"

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(len(shape) > (self.mode == "channel"), "needs an input with more axes")
        return shape

    def define(self, F: Builder, data: Term) -> Term:
        return F.softmax(data, axis=1 if self.mode == "channel" else -1)


@register("_softmax_backward")
class SoftmaxBackward(Op):
    """The gradient of `softmax(scale * data)`, or of its logarithm, from the output."""

    axis: int
    log: bool
    scale: float

    def infer(self, s: Equations, head: Operand, output: Operand) -> tuple[Dim, ...]:
        return s.same(head, output, s.out)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return softmax_work(inputs[0], self.axis)

    def numpy(self, head: np.ndarray, output: np.ndarray) -> np.ndarray:
        g, y = head.astype(np.float64), output.astype(np.float64)
        if self.log:
            return self.scale * (g - np.exp(y) * g.sum(self.axis, keepdims=True))
        return self.scale * y * (g - (g * y).sum(self.axis, keepdims=True))

    def define(self, F: Builder, head: Term, output: Term) -> Term:
        g, y = head.widened() * self.scale, output.widened()
        return g - F.exp(y) * g.sum(self.axis) if self.log else y * (g - (g * y).sum(self.axis))
