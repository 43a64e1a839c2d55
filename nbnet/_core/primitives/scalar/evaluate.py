"""A formula printed as a NumPy function."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ir.dtype import BOOL, INT32, DType
from ..exact import cast_scalar
from .formula import CONDITIONS, Formula
from .primitives import PRIMITIVES

_TRUTHS = [("const", "1.0"), ("const", "0.0")]


def _is_logic(formula: Formula) -> bool:
    """Whether every step of it gives a bool, if its inputs are bools."""
    return all(
        step[0] in {*CONDITIONS, "where", "input"} or step in _TRUTHS for step in formula.steps
    )


@functools.lru_cache(maxsize=2048)
def numpy_function(formula: Formula, dtype: DType) -> Callable[..., Any]:
    """`f(inputs, scalars)` for arrays of one type. Several results come as a tuple."""
    # NumPy refuses some arithmetic on bool.
    work = (INT32 if dtype is BOOL and not _is_logic(formula) else dtype).dtype
    scope: dict[str, Any] = {"work": work, "cast_scalar": cast_scalar}
    lines = ["def evaluate(inputs, scalars):"]
    for index, (kind, *arguments) in enumerate(formula.steps):
        if kind == "const":
            value = float(arguments[0])
            exact = work.kind == "f" or value.is_integer()
            number = (
                np.array(value if work.kind == "f" else int(value)).astype(work)
                if exact
                else np.float64(value)
            )
            # A ufunc takes an array sooner than a number, and this one cannot be written to.
            scope[f"v{index}"] = np.broadcast_to(number, ())
            continue
        if kind == "input":
            text = f"inputs[{arguments[0]}]" + ("" if work == dtype else ".astype(work)")
        elif kind == "scalar":
            text = f"cast_scalar(scalars[{arguments[0]}], work)"
        elif kind == "where" and [formula.steps[i] for i in arguments[1:]] == _TRUTHS:
            text = f"v{arguments[0]}.astype(work)"  # many times quicker than choosing
        else:
            scope[f"{kind}_"] = PRIMITIVES[kind].numpy
            text = f"{kind}_({', '.join(f'v{i}' for i in arguments)})"
        lines.append(f"    v{index} = {text}")
    lines.append(f"    return {', '.join(f'v{i}' for i in formula.results)}")
    exec("\n".join(lines), scope)
    return scope["evaluate"]
