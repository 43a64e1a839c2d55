"""Gradients for variables whose `grad` is sparse.

The tape itself is dense. Rows that are read from such a variable become a small variable of their
own, and after backward their gradients are gathered into the real one.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...ir.spec import Req, Spec
from ..array import Array, Handle
from ..tape import Leaf
from .array import SparseArray, converted, read, storage_type
from .pattern import ROW_SPARSE, Pattern

Destinations = Mapping[Leaf, tuple[Array, Req]]


class RowGradient(SparseArray):
    """The gradient of some rows of `owner`. Backward fills in its values."""

    __slots__ = ("owner",)
    owner: Leaf


def leaf_for_rows(owner: Leaf, rows: np.ndarray, values: Array) -> Leaf:
    """A variable that stands for the distinct `rows` of `owner`, which hold `values`."""
    pattern = Pattern(owner.grad._array.spec.shape, rows)
    gradient = RowGradient(pattern, Array.empty(values.spec, values.storage.device))
    gradient.owner = owner
    return Leaf(Handle._wrap(gradient), Req.WRITE)


def dense_handle(handle: Handle) -> Handle:
    """The same values and the same place on the tape, stored densely."""
    if not handle._array.is_sparse:
        return handle
    return Handle._wrap(converted(handle._array, "default"), handle._link)


def involves_sparse(
    heads: Sequence[Handle], head_grads: Sequence[Handle | None], leaves: Sequence[Leaf]
) -> bool:
    for handle in (*heads, *head_grads, *[leaf.grad for leaf in leaves]):
        if handle is not None and handle._array.is_sparse:
            return True
    return False


class Detour:
    """Dense destinations for one backward pass, and the way from them to the real ones."""

    def __init__(self, leaves: Sequence[Leaf], wanted: Destinations | None) -> None:
        self._rows: dict[Leaf, list[SparseArray]] = {}
        self.destinations: dict[Leaf, tuple[Array, Req]] = {}
        owners = [getattr(leaf.grad._array, "owner", leaf) for leaf in leaves]
        self.owners = list(dict.fromkeys(owners))
        if wanted is None:
            wanted = {leaf: (leaf.grad._array, leaf.req) for leaf in self.owners}
            for leaf in self.owners:
                leaf.fresh = True
        self._wanted = wanted
        for leaf, owner in zip(leaves, owners, strict=True):
            if owner is not leaf and owner in wanted:
                rows = leaf.grad._array
                assert isinstance(rows, RowGradient)
                self._rows.setdefault(owner, []).append(rows)
                self.destinations[leaf] = rows.values, Req.WRITE
        for leaf, owner in zip(leaves, owners, strict=True):
            if owner is leaf and leaf in wanted:
                array, req = wanted[leaf]
                if array.is_sparse or leaf in self._rows:
                    array, req = Array.empty(Spec(*array.spec), array.storage.device), Req.WRITE
                self.destinations[leaf] = array, req

    def finish(self) -> None:
        for leaf, (array, req) in self._wanted.items():
            shares: list[Array] = [*self._rows.get(leaf, ())]
            if leaf in self.destinations and self.destinations[leaf][0] is not array:
                shares.append(self.destinations[leaf][0])
            if shares:
                _store(array, [array] * (req is Req.ADD) + shares)


def _store(destination: Array, shares: Sequence[Array]) -> None:
    stype = storage_type(destination) if destination.is_sparse else ROW_SPARSE
    parts = [part for share in shares if isinstance(part := converted(share, stype), SparseArray)]
    pattern = parts[0].pattern.union(*(part.pattern for part in parts))
    values = np.zeros(pattern.values_shape, destination.spec.dtype)
    for part in parts:
        values[pattern.find(part.pattern.keys)] += read(part.values)
    total = SparseArray.of(pattern, values, values.dtype, destination.storage.device)
    if isinstance(destination, SparseArray):
        destination.hold(pattern, total.values)
    else:  # `autograd.grad` made it, so nothing else is using it
        destination.assign(total.view())
