"""Where one iteration ends and the next begins.

That is known only when the next forward or backward pass starts. The page is then cut after the
last change to the model, so that fetching and preparing a batch belong to the iteration using it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._core import Array, generator
from ._optimizers import Pace
from ._slots import Slot


@dataclass
class Progress:
    """How far the iteration that is being logged has come."""

    random: Any  # the generator's state before it
    optimizers: tuple[Any, ...]  # and theirs
    cut: int = 0  # how many of the records are sure to be its own
    random_at_cut: Any = None
    has_swept: bool = False
    has_updated: bool = False
    has_read_gradient: bool = False
    pace: Pace = Pace()
    loss_scale: float = 1.0
    is_whole: bool = True  # backward went only through calls that are in the log
    is_exact: bool = True  # no debugger has changed how the calls were run
    overwritten: tuple[int, ...] = ()  # the gradients' slots in the last backward pass
    terms: list[Array] = field(default_factory=list)  # of its losses
    other_terms: list[Array] = field(default_factory=list)  # those of `autograd.grad`
    steppers: dict[int, None] = field(default_factory=dict)  # optimizers, or a parameter's slot

    def reach(self, records: int) -> None:
        self.cut, self.random_at_cut = records, generator.getstate()

    def ends_by_hand(self, leaves: Sequence[tuple[Array, Slot]]) -> bool:
        """Whether a call on these leaves begins another iteration, though nothing was updated.

        Either the parameters were replaced by new arrays, or the last gradients went unused.
        """
        for array, gradient in leaves:
            if array.label is None and not gradient.is_gradient:
                return True
            if gradient.number in self.overwritten and not self.has_read_gradient:
                return True
        return False
