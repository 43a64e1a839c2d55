"""Joining kernels into one, whose operands are the buffers that they share."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ir.spec import Spec
from .kernel import SCRATCH, Kernel, Memory, Part, Place, aligned


def link(parts: Sequence[Part], bases: int, reserved: int = 0) -> Kernel:
    """One kernel that runs `parts` in order. Its scalars are theirs, end to end.

    The parts may use the first `reserved` bytes of scratch; their own scratch comes after that.
    """
    start, own, work, scalar_count = aligned(reserved), 0, 0, 0
    runs: list[list[Part]] = []  # of parts that merge with each other, or of none that do
    merge = None
    for part in parts:
        kernel = part.kernel
        work, scalar_count = work + kernel.work, scalar_count + kernel.scalar_count
        if kernel.scratch:
            own = kernel.scratch if kernel.scratch > own else own
            part = Part(kernel, (*part.places, _scratch_place(start, kernel.scratch)))
        if not runs or type(kernel).merge is not merge:
            merge = type(kernel).merge
            runs.append([])
        runs[-1].append(part)
    everything = _whole_places(bases + bool(start + own))
    merged: list[Part] = []
    for run in runs:
        merge = type(run[0].kernel).merge
        if merge is None:
            merged += run
        elif len(runs) == 1 or 3 * len(run) > bases:  # it uses most of them
            merged.append(Part(merge(run, len(everything)), everything))
        else:
            merged.append(_merged_alone(run, merge))
    is_one = len(merged) == 1 and merged[0].places is everything
    whole = merged[0].kernel if is_one else _Sequence(merged)
    kernels = [kernel for kernel, _ in parts]
    whole.scratch, whole.scalar_count, whole.work = start + own, scalar_count, work
    whole.device = kernels[0].device if kernels else whole.device
    whole.waits_for_gpu = True in [kernel.waits_for_gpu for kernel in kernels]
    whole.through_host = tuple([name for kernel in kernels for name in kernel.through_host])
    whole.wide = True in [kernel.wide for kernel in kernels]
    return whole


def _merged_alone(run: Sequence[Part], merge: Callable[[Sequence[Part], int], Kernel]) -> Part:
    """It takes only the bases that it uses, since each costs time at every call."""
    used: dict[int, int] = {}
    parts = [
        Part(kernel, tuple([Place(used.setdefault(x.base, len(used)), *x[1:]) for x in places]))
        for kernel, places in run
    ]
    return Part(merge(parts, len(used)), tuple(map(Place, used)))


@functools.lru_cache(256)
def _scratch_place(start: int, nbytes: int) -> Place:
    return Place(SCRATCH, start, Spec.of_bytes(nbytes))


@functools.lru_cache(256)
def _whole_places(count: int) -> tuple[Place, ...]:
    return tuple(map(Place, range(count)))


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
