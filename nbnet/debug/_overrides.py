"""Setting a value or a gradient in a paused run, which then goes on with it."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import (
    ArgumentError,
    Array,
    MXNetError,
    ShapeError,
    Storage,
    as_type,
    engine,
    kind_of_values,
)
from .._core.events import Why
from ..ndarray import NDArray
from ._ledger import Tensor
from ._recorder import Recorder


class Overrides:
    """The arrays that a paused run gives out are copies, whose writes are passed on to it."""

    def __init__(self, paused_page: Callable[[], Recorder]) -> None:
        """`paused_page` raises unless the run is paused."""
        self._paused_page = paused_page
        self._lent: weakref.WeakSet[Storage] = weakref.WeakSet()
        self._written: dict[Tensor, Array] = {}

    def lend(self, tensor: Tensor, copy: Array) -> None:
        storage, spec = weakref.ref(copy.storage), copy.spec

        def on_write() -> None:
            if (written := storage()) is not None and not written.is_exported:
                self._place_of(tensor)
                self._written[tensor] = Array(written, 0, spec)

        copy.storage.on_write = on_write
        self._lent.add(copy.storage)

    def pass_on(self) -> None:
        while self._written:
            tensor, copy = self._written.popitem()
            self._store(tensor, engine.read(copy))

    def end_pause(self) -> None:
        self.pass_on()
        for storage in self._lent:
            storage.on_write = None
        self._lent.clear()

    def set(self, tensor: Tensor, given: Any) -> None:
        self.pass_on()
        shape, dtype = tensor.spec
        values = np.asarray(given.asnumpy() if isinstance(given, NDArray) else given)
        if kind_of_values(values) not in "biuf":
            raise ArgumentError(f"Set {tensor.phrase} to an array or a number, not {given!r:.60}.")
        try:
            values = np.broadcast_to(values, shape)
        except ValueError:
            message = f"Shape {values.shape} does not fit {tensor.phrase}, of shape {shape}."
            raise ShapeError(message) from None
        self._store(tensor, as_type("Assignment", values, dtype))

    def _store(self, tensor: Tensor, values: np.ndarray) -> None:
        array, page = self._place_of(tensor), self._paused_page()
        # Its version stays, so that backward takes these for the values that forward saved.
        if array.storage.on_write is not None:
            array.storage.on_write()
        array.storage.packed = None
        array.assign(values)
        tensor.snapshot = page.album.keep(array, False, None)

    def _place_of(self, tensor: Tensor) -> Array:
        """Where it is in the run's own memory, if any later step could tell."""
        page, refusal = self._paused_page(), f"It is too late to set {tensor.phrase}"
        tensors = page.transcript.ledger.tensors
        for later in tensors[tensors.index(tensor) + 1 :]:
            step = later.writer
            if later.buffer is tensor.buffer and step is not None and step._done:
                is_view = any(x._tensor is later and x._why is Why.SAME_BYTES for x in step.writes)
                if not is_view and _overlap(tensor, later):
                    raise MXNetError(f"{refusal}: step {step.number} has written over it.")
        storage = tensor.buffer.storage() if tensor.buffer.storage else None
        is_models = tensor.port is not None and tensor.port.vertex.role in ("parameter", "state")
        same = [x for x in tensors if x.buffer is tensor.buffer and _overlap(tensor, x)]
        readers = [step for x in same if x.writer is None or x.writer._done for step in x.readers]
        is_spent = tensor.readers and all(step._done for step in readers) and not is_models
        if storage is None or (is_spent and not _is_held(tensor)):
            raise MXNetError(f"{refusal}: every step that reads it has run. Pause earlier.")
        return Array(storage, tensor.offset, tensor.spec)


def _overlap(one: Tensor, other: Tensor) -> bool:
    ends = one.offset + one.spec.nbytes, other.offset + other.spec.nbytes
    return one.offset < ends[1] and other.offset < ends[0]


def _is_held(tensor: Tensor) -> bool:
    """Whether steps that the function has not pushed yet may read it."""
    return not tensor.is_gradient and tensor.array is not None and tensor.array() is not None
