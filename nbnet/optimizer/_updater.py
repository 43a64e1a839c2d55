"""Updater: an optimizer together with its state for each weight."""

from typing import Any

from .._core import changed, engine, thread
from .._frontend.nesting import mapped
from ..context import Context
from ..ndarray import NDArray
from . import _saved
from ._base import Optimizer, Trainee
from ._precision import refitted


class Updater:
    """`updater(index, grad, weight)` updates a weight. Its state is made at first use."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}
        self._suited_to: dict[Any, Any] = {}  # the context and type that each state is ready for
        self._trainee = Trainee()
        self._copy_number = 0  # which copy of the model it serves

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Update one weight, or each of a list."""
        scopes = thread.scopes
        if scopes.phase != "update" or scopes.recording:
            with changed(phase="update", recording=False):
                return self(index, grad, weight)
        if isinstance(index, list | tuple):
            with self.optimizer._launching_together():
                for each in zip(index, grad, weight, strict=True):
                    self(*each)
            return None
        if weight._follows_numpy:  # rules are written for classic arrays
            weight, grad = weight.as_nd_ndarray(), grad.as_nd_ndarray()
        optimizer, states, array = self._attending(), self.states, weight._array
        for gate in list(engine.gates.values()) if engine.gates else ():
            gate.updating(self, grad._array, array)
        if scopes.journal is not None:
            scopes.journal.updating(optimizer, self, array)
        optimizer._set_current_context(self._copy_number)
        kind = (array.storage.device, array.spec.dtype, optimizer.multi_precision)
        if index not in states:
            states[index] = optimizer.create_state_multi_precision(index, weight)
        elif self._suited_to.get(index) != kind:  # it was loaded, or the weight was moved or cast
            moved = self.sync_state_context(states[index], weight.context)
            states[index] = refitted(optimizer, index, moved, weight)
        self._suited_to[index] = kind
        return optimizer.update_multi_precision(index, weight, grad, states[index])

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """A copy of `state` on `context`."""
        return mapped(lambda x: x.copyto(context) if isinstance(x, NDArray) else x, state)

    def _for_copy(self, number: int) -> "Updater":
        """An updater for another copy of the model, which starts from where this one is."""
        other = Updater(self.optimizer)
        other.states = {
            k: self.sync_state_context(v, Context("cpu")) for k, v in self.states.items()
        }
        other._trainee, other._copy_number = self._trainee, number
        counts = self._attending()._all_index_update_counts
        counts[number] = dict(counts[self._copy_number])
        return other

    def _attending(self) -> Optimizer:
        """The optimizer, with the counts of this model, since it may serve others too."""
        self.optimizer._attend_to(self._trainee)
        return self.optimizer

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states as bytes; with `dump_optimizer`, also its settings, counts and schedule."""
        return _saved.dumps(self._snapshot(dump_optimizer))

    def set_states(self, states: bytes) -> None:
        """Take over what `get_states` gave, here or in MXNet."""
        self._restore(_saved.loads(states, "the given states"))

    def _snapshot(self, with_optimizer: bool) -> _saved.Saved:
        return _saved.Saved(
            self.states, _saved.record(self._attending()) if with_optimizer else None
        )

    def _restore(self, saved: _saved.Saved) -> None:
        if saved.optimizer is not None:
            self.optimizer = _saved.restored(saved.optimizer, self._attending(), saved.version)
        self.states, self._suited_to = saved.states, {}


def get_updater(optimizer: Optimizer) -> Updater:
    """A new Updater for `optimizer`."""
    return Updater(optimizer)
