"""Arithmetic, logic, casts and activations."""

import functools
from collections.abc import Callable
from typing import Any

import numpy

from .... import numpy as np
from ...._core import UnsupportedError
from ....numpy._call import apply
from ..registry import chosen, rule
from ..values import (
    Either,
    Host,
    Tensor,
    as_tensor,
    cast,
    is_float,
    is_host,
    type_of,
    type_with_code,
)

# By ONNX's name, that in NumPy.
_UNARY = {
    "Abs": "abs", "Neg": "negative", "Sign": "sign", "Ceil": "ceil", "Floor": "floor",
    "Round": "rint", "Reciprocal": "reciprocal", "Sqrt": "sqrt", "Exp": "exp", "Expm1": "expm1",
    "Log": "log", "Log1p": "log1p", "Sin": "sin", "Cos": "cos", "Tan": "tan", "Sinh": "sinh",
    "Cosh": "cosh", "Tanh": "tanh", "Asin": "arcsin", "Acos": "arccos", "Atan": "arctan",
    "Asinh": "arcsinh", "Acosh": "arccosh", "Atanh": "arctanh", "IsNaN": "isnan",
    "Not": "logical_not", "BitwiseNot": "invert",
}  # fmt: skip
_FOLDED = {
    "Add": "add", "Sum": "add", "Sub": "subtract", "Mul": "multiply", "Max": "maximum",
    "Min": "minimum", "Equal": "equal", "Less": "less", "Greater": "greater",
    "LessOrEqual": "less_equal", "GreaterOrEqual": "greater_equal", "And": "logical_and",
    "Or": "logical_or", "Xor": "logical_xor", "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or", "BitwiseXor": "bitwise_xor",
}  # fmt: skip
_ACTIVATIONS = {"Relu": "relu", "Sigmoid": "sigmoid", "Softsign": "softsign", "Erf": "erf"}


def _unary(name: str) -> Callable[..., Any]:
    def compute(xp: Any, x: Tensor) -> Any:
        return getattr(xp, name)(x)

    return compute


def _folded(name: str) -> Callable[..., Any]:
    def compute(xp: Any, *inputs: Tensor) -> Any:
        return functools.reduce(getattr(xp, name), inputs)

    return compute


def _activation(name: str) -> Callable[..., Any]:
    def compute(x: Tensor) -> Any:
        return cast(apply(name, x), x.dtype)

    return compute


for _table, _make in (_UNARY, _unary), (_FOLDED, _folded), (_ACTIVATIONS, _activation):
    for _kind, _name in _table.items():
        rule(_kind)(_make(_name))


@rule("Div")
def divide(xp: Any, a: Tensor, b: Tensor) -> Any:
    if is_float(a):
        return a / b
    if xp is numpy:
        return numpy.frompyfunc(_toward_zero, 2, 1)(a, b) if _has_sizes(a, b) else _quotient(a, b)
    return _quotient(a, b)


def _has_sizes(*arrays: numpy.ndarray) -> bool:
    return any(each.dtype == object for each in arrays)


def _toward_zero(a: Any, b: Any) -> Any:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _quotient(a: Any, b: Any) -> Any:
    floor = a // b
    return floor + ((floor < 0) & (floor * b != a)).astype(floor.dtype)


@rule("Mod")
def remainder(xp: Any, a: Tensor, b: Tensor, *, fmod: int = 0) -> Any:
    return xp.fmod(cast(a, type_of(a)), b) if fmod else xp.mod(a, b)


@rule("Pow")
def power(x: Either, exponent: Either) -> Any:
    if is_host(x) and is_host(exponent):
        return numpy.power(x.astype(type_of(x)), exponent.astype(type_of(exponent))).astype(
            type_of(x)
        )
    x = as_tensor(x)
    if is_float(x) and is_host(exponent) and not exponent.ndim:
        return x * x if exponent == 2 else x ** float(exponent)
    exponent = as_tensor(exponent)
    if is_float(x) != is_float(exponent):
        return cast(x.astype("float64") ** exponent.astype("float64"), x.dtype)
    return cast(x**exponent, x.dtype)


@rule("Mean")
def mean(*inputs: Tensor) -> Any:
    return functools.reduce(np.add, inputs) / len(inputs)


@rule("BitShift")
def shift(x: Tensor, amount: Tensor, *, direction: str) -> Any:
    """Bits that leave are lost, where `np` would raise. A negative amount moves all of them out."""
    limits, zero = numpy.iinfo(type_of(x)), np.zeros_like(x)
    fits, places = (amount >= 0) & (amount < limits.bits), np.clip(amount, 0, limits.bits - 1)
    if not chosen({"LEFT": True, "RIGHT": False}, direction):
        return np.where(fits, x >> places, np.where(x < 0, ~zero, zero))
    moved = (x & (np.full_like(x, limits.max) >> places)) << places
    if limits.min:
        is_negative = (x >> (limits.bits - 1 - places)) & 1 == 1
        moved = np.where(is_negative, moved | limits.min, moved)
    return np.where(fits, moved, zero)


@rule("BitCast")
def reinterpret(x: Host, *, to: int) -> Any:
    if type_with_code(to).itemsize != type_of(x).itemsize:
        raise UnsupportedError(f"The bits of {type_of(x)} do not fit {type_with_code(to)}.")
    return x.astype(type_of(x)).view(type_with_code(to))


@rule("IsInf")
def is_infinite(x: Tensor, *, detect_negative: int = 1, detect_positive: int = 1) -> Any:
    return np.isinf(x) & np.where(x < 0, bool(detect_negative), bool(detect_positive)).astype(bool)


@rule("Where")
def where(xp: Any, condition: Tensor, a: Tensor, b: Tensor) -> Any:
    return xp.where(condition, a, b)


@rule("Clip")
def clip(xp: Any, x: Tensor, min: Tensor = None, max: Tensor = None) -> Any:
    x = x if min is None else xp.maximum(x, min)
    return x if max is None else xp.minimum(x, max)


@rule("Cast")
def cast_to(xp: Any, x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Any:
    """`saturate` and `round_mode` concern only 8-bit floats, which are refused."""
    return cast(x, type_with_code(to))


@rule("CastLike")
def cast_like(x: Either, like: Either, *, saturate: int = 1, round_mode: str = "up") -> Any:
    return cast(x, type_of(like))


@rule("Softplus")
def softplus(x: Tensor) -> Any:
    return apply("Activation", x, act_type="softrelu")


@rule("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Any:
    return apply("LeakyReLU", x, act_type="leaky", slope=alpha)


@rule("Elu")
def elu(x: Tensor, *, alpha: float = 1) -> Any:
    return apply("LeakyReLU", x, act_type="elu", slope=alpha)


@rule("Selu")
def selu(x: Tensor, *, alpha: float = 1.67326319217682, gamma: float = 1.05070102214813) -> Any:
    return elu(x, alpha=alpha) * gamma


@rule("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Any:
    return np.where(x < 0, x * slope, x)


@rule("HardSigmoid")
def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Any:
    return apply("hard_sigmoid", x, alpha=alpha, beta=beta)


@rule("Gelu")
def gelu(x: Tensor, *, approximate: str = "none") -> Any:
    if chosen({"none": False, "tanh": True}, approximate):
        return apply("gelu_tanh", x)
    return apply("LeakyReLU", x, act_type="gelu")
