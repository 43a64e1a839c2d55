"""The core's array, and the handle that front ends subclass."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..backends.gpus import gpu_for
from ..ir.site import Label
from ..ir.spec import Device, Spec
from .storage import Storage, new_storage

if TYPE_CHECKING:
    from .tape import Link

_new = object.__new__


class Array:
    """A storage, an offset in bytes and a spec. Always C-contiguous.

    Its methods do not wait: they are for kernels, and for callers that have waited.
    """

    __slots__ = ("__weakref__", "_view", "label", "offset", "origin", "spec", "storage")
    is_sparse = False

    def __init__(
        self, storage: Storage, offset: int, spec: Spec, view: np.ndarray | None = None
    ) -> None:
        self.storage = storage
        self.offset = offset
        self.spec = spec
        self.label: Label | None = None  # set on parameters and their gradients
        self.origin: tuple[int, int] | None = None  # the call that made it, and which output
        self._view = view

    @staticmethod
    def empty(spec: Spec, device: Device) -> "Array":
        return Array(new_storage(spec.nbytes, device), 0, spec)

    @staticmethod
    def copy_of(values: np.ndarray, dtype: Any, device: Device) -> "Array":
        array = Array.empty(Spec(values.shape, dtype), device)
        array.assign(values)
        return array

    @staticmethod
    def adopt(values: np.ndarray, spec: Spec, device: Device) -> "Array":
        """An array on the memory of `values`, which fit `spec` and which nobody else holds."""
        return Array(Storage(values.nbytes, device, values), 0, spec, values)

    @property
    def address(self) -> int:
        storage = self.storage
        return (storage._address or storage.address()) + self.offset

    @property
    def is_mask(self) -> bool:
        """Whether its 0s and 1s came of a comparison, and so stand for false and true."""
        return self.storage.mask_version == self.storage.version

    def mark_as_mask(self) -> None:
        if self.spec.nbytes == self.storage.nbytes:
            self.storage.mask_version = self.storage.version

    def view(self) -> np.ndarray:
        """The values. The result must not outlive this array, whose memory is then reused.

        Of an array on a GPU, it is a copy that cannot be written to.
        """
        view = self._view
        if view is None:
            if self.storage.on_gpu:
                view = gpu_for(self.storage.device).download(self.address, self.spec)
                view.flags.writeable = False
                return view
            shape, dtype = self.spec
            view = self._view = np.ndarray(shape, dtype.dtype, self.storage.memory(), self.offset)
        return view

    def assign(self, values: np.ndarray) -> None:
        """Overwrite it at once, with values that broadcast."""
        on_host = np.empty(*self.spec) if self.storage.on_gpu else self.view()
        with np.errstate(all="ignore"):
            on_host[...] = values
        if self.storage.on_gpu and on_host.size:
            gpu_for(self.storage.device).upload(self.address, on_host)

    def overlaps(self, other: "Array") -> bool:
        return (
            self.storage is other.storage
            and self.offset < other.offset + other.spec.nbytes
            and other.offset < self.offset + self.spec.nbytes
        )


class Handle:
    """An Array and its place on the tape. The tape keeps only Arrays, so it has no cycles."""

    __slots__ = ("__weakref__", "_array", "_link")

    _array: Array
    _link: "Link | None"

    @classmethod
    def _wrap(cls, array: Array, link: "Link | None" = None) -> Self:
        handle = _new(cls)
        handle._array = array
        handle._link = link
        return handle

    @classmethod
    def _stored_as(cls, stype: str) -> Any:
        """The class of the same front end for arrays of a storage type."""
        return cls
