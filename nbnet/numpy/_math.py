"""Functions of `np` arrays."""

from collections.abc import Callable
from typing import Any

from .._core.ir.op import make
from .._core.ir.spec import FLOAT32
from ._ndarray import ndarray


def _elementwise(name: str, floats: bool = True) -> Callable[..., ndarray]:
    op = make(name)

    def function(x: ndarray, out: ndarray | None = None) -> ndarray:
        source = x.astype(FLOAT32) if floats and x.dtype.kind != "f" else x
        return source._apply(op, out=None if out is None else [out])

    function.__name__ = function.__qualname__ = name
    function.__doc__ = type(op).__doc__
    return function


abs, square = _elementwise("abs", floats=False), _elementwise("square", floats=False)
exp, log, sqrt = _elementwise("exp"), _elementwise("log"), _elementwise("sqrt")
sin, cos, tanh = _elementwise("sin"), _elementwise("cos"), _elementwise("tanh")


def sum(
    a: ndarray, axis: Any = None, dtype: Any = None, keepdims: bool = False, *, out: Any = None
) -> ndarray:
    """The sum over `axis`, or over everything."""
    return a.sum(axis, dtype, out, keepdims)


def prod(
    a: ndarray, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The product over `axis`, or over everything."""
    return a.prod(axis, dtype, out, keepdims)


def mean(
    a: ndarray, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> ndarray:
    """The mean over `axis`, or over everything."""
    return a.mean(axis, dtype, out, keepdims)


def max(a: ndarray, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The largest value over `axis`, or over everything."""
    return a.max(axis, out, keepdims)


def min(a: ndarray, axis: Any = None, keepdims: bool = False, out: Any = None) -> ndarray:
    """The smallest value over `axis`, or over everything."""
    return a.min(axis, out, keepdims)


def reshape(a: ndarray, newshape: Any) -> ndarray:
    """A copy in another shape, in which one size may be -1."""
    return a.reshape(newshape)


def transpose(a: ndarray, axes: Any = None) -> ndarray:
    """A copy with the axes in the given order, or reversed."""
    return a.transpose(axes)
