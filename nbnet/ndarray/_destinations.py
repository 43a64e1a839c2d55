"""Operators that need more of `ctx` or `out` than a place for their result."""

import functools
from collections.abc import Callable
from typing import Any

from .._core.ir.errors import ArgumentError
from .._core.ir.op import lookup
from ..context import Context, _device_of
from . import _internal
from ._operators import build
from .ndarray import NDArray


def _on_any_context(name: str) -> Callable[..., Any]:
    """Other operators refuse a `ctx` whose memory is not their input's. These read no values."""
    plain = build(name, lookup(name))

    @functools.wraps(plain)
    def function(*args: Any, ctx: Context | None = None, **kwargs: Any) -> Any:
        if ctx is None:
            return plain(*args, **kwargs)
        if (out := kwargs.pop("out", None)) is not None:
            if out.context != Context(*_device_of(ctx)):
                raise ArgumentError(f"{name}: `ctx` is {ctx}, but `out` is on {out.context}.")
            return plain(*args, **kwargs).copyto(out)
        return plain(*args, **kwargs).as_in_context(Context(*_device_of(ctx)))

    return function


def _remembering_overflow(name: str) -> Callable[..., Any]:
    """Without `init_output`, several calls gather their answers in one `out`."""
    kind = lookup(name)
    plain = build(name, kind)

    @functools.wraps(plain)
    def function(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        by_position = args[1] if len(args) == 2 and not kind.is_variadic() else None
        flag = kwargs.get("init_output", by_position)
        if not isinstance(out, NDArray) or flag is None or kind._parse("init_output", flag):
            return plain(*args, out=out, **kwargs)
        is_finite = plain(*args, **kwargs)
        return _internal.where(is_finite, out, is_finite, out=out)

    return function


zeros_like, ones_like = map(_on_any_context, ("zeros_like", "ones_like"))
all_finite, multi_all_finite = map(_remembering_overflow, ("all_finite", "multi_all_finite"))
