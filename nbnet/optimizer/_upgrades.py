"""The attributes in states of version 1, which MXNet's share, as they are today."""

import sys
from typing import Any

from .._core import FormatError
from ..lr_scheduler import FactorScheduler, MultiFactorScheduler, _Annealing
from ._adaptive import AdaDelta
from ._base import Optimizer

Fields = dict[str, Any]


def of_optimizer(optimizer: Optimizer, saved: Fields) -> Fields:
    # `rescale_grad` included the last batch's size, and `multi_precision` was off by default.
    fields = {k: v for k, v in saved.items() if k not in ("rescale_grad", "multi_precision")}
    if isinstance(optimizer, AdaDelta):  # its rate played no part
        fields |= {"lr": 1.0, "lr_scheduler": None}
    return fields


def of_scheduler(scheduler: Any, saved: Fields) -> Fields:
    """`base_lr` was the latest rate, where now it is the first."""
    fields = dict(saved)
    try:
        if isinstance(scheduler, _Annealing):
            fields["base_lr"] = fields.pop("base_lr_orig")
        elif isinstance(scheduler, FactorScheduler):
            _undo_drops(fields, fields.pop("count") // fields["step"])
        elif isinstance(scheduler, MultiFactorScheduler):
            _undo_drops(fields, fields.pop("cur_step_ind"))
    except (KeyError, TypeError, ArithmeticError) as error:
        raise FormatError(f"The saved {type(scheduler).__name__} is damaged: {error!r}") from None
    return fields


def _undo_drops(fields: Fields, drops: int) -> None:
    """After very many drops the start is lost, but any start gives the right rates from here on."""
    fields["base_lr"] /= max(fields["factor"] ** drops, sys.float_info.min)
    fields["warmup_begin_lr"] = min(fields["warmup_begin_lr"], fields["base_lr"])
