"""A GPU that is Numba's simulator and NumPy, for checking the kernels where there is none."""

import bisect
import threading
import time
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir.spec import BYTE, FLOAT32
from ..gpus import Gpu
from .language import THREADS, cuda
from .recipe import Parameter

CAPACITY = 1 << 30
_GAP = 1 << 12  # between blocks, and their addresses are no host's, so that a stray pointer fails
_lock = threading.RLock()  # the simulator changes a kernel's globals while it runs


class SimulatedGpu(Gpu):
    def __init__(self, number: int) -> None:
        self._blocks: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()
        self._starts: list[int] = []
        self._next = (number + 1) << 56
        super().__init__(number)

    def __enter__(self) -> None:
        _lock.acquire()

    def __exit__(self, *exception: Any) -> None:
        _lock.release()

    def _allocate(self, nbytes: int) -> tuple[Any, int]:
        with self:
            if nbytes > CAPACITY or (nbytes > 1 << 20 and nbytes > self.memory_info()[0]):
                raise MemoryError
            if len(self._starts) > 2 * len(self._blocks) + 64:
                self._starts = sorted(self._blocks)
            address, self._next = self._next, self._next + nbytes // _GAP * _GAP + 2 * _GAP
            block = self._blocks[address] = np.full(nbytes, 0xFF, BYTE)
            self._starts.append(address)
        return block, address

    def _from(self, address: int, dtype: np.dtype = BYTE) -> np.ndarray:
        """The rest of the block that has `address`."""
        start = self._starts[bisect.bisect(self._starts, address) - 1]
        rest = self._blocks[start][address - start :]
        return rest[: len(rest) // dtype.itemsize * dtype.itemsize].view(dtype)

    def upload(self, address: int, values: np.ndarray) -> None:
        with self:
            self._from(address)[: values.nbytes] = values.reshape(-1).view(BYTE)

    def _download(self, address: int, into: np.ndarray) -> None:
        with self:
            into.reshape(-1).view(BYTE)[:] = self._from(address)[: into.nbytes]

    def copy_from(self, other: Any, source: int, target: int, nbytes: int) -> None:
        with self:
            self._from(target)[:nbytes] = other._from(source)[:nbytes]

    def launcher(
        self, function: Callable[..., None], parameters: Sequence[Parameter], blocks: int
    ) -> Callable[[list[Any]], None]:
        def quietly(arguments: list[Any]) -> None:
            set_errors(all="ignore")
            function(*arguments)

        set_errors = np.seterr
        # The simulator gives `cuda` its meaning in the globals of the function that it is handed.
        own = types.FunctionType(
            quietly.__code__, function.__globals__, closure=quietly.__closure__
        )
        kernel = cuda.jit(own)

        def start(values: list[Any]) -> None:
            arguments = [
                self._argument(value, kind) for value, kind in zip(values, parameters, strict=True)
            ]
            kernel[blocks, THREADS](arguments)  # in a list, or it would copy each array

        return start

    def _argument(self, value: Any, kind: Parameter) -> Any:
        """Working out offsets takes most of the time, and Python's own integers are quicker."""
        if not kind.is_pointer:
            return int(value) if kind.dtype == np.int64 else value
        elements = self._from(value, kind.dtype)
        return elements.data if kind.is_table else elements

    def gemm(self, values: list[Any]) -> None:
        batch, m, n, k, add, a_turned, *a, b_turned = values[:10]

        def matrices(where: Sequence[int], rows: int, columns: int) -> np.ndarray:
            address, pitch, step = where
            if pitch < rows:
                raise ValueError("cuBLAS would refuse a leading dimension below the rows.")
            strides = (4 * step, 4, 4 * pitch)
            return np.ndarray((batch, rows, columns), FLOAT32, self._from(address), 0, strides)

        left = matrices(a, k, m).mT if a_turned else matrices(a, m, k)
        right = matrices(values[10:13], n, k).mT if b_turned else matrices(values[10:13], k, n)
        out = matrices(values[13:], m, n)
        with np.errstate(all="ignore"):
            out[...] = left @ right + out if add else left @ right

    def _synchronize(self) -> None:
        """Everything has run by the time that its launch returns."""

    def timed(self, work: Callable[[], None]) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    def memory_info(self) -> tuple[int, int]:
        return CAPACITY - sum(block.nbytes for block in list(self._blocks.values())), CAPACITY

    def release_idle(self) -> None:
        """It keeps no memory for reuse."""
