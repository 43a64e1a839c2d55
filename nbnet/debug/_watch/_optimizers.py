"""What optimizers and their schedules keep in Python: counts, rates and which states exist."""

import copy
import itertools
import weakref
from typing import Any, NamedTuple

import numpy as np

from ...optimizer import Optimizer, Updater

_PLAIN = frozenset((int, float, bool, str, type(None)))
# Set for the length of one step, or the same from first to last.
_PASSED_OVER = frozenset(
    ("rescale_grad", "_deferred", "param_dict", "idx2name", "sym_info", "_index_update_count")
)


class _NotPlainError(Exception):
    pass


class Optimizers:
    """Updaters, optimizers with none, and amp's scalers. Each is followed while it exists."""

    def __init__(self) -> None:
        self._met: weakref.WeakKeyDictionary[Any, tuple[int, Any]] = weakref.WeakKeyDictionary()
        self._numbers = itertools.count(1)

    def meet(self, stepper: Any) -> None:
        if stepper not in self._met:
            self._met[stepper] = next(self._numbers), _snapshot(stepper)

    def snapshot(self) -> tuple[Any, ...]:
        return tuple([(number, _snapshot(each)) for each, (number, _) in self._met.items()])

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """One that had not been used by then goes back to how it was before its first step."""
        saved = dict(snapshot)
        # The earliest come last, since the Updaters of several contexts share their counts.
        for stepper, (number, first_seen) in reversed(list(self._met.items())):
            own, *schedules, keys = copy.deepcopy(saved.get(number, first_seen))
            optimizer = stepper
            if isinstance(stepper, Updater):
                optimizer = stepper._attending()
                for key in stepper.states.keys() - set(keys):
                    del stepper.states[key]
            vars(optimizer).update(own)
            if isinstance(optimizer, Optimizer):
                optimizer._set_current_context(0)
            for schedule, fields in zip(_schedules(optimizer), schedules, strict=False):
                vars(schedule).update(fields)


class Pace(NamedTuple):
    """The learning rate of one step, if it is known without a schedule, which may have state."""

    rate: float | None = None
    is_warming_up: bool = False

    @staticmethod
    def of(optimizer: Any) -> "Pace":
        if (schedule := optimizer.lr_scheduler) is None:
            return Pace(float(optimizer.lr))
        return Pace(None, optimizer.num_update < 2 * getattr(schedule, "warmup_steps", 0))


def _snapshot(stepper: Any) -> tuple[Any, ...]:
    optimizer, fields, keys = stepper, vars(stepper), []
    if isinstance(stepper, Updater):  # its counts are put aside while another model is served
        optimizer, keys = stepper.optimizer, _plain(list(stepper.states))
        fields = vars(optimizer) | (stepper._trainee.progress or {})
    return _plain_fields(fields), *(_plain_fields(vars(x)) for x in _schedules(optimizer)), keys


def _schedules(optimizer: Any) -> list[Any]:
    """Its schedule, and those that it is made of."""
    outermost = getattr(optimizer, "lr_scheduler", None)
    found: list[Any] = [outermost] if hasattr(outermost, "__dict__") else []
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
