"""What optimizers and their schedules keep in Python: counts, rates and which states exist."""

import copy
from typing import Any

import numpy as np

_PLAIN = frozenset((int, float, bool, str, type(None)))
# Set for the length of one step, or the same from first to last.
_PASSED_OVER = frozenset(
    ("rescale_grad", "_deferred", "param_dict", "idx2name", "sym_info", "_index_update_count")
)


class _NotPlainError(Exception):
    pass


class Optimizers:
    def __init__(self) -> None:
        self._met: dict[int, tuple[Any, Any]] = {}  # an optimizer, and its Updater or None
        self._first_seen: list[tuple[Any, ...]] = []

    def meet(self, key: int, optimizer: Any, updater: Any) -> None:
        if key not in self._met:
            self._met[key] = optimizer, updater
            self._first_seen.append(_snapshot(optimizer, updater))

    def snapshot(self) -> tuple[Any, ...]:
        return tuple(_snapshot(*each) for each in self._met.values())

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """One that had not been used by then goes back to how it was before its first step."""
        saved = [*snapshot, *self._first_seen[len(snapshot) :]]
        for (optimizer, updater), (own, *schedules, keys) in zip(
            self._met.values(), copy.deepcopy(saved), strict=True
        ):
            if updater is not None:
                optimizer = updater._attending()
                for key in updater.states.keys() - set(keys):
                    del updater.states[key]
            vars(optimizer).update(own)
            optimizer._set_current_context(0)
            for schedule, fields in zip(_schedules(optimizer), schedules, strict=False):
                vars(schedule).update(fields)

    def rate(self, key: int) -> float | None:
        """The learning rate, if it can be told without calling a schedule, which may have state."""
        optimizer, _ = self._met.get(key, (None, None))
        return None if optimizer is None or optimizer.lr_scheduler else float(optimizer.lr)

    def is_warming_up(self, key: int) -> bool:
        optimizer, _ = self._met.get(key, (None, None))
        steps = getattr(getattr(optimizer, "lr_scheduler", None), "warmup_steps", 0)
        return bool(steps) and optimizer.num_update < 2 * steps


def _snapshot(optimizer: Any, updater: Any) -> tuple[Any, ...]:
    fields, keys = vars(optimizer), []
    if updater is not None:  # its counts are put aside while the optimizer serves another model
        optimizer, keys = updater.optimizer, _plain(list(updater.states))
        fields = vars(optimizer) | (updater._trainee.progress or {})
    return _plain_fields(fields), *(_plain_fields(vars(x)) for x in _schedules(optimizer)), keys


def _schedules(optimizer: Any) -> list[Any]:
    """Its schedule, and those that it is made of."""
    found = [optimizer.lr_scheduler] if hasattr(optimizer.lr_scheduler, "__dict__") else []
    for schedule in found:
        inner = (each for each in vars(schedule).values() if callable(each))
        found += [each for each in inner if hasattr(each, "base_lr") and each not in found]
    return found


def _plain_fields(fields: dict[str, Any]) -> dict[str, Any]:
    plain = {}
    for name, value in fields.items():
        if type(value) in _PLAIN:
            if name not in _PASSED_OVER:
                plain[name] = value
        elif name not in _PASSED_OVER:
            try:  # noqa: SIM105
                plain[name] = _plain(value)
            except _NotPlainError:
                pass
    return plain


def _plain(value: Any) -> Any:
    """A copy in Python's own numbers, strings and containers."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is dict:
        if _PLAIN.issuperset(map(type, (*value, *value.values()))):
            return value.copy()
        return {_plain(key): _plain(each) for key, each in value.items()}
    if kind in (list, tuple):
        return kind(value if _PLAIN.issuperset(map(type, value)) else map(_plain, value))
    if isinstance(value, np.number):
        return value.item()
    raise _NotPlainError
