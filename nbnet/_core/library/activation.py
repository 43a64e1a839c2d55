"""Activation functions."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.pointwise import Pointwise, elementwise
from ..primitives.random_bits import RANDOM_BITS
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term


# Reading y rather than x lets the output take the input's buffer.
def _relu_slope(g: Expr, x: Expr, y: Expr) -> Expr:
    return g * p.sign(y)


@elementwise(grad=_relu_slope)
def relu(data: Expr) -> Expr:
    """`max(data, 0)`. Its gradient at 0 is 0."""
    return p.maximum(data, 0)


def _softsign_slope(g: Expr, x: Expr, y: Expr) -> Expr:
    return g / ((1 + abs(x)) * (1 + abs(x)))


@elementwise(grad=_softsign_slope)
def softsign(data: Expr) -> Expr:
    """`data / (1 + abs(data))`."""
    return data / (1 + abs(data))


def softplus(x: Expr) -> Expr:
    return p.maximum(x, 0) + p.log1p(p.exp(-abs(x)))


# The function and the gradient of each kind.
_ACTIVATIONS: dict[str, tuple[Callable[..., Expr], Callable[..., Expr]]] = {
    "relu": (relu, _relu_slope),
    "sigmoid": (p.sigmoid, lambda g, x, y: g * y * (1 - y)),
    "tanh": (p.tanh, lambda g, x, y: g * (1 - y * y)),
    "softrelu": (softplus, lambda g, x, y: -g * p.expm1(-y)),
    "softsign": (softsign, _softsign_slope),
}


@register("Activation")
class Activation(Pointwise):
    """The activation function named by `act_type`. `softrelu` is `log(1 + exp(data))`."""

    act_type: Literal["relu", "sigmoid", "tanh", "softrelu", "softsign"]

    def body(self, data: Expr) -> Expr:
        return _ACTIVATIONS[self.act_type][0](data)

    def gradient(self, g: Expr, data: Expr, y: Expr) -> Any:
        return _ACTIVATIONS[self.act_type][1](g, data, y)


@elementwise()
def hard_sigmoid(data: Expr, *, alpha: Any = 0.2, beta: Any = 0.5) -> Expr:
    """`alpha * data + beta`, held between 0 and 1."""
    line = alpha * data + beta
    return p.where(line >= 1, 1, p.where(line <= 0, 0, line))


@elementwise()
def smooth_l1(data: Expr, *, scalar: Any = 1) -> Expr:
    """`(scalar * data)**2 / 2` within `1 / scalar**2` of 0, going on with slope 1 beyond."""
    square = scalar * scalar
    return p.where(abs(data) > 1 / square, abs(data) - 0.5 / square, 0.5 * data * data * square)


@register("LeakyReLU")
class LeakyReLU(Op):
    """Activations that let something through below 0, chosen by `act_type`.

    There `leaky` is `slope * data`, `elu` is `slope * (exp(data) - 1)`, and `selu` a scaled `elu`.
    `prelu` learns a slope `gamma` for each channel. `rrelu` draws slopes between the two bounds
    in training, and gives them as a second output. `gelu` is `data` times its Gaussian quantile.
    """

    act_type: Literal["leaky", "elu", "selu", "gelu", "prelu", "rrelu"] = "leaky"
    slope: float = 0.25
    lower_bound: float = 0.125
    upper_bound: float = 0.334

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> Any:
        # The kinds share only their name, so each is a class of its own.
        kinds = {"prelu": _Learned, "rrelu": _Randomized}
        return super(LeakyReLU, kinds.get(str(given.get("act_type")), _Fixed)).create(given)

    def input_names(self) -> tuple[str, ...]:
        return ("data", "gamma") if self.act_type == "prelu" else ("data",)

    def infer(self, s: Equations, data: Operand, gamma: Operand | None = None) -> Any:
        return [s.same(data, *s.outs)] * len(s.outs)


_SELU_SCALE, _SELU_SLOPE = 1.0507009873554805, 1.6732632423543772


class _Fixed(LeakyReLU, Pointwise):  # type: ignore[misc]
    def body(self, data: Expr) -> Expr:
        if self.act_type == "gelu":
            return 0.5 * data * (1 + p.erf(data * math.sqrt(0.5)))
        if self.act_type == "leaky":
            return p.where(data > 0, data, self.slope * data)
        below = p.expm1(p.where(data > 0, 0, data))  # so that large values cannot overflow
        if self.act_type == "elu":
            return p.where(data > 0, data, self.slope * below)
        return _SELU_SCALE * p.where(data > 0, data, _SELU_SLOPE * below)


def _leak(x: Expr, slope: Expr) -> Expr:
    return p.where(x > 0, x, x * slope)


class _Learned(LeakyReLU, OnFloats):
    def infer(self, s: Equations, data: Operand, gamma: Any = None) -> tuple[Dim, ...]:
        shape = s.same(data, s.out)
        s.require(data.ndim > 0, "needs an input with at least one axis")
        channels = data[min(1, data.ndim - 1)]
        if not gamma.has_rank or (gamma.ndim == 1 and gamma[0].value != 1):
            s.match(gamma, channels=channels)
        elif gamma.ndim != 1:
            pairs = zip(gamma.sizes, data.sizes, strict=False)
            fits = gamma.ndim <= data.ndim and all(a in (1, b) for a, b in pairs)
            s.require(fits, "needs each size of gamma to be 1 or the input's, from the left")
        return shape

    @staticmethod
    def _lined_up(gamma: Shape, ndim: int) -> Shape:
        leading = (1, *gamma) if len(gamma) == 1 and ndim > 1 else gamma
        return leading + (1,) * (ndim - len(leading))

    def define(self, F: Builder, data: Term, gamma: Term) -> Term:
        return F.pointwise(_leak, data, gamma.reshape(self._lined_up(gamma.shape, data.ndim)))


class _Randomized(LeakyReLU, OnFloats):
    mode_dependent = True

    def check(self) -> None:
        self.require(self.lower_bound <= self.upper_bound, "lower_bound is above upper_bound")

    def output_names(self) -> tuple[str, ...]:
        return ("output", "mask")

    def is_seeded(self) -> bool:
        return self.training

    def define(self, F: Builder, data: Term) -> list[Term]:
        low, high = self.lower_bound, self.upper_bound
        if not self.training:
            return [F.pointwise(_leak, data, slope=(low + high) / 2), F.full(data.spec, 0)]
        bits = F._random_bits(F._seed(), shape=data.shape)
        slopes = (bits * ((high - low) / 2**RANDOM_BITS) + low).astype(data.dtype)
        return [F.pointwise(_leak, data, slopes), slopes]
