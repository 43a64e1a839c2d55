"""What kernels are written with. It is the one module that imports Numba's CUDA target.

A kernel is a plain function of pointers and numbers. A bare `2` or `0.0` would make Numba compute
in float64, so every number that meets a float has its type written out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda needs this name, which NumPy 2.5 dropped
    np.row_stack = np.vstack

from numba import cuda
from numba.cuda import libdevice, nvvmutils, types
from numba.cuda.extending import intrinsic

F, float16 = np.float32, types.float16
THREADS, MOST_BLOCKS = 256, 1 << 15  # kernels stride over the grid

# For functions that kernels call. They must not use `cuda` themselves.
helper: Callable[[Callable[..., Any]], Callable[..., Any]] = cuda.jit(device=True, inline="always")

_FLOAT_ADDS = {
    types.float32: nvvmutils.declare_atomic_add_float32,
    types.float64: nvvmutils.declare_atomic_add_float64,
}


def _atomic(operation: str) -> Any:
    """A function of a pointer, an index and a value. Numba's own take an array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place, element = builder.gep(values[0], [values[1]]), signature.args[2]
        if operation == "add" and element in _FLOAT_ADDS:
            builder.call(_FLOAT_ADDS[element](builder.module), (place, values[2]))
        else:
            builder.atomic_rmw(operation, place, values[2], "monotonic")

    def typed(_: Any, pointer: Any, index: Any, value: Any) -> Any:
        return types.void(pointer, types.int64, pointer.dtype), lower

    return intrinsic(typed)


atomic_add, atomic_max = _atomic("add"), _atomic("max")  # the latter for signed integers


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
    """One of LIBRARY."""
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
