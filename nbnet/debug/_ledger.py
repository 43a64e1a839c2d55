"""Which value is in which bytes as a run goes on."""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .._core import CPU, Array, Device, MXNetError, Spec, Storage
from ._diagram import Port
from ._snapshots import Snapshot
from ._statistics import Statistics, Summary

if TYPE_CHECKING:
    from ._step import Step


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)
class Buffer:
    """A storage that the run touched."""

    number: int
    nbytes: int
    device: Device
    storage: "weakref.ref[Storage] | None"
    is_new: bool  # the run made it, rather than found it
    used_by: list["Step"] = field(default_factory=list)
    holds: list["Tensor"] = field(default_factory=list)  # what reading it now would find

    @staticmethod
    def none() -> "Buffer":
        """For a write that was skipped."""
        return Buffer(-1, 0, CPU, None, False)


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)
class Tensor:
    """The contents of an array between one write and the next."""

    spec: Spec
    buffer: Buffer
    offset: int
    array: "weakref.ref[Array] | None"
    writer: "Step | None"  # None if it was there before the run
    known_as: str  # for want of a port
    port: Port | None = None  # the value of the graph that it is, or is the gradient of
    is_gradient: bool = False
    is_partial_sum: bool = False  # of a parameter's gradient, which a later step adds to
    readers: list["Step"] = field(default_factory=list)

    snapshot: Snapshot | None = None
    why_unwritten: str = "It has not been computed yet."

    @property
    def name(self) -> str:
        return self.port.name if self.port else self.known_as

    @property
    def phrase(self) -> str:
        return f"the gradient of {self.name}" if self.is_gradient else self.name

    @property
    def summary(self) -> Summary | None:
        return self.snapshot.summary if self.snapshot else None

    @property
    def statistics(self) -> Statistics | None:
        return self.snapshot.summary.statistics if self.snapshot else None

    @property
    def missing(self) -> str | None:
        """Why there are no values, if there are none."""
        return self.snapshot.missing if self.snapshot else self.why_unwritten

    def values(self, part: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
        """A copy of them all, or of what `part` picks."""
        if self.snapshot is None or (values := self.snapshot.copy(part)) is None:
            raise MXNetError(f"There are no values for {self.phrase}. {self.missing}")
        return values

    def overlaps(self, array: Array) -> bool:
        end = array.offset + array.spec.nbytes
        return self.offset < end and array.offset < self.offset + self.spec.nbytes


class Ledger:
    """It refers to arrays only weakly, so that memory is freed and reused as if it were away."""

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self.tensors: list[Tensor] = []
        self._buffer_of: weakref.WeakKeyDictionary[Storage, Buffer] = weakref.WeakKeyDictionary()

    def __del__(self) -> None:
        """Cut the cycles, so that snapshots go with the run and not at some later collection.

        Only the run follows these links. A Step that outlives it keeps its own values.
        """
        for tensor in self.tensors:
            tensor.writer, tensor.readers = None, []
        for buffer in self.buffers:
            buffer.holds, buffer.used_by = [], []

    def buffer(self, storage: Storage, is_new: bool = False) -> Buffer:
        buffer = self._buffer_of.get(storage)
        if buffer is None:
            number = len(self.buffers)
            is_new = is_new and storage._memory is None  # bytes are allocated when first touched
            buffer = Buffer(number, storage.nbytes, storage.device, weakref.ref(storage), is_new)
            self.buffers.append(buffer)
            self._buffer_of[storage] = buffer
        return buffer

    def known(self, storage: Storage) -> Buffer | None:
        return self._buffer_of.get(storage)

    def find(self, array: Array) -> Tensor | None:
        """The last write of this very array, or else of the same bytes in the same shape."""
        found = None
        for tensor in reversed(self._held(array)):
            if tensor.array and tensor.array() is array:
                return tensor
            if found is None and tensor.offset == array.offset and tensor.spec == array.spec:
                found = tensor
        return found

    def overlapping(self, array: Array) -> Tensor | None:
        """The last write that touched any of the bytes of `array`."""
        return next((each for each in reversed(self._held(array)) if each.overlaps(array)), None)

    def _held(self, array: Array) -> list[Tensor]:
        buffer = self.known(array.storage)
        return buffer.holds if buffer else []

    def add(self, array: Array, name: str, writer: "Step | None", overwrites: bool) -> Tensor:
        buffer = self.buffer(array.storage, is_new=writer is not None)
        if overwrites:
            buffer.holds = [tensor for tensor in buffer.holds if not tensor.overlaps(array)]
        tensor = Tensor(array.spec, buffer, array.offset, weakref.ref(array), writer, name)
        buffer.holds.append(tensor)
        self.tensors.append(tensor)
        return tensor

    def model_storages(self) -> Iterator[Storage]:
        """Of the parameters and states that the run has met, and of their gradients."""
        for tensor in self.tensors:
            is_models = tensor.port and tensor.port.vertex.role in ("parameter", "state")
            if is_models and tensor.buffer.storage and (storage := tensor.buffer.storage()):
                yield storage
