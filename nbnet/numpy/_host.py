"""Functions that NumPy computes on copies of the values, so with no gradient and in no graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .._core import TYPES, AutogradError, Device, UnsupportedError, live_links, thread
from .._frontend.nesting import CONTAINERS, leaves, mapped
from ..context import _device_of
from ..ndarray import NDArray
from ._call import from_host, makes_symbol

# Their results are flat in their arguments, so that no gradient is lost.
_FLAT = frozenset(
    """
    allclose alltrue argpartition argwhere array_equal array_equiv count_nonzero digitize
    flatnonzero in1d isclose isin ix_ lexsort matrix_rank min_scalar_type nanargmax nanargmin ndim
    result_type searchsorted shape signbit size tril_indices_from triu_indices_from array2string
    array_repr array_str iscomplexobj isrealobj logical_and logical_or logical_xor can_cast
    """.split()  # noqa: SIM905
)
# NumPy's functions that write into their first argument.
_IN_PLACE = ("at", "copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask")


def on_host(function: Any, args: Sequence[Any], kwargs: dict[str, Any], name: str = "") -> Any:
    """What NumPy's `function` returns when it is given the arrays' values."""
    name, given = name or function.__name__, leaves((args, kwargs), within=CONTAINERS)
    if name == "__call__":
        name = function.__self__.__name__
    if makes_symbol(*given):
        raise UnsupportedError(f"{name} needs values, so a hybridized block cannot use it.")
    arrays = [each for each in given if isinstance(each, NDArray)]
    if thread.scopes.recording and name not in _FLAT and any(live_links(arrays)):
        raise AutogradError(
            f"{name} is computed by NumPy here, so no gradient would flow through it. Call it on "
            "x.detach(), or outside autograd.record()."
        )
    copies = {id(each): each.asnumpy() for each in arrays}
    plain_args, plain_kwargs = mapped(lambda x: copies.get(id(x), x), (args, kwargs), CONTAINERS)
    result = function(*plain_args, **plain_kwargs)
    for target in leaves((kwargs.get("out"), args[:1] if name in _IN_PLACE else ()), NDArray):
        target[...] = copies[id(target)]
        result = target if result is copies[id(target)] else result
    return result


def hosted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with `np` arrays in place of the NumPy arrays that it returns."""

    def call(*args: Any, **kwargs: Any) -> Any:
        arrays = leaves((args, kwargs), NDArray, CONTAINERS)
        device = arrays[0]._device if arrays else _device_of(None)
        return mapped(lambda x: _as_array(x, device), on_host(function, args, kwargs, name))

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"NumPy's `{name}`, on a copy of the values. It has no gradient, and no Symbol."
    call.on_host = True  # type: ignore[attr-defined]
    return call


def _as_array(value: Any, device: Device) -> Any:
    if not isinstance(value, numpy.ndarray):
        return value
    if value.dtype not in TYPES:
        if value.dtype.kind not in "iu":
            raise UnsupportedError(f"The result is {value.dtype}, which an np array cannot hold.")
        value = value.astype(numpy.int64)
    return from_host(value, device)


apply_along_axis = hosted("apply_along_axis", numpy.apply_along_axis)
apply_over_axes = hosted("apply_over_axes", numpy.apply_over_axes)
genfromtxt = hosted("genfromtxt", numpy.genfromtxt)
histogram2d = hosted("histogram2d", numpy.histogram2d)
histogram_bin_edges = hosted("histogram_bin_edges", numpy.histogram_bin_edges)
histogramdd = hosted("histogramdd", numpy.histogramdd)
i0 = hosted("i0", numpy.i0)
piecewise = hosted("piecewise", numpy.piecewise)
poly = hosted("poly", numpy.poly)
polydiv = hosted("polydiv", numpy.polydiv)
polyfit = hosted("polyfit", numpy.polyfit)
roots = hosted("roots", numpy.roots)
