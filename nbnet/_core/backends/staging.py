"""Running a kernel on arrays that are in another device's memory, by way of copies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.spec import CPU, Device, Spec
from .gpus import gpu_for
from .kernel import Kernel, Memory


def memory_of(device: Device) -> Device:
    """All the contexts of the CPU share one memory."""
    return device if device.kind == "gpu" else CPU


class Visitor(NamedTuple):
    """An operand that lives elsewhere."""

    position: int
    spec: Spec
    home: Device
    is_read: bool
    is_written: bool


class _Room:
    def __init__(self, spec: Spec, device: Device) -> None:
        if device.kind == "gpu":
            self._block, self.address = gpu_for(device).allocate(spec.nbytes)
        else:
            self._block = np.empty(*spec)
            self.address = self._block.ctypes.data

    def view(self) -> np.ndarray:
        return self._block


def transfer(source: Memory, origin: Device, target: Memory, goal: Device, spec: Spec) -> None:
    """Copy between two different memories."""
    if not spec.size:
        return
    if goal.kind != "gpu":
        target.view()[...] = (
            gpu_for(origin).download(source.address, spec).reshape(target.view().shape)
        )
    elif origin.kind != "gpu":
        gpu_for(goal).upload(target.address, source.view())
    else:
        gpu_for(goal).copy_from(gpu_for(origin), source.address, target.address, spec.nbytes)


class Transfer(Kernel):
    def __init__(self, spec: Spec, origin: Device, goal: Device) -> None:
        self.spec, self.origin, self.goal = spec, origin, goal
        self.device = goal if goal.kind == "gpu" else origin
        self.moves_itself = True
        self.waits_for_gpu = goal.kind != "gpu"

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        transfer(operands[0], self.origin, operands[1], self.goal, self.spec)


class Staged(Kernel):
    """`kernel`, with a copy of each visitor in its own memory. It is itself on `device`."""

    def __init__(self, kernel: Kernel, visitors: Sequence[Visitor], device: Device) -> None:
        self.kernel, self.visitors, self.device = kernel, visitors, device
        self.scalar_count, self.work, self.wide = kernel.scalar_count, kernel.work, kernel.wide
        self.scratch, self.communicates = kernel.scratch, kernel.communicates
        self.waits_for_gpu = kernel.waits_for_gpu or kernel.device.kind != "gpu"

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        here, staged = self.kernel.device, list(operands)
        for position, spec, home, is_read, _ in self.visitors:
            staged[position] = _Room(spec, here)
            if is_read:
                transfer(operands[position], home, staged[position], here, spec)
        self.kernel.run(staged, scalars)
        for position, spec, home, _, is_written in self.visitors:
            if is_written:
                transfer(staged[position], here, operands[position], home, spec)
