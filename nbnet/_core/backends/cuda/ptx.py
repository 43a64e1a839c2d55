"""Compiling a kernel to PTX, through a disk cache."""

import contextlib
import functools
import hashlib
import inspect
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..cache import cache_folder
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
    """An entry starts with a hash of the rest, so a damaged one is only compiled again."""
    source = getattr(function, "source", None) or inspect.getsource(function)
    key = hashlib.sha256(_fingerprint() + f"{source}{parameters}{capability}".encode())
    path = cache_folder() / "cuda" / f"{key.hexdigest()[:24]}.ptx"
    with contextlib.suppress(OSError):
        content = path.read_bytes()
        if content[:32] == hashlib.sha256(content[32:]).digest():
            return content[32:].decode()
    ptx = compile_to_ptx(function, parameters, capability)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, temporary = tempfile.mkstemp(dir=path.parent)
        with os.fdopen(handle, "wb") as file:
            file.write(hashlib.sha256(ptx.encode()).digest() + ptx.encode())
        os.replace(temporary, path)
    return ptx
