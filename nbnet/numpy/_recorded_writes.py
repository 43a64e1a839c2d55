"""Writing into an array while recording.

The tape may need the old values, so the array gets new memory, computed by an operator. Its views
are moved there with it, and a write to a view is one to the array that it is a view of.
"""

import weakref
from typing import Any

from .._core import Leaf, invoke, live_links, make
from .._frontend.nesting import leaves
from ..ndarray import NDArray, _indexing
from ._call import apply, as_array, exact


def note_view(view: Any, of: Any) -> None:
    view._base = base = _base_of(of)
    if (views := getattr(base, "_views", None)) is None:
        views = base._views = weakref.WeakValueDictionary()
    views[id(view)] = view


def _base_of(x: Any) -> Any:
    return getattr(x, "_base", x)


def _family(x: Any) -> list[Any]:
    """The array whose memory `x` is in, and then all its views."""
    base = _base_of(x)
    return [base, *getattr(base, "_views", {}).values()]


def is_needed(x: NDArray, key: Any, value: Any) -> bool:
    """Whether the tape has to know of this write, and `x` is free to move."""
    family, storage = _family(x), x._array.storage
    if any(type(each._link) is Leaf or each._array.label for each in family):
        return False  # others count on its memory, as an optimizer does on a parameter's
    reader = storage.saved_by and storage.saved_by()
    if any(live_links(family)) or (reader is not None and reader.saved is not None):
        return True
    is_whole = len(family) == 1 and (key is ... or (type(key) is slice and key == slice(None)))
    given = leaves(value, NDArray)
    return any(live_links(given)) and not (is_whole and isinstance(value, NDArray))


def write(x: NDArray, key: Any, value: Any) -> None:
    """`x[key] = value`."""
    selection = _indexing.select(x._array, key)
    arrays = [type(x)._wrap(each._array) for each in selection.arrays]
    value = as_array(exact(value), x._device)
    new = apply("_npx_assign", x, value, *arrays, selection=selection.key)
    base, *views = _family(x)
    runs = [_run_of(view, base) for view in views]
    if x is not base:
        whole = apply("_npx_assign", base.ravel(), new.ravel(), selection=(_run_of(x, base),))
        new = whole.reshape(base.shape)
    base._array, base._link = new._array, new._link
    for view, run in zip(views, runs, strict=True):
        part = _indexing.get(_reshaped(base, (base.size,)), slice(*run), ndmin=0)
        part = _reshaped(part, view.shape)
        view._array, view._link = part._array, part._link


def _run_of(view: NDArray, base: NDArray) -> tuple[int, int, None]:
    first = (view._array.offset - base._array.offset) // base._array.spec.dtype.itemsize
    return first, first + view.size, None


def _reshaped(x: NDArray, shape: tuple[int, ...]) -> NDArray:
    return invoke(make("_reshape", shape=shape), [x], type(x), view_at=0)[0]
