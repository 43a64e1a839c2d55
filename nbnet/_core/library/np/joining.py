"""`np` operators that join arrays and cut them up."""

import itertools
from collections.abc import Callable
from typing import Any, Literal

from numpy.lib.array_utils import normalize_axis_index

from ...ir.spec import Shape
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import along, axis_of, joined, part, require, stacked, with_rank
from .shapes import with_three_axes


@operator("_npi_concatenate")
def concatenate(F: Builder, *arrays: Term, axis: int | None = 0) -> Term:
    require(arrays, "needs at least one array")
    return joined([along(each, axis)[0] for each in arrays], along(arrays[0], axis)[1])


@operator("_npi_stack")
def stack(F: Builder, *arrays: Term, axis: int = 0) -> Term:
    require(arrays, "needs at least one array")
    first = arrays[0]
    for each in arrays:
        require(each.ndim == first.ndim, "needs arrays with the same number of axes")
        for at, size in enumerate(each.shape):
            require(size == first.shape[at], "needs arrays of one shape", (first, at), (each, at))
    return stacked(arrays, normalize_axis_index(axis, first.ndim + 1))


def _stacking(name: str, widen: Callable[[Term], Term], axis: int) -> None:
    @operator(name)
    def expand(F: Builder, *arrays: Term) -> Term:
        wide = list(map(widen, arrays))
        return concatenate(F, *wide, axis=min(axis, wide[0].ndim - 1) if wide else 0)


_stacking("_npi_vstack", lambda a: with_rank(a, 2), 0)
_stacking("_npi_hstack", lambda a: with_rank(a, 1), 1)
_stacking("_npi_dstack", with_three_axes, 2)
_stacking("_npi_column_stack", lambda a: a if a.ndim > 1 else a.reshape((a.size, 1)), 1)


def _parts(op: Any) -> int:
    return op.sections or len(op.indices)


@operator("_npi_split", "_npi_dsplit", outputs=_parts)
def split(
    F: Builder,
    a: Term,
    *,
    indices: Shape = (),
    axis: int = 1,
    sections: int = 0,
    squeeze_axis: Literal[False] = False,
    _equally: bool = False,
) -> list[Term]:
    axis = axis_of(a, axis)
    size = a.shape[axis]
    if sections:
        each, longer = divmod(size, sections)
        require(
            not (_equally and longer), f"cannot cut {size} into {sections} equal parts", (a, axis)
        )
        indices = tuple(index * each + min(index, longer) for index in range(sections))
    bounds = list(itertools.pairwise((*indices, size)))
    if len(bounds) > 1 and a.size and all(0 <= start < stop for start, stop in bounds):
        return F._split_v2(a, indices=indices, axis=axis)  # whose gradient is one join
    return [part(a, axis, start, stop) for start, stop in bounds]


@operator("_npi_hsplit", outputs=_parts, hints=("axis", "squeeze_axis"))
def hsplit(F: Builder, a: Term, *, indices: Shape = (), sections: int = 0) -> list[Term]:
    return split(F, a, indices=indices, axis=int(a.ndim > 1), sections=sections, _equally=True)
