"""Elementwise operators, which are all printed from their formulas, and casts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import ArgumentError, cast_scalar
from .._core.operators import LEAVES, Op, Pointwise
from ._registry import converts
from ._writer import ONLY_IN_FLOAT32, NotExportableError, Tensor, Writer, where

_TRIGONOMETRY = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_ARITHMETIC = ("add", "sub", "mul", "div", "neg", "abs", "and", "or", "not", "where")
_FUNCTIONS = ("pow", "floor", "ceil", "sqrt", "exp", "log", "sigmoid", "erf", *_TRIGONOMETRY)
_ORDER = {
    "lt": "Less",
    "le": "LessOrEqual",
    "gt": "Greater",
    "ge": "GreaterOrEqual",
    "eq": "Equal",
    "maximum": "Max",
    "minimum": "Min",
}
_DIRECT = {name: name.title() for name in (*_ARITHMETIC, *_FUNCTIONS)} | _ORDER
_DIRECT |= {f"arc{name}": f"A{name}" for name in _TRIGONOMETRY}


def _equal(a: Tensor, b: Any) -> Tensor:
    return a.apply("Equal", b if isinstance(b, Tensor) else a.typed(b))


def _modulo(a: Tensor, b: Tensor) -> Tensor:
    if a.dtype.kind != "f":
        return a.apply("Mod", b)
    rest = a.apply("Mod", b, fmod=1)  # for floats there is only the kind with `a`'s sign
    return where(rest.apply("Sign") * b < 0, rest + b, rest)


def _hypot(a: Tensor, b: Tensor) -> Tensor:
    """The squares themselves may overflow or vanish."""
    a, b = a.apply("Abs"), b.apply("Abs")
    large, small = where(a < b, b, a), where(a < b, a, b)
    ratio = small / where(_equal(large, 0), a.typed(1), large)
    is_infinite = _equal(a, np.inf).apply("Or", _equal(b, np.inf))
    return where(is_infinite, a.typed(np.inf), large * (ratio * ratio + 1).apply("Sqrt"))


def _whole_power(base: Tensor, exponent: Tensor) -> Tensor:
    """By squaring, since a runtime's own goes through floats and loses digits."""
    if exponent.values is not None and exponent.values.shape == () and exponent.values > 0:
        result = base
        for bit in f"{int(exponent.values):b}"[1:]:
            result = result * result * base if bit == "1" else result * result
        return result
    result = where(_equal(exponent.apply("Mod", base.typed(2)), 1), base, base.typed(1))
    for _ in range(5):  # the further bits of any exponent whose power is not too large
        base, exponent = base * base, exponent // 2
        is_odd = _equal(exponent.apply("Mod", base.typed(2)), 1)
        result = result * where(is_odd, base, base.typed(1))
    return where(exponent > 1, result * base, result)  # with a base of 0 or 1


# The next two divide by the rounded argument, which keeps them accurate near 0.
def _log1p(x: Tensor) -> Tensor:
    rounded = x + 1
    plain = rounded.apply("Log")
    exact = where(_equal(rounded, 1), x, plain * (x / (rounded - 1)))
    return where(x.apply("Abs") < 0.5, exact, plain)


def _expm1(x: Tensor) -> Tensor:
    rounded = x.apply("Exp")
    plain = rounded - 1
    exact = where(_equal(rounded, 1), x, plain * (x / rounded.apply("Log")))
    return where(x.apply("Abs") < 0.5, exact, plain)


_COMPOSED: dict[str, Callable[..., Tensor]] = {
    "ne": lambda a, b: _equal(a, b).apply("Not"),
    "mod": _modulo,
    "hypot": _hypot,
    "trunc": lambda x: where(x < 0, x.apply("Ceil"), x.apply("Floor")),
    "cbrt": lambda x: x.apply("Sign") * x.apply("Abs") ** (1 / 3),
    "log2": lambda x: x.apply("Log") / math.log(2),
    "log10": lambda x: x.apply("Log") / math.log(10),
    "log1p": _log1p,
    "expm1": _expm1,
}


def _is_printable(op: Pointwise) -> bool:
    kinds = {step[0] for step in op.formula.steps}
    return kinds <= {*_DIRECT, *_COMPOSED, *LEAVES} and not op.mutated_inputs()


