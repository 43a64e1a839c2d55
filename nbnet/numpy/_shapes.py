"""Functions that rearrange or repeat the elements of an array. Each gives a copy."""

import math
import numbers
from typing import Any

import numpy as np

from .._core import ArgumentError, UnsupportedError
from ..ndarray import NDArray
from ..symbol import Symbol
from ._call import Axes, Tensor, apply, is_number, is_tensor, makes_symbol, several


def shape(a: Any) -> tuple[int, ...]:
    """The size of each axis."""
    return a.shape if makes_symbol(a) or isinstance(a, NDArray) else np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: int | None = None) -> int:
    """The number of elements, in all or along one axis."""
    return math.prod(shape(a)) if axis is None else shape(a)[axis]


def shares_memory(a: Any, b: Any, max_work: int | None = None) -> bool:
    """Whether two arrays overlap. The answer is exact and immediate, whatever `max_work` allows."""
    are_arrays = isinstance(a, NDArray) and isinstance(b, NDArray)
    return bool(are_arrays and a.size and b.size and a._array.overlaps(b._array))


may_share_memory = shares_memory


def reshape(a: Tensor, newshape: Any, order: str = "C", out: Any = None) -> Tensor:
    """The elements in another shape, in which one size may be -1."""
    return apply("_np_reshape", a, newshape=newshape, order=order, out=out)


def ravel(x: Tensor, order: str = "C") -> Tensor:
    """The elements along one axis."""
    return reshape(x, -1, order)


def transpose(a: Tensor, axes: Axes = None) -> Tensor:
    """The axes in the given order, or reversed."""
    return apply("_np_transpose", a, axes=axes)


def swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    """Two axes exchanged."""
    return apply("_npi_swapaxes", a, dim1=axis1, dim2=axis2)


def moveaxis(a: Tensor, source: Axes, destination: Axes) -> Tensor:
    """Some axes moved, while the others keep their order."""
    return apply("_np_moveaxis", a, source=source, destination=destination)


def rollaxis(a: Tensor, axis: int, start: int = 0) -> Tensor:
    """An axis moved to lie before the axis `start`."""
    return apply("_npx_rollaxis", a, axis=axis, start=start)


def expand_dims(a: Tensor, axis: Axes) -> Tensor:
    """With a new axis of size 1, or several."""
    if is_number(axis):
        return apply("_npi_expand_dims", a, axis=axis)
    return apply("_npx_expand_axes", a, axes=axis)


def squeeze(a: Tensor, axis: Axes = None, out: Any = None) -> Tensor:
    """Without the given axes of size 1, or without all of them."""
    return apply("_np_squeeze", a, axis=axis, out=out)


def atleast_1d(*arys: Tensor) -> Tensor:
    """Each array with at least one axis."""
    return apply("_np_atleast_1d", *arys)


def atleast_2d(*arys: Tensor) -> Tensor:
    """Each array with at least two axes. A vector becomes a row."""
    return apply("_np_atleast_2d", *arys)


def atleast_3d(*arys: Tensor) -> Tensor:
    """Each array with at least three axes. A vector gains one at each end, a matrix a last one."""
    return apply("_np_atleast_3d", *arys)


def broadcast_to(array: Tensor, shape: Any) -> Tensor:
    """`array` broadcast to `shape`, in which -2 keeps a size."""
    return apply("_npi_broadcast_to", array, shape=shape)


def broadcast_arrays(*args: Tensor) -> list[Tensor]:
    """The arrays broadcast to one shape."""
    return several(apply("_npx_broadcast_arrays", *args))


def flip(m: Tensor, axis: Axes = None, out: Any = None) -> Tensor:
    """Reversed along some axes, or along all."""
    return apply("_npi_flip", m, axis=axis, out=out)


def flipud(m: Tensor) -> Tensor:
    """Reversed along the first axis."""
    return flip(m, 0)


def fliplr(m: Tensor) -> Tensor:
    """Reversed along the second axis."""
    return flip(m, 1)


