"""Joining kernels into one, whose operands are the buffers that they share."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ir.spec import Spec
from .kernel import SCRATCH, Kernel, Memory, Part, Place, aligned


def link(parts: Sequence[Part], bases: int, reserved: int = 0) -> Kernel:
    """One kernel that runs `parts` in order. Its scalars are theirs, end to end.

    The parts may use the first `reserved` bytes of scratch; their own scratch comes after that.
    """
    start = aligned(reserved)
    own = max((part.kernel.scratch for part in parts), default=0)
    scratch = start + own
    placed = [
        Part(kernel, (*places, Place(SCRATCH, start, Spec.of_bytes(kernel.scratch))))
        if kernel.scratch
        else Part(kernel, places)
        for kernel, places in parts
    ]
    everything = tuple(Place(base) for base in range(bases + bool(scratch)))
    merged: list[Part] = []
    for merge, group in itertools.groupby(placed, lambda part: type(part.kernel).merge):
        run = list(group)
        merged += [Part(merge(run, len(everything)), everything)] if merge else run
    whole = len(merged) == 1 and merged[0].places is everything
    kernel = merged[0].kernel if whole else _Sequence(merged)
    kernel.scratch = scratch
    kernel.scalar_count = sum(part.kernel.scalar_count for part in parts)
    kernel.work = sum(part.kernel.work for part in parts)
    kernel.device = parts[0].kernel.device if parts else kernel.device
    kernel.waits_for_gpu = any(part.kernel.waits_for_gpu for part in parts)
    kernel.through_host = tuple(name for part in parts for name in part.kernel.through_host)
    kernel.wide = any(part.kernel.wide for part in parts)
    return kernel


class _Sequence(Kernel):
    def __init__(self, parts: Sequence[Part]) -> None:
        ends = list(itertools.accumulate(part.kernel.scalar_count for part in parts))
        self.steps = [
            (kernel.run, places, slice(end - kernel.scalar_count, end))
            for (kernel, places), end in zip(parts, ends, strict=True)
        ]

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        for run, places, own in self.steps:
            pieces = [
                operands[base] if spec is None else _Window(operands[base], offset, spec)
                for base, offset, spec in places
            ]
            run(pieces, scalars[own])


class _Window:
    __slots__ = ("base", "offset", "spec")

    def __init__(self, base: Memory, offset: int, spec: Spec) -> None:
        self.base, self.offset, self.spec = base, offset, spec

    @property
    def address(self) -> int:
        return self.base.address + self.offset

    def view(self) -> np.ndarray:
        return np.ndarray(*self.spec, self.base.view(), self.offset)
