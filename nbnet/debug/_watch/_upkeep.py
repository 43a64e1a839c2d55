"""Following each gradient from backward to the update, for the mistakes that the loop makes."""

from dataclasses import dataclass

from ..._core import Array
from ._slots import Slot

_TRAINED = 20  # writes to a parameter before it was watched


@dataclass(slots=True)
class Account:
    """Of one parameter. Iterations are counted where it got a gradient."""

    name: tuple[str, str]  # its own and its block's
    is_declared: bool  # it is a Parameter, and not just any array with a gradient
    is_pretrained: bool
    latest: int = -1
    iterations: int = 0
    first: int = 0
    version: int = -1  # of its gradient, when that last held a sum
    updated_in: int = -1  # the latest iteration
    stale_sums: int = 0  # how often backward added to a sum that had been used
    first_stale: int = 0

    def filling(self, version: int, adds: bool, iteration: int) -> None:
        if self.latest != iteration:
            if adds and self.updated_in >= self.latest >= 0 and self.version == version:
                self.first_stale = self.first_stale if self.stale_sums else iteration
                self.stale_sums += 1
            self.first = self.first if self.iterations else iteration
            self.latest, self.iterations = iteration, self.iterations + 1


class Upkeep:
    def __init__(self) -> None:
        self.accounts: dict[Slot, Account] = {}  # by gradient

    def open(self, gradient: Slot, value: Slot, name: tuple[str, str], array: Array) -> None:
        label = array.label
        is_pretrained = array.storage.version > _TRAINED or (label is not None and label.is_loaded)
        account = Account(name, label is not None, is_pretrained)
        self.accounts[gradient] = gradient.account = value.account = account

    def forget_the_dead(self) -> None:
        self.accounts = {slot: each for slot, each in self.accounts.items() if slot.storage()}
