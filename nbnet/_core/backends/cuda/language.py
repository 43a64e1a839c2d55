"""What kernels are written with. It is the one module that imports Numba's CUDA target.

A kernel is a plain function of pointers and numbers. A bare `2` or `0.0` would make Numba compute
in float64, so every number that meets a float has its type written out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda needs this name, which NumPy 2.5 dropped
    np.row_stack = np.vstack

from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, libdevice, nvvmutils, types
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


@intrinsic
def from_bfloat16(_: Any, bits: Any) -> Any:
    """An array of bfloat16 arrives as uint16, each the upper half of a float32."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(32)
        return builder.bitcast(builder.shl(builder.zext(values[0], word), word(16)), ir.FloatType())

    return types.float32(types.uint16), lower


@intrinsic
def to_bfloat16(_: Any, value: Any) -> Any:
    """Ties go to even. It is done with integers, since older GPUs have no instruction for it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, [x] = ir.IntType(32), values
        bits = builder.bitcast(x, word)
        is_odd = builder.and_(builder.lshr(bits, word(16)), word(1))
        rounded = builder.lshr(builder.add(builder.add(bits, word(0x7FFF)), is_odd), word(16))
        chosen = builder.select(builder.fcmp_unordered("uno", x, x), word(0x7FC0), rounded)
        return builder.trunc(chosen, ir.IntType(16))

    return types.uint16(types.float32), lower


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


@intrinsic
def moved(_: Any, table: Any, index: Any, offsets: Any) -> Any:
    """A tuple of `offsets`, each moved on to element `index` of its own array.

    `table` has each level's size and strides, from the innermost out. The outermost, which needs no
    division, has a size of 0. As Python, this would double the time to compile a small kernel.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number, given = ir.IntType(64), [*values[:2], *cgutils.unpack_tuple(builder, values[2])]
        level, rest, *totals = (cgutils.alloca_once_value(builder, each) for each in given)

        def word(place: int) -> Any:
            return builder.gep(builder.load(level), [number(place)])

        def move(steps: Any) -> None:
            for place, total in enumerate(totals, 1):
                further = builder.mul(steps, builder.load(word(place)))
                builder.store(builder.add(builder.load(total), further), total)

        test, inner, outermost = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        size, left = builder.load(word(0)), builder.load(rest)
        builder.cbranch(builder.icmp_signed("!=", size, number(0)), inner, outermost)
        builder.position_at_end(inner)
        builder.store(outer := builder.udiv(left, size), rest)
        move(builder.sub(left, builder.mul(outer, size)))
        builder.store(word(1 + len(totals)), level)
        builder.branch(test)
        builder.position_at_end(outermost)
        move(left)
        return context.make_tuple(builder, signature.return_type, list(map(builder.load, totals)))

    several = types.UniTuple(types.int64, len(offsets))
    return several(table, types.int64, several), lower
