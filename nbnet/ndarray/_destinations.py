"""Operators that need more of `ctx` or `out` than a place for their result."""

import functools
from collections.abc import Callable
from typing import Any

from .._core import ArgumentError, Handle, invoke, make
from .._core.operators import Op
from .._frontend.nesting import leaves
from ..context import Context, _device_of

Function = Callable[..., Any]


def check_context(who: str, ctx: Context | None, out: Any) -> None:
    """A result cannot be both on `ctx` and in an `out` that is elsewhere."""
    for each in leaves(out, Handle) if ctx is not None else ():
        if each.context != Context(*_device_of(ctx)):
            raise ArgumentError(f"{who}: `ctx` is {ctx}, but `out` is on {each.context}.")


def _on_any_context(plain: Function, kind: type[Op]) -> Function:
    """Other operators refuse a `ctx` whose memory is not their input's. These read no values."""

    @functools.wraps(plain)
    def function(*args: Any, ctx: Context | None = None, **kwargs: Any) -> Any:
        if ctx is None:
            return plain(*args, **kwargs)
        if (out := kwargs.pop("out", None)) is not None:
            check_context(kind.name, ctx, out)
            return plain(*args, **kwargs).copyto(out)
        return plain(*args, **kwargs).as_in_context(Context(*_device_of(ctx)))

    return function


def _remembering_overflow(plain: Function, kind: type[Op]) -> Function:
    """Without `init_output`, several calls gather their answers in one `out`."""

    @functools.wraps(plain)
    def function(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        by_position = args[1] if len(args) == 2 and not kind.is_variadic() else None
        flag = kwargs.get("init_output", by_position)
        earlier = leaves(out, Handle)
        if len(earlier) != 1 or flag is None or kind._parse("init_output", flag):
            return plain(*args, out=out, **kwargs)
        is_finite = plain(*args, **kwargs)
        invoke(make("where"), [is_finite, *earlier, is_finite], type(is_finite), earlier)
        return out

    return function


WRAPPERS = {
    "zeros_like": _on_any_context,
    "ones_like": _on_any_context,
    "all_finite": _remembering_overflow,
    "multi_all_finite": _remembering_overflow,
}
