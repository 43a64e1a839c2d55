"""The store `dist_sync`, which joins the ranks of an MPI job."""

from collections.abc import Sequence
from typing import Any

from .._core import changed
from ..ndarray import NDArray
from ._exchange import Item, courier, described
from ._local import KVStore, sum_across

Named = Sequence[tuple[Any, str, Sequence[NDArray]]]  # a key, a name, and the copies on this rank


class DistributedStore(KVStore):
    """A KVStore of which every rank has a copy. All must make the same calls, in the same order.

    `init` takes the values of rank 0, and `push` sums over all ranks. An optimizer runs on each.
    """

    def __init__(self, kind: str = "dist_sync") -> None:
        super().__init__(kind)
        self._courier = courier()

    @property
    def rank(self) -> int:
        return self._courier.job.rank

    @property
    def num_workers(self) -> int:
        return self._courier.job.size

    def _barrier(self) -> None:
        """Wait until every rank has come here."""
        self._courier.agree([("", "a barrier")])

    def _agreed(self, values: dict[Any, NDArray]) -> dict[Any, NDArray]:
        items = [Item(key, str(key), array) for key, array in values.items()]
        self._courier.agree([described(item, "its first values") for item in items])
        return dict(zip(values, self._courier.from_first(items), strict=True))

    def _totals(self, shares: dict[Any, NDArray]) -> dict[Any, NDArray]:
        items = [Item(key, str(key), array) for key, array in shares.items()]
        return dict(zip(shares, self._courier.sum(items), strict=True))

    # ---- For Trainer and Module, which need no third copy of the model

    def _share(self, parameters: Named) -> None:
        """Give every copy of each parameter the values of rank 0."""
        items = [Item(key, name, copies[0]) for key, name, copies in parameters]
        with changed(recording=False, observer=None):
            self._courier.agree([described(item, "its first values") for item in items])
            firsts = self._courier.from_first(items)
            for (_, _, copies), first in zip(parameters, firsts, strict=True):
                for array in copies:
                    first.copyto(array)

    def _sum_gradients(self, gradients: Named) -> dict[Any, NDArray]:
        """Each sum by key. They come in the model's order, and backward gives the last first."""
        items = [Item(key, name, sum_across(shares)) for key, name, shares in reversed(gradients)]
        self._courier.job.steps += 1
        return dict(zip((item.key for item in items), self._courier.sum(items), strict=True))
