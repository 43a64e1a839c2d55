"""Activation functions."""

from collections.abc import Callable
from typing import Any, Literal

from ..ir.op import register
from .pointwise import Pointwise, elementwise
from .scalar import primitives as p
from .scalar.formula import Expr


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

    def slope(self, g: Expr, data: Expr, y: Expr) -> Any:
        return _ACTIVATIONS[self.act_type][1](g, data, y)
