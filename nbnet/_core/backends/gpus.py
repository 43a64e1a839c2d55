"""Finding GPUs, and what the rest of nbnet needs of one. Importing this loads no CUDA library."""

import importlib.util
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from ..ir.dtype import INT64, DType
from ..ir.errors import MXNetError, OutOfMemoryError
from ..ir.spec import Device, Spec

_NO_DRIVER, _NO_DEVICE = (34, 35), 100  # the CUDA runtime's codes
_FLAG = Spec((1,), INT64)


class Gpu(ABC):
    """One device with one stream. Launches go to it inside `with gpu.current():`."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._checking, self.first_touch = threading.Lock(), threading.RLock()
        self._flag, self.flag_address = self.allocate(_FLAG.nbytes)
        self.upload(self.flag_address, np.zeros(*_FLAG))

    def allocate(self, nbytes: int) -> tuple[Any, int]:
        """An object that keeps the memory for as long as it lives, and the address."""
        try:
            return self._allocate(nbytes)
        except (MemoryError, OverflowError):
            raise OutOfMemoryError(
                f"gpu({self.number}) has no room for an array of {nbytes:,} bytes."
            ) from None

    @abstractmethod
    def upload(self, address: int, values: np.ndarray) -> None:
        """`values` are C-contiguous, and may be changed as soon as this returns."""

    def download(self, address: int, spec: Spec) -> np.ndarray:
        values = np.empty(*spec)
        if values.size:
            self._download(address, values)
        return values

    def raises_flag(self, launch: Callable[[], None]) -> bool:
        """Whether the kernel that `launch` starts writes to `flag_address`. It waits for that."""
        with self._checking:
            launch()
            if is_raised := bool(self.download(self.flag_address, _FLAG)[0]):
                self.upload(self.flag_address, np.zeros(*_FLAG))
        return is_raised

    @abstractmethod
    def current(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _allocate(self, nbytes: int) -> tuple[Any, int]: ...

    @abstractmethod
    def _download(self, address: int, into: np.ndarray) -> None: ...

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def copy_from(self, other: Any, source: int, target: int, nbytes: int) -> None: ...

    @abstractmethod
    def launcher(
        self, function: Callable[..., None], parameters: Sequence[Any], blocks: int
    ) -> Callable[[list[Any]], None]:
        """What launches `function` on a list of addresses and typed numbers."""

    @abstractmethod
    def multiplies(self, dtype: DType) -> bool:
        """Whether `gemm` takes factors of this type of float."""

    @abstractmethod
    def gemm(self, dtype: DType, values: list[Any]) -> None:
        """Products of column-major matrices, as cuBLAS takes them. Half types give float32.

        `values` are batch, m, n, k and whether to add; for each factor whether it is transposed,
        its address, its leading dimension and its step; and the last three for the result.
        """

    @abstractmethod
    def timed(self, work: Callable[[], None]) -> float:
        """The seconds that the device spends on what `work` launches. It waits for that."""

    @abstractmethod
    def memory_info(self) -> tuple[int, int]:
        """The free and the total bytes."""

    @abstractmethod
    def release_idle(self) -> None: ...


class Survey(NamedTuple):
    ordinals: tuple[int, ...] = ()  # CUDA's number for each GPU that can be used
    hindrance: str = ""  # what keeps others from being used


def _look_for_gpus() -> Survey:
    if not all(map(importlib.util.find_spec, ("cupy", "numba_cuda"))):
        return Survey(
            (), "the `cuda` extra is not installed (pip install '.[cuda]' in nbnet's folder)"
        )
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0"):
        return Survey((), "NUMBA_ENABLE_CUDASIM is set, which turns Numba's compiler off")
    try:
        from cupy.cuda import runtime

        _state.has_called_cuda = True
        count = runtime.getDeviceCount()
        return _hardware().usable_among(count) if count else Survey((), "this machine has no GPU")
    except Exception as error:  # CuPy cannot be imported to name its own
        status = getattr(error, "status", None)
        if status in _NO_DRIVER:
            return Survey(
                (), "there is no NVIDIA driver, or it is too old for this version of CUDA"
            )
        return Survey(
            (), "this machine has no GPU" if status == _NO_DEVICE else f"CUDA failed ({error})"
        )


def _hardware() -> Any:
    return importlib.import_module(f"{__package__}.cuda.hardware")


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.survey: Survey | None = None
        self.has_called_cuda = False
        self.inherited: list[Gpu] = []  # a parent's, kept since freeing them would call CUDA


_state = _State()
opened: dict[Device, Gpu] = {}  # those that have been used


def survey() -> Survey:
    with _state.lock:
        if _state.survey is None:
            _state.survey = _look_for_gpus()
        return _state.survey


def gpu_for(device: Device) -> Gpu:
    if (gpu := opened.get(device)) is not None:
        return gpu
    ordinals, hindrance = survey()
    if not 0 <= device.number < len(ordinals):
        shortage = f"there are only {len(ordinals)}" if ordinals else ""
        reasons = filter(None, [shortage, hindrance])
        raise MXNetError(
            f"{device} is not available: {', since '.join(reasons)}. Use cpu(), or call "
            "nbnet.compat.install(gpu_as_cpu=True) to let gpu() mean the CPU."
        )
    with _state.lock:
        if device not in opened:
            opened[device] = _hardware().RealGpu(device.number, ordinals[device.number])
    return opened[device]


def device_with(ordinal: int) -> Device:
    """The device that CUDA, and so other libraries, know by this number."""
    ordinals, hindrance = survey()
    if ordinal not in ordinals:
        raise MXNetError(f"CUDA's device {ordinal} is not available: {hindrance}.")
    return Device("gpu", ordinals.index(ordinal))


def _after_fork_in_child() -> None:
    _state.lock = threading.RLock()
    if _state.has_called_cuda and (_state.survey is None or _state.survey.ordinals):
        _state.inherited += opened.values()
        opened.clear()
        _state.survey = Survey(
            hindrance="CUDA cannot be used in a forked process, such as a DataLoader's worker. "
            "Keep the data set on the CPU and move each batch, or pass thread_pool=True"
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
