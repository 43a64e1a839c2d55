"""`np` operators that rearrange or repeat the elements of one array."""

import math
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...ir.attributes import Scalar
from ...ir.shapes import broadcast_shapes
from ...ir.spec import Shape, Spec, format_shape
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    FLOAT64,
    INT64,
    along,
    axes_of,
    axis_of,
    counting,
    filled,
    joined,
    part,
    permuted,
    picked,
    reduced,
    require,
    resized,
    stand_in,
    with_rank,
)
from .elementwise import around, where_right


@operator("_np_reshape")
def reshape(F: Builder, a: Term, *, newshape: Shape, order: Literal["C", "F"] = "C") -> Term:
    known = math.prod(size for size in newshape if size != -1)
    shape = tuple(known and a.size // known if size == -1 else size for size in newshape)
    is_clear = newshape.count(-1) <= (known != 0) and min(newshape, default=0) >= -1
    rule = f"cannot put {a.size} elements into shape {format_shape(newshape)}"
    require(is_clear and math.prod(shape) == a.size, rule, *((a, i) for i in range(a.ndim)))
    if order == "F":
        return transpose(F, transpose(F, a).reshape(shape[::-1]))
    return a.reshape(shape)


@operator("_npx_reshape")
def reshape_by_codes(
    F: Builder, a: Term, *, newshape: Shape, reverse: bool = False, order: Literal["C"] = "C"
) -> Term:
    step = -1 if reverse else 1
    sizes, codes, shape = list(a.shape[::step]), list(newshape[::step]), list[int]()
    rule = f"cannot apply the codes {newshape} to shape {format_shape(a.shape)}"
    while codes:
        code = codes.pop(0)
        taken = {-2: 1, -3: 1, -4: len(sizes), -5: 2, -6: 1}.get(code, min(len(sizes), 1))
        require(code >= -6 and taken <= len(sizes), rule)
        used, sizes = sizes[:taken], sizes[taken:]
        if code == -6:
            parts, codes = codes[:2], codes[2:]
            require(len(parts) == 2, rule)
            shape += stand_in((used[0],)).reshape(parts).shape
        elif code == -3:
            require(used == [1], rule)
        else:
            shape += {-2: used, -4: used, -5: [math.prod(used)]}.get(code, [code])
    return reshape(F, a, newshape=tuple(shape[::step]))


@operator("_np_transpose")
def transpose(F: Builder, a: Term, *, axes: Shape | None = None) -> Term:
    order = axes_of(a, axes) if axes is not None else tuple(reversed(range(a.ndim)))
    require(len(order) == a.ndim, f"needs each of its input's {a.ndim} axes, but was given {axes}")
    return permuted(F, a, order)


@operator("_npi_swapaxes")
def swapaxes(F: Builder, a: Term, *, dim1: int, dim2: int) -> Term:
    pair = {axis_of(a, dim1): axis_of(a, dim2), axis_of(a, dim2): axis_of(a, dim1)}
    return permuted(F, a, (pair.get(axis, axis) for axis in range(a.ndim)))


@operator("_np_moveaxis")
def moveaxis(F: Builder, a: Term, *, source: Shape, destination: Shape) -> Term:
    require(len(source) == len(destination), "needs one destination for each source")
    moved = dict(zip(axes_of(a, destination), axes_of(a, source), strict=True))
    rest = (axis for axis in range(a.ndim) if axis not in moved.values())
    return permuted(F, a, [moved[i] if i in moved else next(rest) for i in range(a.ndim)])


@operator("_npi_expand_dims")
def expand_dims(F: Builder, a: Term, *, axis: int) -> Term:
    [at] = normalize_axis_tuple(axis, a.ndim + 1)
    return a.reshape((*a.shape[:at], 1, *a.shape[at:]))


@operator("_npx_expand_axes")
def expand_axes(F: Builder, a: Term, *, axes: Shape) -> Term:
    ndim, sizes = a.ndim + len(axes), iter(a.shape)
    new = normalize_axis_tuple(axes, ndim)
    return a.reshape([1 if axis in new else next(sizes) for axis in range(ndim)])


@operator("_np_squeeze")
def squeeze(F: Builder, a: Term, *, axis: Shape | None = None) -> Term:
    axes = [i for i, size in enumerate(a.shape) if size == 1] if axis is None else axes_of(a, axis)
    for each in axes:
        require(
            a.shape[each] == 1, f"can drop only axes of size 1, and axis {each} is not", (a, each)
        )
    return a.reshape(size for i, size in enumerate(a.shape) if i not in axes)


def _at_least(ndim: int) -> None:
    widen = getattr(np, f"atleast_{ndim}d")

    @operator(f"_np_atleast_{ndim}d", outputs=lambda op: op.num_args)
    def expand(F: Builder, *arrays: Term) -> list[Term]:
        return [each.reshape(widen(stand_in(each.shape)).shape) for each in arrays]


for _ndim in (1, 2, 3):
    _at_least(_ndim)


@operator("_npi_broadcast_to")
def broadcast_to(F: Builder, a: Term, *, shape: Shape) -> Term:
    # -2 keeps a size, which a Symbol has no other way to name.
    own = with_rank(a, len(shape)).shape
    sizes = tuple(own[axis] if size == -2 else size for axis, size in enumerate(shape))
    require(min(sizes, default=0) >= 0, f"cannot make an array of shape {shape}")
    return a.broadcast_to(sizes)


@operator("_npx_broadcast_arrays", outputs=lambda op: op.num_args)
def broadcast_arrays(F: Builder, *arrays: Term) -> list[Term]:
    shape = broadcast_shapes(*(each.shape for each in arrays))
    return [each.broadcast_to(shape) for each in arrays]


# ---- Reordering


@operator("_npi_flip")
def flip(F: Builder, a: Term, *, axis: Shape | None = None) -> Term:
    axes = axes_of(a, axis)
    return F.reverse(a, axis=axes) if axes else a


@operator("_np_roll")
def roll(F: Builder, a: Term, *, shift: Shape, axis: Shape | None = None) -> Term:
    result = a if axis is not None else a.reshape((a.size,))
    for steps, each in np.broadcast(shift, (0,) if axis is None else axis):
        at = axis_of(result, int(each))
        if cut := -int(steps) % (result.shape[at] or 1):
            result = joined(F, [part(F, result, at, cut, None), part(F, result, at, 0, cut)], at)
    return result.reshape(a.shape)


@operator("_npi_rot90")
def rot90(F: Builder, a: Term, *, k: int = 1, axes: Shape = (0, 1)) -> Term:
    require(len(axes) == 2, "needs two axes")
    first, second = axes_of(a, axes)
    turned = flip(F, a, axis=((), (second,), (first, second), (first,))[k % 4])
    return swapaxes(F, turned, dim1=first, dim2=second) if k % 2 else turned


# ---- Repeating


@operator("_npi_tile")
def tile(F: Builder, a: Term, *, reps: Shape) -> Term:
    require(min(reps, default=0) >= 0, "cannot repeat a negative number of times")
    sizes = with_rank(a, len(reps)).shape
    pairs = list(zip((1,) * (len(sizes) - len(reps)) + reps, sizes, strict=True))
    spread = a.reshape(n for _, size in pairs for n in (1, size))
    return spread.broadcast_to(sum(pairs, ())).reshape(map(math.prod, pairs))


@operator("_np_repeat")
def repeat(F: Builder, a: Term, *, repeats: int, axis: int | None = None) -> Term:
    require(repeats >= 0, "cannot repeat a negative number of times")
    a, axis = along(a, axis)
    size = a.shape[axis]
    spread = a.reshape(resized(a.shape, axis, size, 1))
    copies = spread.broadcast_to(resized(a.shape, axis, size, repeats))
    return copies.reshape(resized(a.shape, axis, size * repeats))


@operator("_npx_repeat_each")
def repeat_each(F: Builder, a: Term, *, repeats: Shape, axis: int | None = None) -> Term:
    a, axis = along(a, axis)
    return picked(F, a, axis, np.arange(a.shape[axis]).repeat(repeats))


@operator("_npx_resize")
def resize(F: Builder, a: Term, *, new_shape: Shape) -> Term:
    if not a.size or min(new_shape, default=1) <= 0:
        return filled(F, new_shape, a.dtype, 0)
    size = math.prod(new_shape)
    copies = tile(F, a.reshape((a.size,)), reps=(-(-size // a.size),))
    return part(F, copies, 0, 0, size).reshape(new_shape)


@operator("_npi_pad")
def pad(
    F: Builder,
    a: Term,
    *,
    pad_width: tuple[Shape, ...],
    mode: Literal[
        "constant", "edge", "reflect", "symmetric", "wrap", "maximum", "minimum", "mean"
    ] = "constant",
    constant_value: Scalar = 0,
    reflect_type: Literal["even"] = "even",
) -> Term:
    widths = np.broadcast_to(pad_width, (a.ndim, 2)).tolist()
    require(np.min(pad_width) >= 0, "cannot pad by a negative width")
    statistics = {"maximum": "max", "minimum": "min", "mean": "mean"}
    for axis, pair in enumerate(widths):
        if not any(pair):
            continue
        if mode != "constant" and mode not in statistics:
            a = picked(F, a, axis, np.pad(np.arange(a.shape[axis]), pair, mode))
            continue
        if mode == "constant":
            value = filled(F, (), a.dtype, constant_value)
        elif mode == "mean" and a.dtype.kind != "f":  # rounded, as in NumPy
            value = around(F, reduced(F, "mean", a.astype(FLOAT64), (axis,), True)).astype(a.dtype)
        else:
            value = reduced(F, statistics[mode], a, (axis,), True)
        before, after = (value.broadcast_to(resized(a.shape, axis, width)) for width in pair)
        a = joined(F, [each for each in (before, a, after) if each.shape[axis]], axis)
    return a


# ---- Diagonals


@operator("_npi_tril")
def tril(F: Builder, a: Term, *, k: int = 0) -> Term:
    require(a.ndim, "needs an input with at least one axis")
    rows, columns = a.shape[-2:] if a.ndim > 1 else a.shape * 2
    mask = F.call(np.tri, (), Spec((rows, columns), BOOL), N=rows, M=columns, k=k, dtype=BOOL)
    return where_right(F, mask, a, scalar=0).astype(a.dtype)


@operator("_np_diagonal")
def diagonal(F: Builder, a: Term, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Term:
    axes = axes_of(a, (axis1, axis2))
    moved = moveaxis(F, a, source=axes, destination=(-2, -1))
    *rest, rows, columns = moved.shape
    row, column = max(-offset, 0), max(offset, 0)
    places = np.arange(min(rows - row, columns - column)) * (columns + 1) + row * columns + column
    return picked(F, moved.reshape((*rest, rows * columns)), len(rest), places)


@operator("_np_trace")
def trace(F: Builder, a: Term, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Term:
    values = diagonal(F, counting(a), offset=offset, axis1=axis1, axis2=axis2)
    return reduced(F, "sum", values, (values.ndim - 1,), False)


@operator("_np_diagflat")
def diagflat(F: Builder, a: Term, *, k: int = 0) -> Term:
    if not a.size:
        return filled(F, (abs(k), abs(k)), a.dtype, 0)
    return F.diag(a.reshape((a.size,)), k=k)


@operator("_np_diag")
def diag(F: Builder, a: Term, *, k: int = 0) -> Term:
    require(a.ndim in (1, 2), "needs a vector or a matrix")
    return diagflat(F, a, k=k) if a.ndim == 1 else diagonal(F, a, offset=k)


@operator("_npi_diag_indices_from")
def diag_indices_from(F: Builder, a: Term) -> Term:
    require(a.ndim >= 2 and len(set(a.shape)) == 1, "needs at least two axes, all of one size")
    return F._arange(start=0, stop=a.shape[0], dtype=INT64).broadcast_to((a.ndim, a.shape[0]))
