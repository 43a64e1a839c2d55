"""The values that recordings keep, within one budget for all of them.

An array that outlives a recording, such as a weight, is borrowed, and copied only when it is about
to be overwritten or freed. Where room is short, the recordings that no variable holds give theirs
up first, then the oldest; and each gives up parameters before gradients and results.
"""

import itertools
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from .._core import Array
from ._captions import in_bytes
from ._shelves import Shelves
from ._statistics import Summary, summarise
from ._variables import users_variables

SNAPSHOT_BYTES = 512 << 20
_BORROWED_FROM = 64 << 10

_lock = threading.Lock()
_albums: "weakref.WeakSet[Album]" = weakref.WeakSet()
_serials = itertools.count()
# Snapshots whose array its owner has let go. That can happen anywhere, also under the lock.
_orphans: "deque[weakref.ref[Snapshot]]" = deque()


class Snapshot:
    """One array's values at one moment, or their summary and why that is all."""

    def __init__(self, album: "Album | None" = None, is_spare: bool = False) -> None:
        self.missing: str | None = None
        self._album, self._is_spare = weakref.ref(album) if album else None, is_spare
        self._values: np.ndarray | None = None
        self._summary: Summary | None = None
        self._loan: tuple[Array, weakref.ref[Array]] | None = None  # ours, and its owner's

    @staticmethod
    def without_values(values: np.ndarray, why: str) -> "Snapshot":
        snapshot = Snapshot()
        snapshot._summary, snapshot.missing = summarise(values), why
        return snapshot

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            with _lock:
                return self._summarised()
        return self._summary

    def copy(self, part: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray | None:
        with _lock:
            return None if self._values is None else part(self._values).copy()

    def _summarised(self) -> Summary:
        if self._summary is None:
            assert self._values is not None
            self._summary = summarise(self._values)
        return self._summary

    def _drop(self, why: str) -> None:
        self._summarised()
        self.missing, self._values, self._loan = why, None, None

    def _end_loan(self) -> None:
        if self._loan is None:
            return
        array, album = self._loan[0], self._album() if self._album else None
        if album is None:  # a Step has outlived its run
            self._values, self._loan = array.view().copy(), None
        elif (room := album._room_for(self, array)) is not None:
            room[...] = array.view()
            self._values, self._loan = room, None
            album._kept[self._is_spare].append(self)


class _Loans(list["weakref.ref[Snapshot]"]):
    """The snapshots that are borrowed from one storage, as its `on_write`."""

    def __call__(self) -> None:
        with _lock:
            while self:
                if (snapshot := self[-1]()) is not None:
                    snapshot._end_loan()
                self.pop()


class Album:
    """The snapshots of one recording.

    Attributes:
        holder: gives the Run that it belongs to, if that still exists.
        is_open: its recording is going on, so it may take the room of any other.
    """

    def __init__(self, budget: float) -> None:
        self.budget, self.spent, self.dropped = budget, 0, 0
        self.holder: Callable[[], object] = lambda: None
        self.is_open = self._is_named = True
        self._serial = next(_serials)
        # By whether they are spare. Apart, so that the shelves of either kind empty in order.
        self._kept: dict[bool, list[Snapshot]] = {True: [], False: []}
        self._shelves = {True: Shelves(), False: Shelves()}
        with _lock:
            _albums.add(self)

    def keep(self, array: Array, is_spare: bool, version: int | None) -> Snapshot:
        """`version` is the one that the array's storage has with these values, to borrow it by."""
        snapshot = Snapshot(self, is_spare)
        with _lock:
            _adopt_orphans()
            if version is not None and self._borrow(snapshot, array, version):
                return snapshot
            room = self._room_for(snapshot, array)
        if room is not None:
            room[...] = array.view()
            snapshot._values = room
            self._kept[is_spare].append(snapshot)
        return snapshot

    def _borrow(self, snapshot: Snapshot, array: Array, version: int) -> bool:
        storage = array.storage
        if not (storage.announces_writes and _BORROWED_FROM <= array.spec.nbytes <= self.budget):
            return False
        if not isinstance(loans := storage.on_write, _Loans):
            loans = storage.on_write = _Loans()
        if storage.version != version:  # only now, or a push could slip in between
            return False
        own, reference = Array(storage, array.offset, array.spec), weakref.ref(snapshot)
        snapshot._values = own.view()
        snapshot._loan = own, weakref.ref(array, lambda _: _orphaned(reference))
        loans[:] = [*(each for each in loans if each() is not None), reference]
        return True

    def _room_for(self, snapshot: Snapshot, array: Array) -> np.ndarray | None:
        """Memory for a copy. If there is none, the snapshot is left with just its summary."""
        nbytes, is_spare = array.spec.nbytes, snapshot._is_spare
        own_reason = (
            f"They were dropped, as snapshots had used their budget of {in_bytes(self.budget)}. "
            "To keep more, record again with a larger `snapshot_bytes`."
        )
        if self.spent + nbytes > self.budget and not is_spare:
            self._give_up(True, self.spent + nbytes - self.budget, own_reason)
        why = own_reason if self.spent + nbytes > self.budget else self._displace_others(nbytes)
        if why is None:
            self.spent += nbytes
            return self._shelves[is_spare].take(array.spec)
        snapshot._values = array.view()
        snapshot._drop(why)
        self.dropped += 1
        return None

    def _displace_others(self, nbytes: int) -> str | None:
        """Make room within the budget of all, or say why there is none."""
        holding = [each for each in _albums if each.spent or each is self]
        shared = max(SNAPSHOT_BYTES, *(each.budget for each in holding))
        excess = sum(each.spent for each in holding) + nbytes - shared
        if excess <= 0:
            return None
        why = (
            f"They were dropped to make room for other recordings, as all share {in_bytes(shared)}."
            " Record again, with a larger `snapshot_bytes` to keep more."
        )
        for album in self._weaker(holding):
            for is_spare in (True, False):
                excess -= album._give_up(is_spare, excess, why)
        return why if excess > 0 else None

    def _weaker(self, albums: list["Album"]) -> Iterator["Album"]:
        for album in sorted(albums, key=lambda each: (each._is_named, each._serial)):
            if album is not self:
                yield album
            elif not self.is_open:
                return

    def _give_up(self, is_spare: bool, nbytes: float, why: str) -> int:
        """Drop the latest snapshots of one kind, until `nbytes` are free or none is left."""
        kept, freed = self._kept[is_spare], 0
        while kept and freed < nbytes:
            snapshot = kept.pop()
            assert snapshot._values is not None
            size = snapshot._values.nbytes
            freed, self.spent, self.dropped = freed + size, self.spent - size, self.dropped + 1
            snapshot._drop(why)
        if freed:
            self._shelves[is_spare] = Shelves()
        return freed


def note_variables() -> None:
    """See which recordings the user still has a name for. `Out[3]` and `_` do not count."""
    named = {id(value) for name, value in users_variables() if name[0] != "_"}
    with _lock:
        for album in _albums:
            album._is_named = album.is_open or id(album.holder() or album) in named


def _orphaned(snapshot: "weakref.ref[Snapshot]") -> None:
    _orphans.append(snapshot)
    if not sys.is_finalizing() and _lock.acquire(blocking=False):
        try:
            _adopt_orphans()
        finally:
            _lock.release()


def _adopt_orphans() -> None:
    while _orphans:
        if (snapshot := _orphans.popleft()()) is not None:
            snapshot._end_loan()
