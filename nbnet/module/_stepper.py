"""A Module's optimizer, with its states and its way of combining the contexts' gradients."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import kvstore as stores
from .._core.formats.files import path_of, reading, replacing
from .._core.runtime.scopes import changed
from ..kvstore._local import sum_across
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, _saved


class Stepper:
    """Updates parameters by name, so that modules whose graphs order them differently can share it.

    Without a store, each context trains by itself.
    """

    def __init__(self, optimizer: Optimizer, names: Sequence[str], store: Any) -> None:
        self.store = store
        self.updaters = [Updater(optimizer)]  # one for each context that has states of its own
        self.indices = {name: index for index, name in enumerate(names)}

    def share(self, name: str, weights: Sequence[NDArray]) -> None:
        """Start a parameter off the same on every worker."""
        if not self._is_local:
            self.store.broadcast(name, weights[0], list(weights))

    @property
    def _is_local(self) -> bool:
        return self.store is None or type(self.store) is stores.KVStore

    def step(self, name: str, weights: Sequence[NDArray], gradients: list[NDArray]) -> None:
        index = self.indices.setdefault(name, len(self.indices))
        with changed(phase="update", recording=False):
            if self.store is None:
                while len(self.updaters) < len(weights):
                    self.updaters.append(self.updaters[0]._for_copy(len(self.updaters)))
                for updater, weight, grad in zip(self.updaters, weights, gradients, strict=False):
                    updater(index, grad, weight)
                return
            if not self._is_local:
                self.store.pushpull(name, gradients, out=gradients)
            total = sum_across(gradients) if self._is_local else gradients[0]
            self.updaters[0](index, total, weights[0])
            for other in weights[1:]:
                weights[0].copyto(other)

    def save(self, fname: Any) -> None:
        # Counts are saved too, or Adam and schedules would start again; settings are not restored.
        content = self.updaters[0].get_states(dump_optimizer=True)
        with replacing(fname) as file:
            file.write(content)

    def load(self, fname: Any, shapes: Mapping[str, Any], copies: int) -> None:
        with reading(fname) as file:
            saved = _saved.loads(file.read(), path_of(fname))
        states = saved.states
        if any(isinstance(key, int) and key >= len(self.indices) for key in states) and copies > 1:
            # MXNet numbers the states of all contexts in turn.
            states = {k // copies: v for k, v in states.items() if k % copies == 0}
        saved = _saved.rekeyed(saved._replace(states=states), self.indices)  # or knows them by name
        known = {index: (name, shapes.get(name)) for name, index in self.indices.items()}
        _saved.check_fit(saved, known, path_of(fname))
        del self.updaters[1:]  # they take their states from the first
        self.updaters[0]._restore(_saved.Saved(saved.states))
        if saved.optimizer is not None:
            _saved.restore_counts(saved.optimizer, self.updaters[0].optimizer)
