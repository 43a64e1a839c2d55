"""What a live run must put back if it is stopped within an optimizer's step."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from .._core import Array, Handle, SparseArray, Spec, Storage, engine, thread
from .._core.events import Job, Why
from .._frontend.nesting import leaves
from ._step import Step

# An optimizer's attributes that stay: a Trainer sets them for one call, or the user does.
_SETTINGS = ("rescale_grad", "_deferred", "lr")


class Rollback:
    """The updates between two backward passes are a round, which happens whole or not at all.

    Python is ahead of the jobs, so an optimizer's counts are saved when it is called, and an array
    when the job that overwrites it is about to run.
    """

    def __init__(self) -> None:
        self.round = 0  # that Python is in
        self._is_in_backward = False
        self._held: dict[Job, tuple[int, bool]] = {}  # its round, and whether it is an update
        self._updates_left: Counter[int] = Counter()
        # By round and by what is saved, the function that restores it.
        self._saved: defaultdict[int, dict[object, Callable[[], None]]] = defaultdict(dict)
        self._optimizer_round: int | None = None

    @property
    def has_updates(self) -> bool:
        """Whether any is held."""
        return self._updates_left.total() > 0

    @property
    def has_optimizer(self) -> bool:
        """Whether an optimizer has been called whose updates have not all run."""
        return self._optimizer_round in self._saved

    def storages(self) -> list[Storage]:
        """Those that it would restore."""
        return [key for saved in self._saved.values() for key in saved if isinstance(key, Storage)]

    def held(self, job: Job, step: Step) -> None:
        phase, is_update = step.phase, step.phase == "update" or step._assigns_trained
        self.round += self._is_in_backward and phase != "backward"
        self._is_in_backward = phase == "backward"
        self._held[job] = self.round, is_update
        self._updates_left[self.round] += is_update

    def save_optimizer(self, updater: Any, weight: Array) -> None:
        self.round, self._is_in_backward = self.round + self._is_in_backward, False
        self._optimizer_round, saved = self.round, self._saved[self.round]
        sparse = [weight]
        if id(vars(updater)) not in saved:
            optimizer = updater.optimizer
            schedule = getattr(optimizer.lr_scheduler, "__dict__", {})
            for each in _containers([vars(updater), vars(optimizer), schedule]):
                kept = _SETTINGS if each is vars(optimizer) else ()
                saved.setdefault(id(each), functools.partial(_refill, each, each.copy(), kept))
            sparse += [each._array for each in leaves(list(updater.states.values()), Handle)]
        for array in sparse:
            if isinstance(array, SparseArray):  # whose contents Python replaces
                saved.setdefault(array, functools.partial(array.hold, array.pattern, array.values))

    def before(self, job: Job) -> None:
        assert job.operation is not None
        number, is_update = self._held[job]
        is_assignment = any(access.why is Why.REQUESTED for access in job.operation.writes)
        is_by_hand = is_assignment and job.operation.phase == "forward"  # such as of a momentum
        if (is_update or is_by_hand) and self._is_open(number):
            saved = self._saved[number]
            for storage in job.kept:
                engine.wait_for_writer(storage)
                if storage not in saved and storage.failure is None:
                    whole = Array(storage, 0, Spec.of_bytes(storage.nbytes))
                    saved[storage] = functools.partial(_write, whole, whole.view().copy())

    def after(self, job: Job) -> None:
        number, is_update = self._held.pop(job)
        self._updates_left -= Counter({number: is_update})
        for number in [each for each in self._saved if not self._is_open(each)]:
            del self._saved[number]

    def undo(self) -> bool:
        """Returns whether any update had run."""
        for number in sorted(self._saved, reverse=True):
            for restore in self._saved[number].values():
                restore()
        return bool(self.storages())

    def _is_open(self, number: int) -> bool:
        is_in_optimizer = number == self.round and thread.scopes.phase == "update"
        return is_in_optimizer or self._updates_left[number] > 0


def _containers(found: list[Any]) -> Iterator[Any]:
    """These dicts, and the dicts, lists and sets in them, once each."""
    seen = set()
    while found:
        if isinstance(each := found.pop(), dict | list | set) and id(each) not in seen:
            seen.add(id(each))
            found += each.values() if isinstance(each, dict) else ()
            yield each


def _refill(container: Any, contents: Any, kept: tuple[str, ...]) -> None:
    if kept:
        contents = {key: value for key, value in contents.items() if key not in kept}
        contents |= {key: container[key] for key in kept if key in container}
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


def _write(array: Array, values: Any) -> None:
    array.storage.failure = None
    engine.wait_to_write(array.storage)
    array.storage.before_write()
    array.assign(values)
