"""What kernels are written with. It is the one module that imports Numba's CUDA target.

A kernel is a plain function of pointers and numbers. A bare `2` or `0.0` would make Numba compute
in float64, so every number that meets a float has its type written out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..gpus import SIMULATED

if not hasattr(np, "row_stack"):  # numba-cuda needs this name, which NumPy 2.5 dropped
    np.row_stack = np.vstack

from numba import cuda

F = np.float32
# Few threads in the simulator, where each is a Python thread. Kernels stride over the grid.
THREADS, MOST_BLOCKS = (4, 2) if SIMULATED else (256, 1 << 15)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """For functions that kernels call. They must not use `cuda` themselves."""
    return function if SIMULATED else cuda.jit(device=True, inline="always")(function)


if SIMULATED:
    float16: Any = np.float16

    def atomic_add(pointer: Any, index: int, value: Any) -> None:
        from numba.cuda.simulator.kernelapi import FakeCUDAAtomic

        FakeCUDAAtomic().add(pointer, index, value)

else:
    from numba.cuda import nvvmutils, types
    from numba.cuda.extending import intrinsic

    float16 = types.float16

    @intrinsic
    def atomic_add(_: Any, pointer: Any, index: Any, value: Any) -> Any:
        """For float32. Numba's own takes an array, not a pointer."""

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
            function = nvvmutils.declare_atomic_add_float32(builder.module)
            builder.call(function, (builder.gep(values[0], [values[1]]), values[2]))

        return types.void(types.CPointer(types.float32), types.int64, types.float32), lower


# The primitives that CUDA's own library has, under its names for them.
LIBRARY = {
    name: name
    for name in [
        "floor",
        "ceil",
        "trunc",
        "sqrt",
        "cbrt",
        "exp",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "hypot",
        "pow",
    ]
    + ["sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "erfinv"]
}
LIBRARY |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
LIBRARY |= {"abs": "fabs", "gamma": "tgamma", "gammaln": "lgamma", "fmod": "fmod"}


def library(name: str, dtype: Any = F) -> Any:
    """One of LIBRARY. The simulator has no library, and Python's raises at an overflow."""
    if SIMULATED:
        from ...primitives.scalar.primitives import PRIMITIVES

        return np.fmod if name == "fmod" else PRIMITIVES[name].numpy
    from numba.cuda import libdevice

    return getattr(libdevice, LIBRARY[name] + "f" * (np.dtype(dtype) == F))


@helper
def offset_of(axis: Any, index: int) -> int:
    """`axis` has the words of an Axis."""
    offset, outermost = 0, axis[0] - 1
    for level in range(outermost):
        outer = index // axis[1 + 2 * level]
        offset += (index - outer * axis[1 + 2 * level]) * axis[2 + 2 * level]
        index = outer
    return offset + index * axis[2 + 2 * outermost]
