"""Further samplers."""

from collections.abc import Iterator

from ...._core import ArgumentError
from ...data import Sampler

__all__ = ["IntervalSampler"]


class IntervalSampler(Sampler):
    """Every `interval`th index below `length`: from 0, and with `rollover` from 1, 2 and so on."""

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        if not 0 < interval <= length:
            raise ArgumentError(f"interval must be from 1 to the length, {length}, not {interval}.")
        self._runs = [range(k, length, interval) for k in range(interval if rollover else 1)]

    def __iter__(self) -> Iterator[int]:
        return (index for run in self._runs for index in run)

    def __len__(self) -> int:
        return sum(map(len, self._runs))
