"""A loaded kernel, and its launches."""

import ctypes
import os
import threading

import numpy as np

from .building import kernel_library, machine_library
from .memory import regions
from .names import BITS, is_float
from .parsing import Function, parse

BACKWARDS = os.environ.get("PTX_RUNNER_ORDER") == "backwards"
_lock = threading.Lock()  # the machine runs one kernel at a time


class Kernel:
    def __init__(self, ptx: str) -> None:
        entry = next(x for x in parse(ptx) if isinstance(x, Function) and x.is_entry)
        self.name, self.types = entry.name, [each.type for each in entry.parameters]
        self._described = ctypes.c_char.in_dll(kernel_library(ptx, entry.name), "kernel")
        self._launch = machine_library().launch
        self._launch.restype = ctypes.c_char_p

    def launch(self, blocks, threads, arguments, device, backwards=BACKWARDS) -> None:
        if not (0 < blocks < 2**31 and 0 < threads <= 1024):
            raise RuntimeError(f"CUDA refuses {blocks} blocks of {threads} threads.")
        words = b"".join(_word(*each) for each in zip(arguments, self.types, strict=True))
        memory = ctypes.c_void_p(regions.ctypes.data), ctypes.c_uint64(len(regions))
        where = (blocks, threads, *memory, ctypes.c_uint64(device), backwards)
        with _lock:
            problem = self._launch(ctypes.byref(self._described), words, *where)
        if problem:
            raise RuntimeError(f"A kernel met {problem.decode()}: {self.name[:60]}")


def _word(argument, kind: str) -> bytes:
    """CuPy passes a number in its own type, and Python's in 64 bits, whatever the kernel takes."""
    value = np.array(argument)
    fits = 8 * value.itemsize == BITS[kind] and not value.ndim
    if not fits or (value.dtype.kind == "f") != is_float(kind):
        raise TypeError(f"A kernel's parameter of type .{kind} was given {argument!r}.")
    return value.tobytes().ljust(8, b"\0")
