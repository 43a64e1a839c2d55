"""A Module's optimizer, with its states and its way of combining the contexts' gradients."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import kvstore as stores
from .._core import changed
from .._core.formats import path_of, reading, replacing
from ..kvstore._local import sum_across
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, _saved

Copies = Mapping[str, Sequence[NDArray]]  # by name, an array on each context


class Stepper:
    """Updates parameters by name, so that modules whose graphs order them differently can share it.

    Without a store, each context trains by itself. `scale` averages over the batch.
    """

    def __init__(
        self, optimizer: Optimizer, names: Sequence[str], store: Any, scale: float
    ) -> None:
        self.store, self._scale = store, scale
        self.updaters = [Updater(optimizer)]  # one for each context that has states of its own
        if type(store) is stores.KVStore:  # so that the store, too, can save and load the states
            store._set_updater(self.updaters[0])
        self.indices = {name: index for index, name in enumerate(names)}

    def share(self, weights: Copies) -> None:
        """Start the parameters off the same on every worker."""
        if getattr(self.store, "_courier", None):
            self.store._share([(name, name, copies) for name, copies in weights.items()])
        elif not self._is_local:
            for name, copies in weights.items():
                self.store.broadcast(name, copies[0], list(copies))

    @property
    def _is_local(self) -> bool:
        return self.store is None or type(self.store) is stores.KVStore

    def step(self, weights: Copies, gradients: Copies) -> None:
        """Update the parameters that are in `gradients`."""
        optimizer = self.updaters[0].optimizer
        has_own_scale = optimizer._is_scale_given or optimizer.rescale_grad != 1
        averaging = optimizer._scaled_by(1 if has_own_scale else self._scale)
        with changed(phase="update", recording=False), averaging:
            if self.store is None:
                for name, shares in gradients.items():
                    self._update_each(self._index(name), weights[name], shares)
                return
            for name, total in self._totals(gradients).items():
                first, *others = weights[name]
                self.updaters[0](self._index(name), total, first)
                for other in others:
                    first.copyto(other)

    def _index(self, name: str) -> int:
        return self.indices.setdefault(name, len(self.indices))

    def _update_each(
        self, index: int, weights: Sequence[NDArray], shares: Sequence[NDArray]
    ) -> None:
        while len(self.updaters) < len(weights):
            self.updaters.append(self.updaters[0]._for_copy(len(self.updaters)))
        for updater, weight, share in zip(self.updaters, weights, shares, strict=False):
            updater(index, share, weight)

    def _totals(self, gradients: Copies) -> dict[str, NDArray]:
        if self._is_local:
            return {name: sum_across(shares) for name, shares in gradients.items()}
        if getattr(self.store, "_courier", None):
            return self.store._sum_gradients([(name, name, x) for name, x in gradients.items()])
        for name, shares in gradients.items():
            self.store.pushpull(name, list(shares), out=list(shares))
        return {name: shares[0] for name, shares in gradients.items()}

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
            _saved.restore_counts(saved.optimizer, self.updaters[0]._attending())
