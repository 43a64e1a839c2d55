"""A real GPU, through CuPy. All of its work goes on its default stream, in the engine's order."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np
from cupy.cuda import runtime
from cupy_backends.cuda.libs import cublas

from ..gpus import Gpu
from .language import THREADS
from .ptx import cached_ptx
from .recipe import Parameter

_FACTORS = np.array([0, 1], np.float32)
_ZERO, _ONE = _FACTORS.ctypes.data, _FACTORS.ctypes.data + 4


class _Before(threading.local):
    def __init__(self) -> None:
        self.devices: list[int] = []


class RealGpu(Gpu):
    def __init__(self, number: int) -> None:
        self._device, self._stream = cupy.cuda.Device(number), cupy.cuda.Stream.null
        self._capability = divmod(int(self._device.compute_capability), 10)
        self._functions: dict[tuple, tuple[Any, Any]] = {}
        self._before = _Before()
        super().__init__(number)

    def __enter__(self) -> None:
        self._before.devices.append(runtime.getDevice())
        runtime.setDevice(self.number)

    def __exit__(self, *exception: Any) -> None:
        if (before := self._before.devices.pop()) != self.number:
            runtime.setDevice(before)

    def _allocate(self, nbytes: int) -> tuple[Any, int]:
        # The pool may hand a block on while kernels still use it, which is safe on one stream.
        with self:
            block = cupy.get_default_memory_pool().malloc(max(nbytes, 1))
        return block, block.ptr

    def upload(self, address: int, values: np.ndarray) -> None:
        with self:  # from ordinary memory, this returns once the values have been taken
            kind = runtime.memcpyHostToDevice
            runtime.memcpyAsync(address, values.ctypes.data, values.nbytes, kind, self._stream.ptr)

    def _download(self, address: int, into: np.ndarray) -> None:
        with self:
            runtime.memcpy(into.ctypes.data, address, into.nbytes, runtime.memcpyDeviceToHost)

    def copy_from(self, other: Any, source: int, target: int, nbytes: int) -> None:
        self._follow(other)
        with self:
            runtime.memcpyPeerAsync(
                target, self.number, source, other.number, nbytes, self._stream.ptr
            )
        other._follow(self)  # or it might overwrite the source too soon

    def _follow(self, other: "RealGpu") -> None:
        with other:
            event = other._stream.record()
        with self:
            self._stream.wait_event(event)

    def launcher(
        self, function: Callable[..., None], parameters: Sequence[Parameter], blocks: int
    ) -> Callable[[list[Any]], None]:
        """Through the driver, since a launch through Numba costs about 90 µs."""
        if (function, parameters) not in self._functions:
            ptx, module = cached_ptx(function, parameters, self._capability), cupy.cuda.Module()
            [name] = re.findall(r"\.entry (\S+?)\(", ptx)
            with self:
                module.load(ptx.encode())
                self._functions[function, parameters] = module, module.get_function(name)
        kernel, stream = self._functions[function, parameters][1], self._stream
        grid, block = (blocks,), (THREADS,)
        return lambda values: kernel(grid, block, tuple(values), stream=stream)

    def gemm(self, values: list[Any]) -> None:
        batch, m, n, k, add, a_turned, *a, b_turned = map(int, values[:10])
        b, c = map(int, values[10:13]), map(int, values[13:])
        handle = self._device.cublas_handle
        turns = (
            cublas.CUBLAS_OP_T if each else cublas.CUBLAS_OP_N for each in (a_turned, b_turned)
        )
        factors = (_ONE, *a, *b, _ONE if add else _ZERO, *c)
        with self._stream:
            cublas.sgemmStridedBatched(handle, *turns, m, n, k, *factors, batch)

    def _synchronize(self) -> None:
        with self:
            self._stream.synchronize()

    def timed(self, work: Callable[[], None]) -> float:
        with self:
            start = self._stream.record(cupy.cuda.Event())
            work()
            end = self._stream.record(cupy.cuda.Event())
            end.synchronize()
            return cupy.cuda.get_elapsed_time(start, end) / 1e3

    def memory_info(self) -> tuple[int, int]:
        with self:
            return runtime.memGetInfo()

    def release_idle(self) -> None:
        with self:
            cupy.get_default_memory_pool().free_all_blocks()
