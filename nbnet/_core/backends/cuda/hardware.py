"""A real GPU, through CuPy. All of its work goes on its default stream, in the engine's order."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime
from cupy_backends.cuda.libs import cublas

from ...ir.dtype import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, DType
from ...ir.promotion import summed_in
from ..gpus import Gpu, Survey
from .language import THREADS
from .ptx import cached_ptx, least_capability
from .recipe import Parameter

_STORED = {FLOAT16: runtime.CUDA_R_16F, BFLOAT16: runtime.CUDA_R_16BF}
_STORED |= {FLOAT32: runtime.CUDA_R_32F, FLOAT64: runtime.CUDA_R_64F}
# cuBLAS's code for sums of each type, and 0 and 1 in it.
_SUMMED = {
    FLOAT32: (cublas.CUBLAS_COMPUTE_32F, np.arange(2, dtype="f4")),
    FLOAT64: (cublas.CUBLAS_COMPUTE_64F, np.arange(2, dtype="f8")),
}


def _capability(ordinal: int) -> tuple[int, int]:
    """Asking this way opens no context."""
    properties = runtime.getDeviceProperties(ordinal)
    return properties["major"], properties["minor"]


def usable_among(count: int) -> Survey:
    least, found = least_capability(), [_capability(ordinal) for ordinal in range(count)]
    too_old = [
        f"CUDA's device {ordinal} has compute capability {own[0]}.{own[1]}, and the compiler needs "
        f"{least[0]}.{least[1]}"
        for ordinal, own in enumerate(found)
        if own < least
    ]
    return Survey(tuple(n for n, own in enumerate(found) if own >= least), "; ".join(too_old))


class RealGpu(Gpu):
    def __init__(self, number: int, ordinal: int) -> None:
        self._ordinal, self._capability = ordinal, _capability(ordinal)
        self._device, self._stream = cupy.cuda.Device(ordinal), cupy.cuda.Stream.null
        self._functions: dict[tuple, tuple[Any, Any]] = {}
        super().__init__(number)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        # A thread without a context says that it is on device 0, and going back would open one.
        before = runtime.getDevice() if driver.ctxGetCurrent() else self._ordinal
        runtime.setDevice(self._ordinal)
        try:
            yield
        finally:
            if before != self._ordinal:
                runtime.setDevice(before)

    def _allocate(self, nbytes: int) -> tuple[Any, int]:
        # The pool may hand a block on while kernels still use it, which is safe on one stream.
        with self.current():
            block = cupy.get_default_memory_pool().malloc(max(nbytes, 1))
        return block, block.ptr

    def upload(self, address: int, values: np.ndarray) -> None:
        with self.current():  # from ordinary memory, it returns once the values are taken
            kind = runtime.memcpyHostToDevice
            runtime.memcpyAsync(address, values.ctypes.data, values.nbytes, kind, self._stream.ptr)

    def _download(self, address: int, into: np.ndarray) -> None:
        with self.current():
            runtime.memcpy(into.ctypes.data, address, into.nbytes, runtime.memcpyDeviceToHost)

    def copy_from(self, other: Any, source: int, target: int, nbytes: int) -> None:
        self._follow(other)
        with self.current():
            runtime.memcpyPeerAsync(
                target, self._ordinal, source, other._ordinal, nbytes, self._stream.ptr
            )
        other._follow(self)  # or it might overwrite the source too soon

    def _follow(self, other: "RealGpu") -> None:
        with other.current():
            event = other._stream.record()
        with self.current():
            self._stream.wait_event(event)

    def launcher(
        self, function: Callable[..., None], parameters: Sequence[Parameter], blocks: int
    ) -> Callable[[list[Any]], None]:
        """Through the driver, since a launch through Numba costs about 90 µs."""
        if (function, parameters) not in self._functions:
            ptx, module = cached_ptx(function, parameters, self._capability), cupy.cuda.Module()
            [name] = re.findall(r"\.entry (\S+?)\(", ptx)
            with self.current():
                module.load(ptx.encode())
                # Another thread may have been quicker, and be using its own module by now.
                loaded = module, module.get_function(name)
                self._functions.setdefault((function, parameters), loaded)
        kernel, stream = self._functions[function, parameters][1], self._stream
        grid, block = (blocks,), (THREADS,)
        return lambda values: kernel(grid, block, tuple(values), stream=stream)

    def multiplies(self, dtype: DType) -> bool:
        return dtype is not BFLOAT16 or self._capability >= (8, 0)

    def gemm(self, dtype: DType, values: list[Any]) -> None:
        batch, m, n, k, add, a_turned, *rest = map(int, values)
        summed, factors = _SUMMED[summed_in(dtype)]
        places = (0, dtype), (4, dtype), (7, summed_in(dtype))
        a, b, c = ((rest[at], _STORED[own], rest[at + 1], rest[at + 2]) for at, own in places)
        turns = (cublas.CUBLAS_OP_T if each else cublas.CUBLAS_OP_N for each in (a_turned, rest[3]))
        zero, one = factors.ctypes.data, factors.ctypes.data + factors.itemsize
        arguments = (*turns, m, n, k, one, *a, *b, one if add else zero, *c, batch, summed)
        with self._stream:
            handle = self._device.cublas_handle
            cublas.gemmStridedBatchedEx(handle, *arguments, cublas.CUBLAS_GEMM_DEFAULT)

    def synchronize(self) -> None:
        with self.current():
            self._stream.synchronize()

    def timed(self, work: Callable[[], None]) -> float:
        with self.current():
            start = self._stream.record(cupy.cuda.Event())
            work()
            end = self._stream.record(cupy.cuda.Event())
            end.synchronize()
            return cupy.cuda.get_elapsed_time(start, end) / 1e3

    def memory_info(self) -> tuple[int, int]:
        with self.current():
            return runtime.memGetInfo()

    def release_idle(self) -> None:
        with self.current():
            cupy.get_default_memory_pool().free_all_blocks()
