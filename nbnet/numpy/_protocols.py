"""What NumPy's own functions do when they are given an `np` array."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .._frontend.nesting import CONTAINERS, leaves
from . import _functions as np
from . import linalg
from ._host import on_host

_NAMESPACES = {"numpy": np, "numpy.linalg": linalg}
_DIFFERENT = ("svd",)  # MXNet's is the reduced one


def call_ufunc(ufunc: numpy.ufunc, method: str, inputs: Sequence[Any], kwargs: Any) -> Any:
    """nbnet's function of that name for a plain call, and otherwise NumPy's."""
    ours = getattr(np, ufunc.__name__, None) if method == "__call__" else None
    outs = kwargs.get("out", ())
    if ours is None or set(kwargs) - {"out"} or any(type(x) is numpy.ndarray for x in outs):
        return on_host(getattr(ufunc, method), inputs, kwargs)
    # NumPy passes its scalars as 0-d arrays.
    return ours(*(x[()] if type(x) is numpy.ndarray else x for x in inputs), **kwargs)


def call_function(function: Any, args: Sequence[Any], kwargs: Any) -> Any:
    """nbnet's function of that name if it takes these arguments, and otherwise NumPy's."""
    ours = getattr(_NAMESPACES.get(function.__module__), function.__name__, None)
    is_mixed = any(x.ndim for x in leaves((args, kwargs), numpy.ndarray, CONTAINERS))
    if ours is None or is_mixed or function.__name__ in _DIFFERENT or hasattr(ours, "on_host"):
        return on_host(function, args, kwargs)
    try:
        ours_args, ours_kwargs = _by_name(function, ours, args, kwargs)
        _signature(ours).bind(*ours_args, **ours_kwargs)
    except TypeError:
        return on_host(function, args, kwargs)
    return ours(*ours_args, **ours_kwargs)


@functools.cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def _by_name(theirs: Any, ours: Any, args: Sequence[Any], kwargs: Any) -> tuple[Any, Any]:
    """`take` and a few reductions have their later arguments in another order."""
    if ours is not np.take and "keepdims" not in _signature(ours).parameters:
        return args, kwargs
    names = list(_signature(theirs).parameters)
    named = dict(zip(names[1:], args[1:], strict=False)) | kwargs
    return args[:1], {name: value for name, value in named.items() if value is not numpy._NoValue}
