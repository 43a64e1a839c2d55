"""Classic operators under the names that `npx` has for them."""

import functools
from collections.abc import Callable
from typing import Any

from ..numpy._call import makes_symbol


def for_np(arrays: Any, symbols: Any, op: str, name: str = "") -> Callable[..., Any]:
    """The function `op` of whichever of the two modules suits the arguments, giving `np` values."""

    @functools.wraps(getattr(arrays, op))
    def function(*args: Any, **kwargs: Any) -> Any:
        is_symbolic = makes_symbol(*args, *kwargs.values())
        result = getattr(symbols if is_symbolic else arrays, op)(*args, **kwargs)
        if isinstance(result, list) or (is_symbolic and len(result._outputs) > 1):
            return [each.as_np_ndarray() for each in result]
        return result.as_np_ndarray()

    function.__name__ = function.__qualname__ = name or op
    return function
