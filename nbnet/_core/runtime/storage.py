"""Storage, which is also the engine's variable, and the pool that its memory comes from."""

import ctypes
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..backends.gpus import gpu_for
from ..backends.kernel import ALIGNMENT
from ..ir.dtype import BYTE
from ..ir.errors import OutOfMemoryError
from ..ir.spec import Device

if TYPE_CHECKING:
    from .job import Failure, Job, MissedUpdate

_POOLED_FROM = 1 << 12  # malloc is as quick for less
_IDLE_LIMIT = 1 << 30
_LEAST_SPARE = 1 << 26  # prediction holds little at a time, but goes through many sizes


class _Lease(weakref.ref):
    """Of a block, for as long as a storage lives.

    Its callback is no Python code, as `__del__` would be, so it cannot swallow a Ctrl-C.
    """

    __slots__ = ("block",)
    block: tuple[np.ndarray, int]


class _Pool:
    """Keeps freed blocks by size, since fresh pages cost more than most kernels do.

    It never holds more, in use and idle together, than the most that was in use and a margin.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self.first_touch = threading.Lock(), threading.RLock()
        self._idle: dict[int, list[tuple[np.ndarray, int]]] = {}  # least recently used size first
        self._leases: dict[int, _Lease] = {}  # by address
        self._ended: list[_Lease] = []  # that may happen anywhere, and so must take no lock
        self._idle_bytes = self._used_bytes = self.peak_bytes = 0

    def take(self, storage: "Storage") -> tuple[np.ndarray, int]:
        """An aligned block that is large enough for `storage`, and its address."""
        nbytes = storage.nbytes
        step = 1 << (nbytes.bit_length() - 4)  # eight sizes to each doubling
        size = -(-nbytes // step) * step
        with self._lock:
            if self._ended:
                self._collect()
            blocks = self._idle[size] = self._idle.pop(size, [])
            if blocks:
                block = blocks.pop()
                self._idle_bytes -= size
            else:
                most = max(self.peak_bytes, self._used_bytes + size)
                allowed = most + max(most // 4, _LEAST_SPARE)
                self._shrink(min(_IDLE_LIMIT, allowed - self._used_bytes - size))
                block = _allocate(size)
            lease = _Lease(storage, self._ended.append)
            lease.block, self._leases[block[1]] = block, lease
            self._used_bytes += size
            if self._used_bytes > self.peak_bytes:
                self.peak_bytes = self._used_bytes
        return block

    def used_bytes(self) -> int:
        with self._lock:
            self._collect()
            return self._used_bytes

    def clear(self) -> None:
        with self._lock:
            self._collect()
            self._shrink(0)

    def _collect(self) -> None:
        while self._ended:
            block = self._ended.pop(0).block
            del self._leases[block[1]]
            size = len(block[0])
            self._idle.setdefault(size, []).append(block)
            self._idle_bytes += size
            self._used_bytes -= size

    def _shrink(self, limit: int) -> None:
        for size, blocks in self._idle.items():
            while blocks and self._idle_bytes > limit:
                del blocks[0]
                self._idle_bytes -= size


_addressof, _first_byte = ctypes.addressof, ctypes.c_char.from_buffer


def _address_of(memory: Any) -> int:
    try:
        return _addressof(_first_byte(memory))  # the quickest way
    except (TypeError, ValueError):  # read-only or empty
        return memory.ctypes.data


def _allocate(size: int) -> tuple[np.ndarray, int]:
    try:
        raw = np.empty(size + ALIGNMENT, BYTE)
    except (MemoryError, ValueError):
        raise OutOfMemoryError(f"There is no room for an array of {size:,} bytes.") from None
    address = _address_of(raw)
    skip = -address % ALIGNMENT
    return raw[skip : skip + size], address + skip


pool = _Pool()


class Storage:
    """Bytes on a device. They are allocated when first touched, so queued work takes no room."""

    __slots__ = (
        *("__weakref__", "_address", "_memory", "attachment", "device", "failure", "nbytes"),
        *("is_exported", "mask_version", "on_write", "partial_writes", "readers", "saved_by"),
        *("packed", "slot", "version", "writer"),
    )
    on_gpu = False
    attachment: Any  # a Python object that lives as long as it does
    partial_writes: Any  # for the tape, which sets it when it is first needed

    def __init__(self, nbytes: int, device: Device, memory: np.ndarray | None = None) -> None:
        self.nbytes = nbytes
        self.device = device
        self.version = 0  # how many writes have been pushed
        self.mask_version = -1  # the version at which it held the 0s and 1s of a comparison
        self.writer: Job | None = None  # the last unfinished job that writes it
        self.readers: set[Job] | None = None  # the unfinished jobs that read it after that
        self.failure: Failure | MissedUpdate | None = None  # why it has no value, or an old one
        self.saved_by: Any = None  # a weak reference to the last tape entry that needs its value
        self.on_write: Callable[[], None] | None = None  # of whoever needs the present values
        self.slot: Any = None  # a journal's note, with the `version` that it has logged
        self.packed: dict[Any, Any] | None = None  # copies of its values in kernels' layouts
        self.is_exported = False  # another library can write to it
        self._memory, self._address = memory, 0

    @property
    def announces_writes(self) -> bool:
        """Whether `on_write` is sure to be called before its values change."""
        return not (self.on_gpu or self.is_exported)

    def before_write(self) -> None:
        self.version += 1
        self.packed = None
        if (on_write := self.on_write) is not None:
            on_write()

    def before_export(self) -> None:
        self.is_exported = True
        if self.slot is not None:
            self.slot.version = -1
        if (on_write := self.on_write) is not None:
            on_write()

    def memory(self) -> np.ndarray:
        if self._memory is None:
            self._memory = np.empty(self.nbytes, BYTE.dtype)
        return self._memory

    def address(self) -> int:
        if not self._address:
            self._address = _address_of(self.memory())
        return self._address


class _PooledStorage(Storage):
    __slots__ = ()

    def memory(self) -> np.ndarray:
        if not self._address:
            with pool.first_touch:  # two readers may be first, if nothing has written it
                if not self._address:
                    self._memory, self._address = self._block()
        return self._memory  # type: ignore[return-value]

    def _block(self) -> tuple[np.ndarray, int]:
        return pool.take(self)

    def address(self) -> int:
        if not self._address:
            self.memory()
        return self._address


class _BlankStorage(_PooledStorage):
    """It holds zeros, which take no room until they are touched."""

    __slots__ = ()

    def _block(self) -> tuple[np.ndarray, int]:
        memory, address = super()._block()
        memory[:] = 0
        return memory, address


class _GpuStorage(Storage):
    __slots__ = ("_block",)
    on_gpu = True

    def address(self) -> int:
        if not self._address:
            gpu = gpu_for(self.device)
            with gpu.first_touch:  # two readers may be first, and a second block would free this
                if not self._address:
                    self._block, self._address = gpu.allocate(self.nbytes)
        return self._address


def on_borrowed_memory(owner: Any, address: int, nbytes: int, device: Device) -> Storage:
    """A storage on another library's GPU memory, which `owner` keeps."""
    storage = _GpuStorage(nbytes, device)
    storage._block, storage._address = owner, address
    return storage


def new_storage(nbytes: int, device: Device) -> Storage:
    if device.kind == "gpu":
        return _GpuStorage(nbytes, device)
    return (Storage if nbytes < _POOLED_FROM else _PooledStorage)(nbytes, device)


def blank_storage(nbytes: int, device: Device) -> Storage | None:
    """One that holds zeros without being written, if it is large and on the CPU."""
    is_worth_it = device.kind != "gpu" and nbytes >= _POOLED_FROM
    return _BlankStorage(nbytes, device) if is_worth_it else None
