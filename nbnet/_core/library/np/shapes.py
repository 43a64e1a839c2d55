"""`np` operators that rearrange or repeat the elements of one array."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ...ir.attributes import Scalar
from ...ir.errors import ArgumentError
from ...ir.shapes import broadcast_shapes
from ...ir.spec import Shape, format_shape
from ...primitives.indices import as_indices
from ...primitives.scalar import primitives as p
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    along,
    axes_of,
    axis_of,
    filled,
    joined,
    mean_over,
    number,
    padded,
    part,
    require,
    resized,
    with_rank,
)


def _filled_in(given: Shape, total: int, rule: str, *marks: tuple[Term, int]) -> Shape:
    """`given`, in which -1 takes what is left of `total`."""
    known = math.prod(size for size in given if size != -1)
    shape = tuple(known and total // known if size == -1 else size for size in given)
    is_clear = given.count(-1) <= (known != 0) and all(size >= -1 for size in given)
    require(is_clear and math.prod(shape) == total, rule, *marks)
    return shape


@operator("_np_reshape")
def reshape(F: Builder, a: Term, *, newshape: Shape, order: Literal["C", "F"] = "C") -> Term:
    rule = f"cannot put {a.size} elements into shape {format_shape(newshape)}"
    shape = _filled_in(newshape, a.size, rule, *((a, i) for i in range(a.ndim)))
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
        kind = int(code) if code < 0 else 0  # a symbolic size is no key
        taken = {-2: 1, -3: 1, -4: len(sizes), -5: 2, -6: 1}.get(kind, min(len(sizes), 1))
        require(code >= -6 and taken <= len(sizes), rule)
        used, sizes = sizes[:taken], sizes[taken:]
        if code == -6:
            parts, codes = codes[:2], codes[2:]
            require(len(parts) == 2, rule)
            shape += _filled_in(tuple(parts), used[0], rule)
        elif code == -3:
            require(used == [1], rule)
        else:
            shape += {-2: used, -4: used, -5: [math.prod(used)]}.get(kind, [code])
    return reshape(F, a, newshape=tuple(shape[::step]))


@operator("_np_transpose")
def transpose(F: Builder, a: Term, *, axes: Shape | None = None) -> Term:
    order = axes_of(a, axes) if axes is not None else tuple(reversed(range(a.ndim)))
    require(len(order) == a.ndim, f"needs each of its input's {a.ndim} axes, but was given {axes}")
    return a.transpose(*order)


@operator("_npi_swapaxes")
def swapaxes(F: Builder, a: Term, *, dim1: int, dim2: int) -> Term:
    pair = {axis_of(a, dim1): axis_of(a, dim2), axis_of(a, dim2): axis_of(a, dim1)}
    return a.transpose(*(pair.get(axis, axis) for axis in range(a.ndim)))


@operator("_np_moveaxis")
def moveaxis(F: Builder, a: Term, *, source: Shape, destination: Shape) -> Term:
    require(len(source) == len(destination), "needs one destination for each source")
    moved = dict(zip(axes_of(a, destination), axes_of(a, source), strict=True))
    rest = (axis for axis in range(a.ndim) if axis not in moved.values())
    return a.transpose(*[moved[i] if i in moved else next(rest) for i in range(a.ndim)])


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


def with_three_axes(a: Term) -> Term:
    return a if a.ndim > 2 else a.reshape((*with_rank(a, 2).shape, 1))


def _at_least(ndim: int, widen: Callable[[Term], Term]) -> None:
    @operator(f"_np_atleast_{ndim}d", outputs=lambda op: op.num_args)
    def expand(F: Builder, *arrays: Term) -> list[Term]:
        return list(map(widen, arrays))


_at_least(1, lambda a: with_rank(a, 1))
_at_least(2, lambda a: with_rank(a, 2))
_at_least(3, with_three_axes)


@operator("_npx_rollaxis")
def rollaxis(F: Builder, a: Term, *, axis: int, start: int = 0) -> Term:
    require(-a.ndim <= start <= a.ndim, f"cannot move an axis to position {start}")
    axis, start = axis_of(a, axis), start + a.ndim * (start < 0)
    return moveaxis(F, a, source=(axis,), destination=(start - (axis < start),))


@operator("_npi_broadcast_to")
def broadcast_to(F: Builder, a: Term, *, shape: Shape) -> Term:
    # -2 keeps a size, which a Symbol has no other way to name.
    own = with_rank(a, len(shape)).shape
    sizes = tuple(own[axis] if size == -2 else size for axis, size in enumerate(shape))
    require(all(n >= 0 for n in sizes), f"cannot make an array of shape {shape}")
    return a.broadcast_to(sizes)


@operator("_npx_broadcast_arrays", outputs=lambda op: op.num_args)
def broadcast_arrays(F: Builder, *arrays: Term) -> list[Term]:
    shape = broadcast_shapes(*(each.shape for each in arrays))
    return [each.broadcast_to(shape) for each in arrays]


# ---- Reordering


@operator("_npi_flip")
def flip(F: Builder, a: Term, *, axis: Shape | None = None) -> Term:
    axes = axes_of(a, axis)
    return a[tuple(slice(None, None, -1 if i in axes else 1) for i in range(a.ndim))] if axes else a


@operator("_np_roll")
def roll(F: Builder, a: Term, *, shift: Shape, axis: Shape | None = None) -> Term:
    result = a if axis is not None else a.reshape((a.size,))
    axes = (0,) if axis is None else axis
    [count] = broadcast_shapes((len(shift),), (len(axes),))
    for steps, each in zip((shift * count)[:count], axes * count, strict=False):
        at = axis_of(result, each)
        if cut := -steps % (result.shape[at] or 1):
            result = joined([part(result, at, cut, None), part(result, at, 0, cut)], at)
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
    require(all(n >= 0 for n in reps), "cannot repeat a negative number of times")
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
    if len(repeats) == 1:
        return repeat(F, a, repeats=repeats[0], axis=axis)
    require(len(repeats) == a.shape[axis], "needs one count for each item", (a, axis))
    return F.take(a, F.constant(np.arange(len(repeats)).repeat(repeats)), axis=axis)


def _sources(counts: np.ndarray, *, size: int) -> np.ndarray:
    if counts.shape not in ((), (1,), (size,)) or (counts < 0).any():
        raise ArgumentError(f"repeat needs one count of at least 0, or one for each of {size}.")
    return np.arange(size).repeat(as_indices(counts, "repeat", "count"))


@operator("_npx_repeat_by", dynamic_shape=True)
def repeat_by(F: Builder, a: Term, counts: Term, *, axis: int | None = None) -> Term:
    a, axis = along(a, axis)
    return F.take(a, F.unsized(_sources, counts, size=a.shape[axis]), axis=axis)


@operator("_npx_resize")
def resize(F: Builder, a: Term, *, new_shape: Shape) -> Term:
    if not a.size or any(n <= 0 for n in new_shape):
        return filled(F, new_shape, a.dtype, 0)
    size = math.prod(new_shape)
    copies = tile(F, a.reshape((a.size,)), reps=(-(-size // a.size),))
    return part(copies, 0, 0, size).reshape(new_shape)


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
    if a.ndim == 1 and list(map(len, pad_width)) == [1, 1]:  # as MXNet saves the pair of a vector
        pad_width = (pad_width[0] + pad_width[1],)
    fits = len(pad_width) in (1, a.ndim) and all(len(pair) in (1, 2) for pair in pad_width)
    require(fits, "needs one width, a pair of them, or a pair for each axis")
    require(all(n >= 0 for pair in pad_width for n in pair), "cannot pad by a negative width")
    pairs = [(pair[0], pair[-1]) for pair in pad_width] * (a.ndim // len(pad_width))
    if mode == "constant" and a.dtype.kind == "f" and a.ndim:
        widths = tuple(width for pair in pairs for width in pair)
        return F.Pad(a, mode=mode, pad_width=widths, constant_value=constant_value)
    for axis, (before, after) in enumerate(pairs):
        if not (before or after):
            continue
        require(mode == "constant" or a.shape[axis], "cannot extend an empty axis", (a, axis))
        if mode == "constant":
            a = padded(a, axis, before, after, number(a, constant_value))
        elif mode == "mean":
            mean = mean_over(a, (axis,), True)
            mean = mean if a.dtype.kind == "f" else F._round_even(mean)
            a = padded(a, axis, before, after, mean.astype(a.dtype))
        elif mode in ("maximum", "minimum"):
            a = padded(a, axis, before, after, a.reduce(mode[:3], axis))
        else:
            a = F.take(a, _extended(F, a.shape[axis], before, after, mode), axis=axis)
    return a


def _extended(F: Builder, size: int, before: int, after: int, mode: str) -> Term:
    """For each place of a padded axis, the item that goes there."""
    places = F.iota(before + size + after) - before
    if mode == "edge" or size == 1:
        return F.pointwise(lambda i, last: p.clip(i, 0, last), places, last=size - 1)
    period = {"wrap": size, "reflect": 2 * size - 2, "symmetric": 2 * size}[mode]
    turn = period - (mode == "symmetric")
    places = F._mod_scalar(places, scalar=period)
    return F.pointwise(lambda i, n, turn: p.where(i < n, i, turn - i), places, n=size, turn=turn)
