"""`x[key]` on a classic Symbol that stands for an array."""

import numbers
from typing import Any

from .._core import UnsupportedError, as_whole, make
from .._core.graphs import Value, masks_in
from . import _nodes


def is_only_part(value: Value) -> bool:
    """Whether `value` is all that a split gave, which for arrays is not a list."""
    return value.node.op_name in ("SliceChannel", "_split_v2") and len(value.node.outputs) == 1


def part_of(x: Any, key: Any) -> Any:
    if is_only_part(x._only_output()):
        raise UnsupportedError(
            "A split into one part gives that part and not a list, so an index would pick one of "
            "its rows. Use the result as it is."
        )
    items = key if type(key) is tuple else (key,)
    if items and all(isinstance(item, numbers.Integral | slice) for item in items):
        return _by_slices(x, items)
    part = x.as_np_ndarray()._indexed([_as_mask(x, item) for item in items], ndmin=1)
    return part.as_nd_ndarray()


def _as_mask(x: Any, item: Any) -> Any:
    if isinstance(item, type(x)) and item._only_output() in masks_in(item._graph()):
        return item.astype("bool")
    return item


def _by_slices(x: Any, items: tuple[Any, ...]) -> Any:
    """In operators that MXNet has too, so that it can load the graph."""
    values = [x._only_output()]
    spans = [_span(item) if isinstance(item, slice) else (None, None, None) for item in items]
    if any(span != (None, None, None) for span in spans):
        begin, end, step = zip(*spans, strict=True)
        values = _nodes.apply(make("slice", begin=begin, end=end, step=step), values, "slice")
    single = {
        axis: as_whole(item) for axis, item in enumerate(items) if not isinstance(item, slice)
    }
    for axis, index in single.items():
        row = make("slice_axis", axis=axis, begin=index, end=index + 1 or "None")
        values = _nodes.apply(row, values, "slice_axis")
    last = make("squeeze", axis=tuple(single)) if single else make("_copy")
    if single or values[0] == x._only_output():
        values = _nodes.apply(last, values, last.name)
    return type(x)(values)


def _span(item: slice) -> tuple[int | None, ...]:
    parts = (item.start, item.stop, item.step)
    return tuple(None if each is None else as_whole(each) for each in parts)
