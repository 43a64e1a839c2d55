"""The one way in which an operator calls code that the user wrote."""

from collections.abc import Callable
from typing import Any

from .._core import UserCodeError


def call_user(
    who: str, method: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """`function(...)`. Its errors name `who` and `method`, and keep their tracebacks as causes."""
    try:
        return function(*args, **kwargs)
    except Exception as error:
        raise UserCodeError(f"{who} failed in {method}: {type(error).__name__}: {error}") from error
