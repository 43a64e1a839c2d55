"""Compiling a kernel to PTX, through a disk cache."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .. import cache
from ..interrupts import interrupts_held
from .language import cuda
from .recipe import Parameter


def compile_to_ptx(
    function: Callable[..., None], parameters: Sequence[Parameter], capability: tuple[int, int]
) -> str:
    from numba.cuda import types

    def numba_type(parameter: Parameter) -> Any:
        element = (
            types.uint8 if parameter.dtype.kind == "b" else getattr(types, parameter.dtype.name)
        )
        return types.CPointer(element) if parameter.is_pointer else element

    return cuda.compile_ptx(function, tuple(map(numba_type, parameters)), cc=capability)[0]


@functools.cache
def _fingerprint() -> bytes:
    import numba_cuda

    own = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return own + numba_cuda.__version__.encode()


def cached_ptx(
    function: Callable[..., None], parameters: Sequence[Parameter], capability: tuple[int, int]
) -> str:
    source = getattr(function, "source", None) or inspect.getsource(function)
    key = hashlib.sha256(_fingerprint() + f"{source}{parameters}{capability}".encode())
    name = f"cuda/{key.hexdigest()[:24]}.ptx"
    if (stored := cache.load(name)) is not None:
        return stored.decode()
    with interrupts_held():
        ptx = compile_to_ptx(function, parameters, capability)
    cache.store(name, ptx.encode())
    return ptx
