"""Functions that join arrays, cut them up, and take, drop or insert their elements."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import ArgumentError
from ..ndarray import NDArray
from ._call import Tensor, apply, exact, is_number, positions, several
from ._shapes import ravel


def concatenate(seq: Iterable[Tensor], axis: int | None = 0, out: Any = None) -> Tensor:
    """The arrays joined along an axis that they have, or flattened and joined for None."""
    return apply("_npi_concatenate", *seq, axis=axis, out=out)


def append(arr: Tensor, values: Tensor, axis: int | None = None) -> Tensor:
    """`values` joined to the end of `arr`."""
    return concatenate([arr, values], axis)


def stack(arrays: Iterable[Tensor], axis: int = 0, out: Any = None) -> Tensor:
    """Arrays of one shape joined along a new axis."""
    return apply("_npi_stack", *arrays, axis=axis, out=out)


def vstack(arrays: Iterable[Tensor], out: Any = None) -> Tensor:
    """Joined along the first axis. Vectors are rows."""
    return apply("_npi_vstack", *arrays, out=out)


row_stack = vstack


def hstack(arrays: Iterable[Tensor]) -> Tensor:
    """Joined along the second axis, or end to end if they are vectors."""
    return apply("_npi_hstack", *arrays)


def dstack(arrays: Iterable[Tensor]) -> Tensor:
    """Joined along the third axis, after `atleast_3d`."""
    return apply("_npi_dstack", *arrays)


def column_stack(tup: Iterable[Tensor]) -> Tensor:
    """Joined along the second axis. Vectors are columns."""
    return apply("_npi_column_stack", *tup)


def _cuts(indices_or_sections: Any) -> dict[str, Any]:
    given = indices_or_sections
    if isinstance(given, NDArray | np.ndarray):
        given = np.asarray(given).tolist()
    if is_number(given) and given > 0:
        return {"indices": (), "sections": given}
    if isinstance(given, list | tuple | range):
        return {"indices": (0, *given), "sections": 0}
    raise ArgumentError(f"A split needs a number of parts or a list of indices, not {given!r:.60}.")


def split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Cut into a number of equal parts, or before each of some indices."""
    return several(apply("_npi_split", ary, axis=axis, _equally=True, **_cuts(indices_or_sections)))


def array_split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """As `split`, but the first parts may be one longer than the rest."""
    return several(apply("_npi_split", ary, axis=axis, **_cuts(indices_or_sections)))


def vsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the first axis."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the second axis, or the only one."""
    return several(apply("_npi_hsplit", ary, **_cuts(indices_or_sections)))


def dsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def take(
    a: Tensor, indices: Tensor, axis: int | None = None, mode: str = "raise", out: Any = None
) -> Tensor:
    """The slices at `indices` along `axis`, or the elements of the flattened array.

    `mode` says what an index out of range does: `'raise'`, `'wrap'` or `'clip'`.
    """
    source = ravel(a) if axis is None else a
    return apply("_npi_take", source, positions(indices), axis=axis or 0, mode=mode, out=out)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int | None = -1) -> Tensor:
    """For each line along `axis`, its elements at that line of `indices`, as from `argsort`."""
    return apply("_npx_take_along_axis", arr, positions(indices), axis=axis)


def put_along_axis(arr: Tensor, indices: Tensor, values: Tensor, axis: int | None) -> None:
    """Write `values` into `arr` where `take_along_axis` would read."""
    arr[...] = apply("_npx_put_along_axis", arr, positions(indices), exact(values), axis=axis)


def _span(obj: slice) -> dict[str, Any]:
    return {"start": obj.start, "stop": obj.stop, "step": 1 if obj.step is None else obj.step}


def delete(arr: Tensor, obj: Any, axis: int | None = None) -> Tensor:
    """Without the slices along `axis` at `obj`: an index, a slice, indices or a mask."""
    if is_number(obj):
        return apply("_npi_delete", arr, int_ind=obj, axis=axis)
    if isinstance(obj, slice):
        return apply("_npi_delete", arr, axis=axis, **_span(obj))
    return apply("_npi_delete", arr, positions(obj), axis=axis)


def insert(arr: Tensor, obj: Any, values: Tensor, axis: int | None = None) -> Tensor:
    """With `values` put in along `axis` before `obj`: an index, a slice or indices."""
    array, number = ((), {"val": values}) if is_number(values) else ((values,), {})
    if is_number(obj):
        return apply("_npi_insert_scalar", arr, *array, int_ind=obj, axis=axis, **number)
    if isinstance(obj, slice):
        return apply("_npi_insert_slice", arr, *array, axis=axis, **_span(obj), **number)
    return apply("_npi_insert_tensor", arr, *array, positions(obj), axis=axis, **number)


def packbits(a: Tensor, axis: int | None = None, bitorder: str = "big") -> Tensor:
    """Each eight elements as the bits of a uint8, which are 1 where the element is not 0."""
    return apply("_npx_packbits", exact(a), axis=axis, bitorder=bitorder)


def unpackbits(
    a: Tensor, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Tensor:
    """The eight bits of each uint8, or `count` of them in all along `axis`."""
    return apply("_npx_unpackbits", a, axis=axis, bits_wanted=count, bitorder=bitorder)
