"""Operators that make, move, cut or repeat elements."""

import math
from typing import Any

import numpy as np

from .._core import Spec, compute
from .._core.operators import Broadcasting, Permutation, Slicing, Splitting, View
from ._registry import converts
from ._writer import NotExportableError, Size, Tensor, Writer, fixed

_END = np.iinfo(np.int64).max


@converts(View, "_checked_labels")
def view(w: Writer, op: Any, data: Tensor, *others: Tensor) -> Tensor:
    if [id(dim.root) for dim in data.dims] == [id(dim.root) for dim in w.results[0].dims]:
        return data
    return data.reshape(w.result_sizes(open_sizes=1))


@converts("squeeze")
def squeeze(w: Writer, op: Any, data: Tensor) -> Tensor:
    if op.axis is None and None in data.shape:
        raise NotExportableError("without `axis`, on dynamic axes")
    return view(w, op, data)


@converts(Permutation)
def transpose(w: Writer, op: Permutation, data: Tensor) -> Tensor:
    return data.transpose(op.order(data.ndim))


@converts(Slicing)
def slices(w: Writer, op: Any, *inputs: Tensor) -> Tensor:
    return sliced(inputs[0], op.slices(*(x.sizes() for x in inputs)))


def sliced(data: Tensor, key: list[slice]) -> Tensor:
    rows = []
    for axis, part in enumerate(key):
        step = part.step or 1
        if step != 1 or part.start or part.stop is not None:
            first, last = (0, _END) if step > 0 else (_END, -_END)
            start = first if part.start is None else part.start
            rows.append((start, last if part.stop is None else part.stop, axis, step))
    return data.apply("Slice", *zip(*rows, strict=True)) if rows else data


@converts("Concat", "_rnn_param_concat")
def concat(w: Writer, op: Any, *data: Tensor) -> Tensor:
    return w.node("Concat", *data, axis=op.dim)


@converts("stack")
def stack(w: Writer, op: Any, *data: Tensor) -> Tensor:
    return w.node("Concat", *(x.unsqueeze([op.axis]) for x in data), axis=op.axis)


@converts(Splitting)
def split(w: Writer, op: Splitting, data: Tensor) -> list[Tensor]:
    axis, cuts, drops_axis = op.cut()
    if isinstance(cuts, int):
        parts = w.node_with_outputs("Split", [None] * cuts, data, axis=axis)
    else:
        before = [slice(None)] * (axis % data.ndim)
        bounds = zip(cuts, [*cuts[1:], None], strict=True)
        parts = [sliced(data, [*before, slice(*each)]) for each in bounds]
    return [part.apply("Squeeze", [axis]) for part in parts] if drops_axis else parts


@converts(Broadcasting, "_broadcast")
def broadcast(w: Writer, op: Any, data: Tensor, *others: Tensor) -> Tensor:
    return data.apply("Expand", w.result_sizes())


@converts("tile")
def tile(w: Writer, op: Any, data: Tensor) -> Tensor:
    missing = len(op.reps) - data.ndim
    return data.unsqueeze(range(missing)).apply("Tile", [*[1] * -missing, *op.reps])


@converts("repeat")
def repeat(w: Writer, op: Any, data: Tensor) -> Tensor:
    if op.axis is None:
        return data.reshape([-1, 1]).apply("Tile", [1, op.repeats]).reshape([-1])
    sizes, axis, count = data.sizes(), op.axis % data.ndim, op.repeats
    copies = [count if each == axis + 1 else 1 for each in range(len(sizes) + 1)]
    tiled = data.unsqueeze([axis + 1]).apply("Tile", copies)
    return tiled.reshape([*sizes[:axis], sizes[axis] * count, *sizes[axis + 1 :]])


@converts("Pad")
def pad(w: Writer, op: Any, data: Tensor) -> Tensor:
    widths = [*op.pad_width[::2], *op.pad_width[1::2]]
    return data.apply("Pad", widths, data.typed(op.constant_value), mode=op.mode)


@converts("depth_to_space", "space_to_depth")
def move_blocks(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data.apply(op.name.title().replace("_", ""), blocksize=op.block_size)


@converts("_zeros", "_ones", "_full", "_fill")
def fill(w: Writer, op: Any) -> Tensor:
    return w.node(
        "Expand", w.constant(compute(op, [], [Spec((), w.results[0].dtype)])[0]), w.result_sizes()
    )


@converts("_arange", "_linspace", "_eye")
def sequence(w: Writer, op: Any) -> Tensor:
    shape = w.results[0].shape
    if None in shape:
        return _counted(w, op, *w.result_sizes())
    return w.constant(compute(op, [], [Spec(tuple(map(fixed, shape)), w.results[0].dtype)])[0])


@converts("_iota")
def iota(w: Writer, op: Any) -> Tensor:
    return w.arange(op.size)


@converts("_contrib_arange_like")
def arange_like(w: Writer, op: Any, data: Tensor) -> Tensor:
    sizes = data.sizes() if op.axis is None else [data.size(op.axis)]
    return _counted(w, op, math.prod(sizes)).reshape(sizes)


def _counted(w: Writer, op: Any, count: Size) -> Tensor:
    work = "float64" if w.results[0].dtype.kind == "f" else "int64"
    return (w.arange(count) // op.repeat).cast(work) * op.step + op.start


@converts("shape_array", "size_array")
def measure(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data.apply("Shape" if op.name == "shape_array" else "Size", dtype="int64")