def roll(a: Tensor, shift: Axes, axis: Axes = None) -> Tensor:
    """Shifted along `axis`, or as if flattened. What leaves one end comes in at the other."""
    return apply("_np_roll", a, shift=shift, axis=axis)


def rot90(m: Tensor, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Tensor:
    """Turned by `k` right angles, from the first of `axes` towards the second."""
    return apply("_npi_rot90", m, k=k, axes=axes)


def tile(A: Tensor, reps: Axes) -> Tensor:
    """The whole array repeated along each axis."""
    return apply("_npi_tile", A, reps=reps)


def repeat(a: Tensor, repeats: Any, axis: int | None = None) -> Tensor:
    """Each slice along `axis`, or each element, repeated. `repeats` is a count, or one for each."""
    if isinstance(repeats, Symbol):
        return apply("_npx_repeat_by", a, repeats, axis=axis)
    counts = repeats.asnumpy().tolist() if isinstance(repeats, NDArray) else repeats
    return apply(
        "_np_repeat" if is_number(counts) else "_npx_repeat_each", a, repeats=counts, axis=axis
    )


def resize(a: Tensor, new_shape: Any) -> Tensor:
    """The elements, over and over, until they fill `new_shape`."""
    return apply("_npx_resize", a, new_shape=new_shape)


def pad(x: Tensor, pad_width: Any = None, mode: str = "constant", **kwargs: Any) -> Tensor:
    """Extended by `pad_width`: one width, a pair (before, after), or a pair for each axis.

    `mode` is `'constant'` (which takes one number, `constant_values`), `'edge'`, `'reflect'`,
    `'symmetric'`, `'wrap'`, `'maximum'`, `'minimum'` or `'mean'`.
    """
    settings = {}
    if mode == "constant":
        settings["constant_value"] = kwargs.pop("constant_values", 0)
    if mode in ("reflect", "symmetric"):
        settings["reflect_type"] = kwargs.pop("reflect_type", "even")
    if kwargs:
        raise UnsupportedError(f"pad in mode {mode!r} does not take {', '.join(kwargs)}.")
    return apply("_npi_pad", x, pad_width=_widths(pad_width), mode=mode, **settings)


def _widths(given: Any) -> tuple[tuple[int, ...], ...]:
    rows = given.tolist() if hasattr(given, "tolist") else given
    rows = rows if isinstance(rows, list | tuple) else [rows]
    rows = rows if all(isinstance(row, list | tuple) for row in rows) else [rows]
    if not all(isinstance(width, numbers.Integral) for row in rows for width in row):
        raise ArgumentError(f"pad_width must be integers, or pairs of them, not {given!r:.60}.")
    return tuple(map(tuple, rows))


def tril(m: Tensor, k: int = 0) -> Tensor:
    """Each matrix with zeros above diagonal `k`."""
    return apply("_npi_tril", m, k=k)


def triu(m: Tensor, k: int = 0) -> Tensor:
    """Each matrix with zeros below diagonal `k`."""
    return apply("_npx_triu", m, k=k)


def diag(array: Tensor, k: int = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    return apply("_np_diag", array, k=k)


def diagflat(array: Tensor, k: int = 0) -> Tensor:
    """The matrix that has all the elements on diagonal `k`."""
    return apply("_np_diagflat", array, k=k)


def diagonal(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The diagonal of two axes, as a new last axis."""
    return apply("_np_diagonal", a, offset=offset, axis1=axis1, axis2=axis2)


def diag_indices_from(arr: Tensor) -> Tensor:
    """For each axis, the indices of the main diagonal. A Symbol stacks them."""
    found = apply("_npi_diag_indices_from", arr)
    return found if makes_symbol(found) else tuple(found)


def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    """The type that NumPy would give to a mix of these. It reads no values."""
    return np.result_type(*(x.dtype if is_tensor(x) else x for x in arrays_and_dtypes))


def min_scalar_type(a: Any) -> np.dtype:
    """The smallest type that holds a number. For an array with axes, it is the array's."""
    if not is_tensor(a):
        return np.min_scalar_type(a)
    return np.dtype(a.dtype) if a.ndim else np.min_scalar_type(a.item())
