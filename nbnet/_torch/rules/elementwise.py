"""Functions of each element, activations among them."""

import math
import operator
from collections.abc import Callable
from typing import Any

from ... import numpy as np
from ...numpy._call import Tensor, apply, is_tensor
from ._registry import RULES, cast, like, lined_up, rule, without_gradient


def _unary(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x: function(x)


def _binary(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, y: function(x, y)


def _named(name: str, **attributes: Any) -> Callable[..., Tensor]:
    return lambda x: apply(name, x, **attributes)


_UNARY = {"neg": "negative", "round": "rint", "bitwise_not": "invert"}
_UNARY |= {f"a{x}": f"arc{x}" for x in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_SAME_UNARY = """abs ceil cos cosh exp exp2 expm1 floor isfinite isinf isnan log log10 log1p log2
    logical_not reciprocal sign signbit sin sinh sqrt tan tanh trunc"""
_BINARY = {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater"}
_BINARY |= {"ge": "greater_equal", "atan2": "arctan2", "remainder": "mod", "pow": "power"}
_BINARY |= {"__lshift__": "left_shift", "__rshift__": "right_shift"}
_SAME_BINARY = """bitwise_and bitwise_or bitwise_xor copysign floor_divide fmax fmin fmod hypot
    logaddexp logical_and logical_or logical_xor maximum minimum"""
_UNARY |= {name: name for name in _SAME_UNARY.split()}
_BINARY |= {name: name for name in _SAME_BINARY.split()}
RULES.update({name: _unary(getattr(np, ours)) for name, ours in _UNARY.items()})
RULES.update({name: _binary(getattr(np, ours)) for name, ours in _BINARY.items()})
RULES.update({x: _named(x) for x in ("erf", "erfinv", "rsqrt", "sigmoid", "silu", "relu")})
RULES["lgamma"] = _named("gammaln")

# On the parts of a result, and on numbers that come from the values of an array.
_PYTHON = "getitem add sub mul floordiv truediv mod neg eq ne lt le gt ge"
RULES.update({f"python.{name}": getattr(operator, name) for name in _PYTHON.split()})
RULES.update({"python.sym_max": max, "python.sym_min": min, "python.sym_float": float})


@rule("add")
def add(x: Tensor, y: Any, alpha: Any = 1) -> Tensor:
    if x.dtype == bool:
        return np.logical_or(x, y)
    return x + (y if alpha == 1 else y * alpha)


@rule("sub")
def subtract(x: Tensor, y: Any, alpha: Any = 1) -> Tensor:
    return x - (y if alpha == 1 else y * alpha)


@rule("mul")
def multiply(x: Tensor, y: Any) -> Tensor:
    return np.logical_and(x, y) if x.dtype == bool else x * y


@rule("div")
def divide(x: Tensor, y: Any, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "trunc":
        return np.floor_divide(x - np.fmod(x, y), y)
    return np.floor_divide(x, y) if rounding_mode == "floor" else x / y


@rule("where")
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return np.where(condition, x, y)


@rule("masked_fill")
def masked_fill(x: Tensor, mask: Tensor, value: Any) -> Tensor:
    return np.where(mask, like(value, x), x)


@rule("clamp")
def clamp(x: Tensor, low: Any, high: Any) -> Tensor:
    """At a bound, the gradient goes to `x`."""
    x = x if low is None else np.where(x < low, like(low, x), x)
    return x if high is None else np.where(x > high, like(high, x), x)


@rule("hardtanh")
def hardtanh(x: Tensor, low: float, high: float) -> Tensor:
    """At a bound, there is no gradient."""
    frozen = without_gradient(held := np.clip(x, low, high))
    return np.where(x <= low, frozen, np.where(x >= high, frozen, held))


@rule("hardsigmoid")
def hardsigmoid(x: Tensor) -> Tensor:
    return apply("hard_sigmoid", x, alpha=1 / 6, beta=0.5)


@rule("hardswish")
def hardswish(x: Tensor) -> Tensor:
    return x * hardsigmoid(x)


@rule("gelu")
def gelu(x: Tensor, *, approximate: str) -> Tensor:
    return (
        apply("gelu_tanh", x) if approximate == "tanh" else apply("LeakyReLU", x, act_type="gelu")
    )


@rule("leaky_relu")
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return apply("LeakyReLU", x, act_type="leaky", slope=slope)


@rule("prelu", "_prelu_kernel")
def prelu(x: Tensor, weight: Tensor) -> Tensor:
    slopes = lined_up(weight, 1, x.ndim) if x.ndim > 1 and weight.ndim == 1 else weight
    return np.where(x > 0, x, x * slopes)


@rule("elu")
def elu(x: Tensor, alpha: float, scale: float, input_scale: float) -> Tensor:
    if (scale, input_scale) == (1, 1):
        return apply("LeakyReLU", x, act_type="elu", slope=alpha)
    below = np.expm1(np.where(x > 0, like(0, x), x) * input_scale) * alpha
    return np.where(x > 0, x, below) * scale


@rule("softplus")
def softplus(x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = x * beta
    return np.where(scaled > threshold, x, apply("Activation", scaled, act_type="softrelu") / beta)


@rule("log_sigmoid")
def log_sigmoid(x: Tensor) -> Tensor:
    return -apply("Activation", -x, act_type="softrelu")


@rule("erfc")
def erfc(x: Tensor) -> Tensor:
    """Far out, `1 - erf` has no digits left, and Laplace's continued fraction takes over."""
    x = cast(x, "float64")
    fraction = far = np.clip(x, 3, 30)
    for term in range(24, 0, -1):
        fraction = far + term / 2 / fraction
    tail = np.exp(-far * far) / (math.sqrt(math.pi) * fraction)
    return np.where(x > 3, tail, 1 - apply("erf", x))


@rule("round.decimals")
def round_to(x: Tensor, *, decimals: int) -> Tensor:
    return np.rint(x * math.pow(10, decimals)) / math.pow(10, decimals)


@rule("clone", "alias", "lift_fresh_copy", "_to_copy")
def same(x: Tensor, *, dtype: Any = None) -> Tensor:
    return x


@rule("detach")
def detach(x: Tensor) -> Tensor:
    return without_gradient(x)


@rule("copy")
def copy(target: Tensor, source: Any, non_blocking: bool) -> Tensor:
    source = like(source, target)
    fits = is_tensor(source) and source.shape == target.shape
    return source if fits else np.broadcast_to(source, target.shape)
