"""Settling on one starting rate, when an optimizer and its scheduler can each be given one."""

import contextlib
import copy
import inspect
import math
from typing import Any

from .._core import ArgumentError
from ..lr_scheduler import LRScheduler


def default_of(thing: Any, argument: str) -> Any:
    """The default of one of its constructor's arguments."""
    parameter = inspect.signature(type(thing).__init__).parameters.get(argument)
    return parameter and parameter.default


def chosen_base(scheduler: Any) -> float | None:
    """The `base_lr` that the scheduler was given, rather than lent by an optimizer or a default."""
    fields = getattr(scheduler, "__dict__", {})
    defaults = [fields.get("_lent_rate")]
    if not _is_built_in(scheduler):  # whose constructor may pass a default on as if it were given
        defaults += [LRScheduler.base_lr, default_of(scheduler, "base_lr")]
    return None if fields.get("base_lr") in defaults else fields.get("base_lr")


def starting_at(scheduler: Any, rate: float | None, usual: float) -> Any:
    """`scheduler` for an optimizer that was given `rate`, and whose default is `usual`."""
    fields, name = getattr(scheduler, "__dict__", {}), type(scheduler).__name__
    if (theirs := chosen_base(scheduler)) is not None:
        if rate is not None and not math.isclose(rate, theirs):
            raise ArgumentError(
                f"The optimizer has learning_rate={rate:g}, but its {name} has "
                f"base_lr={theirs:g}. Both say where the rate starts, so give only one of them."
            )
        return scheduler
    lent = fields.get("_lent_rate")
    if rate is None and "base_lr" in fields and lent is None:
        return scheduler
    rate = usual if rate is None else rate
    if lent not in (None, rate) and isinstance(scheduler, LRScheduler):
        if not _is_built_in(scheduler):  # a copy would not follow what its owner does to it
            raise ArgumentError(
                f"This {name} starts from another optimizer's learning_rate={lent:g}, so it "
                f"cannot start from {rate:g} too. Make a new one."
            )
        scheduler = copy.copy(scheduler)
    with contextlib.suppress(AttributeError):  # a bound method takes no attributes
        scheduler.base_lr = scheduler._lent_rate = rate
    return scheduler


def _is_built_in(scheduler: Any) -> bool:
    return type(scheduler).__module__ == LRScheduler.__module__
