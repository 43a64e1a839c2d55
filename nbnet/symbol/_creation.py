"""Making Symbols: variables, groups and constants."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._core.ir.errors import ArgumentError
from .._core.ir.graph import Node, Value
from .._core.ir.spec import TYPE_CODES, PartialSpec, as_dtype
from .._core.runtime.scopes import here
from ..ndarray.ndarray import _check_dense
from . import _internal
from ._inference import classic_shape, partial_shape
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
    _check_dense(stype)
    declared = PartialSpec(partial_shape(shape), None if dtype is None else as_dtype(dtype))
    settings = {
        "__shape__": None if shape is None else classic_shape(declared.shape),
        "__dtype__": None if declared.dtype is None else TYPE_CODES[declared.dtype],
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": None if stype is None else 0,
    }
    given = {key: value for key, value in settings.items() if value is not None}
    annotations = annotations_of({**(attr or {}), **given, **kwargs})
    return Symbol([Value(Node(None, name, (), here(), annotations, declared))])


def Group(symbols: Iterable[Symbol]) -> Symbol:  # noqa: N802
    """One Symbol with the outputs of all of `symbols`."""
    members = list(symbols)
    if not members or not all(isinstance(each, Symbol) for each in members):
        raise ArgumentError("Group needs a list of one or more Symbols.")
    return Symbol(value for each in members for value in each._outputs)


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros. A size of 0 is left for inference to find."""
    return _internal._zeros(shape=shape, dtype="float32" if dtype is None else dtype, **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones. A size of 0 is left for inference to find."""
    return _internal._ones(shape=shape, dtype="float32" if dtype is None else dtype, **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """`val` in every element. A size of 0 is left for inference to find."""
    dtype = "float32" if dtype is None else dtype
    return _internal._full(shape=shape, dtype=dtype, value=val, **kwargs)
