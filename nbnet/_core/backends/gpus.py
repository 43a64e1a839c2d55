"""Finding GPUs, and what the rest of nbnet needs of one. Importing this loads no CUDA library."""

import functools
import importlib.util
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..ir.errors import IndexRangeError, MXNetError, OutOfMemoryError, ValueRangeError
from ..ir.spec import Device, Spec

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM", "0") not in ("", "0")
_SIMULATED_COUNT = 2
_NO_DRIVER, _NO_DEVICE = (34, 35), 100  # the CUDA runtime's codes
BAD_INDEX, BAD_VALUE = 1, 2  # the faults that kernels note


class Gpu(ABC):
    """One device with one stream. Launches go to it inside `with gpu:`."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.may_have_faulted = False
        self._fault, self.fault_address = self.allocate(8)
        self.upload(self.fault_address, np.zeros(1, np.int64))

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
        self._report_fault()
        return values

    def synchronize(self) -> None:
        self._synchronize()
        self._report_fault()

    def _report_fault(self) -> None:
        if self.may_have_faulted:
            self.may_have_faulted, fault = False, np.zeros(1, np.int64)
            self._download(self.fault_address, fault)
            if fault[0]:
                self.upload(self.fault_address, np.zeros(1, np.int64))
                when = f"on gpu({self.number}) since the last read"
                advice = "Run the same code on cpu() to see where."
                if fault[0] == BAD_INDEX:
                    problem = "An index or label was out of range, or not a whole number,"
                    raise IndexRangeError(f"{problem} {when}. {advice}")
                problem = "A type could not hold an integer (an overflow, a fraction, or by zero)"
                raise ValueRangeError(f"{problem} {when}. {advice}")

    @abstractmethod
    def __enter__(self) -> None: ...

    @abstractmethod
    def __exit__(self, *exception: Any) -> None: ...

    @abstractmethod
    def _allocate(self, nbytes: int) -> tuple[Any, int]: ...

    @abstractmethod
    def _download(self, address: int, into: np.ndarray) -> None: ...

    @abstractmethod
    def _synchronize(self) -> None: ...

    @abstractmethod
    def copy_from(self, other: Any, source: int, target: int, nbytes: int) -> None: ...

    @abstractmethod
    def launcher(
        self, function: Callable[..., None], parameters: Sequence[Any], blocks: int
    ) -> Callable[[list[Any]], None]:
        """What launches `function` on a list of addresses and typed numbers."""

    @abstractmethod
    def gemm(self, values: list[Any]) -> None:
        """Products of column-major matrices, as cuBLAS takes them.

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


@functools.cache
def survey() -> tuple[int, str]:
    """How many GPUs can be used, and if there are none, why."""
    if SIMULATED:
        return _SIMULATED_COUNT, ""
    if not all(map(importlib.util.find_spec, ("cupy", "numba_cuda"))):
        return 0, "the `cuda` extra is not installed (pip install '.[cuda]' in nbnet's folder)"
    try:
        from cupy.cuda import runtime

        return runtime.getDeviceCount(), "this machine has no GPU"
    except Exception as error:  # CuPy cannot be imported to name its own
        status = getattr(error, "status", None)
        if status in _NO_DRIVER:
            return 0, "there is no NVIDIA driver, or it is too old for this version of CUDA"
        return 0, "this machine has no GPU" if status == _NO_DEVICE else f"CUDA failed ({error})"


opened: dict[Device, Gpu] = {}  # those that have been used
_opening = threading.Lock()


def gpu_for(device: Device) -> Gpu:
    if (gpu := opened.get(device)) is not None:
        return gpu
    count, reason = survey()
    if not 0 <= device.number < count:
        raise MXNetError(
            f"{device} is not available: {f'there are only {count}' if count else reason}. Use "
            "cpu(), or call nbnet.compat.install(gpu_as_cpu=True) to let gpu() mean the CPU."
        )
    with _opening:
        if device not in opened:
            name, kind = ("simulator", "SimulatedGpu") if SIMULATED else ("hardware", "RealGpu")
            module = importlib.import_module(f"{__package__}.cuda.{name}")
            opened[device] = getattr(module, kind)(device.number)
    return opened[device]
