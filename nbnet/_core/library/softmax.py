"""The softmax family, and its gradient."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from ..ir.dim import Dim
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


def _work(data: Spec, axis: int) -> int:
    """An exponential for each element, and the start of two reductions for each row."""
    return 4 * data.size + 128 * (data.size // max(data.shape[axis], 1))


@register("softmax")
class Softmax(Op):
    """`exp(data / temperature)`, divided by its sum along `axis`.

    With `use_length`, only the first `length` items of each row take part, and the rest give 0.
    """

    axis: int = -1
    temperature: float | None = None
    dtype: np.dtype | None = None
    use_length: bool = False
    log: ClassVar[bool] = False
    sign: ClassVar[int] = 1

    @property
    def scale(self) -> float:
        return self.sign / (self.temperature or 1)

    def check(self) -> None:
        self.require(self.temperature != 0, "temperature cannot be 0")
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
        settings = {"axis": self.axis, "log": self.log, "scale": self.scale}
        return F._softmax_backward(g, F.output, **settings).astype(data.dtype)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(inputs[0], self.axis)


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

    def _rows(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape if self.mode == "channel" else (int(np.prod(shape[:-1])), shape[-1])

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return softmax(data.reshape(self._rows(data.shape)), 1)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        g, y = g.reshape(self._rows(data.shape)), F.output.reshape(self._rows(data.shape))
        return F._softmax_backward(g, y, axis=1, log=False, scale=1).reshape(data.shape)


@register("_softmax_backward")
class SoftmaxBackward(Op):
    """The gradient of `softmax(scale * data)`, or of its logarithm, from the output."""

    axis: int
    log: bool
    scale: float

    def infer(self, s: Equations, head: Operand, output: Operand) -> tuple[Dim, ...]:
        return s.same(head, output, s.out)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return _work(inputs[0], self.axis)

    def numpy(self, head: np.ndarray, output: np.ndarray) -> np.ndarray:
        g, y = head.astype(np.float64), output.astype(np.float64)
        if self.log:
            return self.scale * (g - np.exp(y) * g.sum(self.axis, keepdims=True))
        return self.scale * y * (g - (g * y).sum(self.axis, keepdims=True))

    def grad(self, F: Builder, g: Term, head: Term, output: Term) -> list[Term]:
        def total(x: Term) -> Term:
            return F.sum(x, axis=self.axis, keepdims=True)

        g = g * self.scale
        if self.log:
            weighted = F.pointwise(lambda g, y: g * p.exp(y), g, output)
            return [g - total(weighted), -weighted * total(head)]
        along = total(g * output)
        return [output * (g - along), g * (head - total(head * output)) - head * along]
