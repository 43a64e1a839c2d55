"""`x[key]` and `x[key] = value` in graphs."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ir.errors import Misfit
from ...ir.spec import format_shape
from ...primitives.subscript import is_assignable
from ...primitives.terms import ARRAY, Builder, Term
from ..defined import operator
from ..slicing import Bounds
from .common import (
    BOOL,
    INT64,
    choose,
    holds,
    number,
    padded,
    require,
    with_rank,
)


@operator("_npi_slice")
def sliced(F: Builder, a: Term, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> Term:
    return F._getitem(a, selection=tuple(zip(begin, end, step or [None] * len(end), strict=True)))


def _items(selection: object) -> list[Any]:
    """Integers, None, `...`, the three parts of a slice, and ARRAY. JSON has them as text."""
    try:
        if isinstance(selection, str):
            selection = ast.literal_eval(selection.replace("Ellipsis", "..."))
        return list(selection)  # type: ignore[call-overload]
    except (SyntaxError, TypeError):
        raise Misfit(f"cannot read the key {selection!s:.60}") from None


def _key(a: Term, selection: object, arrays: Sequence[Term], takes_masks: bool) -> list[Any]:
    """With Terms of positions in place of arrays and masks."""
    items, rest, key = _items(selection), list(arrays), list[Any]()
    require(items.count(ARRAY) == len(rest), "needs one input for each array in its key")
    masks = []
    for item in items:
        if item != ARRAY:
            key.append(slice(*item) if type(item) is tuple else item)
        elif (index := rest.pop(0)).dtype != BOOL:
            key.append(index.exactly_as(INT64, "An index"))
        elif takes_masks:
            require(index.ndim, "needs a mask with at least one axis")
            masks.append((len(key), index))
            found = a.F.unsized(np.nonzero, index, count=index.ndim)
            key += found if isinstance(found, list) else [found]
        else:
            rule = "was given a mask where it expected positions: write x[mask.astype('bool')]"
            raise Misfit(rule, kind="type")
    hidden = a.ndim - sum(item is not None and item is not ... for item in key)
    for at, mask in masks:
        axis = sum(hidden if item is ... else item is not None for item in key[:at])
        _require_fit(a, mask, axis)
    return key


def _require_fit(a: Term, mask: Term, axis: int) -> None:
    fits = mask.shape == a.shape[axis : axis + mask.ndim]
    require(fits, f"has a mask of shape {format_shape(mask.shape)} for {format_shape(a.shape)}")


def _selected(a: Term, key: Sequence[Any]) -> Term:
    """One array among whole axes is `take`, which every backend has a kernel for."""
    whole = [type(item) is slice and item == slice(None) for item in key]
    if whole.count(False) == 1 and len(key) <= a.ndim:
        axis = whole.index(False)
        if isinstance(key[axis], Term) and a.size:
            return a.F.take(a, key[axis], axis=axis)
    return a[tuple(key)]


def _assigned(F: Builder, a: Term, key: Sequence[Any], value: Term) -> Term:
    places = _selected(F.iota(a.size).reshape(a.shape), key)
    shapes = f"{format_shape(value.shape)} to shape {format_shape(places.shape)}"
    require(is_assignable(value.shape, places.shape), f"cannot assign shape {shapes}")
    value = value.reshape(value.shape[max(value.ndim - places.ndim, 0) :])
    if any(isinstance(item, Term) for item in key):
        return put(F, a, places, value)
    selection = [(x.start, x.stop, x.step) if type(x) is slice else x for x in key]
    if ... in selection:
        at, used = selection.index(...), sum(item is not None for item in key) - 1
        selection[at : at + 1] = [(None, None, None)] * (a.ndim - used)

    def spread(x: Term) -> Term:
        x = x.broadcast_to(places.shape)
        return F._getitem_backward(x, selection=tuple(selection), shape=a.shape)

    return choose(spread(number(a, 1)), spread(value), a)


def put(F: Builder, a: Term, places: Term, value: Term) -> Term:
    """`a` with `value` at these flat places. Of the values for one place, the last stays."""
    if not (count := places.size):
        return F._after(a, value)
    places, values = places.reshape((count,)), value.broadcast_to(places.shape).reshape((count,))
    order = F._argsort(places, axis=0)
    places = F.take(places, order)
    following = padded(places[1:], 0, 0, 1, number(places, -1))
    last = choose(holds(lambda x, y: x != y, places, following), order + 1, number(order, 0))
    source = F._backward_take(last, places, shape=(a.size,)).reshape(a.shape)  # 0 for none
    return choose(source, F.take(values, source - 1), a)


def _subscripts(reading: str, writing: str, takes_masks: bool) -> None:
    @operator(reading, dynamic_shape=takes_masks)
    def read(F: Builder, *inputs: Term, selection: object, ndmin: int = 0) -> Term:
        a, *arrays = inputs
        return with_rank(_selected(a, _key(a, selection, arrays, takes_masks)), ndmin)

    @operator(writing, dynamic_shape=takes_masks)
    def write(F: Builder, *inputs: Term, selection: object) -> Term:
        """A copy of the first input, with the second at `selection`."""
        a, value, *arrays = inputs
        value = value.exactly_as(a.dtype, "Assignment")
        if _items(selection) == [ARRAY] and arrays[0].dtype == BOOL and not value.ndim:
            [mask] = arrays
            _require_fit(a, mask, 0)
            return choose(mask.reshape(mask.shape + (1,) * (a.ndim - mask.ndim)), value, a)
        return _assigned(F, a, _key(a, selection, arrays, takes_masks), value)


_subscripts("_npx_index", "_npx_assign", takes_masks=False)
_subscripts("_npx_masked_index", "_npx_masked_assign", takes_masks=True)
