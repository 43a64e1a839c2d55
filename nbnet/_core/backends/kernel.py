"""What the runtime runs: a kernel, on pieces of memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..ir.graph import Node
from ..ir.op import Op
from ..ir.spec import CPU, Device, Spec

ALIGNMENT = 64
WEIGHT = 1  # which input of a layer that is


def aligned(nbytes: int) -> int:
    return -(-nbytes // ALIGNMENT) * ALIGNMENT


class Memory(Protocol):
    """A C-contiguous array that is safe to touch."""

    @property
    def address(self) -> int: ...

    def view(self) -> np.ndarray: ...


class Task(NamedTuple):
    """One operator with its operands' specs: all that the choice of a kernel may depend on."""

    op: Op
    inputs: tuple[Spec, ...]
    outputs: tuple[Spec, ...]
    accumulate: bool = False  # add to the outputs; asked only of kernels that declare they can
    device: Device = CPU
    steady: bool = False  # its weight is likely to stay the same from call to call
    exact: bool = False  # and yet the bits must be those that it would give otherwise

    @property
    def scalar_count(self) -> int:
        """The operator's scalars, and after them its seed if it has one."""
        return len(self.op.scalars) + self.op.is_seeded()

    @property
    def work(self) -> int:
        return self.op.work(self.inputs, self.outputs)


def task_of(node: Node, device: Device = CPU) -> Task:
    return Task(node.operator, node.input_specs, node.specs, False, device)


class Kernel:
    """Runs on operands: the inputs, the outputs, and `scratch` bytes if it asks for any."""

    scratch = 0
    scalar_count = 0
    launches: Sequence[Any] = ()  # if it was made from a recipe
    work = 0  # in the unit of Op.work
    device: Device = CPU  # in whose memory its operands are
    moves_itself = False  # it copies between devices, and takes its operands where they are
    waits_for_gpu = False  # it brings values to the host
    through_host: tuple[str, ...] = ()  # the operators in it that have no kernel for its GPU
    wide = False  # it keeps every core busy
    communicates = False  # its time goes on exchanging arrays with other processes
    # For a `steady` task: in place of the weight, it takes the scratch that this makes of it.
    packing: "Kernel | None" = None
    # Joins consecutive kernels of one backend, so that they run without returning to Python.
    merge: Callable[[Sequence["Part"], int], "Kernel"] | None = None

    def run(self, operands: Sequence[Memory], scalars: Sequence[Any]) -> None:
        raise NotImplementedError


SCRATCH = -1  # as a base: the scratch operand, which comes last


class Place(NamedTuple):
    """An operand of a part, inside one of the operands (bases) of the whole."""

    base: int
    offset: int = 0
    spec: Spec | None = None  # None if it is the base itself


class Part(NamedTuple):
    kernel: Kernel
    places: tuple[Place, ...]