def is_never_printable(kind: type[Op]) -> bool:
    """Whether this is an elementwise operator that ONNX cannot express, whatever its numbers."""
    if not issubclass(kind, Pointwise):
        return False
    try:
        op = kind.create(dict.fromkeys(kind.scalar_names, 1))
    except ArgumentError:  # its formula depends on further attributes
        return False
    return not _is_printable(op)


@converts(Pointwise)
def formula(w: Writer, op: Pointwise, *inputs: Tensor) -> list[Tensor]:
    if not _is_printable(op):
        raise NotExportableError
    work = inputs[0].dtype
    is_one_step = not op.scalars and sum(step[0] not in LEAVES for step in op.formula.steps) < 2
    if work.itemsize < 4 and not (work.kind == "f" and is_one_step):
        work = np.dtype("float32" if work.kind == "f" else "int32")
    values: list[Tensor] = []
    for kind, *arguments in op.formula.steps:
        if kind == "input":
            value = inputs[arguments[0]].cast(work)
        elif kind == "scalar":
            value = w.constant(np.array(cast_scalar(op.scalars[arguments[0]], work), work))
        elif kind == "const":
            is_kept = work.kind == "f" or float(arguments[0]).is_integer()
            value = w.constant(np.array(float(arguments[0]), work if is_kept else np.float64))
        else:
            value = _primitive(w, kind, [values[index] for index in arguments])
        values.append(value)
    results = [values[index] for index in op.formula.results]
    if len(op.formula.uses("input")) < len(inputs):  # as in `zeros_like`
        return [result.apply("Expand", w.result_sizes()) for result in results]
    return results


def _primitive(w: Writer, kind: str, operands: list[Tensor]) -> Tensor:
    if kind != "where" and len({each.dtype for each in operands}) > 1:  # integer and fraction
        operands = [each.cast("float64") for each in operands]
    x = operands[0]
    if x.dtype.kind == "i" and kind in ("floor", "ceil", "trunc"):
        return x
    if x.dtype.kind == "i" and kind == "pow":
        return _whole_power(*operands)
    if x.dtype == np.float64 and kind == "tan":
        return x.apply("Sin") / x.apply("Cos")
    if _DIRECT.get(kind) in ONLY_IN_FLOAT32 and x.dtype.itemsize > 4 >= w.results[0].dtype.itemsize:
        return x.cast("float32").apply(_DIRECT[kind]).cast(x.dtype)  # which is all that is kept
    if kind == "where":
        return where(*operands)
    if kind in _COMPOSED:
        return _COMPOSED[kind](*operands)
    last = operands[-1]
    is_zero = last.values is not None and last.values.shape == () and last.values == 0
    if kind == "maximum" and is_zero and last.dtype.kind == "f":
        return operands[0].apply("Relu")  # which runtimes fuse with a convolution
    return w.node(_DIRECT[kind], *operands)


@converts("clip")
def clip(w: Writer, op: Any, data: Tensor) -> Any:
    if data.dtype.kind != "f" or op.a_min > op.a_max:
        return formula(w, op, data)
    return data.apply("Clip", data.typed(op.a_min), data.typed(op.a_max))


@converts("LeakyReLU")
def leaky_relu(w: Writer, op: Any, data: Tensor, gamma: Tensor | None = None) -> Any:
    if gamma is not None:
        return data.apply("PRelu", gamma.reshape(op._lined_up(tuple(gamma.sizes()), data.ndim)))
    if op.act_type == "elu" and data.dtype == np.float64:
        return formula(w, op, data)
    if op.act_type == "rrelu":
        no_slopes = w.node("Expand", data.typed(0), data.sizes())  # none are drawn in prediction
        return [data.apply("LeakyRelu", alpha=(op.lower_bound + op.upper_bound) / 2), no_slopes]
    if op.act_type in ("leaky", "elu"):
        return data.apply("Elu" if op.act_type == "elu" else "LeakyRelu", alpha=float(op.slope))
    return formula(w, op, data)


@converts("Cast", "amp_cast", "amp_multicast", "cast_storage")
def cast(w: Writer, op: Any, *data: Tensor) -> list[Tensor]:
    return list(data)  # every result is cast to its inferred type


@converts("where")
def choose(w: Writer, op: Any, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return where(condition.cast(bool).unsqueeze(range(condition.ndim, x.ndim)), x, y)


@converts("_contrib_div_sqrt_dim")
def divide_by_root_of_size(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data / w.number(data.size(-1), data.dtype).apply("Sqrt")
