"""Operators that choose elements by index, by length or by order."""

from typing import Any

import numpy as np

from .._core import make
from ._arranging import sliced
from ._registry import converts
from ._writer import INT64, NotExportableError, Size, Tensor, Writer, where

_NOWHERE = np.int64(2**62)  # an index at which every runtime stops with an error


def _whole(indices: Tensor, least: int | None = None) -> Tensor:
    """As int64. One with a fraction, or below `least`, is put out of range."""
    whole = indices.cast(INT64)
    if indices.dtype.kind == "f":
        whole = where(indices.apply("Floor").apply("Equal", indices), whole, _NOWHERE)
    return whole if least is None else where(whole < least, _NOWHERE, whole)


def _positions(w: Writer, indices: Tensor, size: Size, mode: str | None) -> Tensor:
    if mode == "wrap":
        return indices.cast(INT64).apply("Mod", w.number(size, INT64))
    if mode == "clip":
        return indices.cast(INT64).apply("Clip", np.int64(0), w.number(size - 1, INT64))
    return _whole(indices, 0 if mode == "raise" else None)


@converts("Embedding", "_contrib_SparseEmbedding")
def embedding(w: Writer, op: Any, data: Tensor, weight: Tensor) -> Tensor:
    return weight.apply("Gather", _positions(w, data, op.input_dim, "raise"))


@converts("take")
def take(w: Writer, op: Any, data: Tensor, indices: Tensor) -> Tensor:
    return data.apply("Gather", _positions(w, indices, data.size(op.axis), op.mode), axis=op.axis)


@converts("pick", "batch_take")
def pick(w: Writer, op: Any, data: Tensor, index: Tensor) -> Tensor:
    axis = getattr(op, "axis", -1) % data.ndim
    sizes = data.sizes()
    chosen = _positions(w, index, sizes[axis], getattr(op, "mode", None))
    chosen = chosen.reshape([*sizes[:axis], 1, *sizes[axis + 1 :]])
    return data.apply("GatherElements", chosen, axis=axis).reshape(w.result_sizes(open_sizes=1))


@converts("_take_along")
def take_along(w: Writer, op: Any, data: Tensor, indices: Tensor) -> Tensor:
    return data.apply("GatherElements", indices.cast(INT64), axis=op.axis)


@converts("_getitem")
def subscript(w: Writer, op: Any, data: Tensor, *indices: Tensor) -> Tensor:
    if indices:
        raise NotExportableError("with arrays as indices")
    key = [item for item in op._key([]) if item is not None]
    if Ellipsis in key:
        at = key.index(Ellipsis)
        key[at : at + 1] = [slice(None)] * (data.ndim - len(key) + 1)
    ranges = [item if isinstance(item, slice) else slice(item, item + 1 or None) for item in key]
    return sliced(data, ranges).reshape(w.result_sizes(open_sizes=1))


@converts("gather_nd")
def gather_nd(w: Writer, op: Any, data: Tensor, indices: Tensor) -> Tensor:
    return data.apply("GatherND", _whole(indices).transpose([*range(1, indices.ndim), 0]))


@converts("one_hot")
def one_hot(w: Writer, op: Any, indices: Tensor) -> Tensor:
    checked = (w.arange(op.depth + 1) - 1).apply("Gather", _whole(indices, -1) + 1)
    hits = checked.unsqueeze([-1]).apply("Equal", w.arange(op.depth))
    choices = np.array([w.results[0].typed(value) for value in (op.off_value, op.on_value)])
    return w.node("Gather", choices, hits.cast(INT64))


def within(w: Writer, lengths: Tensor, count: Size) -> Tensor:
    """For each length, along a new last axis: whether each of `count` steps is below it."""
    return w.arange(count) < lengths.cast(INT64).unsqueeze([-1])


@converts("SequenceMask")
def sequence_mask(w: Writer, op: Any, data: Tensor, lengths: Tensor | None = None) -> Tensor:
    if lengths is None:
        return data
    live = within(w, lengths, data.size(op.axis)).transpose([1 - op.axis, op.axis])
    return where(live.unsqueeze(range(2, data.ndim)), data, data.typed(op.value))


@converts("SequenceLast")
def sequence_last(w: Writer, op: Any, data: Tensor, lengths: Tensor | None = None) -> Tensor:
    if lengths is None:
        return data.apply("Gather", np.int64(-1), axis=op.axis)
    by_sequence = data.transpose([1 - op.axis, op.axis, *range(2, data.ndim)])
    return by_sequence.apply("GatherND", (_whole(lengths, 1) - 1).unsqueeze([1]), batch_dims=1)


@converts("SequenceReverse")
def sequence_reverse(w: Writer, op: Any, data: Tensor, lengths: Tensor | None = None) -> Tensor:
    if lengths is None:
        return sliced(data, [slice(None)] * op.axis + [slice(None, None, -1)])
    axes = {"time_axis": op.axis, "batch_axis": 1 - op.axis}
    return data.apply("ReverseSequence", lengths.cast(INT64), **axes)


def _sort_keys(x: Tensor) -> Tensor:
    """Numbers in the same order, where NaN is the largest. Runtimes put it anywhere."""
    if x.dtype.kind != "f":
        return x.widened()
    wide, most = x.cast("float64"), np.finfo(np.float64).max
    return where(x.is_nan(), wide.typed(np.inf), wide.apply("Min", most))


def _lines(data: Tensor, axis: int | None) -> tuple[Tensor, int]:
    return (data.reshape([-1]), 0) if axis is None else (data, axis % data.ndim)


@converts("argmax", "argmin", "argmax_channel")
def arg_extreme(w: Writer, op: Any, data: Tensor) -> Tensor:
    lines, axis = _lines(data, getattr(op, "axis", 1))
    keys = lines.widened()
    found = keys.apply("ArgMin" if op.name == "argmin" else "ArgMax", axis=axis, dtype=INT64)
    if keys.dtype.kind == "f":  # the first NaN wins
        marks = keys.is_nan().cast("float32")
        first = marks.apply("ArgMax", axis=axis, dtype=INT64)
        found = where(marks.reduce("Max", [axis]) > 0, first, found)
    return found.reshape(w.result_sizes(open_sizes=1))


@converts("_argmax")
def first_extreme(w: Writer, op: Any, data: Tensor) -> Tensor:
    return arg_extreme(w, make("argmin" if op.smallest else "argmax", axis=op.axis), data)


@converts("_argsort")
def order(w: Writer, op: Any, data: Tensor) -> list[Tensor]:
    return top(w, make("argsort", axis=op.axis, is_ascend=op.ascending), data)


@converts("topk", "sort", "argsort")
def top(w: Writer, op: Any, data: Tensor) -> list[Tensor]:
    wanted = getattr(op, "ret_typ", "value" if op.name == "sort" else "indices")
    if wanted == "mask":
        raise NotExportableError("with ret_typ='mask'")
    lines, axis = _lines(data, op.axis)
    length = lines.apply("Shape", start=axis, end=axis + 1, dtype=INT64)
    count = [op.k] if getattr(op, "k", 0) > 0 else length
    _, order = w.node_with_outputs(
        "TopK", [None, INT64], _sort_keys(lines), count, axis=axis, largest=int(not op.is_ascend)
    )
    values = lines.apply("GatherElements", order, axis=axis)
    return {"value": [values], "indices": [order], "both": [values, order]}[wanted]
