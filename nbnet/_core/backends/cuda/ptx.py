"""Compiling a kernel to PTX, through a disk cache."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...ir.dtype import BFLOAT16, BOOL
from .. import cache
from ..interrupts import interrupts_held
from .language import cuda, types
from .recipe import Parameter

_ARRIVES_AS = {BOOL: "uint8", BFLOAT16: "uint16"}


def least_capability() -> tuple[int, int]:
    """Of the GPUs that the compiler can target. PTX for one also runs on all that are newer."""
    from numba.cuda.cudadrv import nvrtc

    return min(nvrtc.get_supported_ccs())


def compile_to_ptx(
    function: Callable[..., None], parameters: Sequence[Parameter], capability: tuple[int, int]
) -> str:
    def numba_type(parameter: Parameter) -> Any:
        element = getattr(types, _ARRIVES_AS.get(parameter.dtype, parameter.dtype.name))
        return types.CPointer(element) if parameter.is_pointer else element

    return cuda.compile_ptx(function, tuple(map(numba_type, parameters)), cc=capability)[0]


@functools.cache
def _fingerprint(is_generated: bool) -> bytes:
    """Of all that a kernel may depend on beside its own source."""
    import numba_cuda

    here = Path(__file__).parent
    generators = [here / name for name in ("language.py", "printing.py", "ptx.py")]
    files = generators if is_generated else sorted(here.glob("*.py"))
    return b"".join(path.read_bytes() for path in files) + numba_cuda.__version__.encode()


def cached_ptx(
    function: Callable[..., None], parameters: Sequence[Parameter], capability: tuple[int, int]
) -> str:
    source = getattr(function, "source", None) or inspect.getsource(function)
    fingerprint = _fingerprint(hasattr(function, "source"))
    key = hashlib.sha256(fingerprint + f"{source}{parameters}{capability}".encode())
    name = f"cuda/{key.hexdigest()[:24]}.ptx"
    if (stored := cache.load(name)) is not None:
        return stored.decode()
    with interrupts_held():
        ptx = compile_to_ptx(function, parameters, capability)
    cache.store(name, ptx.encode())
    return ptx
