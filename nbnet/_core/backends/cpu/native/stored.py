"""Vectors of float32 that are stored in another type: a half type or int8."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .lanes import F32, I32, I64, Lanes, call_llvm, first_lanes
from .machine import LANES
from .vector import FLOATS, VECTOR

I8, I16 = ir.IntType(8), ir.IntType(16)
# As a run-time argument, a type is its position here.
STORED = ("float32", "bfloat16", "float16", "int8")
_ELEMENTS = dict(zip(STORED, (I32, I16, I16, I8), strict=True))


def _place(builder: ir.IRBuilder, base: ir.Value, index: ir.Value, kind: str) -> ir.Value:
    element = _ELEMENTS[kind]
    start = builder.gep(builder.bitcast(base, element.as_pointer()), [index])
    return builder.bitcast(start, ir.VectorType(element, LANES).as_pointer())


def _widened(builder: ir.IRBuilder, bits: ir.Value, kind: str) -> ir.Value:
    floats, words = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)
    if kind == "int8":
        return builder.sitofp(bits, floats)
    if kind == "float16":
        return builder.fpext(builder.bitcast(bits, ir.VectorType(ir.HalfType(), LANES)), floats)
    if kind == "bfloat16":
        bits = builder.shl(builder.zext(bits, words), words([16] * LANES))
    return builder.bitcast(bits, floats)


def _narrowed(builder: ir.IRBuilder, value: ir.Value, kind: str) -> ir.Value:
    x, halves = Lanes(builder, value), ir.VectorType(I16, LANES)
    if kind == "float32":
        return x.bits()
    if kind == "float16":
        return builder.bitcast(builder.fptrunc(value, ir.VectorType(ir.HalfType(), LANES)), halves)
    # To the nearest, and of two to the even one. A NaN must not be carried into another number.
    odd = builder.and_(builder.lshr(x.bits(), x.integers(16)), x.integers(1))
    rounded = builder.add(builder.add(x.bits(), x.integers(0x7FFF)), odd)
    bits = builder.select(x != x, x.integers(0x7FC00000), rounded)
    return builder.trunc(builder.lshr(bits, x.integers(16)), halves)


def _loader(kind: str) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        base, index, count = values
        pointer = _place(builder, base, index, kind)
        vector = pointer.type.pointee
        is_full = builder.icmp_signed(">=", count, I64(LANES))
        with builder.if_else(is_full, likely=True) as (full, part):
            with full:
                whole = builder.load(pointer, align=1), builder.block
            with part:
                name, mask = (
                    f"llvm.masked.load.v{LANES}{vector.element}.p0",
                    first_lanes(builder, count, LANES),
                )
                some = (
                    call_llvm(builder, name, vector, pointer, I32(1), mask, vector(None)),
                    builder.block,
                )
        bits = builder.phi(vector)
        bits.add_incoming(*whole)
        bits.add_incoming(*some)
        return _widened(builder, bits, kind)

    return intrinsic(
        lambda _, base, index, count: (VECTOR(FLOATS, types.int64, types.int64), lower)
    )


def _storer(kind: str) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        base, index, count, value = values
        pointer, bits = _place(builder, base, index, kind), _narrowed(builder, value, kind)
        is_full = builder.icmp_signed(">=", count, I64(LANES))
        with builder.if_else(is_full, likely=True) as (full, part):
            with full:
                builder.store(bits, pointer, align=1)
            with part:
                name, mask = (
                    f"llvm.masked.store.v{LANES}{bits.type.element}.p0",
                    first_lanes(builder, count, LANES),
                )
                call_llvm(builder, name, ir.VoidType(), bits, pointer, I32(1), mask)

    signature = types.void(FLOATS, types.int64, types.int64, VECTOR)
    return intrinsic(lambda _, base, index, count, value: (signature, lower))


# As `load` and `store`. The index counts elements of the stored type, whatever the pointer's.
load_bfloat16, load_float16, load_int8 = map(_loader, STORED[1:])
store_bfloat16, store_float16 = map(_storer, STORED[1:3])
