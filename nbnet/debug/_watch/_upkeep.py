"""Following each gradient from backward to the update, for the mistakes that the loop makes."""

import weakref
from dataclasses import dataclass

from ._slots import Slot


@dataclass(slots=True)
class Account:
    """Of one parameter. Iterations are counted where it got a gradient."""

    value: Slot
    name: tuple[str, str]
    is_declared: bool  # it is a Parameter, and not just any array with a gradient
    latest: int = -1
    iterations: int = 0
    first: int = 0
    version: int = -1  # of its gradient, when that last held a sum
    is_used: bool = False  # it was updated from that sum
    was_ever_updated: bool = False
    was_ever_read: bool = False
    stale_sums: int = 0  # how often backward added to a sum that had been used
    first_stale: int = 0


class Upkeep:
    def __init__(self) -> None:
        self.accounts: dict[Slot, Account] = {}  # by gradient
        self._by_value: weakref.WeakKeyDictionary[object, Account] = weakref.WeakKeyDictionary()

    def open(self, gradient: Slot, value: Slot, is_declared: bool) -> None:
        if gradient.name is not None and (storage := value.storage()) is not None:
            account = Account(value, gradient.name, is_declared)
            self.accounts[gradient] = self._by_value[storage] = account

    def filling(self, gradient: Slot, version: int, adds: bool, iteration: int) -> None:
        if (account := self.accounts.get(gradient)) is None:
            return
        if account.latest != iteration:
            account.first = account.first if account.iterations else iteration
            account.latest, account.iterations = iteration, account.iterations + 1
        if adds and account.is_used and account.version == version:
            account.first_stale = account.first_stale if account.stale_sums else iteration
            account.stale_sums += 1
        account.is_used = False

    def holds_sum(self, gradient: Slot, version: int) -> None:
        if (account := self.accounts.get(gradient)) is not None:
            account.version = version

    def read(self, gradient: Slot) -> None:
        if (account := self.accounts.get(gradient)) is not None:
            account.was_ever_read = True

    def updated(self, storage: object) -> None:
        if (account := self._by_value.get(storage)) is not None:
            account.is_used = account.was_ever_updated = True

    def forget_the_dead(self) -> None:
        self.accounts = {slot: each for slot, each in self.accounts.items() if slot.storage()}
