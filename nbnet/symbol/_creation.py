"""Making Symbols: variables, groups, constants, and operators with NumPy-style arguments."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from .._core import (
    STORAGE_CODES,
    ArgumentError,
    PartialSpec,
    as_dtype,
    as_storage_type,
    here,
)
from .._core.graphs import Node, Value
from ..ndarray._conversion import default_type_for, range_type
from . import _internal
from ._inference import partial_shape, user_shape
from ._nodes import annotations_of, is_annotation
from .symbol import Symbol


def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Any = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **kwargs: Any,
) -> Symbol:
    """A named input of a graph.

    `shape` (with 0 for an unknown size) and `dtype` help inference. `lr_mult`, `wd_mult` and `init`
    are for whatever trains it. Other keywords are annotations, and look like `__this__`.
    """
    if not isinstance(name, str):
        raise ArgumentError(f"A variable's name must be a string, not {name!r}.")
    for key in kwargs:
        if not is_annotation(key):
            raise ArgumentError(f"var has no argument `{key}`; an annotation is named __{key}__.")
    declared = PartialSpec(partial_shape(shape), None if dtype is None else as_dtype(dtype))
    settings = {
        "__shape__": None if shape is None else user_shape(declared.shape),
        "__dtype__": None if declared.dtype is None else declared.dtype.code,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": stype and STORAGE_CODES[as_storage_type(stype)],
    }
    given = {key: value for key, value in settings.items() if value is not None}
    annotations = annotations_of({**(attr or {}), **given, **kwargs})
    return Symbol([Value(Node(None, name, (), here(), annotations, declared))])


def Group(symbols: Iterable[Symbol]) -> Symbol:  # noqa: N802
    """One Symbol with the outputs of all of `symbols`."""
    members = symbols._each_output() if isinstance(symbols, Symbol) else list(symbols)
    if not members or not all(isinstance(each, Symbol) for each in members):
        raise ArgumentError("Group needs a list of one or more Symbols.")
    return Symbol(value for each in members for value in each._outputs)


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros. A size of 0 is left for inference to find."""
    return _internal._zeros(shape=shape, dtype=_or_float32(dtype), **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones. A size of 0 is left for inference to find."""
    return _internal._ones(shape=shape, dtype=_or_float32(dtype), **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """`val` in every element. A size of 0 is left for inference to find."""
    dtype = default_type_for(val) if dtype is None and isinstance(val, Integral) else dtype
    return _internal._full(shape=shape, dtype=_or_float32(dtype), value=val, **kwargs)


def _or_float32(dtype: Any) -> Any:
    return "float32" if dtype is None else dtype


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """From `start` up to `stop` in steps, each value `repeat` times.

    With `infer_range` and no `stop`, it is as long as the rest of the graph needs it to be.
    """
    dtype = _or_float32(dtype or range_type(start, stop, step))
    return _internal._arange(start, stop, step, repeat, infer_range, dtype, name=name)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """`num` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`."""
    return _internal._linspace(start, stop, num, endpoint, _or_float32(dtype), name=name)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Symbol:
    """An `N` by `M` matrix (square if `M` is 0) with ones on diagonal `k`, and zeros elsewhere."""
    return _internal._eye(N, M, k, _or_float32(dtype), **kwargs)


def histogram(a: Symbol, bins: Any = 10, range: Any = None, **kwargs: Any) -> Symbol:
    """The counts and the edges, given the edges or a number of equal bins over `range`."""
    if isinstance(bins, Symbol):
        return _internal._histogram(a, bins, **kwargs)
    return _internal._histogram(a, bin_cnt=bins, range=range, **kwargs)
