"""Raw memory, atomics and calls by address, for Numba code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .code import Code, Numbers
from .lanes import I32, I64, call_llvm
from .machine import IS_X86


class Floats(list[Any]):
    """As an annotation of native code: a pointer to float32."""


class Ints(list[int]):
    """As an annotation of native code: a pointer to int64."""


class Rest(list[int]):
    """As that of a task's last parameter: a pointer to all the arguments that are left."""


_INTS = types.CPointer(types.int64)


def _pointer_maker(element: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda _, address: (types.CPointer(element)(types.int64), lower))


floats, ints, int32s = map(_pointer_maker, (types.float32, types.int64, types.int32))


def _stack_maker(element: Any) -> Any:
    def typer(_: Any, count: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            with builder.goto_entry_block():
                memory = builder.alloca(context.get_value_type(element), count.literal_value)
            memory.align = 64
            return memory

        return (types.CPointer(element)(count), lower) if isinstance(count, types.Literal) else None

    return intrinsic(prefer_literal=True)(typer)


# Memory that lasts as long as the function that asks for it. The count must be a constant.
stack_floats, stack_ints = map(_stack_maker, (types.float32, types.int64))


@intrinsic
def at(_: Any, pointer: Any, offset: Any) -> Any:
    """`pointer`, moved on by `offset` elements."""
    return pointer(pointer, types.int64), lambda c, builder, s, v: builder.gep(v[0], [v[1]])


@intrinsic
def float_from_bits(_: Any, bits: Any) -> Any:
    """The float64 that has these bits."""
    return types.float64(types.int64), lambda c, builder, s, v: builder.bitcast(
        v[0], ir.DoubleType()
    )


@intrinsic
def call(_: Any, function: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of integers and pointers."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        words = [
            builder.ptrtoint(value, I64)
            if isinstance(kind, types.CPointer)
            else context.cast(builder, value, kind, types.int64)
            for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), arguments, strict=True)
        ]
        callee = ir.FunctionType(ir.VoidType(), [I64] * len(words))
        builder.call(builder.inttoptr(values[0], callee.as_pointer()), words)

    return types.void(types.int64, arguments), lower


@intrinsic
def ask(_: Any, function: Any) -> Any:
    """Call the C function at an address, which takes nothing and returns an int."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(I32, []).as_pointer()), [])

    return types.int32(types.int64), lower


@intrinsic
def atomic_load(_: Any, base: Any, index: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.load_atomic(builder.gep(values[0], values[1:]), "seq_cst", 8, typ=I64)

    return types.int64(_INTS, types.int64), lower


def _atomic_update(operation: str) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.atomic_rmw(
            operation, builder.gep(values[0], [values[1]]), values[2], "seq_cst"
        )

    return intrinsic(lambda _, base, index, value: (types.int64(_INTS, *[types.int64] * 2), lower))


# Each returns the old value.
atomic_add, atomic_swap = _atomic_update("add"), _atomic_update("xchg")


@intrinsic
def compare_and_swap(_: Any, base: Any, index: Any, old: Any, new: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        place = builder.gep(values[0], [values[1]])
        return builder.extract_value(builder.cmpxchg(place, *values[2:], "seq_cst", "seq_cst"), 1)

    return types.boolean(_INTS, *[types.int64] * 3), lower


@intrinsic
def pause(_: Any) -> Any:
    """Tell the processor that this is a spin loop."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        if IS_X86:
            call_llvm(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.void(), lower


@intrinsic
def prefetch(_: Any, base: Any, index: Any) -> Any:
    """Start bringing `base[index]` into the cache. The address need not be valid."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        Numbers(Code(builder), builder.gep(values[0], values[1:])).prefetch()

    return types.void(base, types.int64), lower


@intrinsic
def address_of(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda c, builder, s, values: builder.ptrtoint(values[0], I64)
