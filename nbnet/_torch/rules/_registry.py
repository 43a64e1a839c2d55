"""Which function stands for each operator, and what rules share."""

from collections.abc import Callable
from typing import Any, TypeVar

from ... import numpy as np
from ...numpy._call import Tensor, apply, is_tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])

# By `name` for all its overloads whose arguments fit, or by `name.overload`.
RULES: dict[str, Callable[..., Any]] = {}


def rule(*names: str) -> Callable[[_Function], _Function]:
    def add(function: _Function) -> _Function:
        RULES.update(dict.fromkeys(names, function))
        return function

    return add


def cast(x: Tensor, dtype: Any) -> Tensor:
    return x if dtype is None or x.dtype == dtype else x.astype(dtype)


def like(value: Any, other: Tensor) -> Tensor:
    """A number as an array of the type of `other`."""
    return cast(value, other.dtype) if is_tensor(value) else np.full((), value, other.dtype)


def without_gradient(x: Tensor) -> Tensor:
    return apply("BlockGrad", x)


def along(x: Tensor, axis: int, part: Any) -> Tensor:
    return x[(*[slice(None)] * (axis % x.ndim), part)]


def lined_up(vector: Tensor, axis: int, rank: int) -> Tensor:
    """Shaped to broadcast along `axis`."""
    return np.reshape(vector, (-1, *[1] * (rank - 1 - axis % rank)))
