"""LLVM vectors of float32 with Python's operators, for writing intrinsics. Nothing is reordered."""

import ctypes
import operator
from collections.abc import Callable, Sequence
from typing import Any, Union

from llvmlite import ir
from numba.core import cgutils

F32, I1, I32, I64 = ir.FloatType(), ir.IntType(1), ir.IntType(32), ir.IntType(64)

Number = Union["Lanes", float]


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def splat(builder: ir.IRBuilder, value: ir.Value, width: int) -> ir.Value:
    vector = builder.insert_element(ir.VectorType(value.type, width)(None), value, I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, width)(None))


def first_lanes(builder: ir.IRBuilder, count: ir.Value, width: int) -> ir.Value:
    """The mask of the lanes below `count`, an int64 that may be out of range."""
    count = builder.select(builder.icmp_signed("<", count, I64(width)), count, I64(width))
    limit = splat(builder, builder.trunc(count, I32), width)
    return builder.icmp_signed("<", ir.VectorType(I32, width)(list(range(width))), limit)


def vector_at(builder: ir.IRBuilder, base: ir.Value, index: ir.Value, width: int) -> ir.Value:
    """A pointer to the vector that starts `index` floats after `base`."""
    return builder.bitcast(builder.gep(base, [index]), ir.VectorType(F32, width).as_pointer())


def store_some(builder: ir.IRBuilder, value: ir.Value, pointer: ir.Value, count: ir.Value) -> None:
    """Store the lanes below `count`, which is less than all and may be negative."""
    width = value.type.count
    if width >= 16:
        name, mask = f"llvm.masked.store.v{width}f32.p0", first_lanes(builder, count, width)
        call_llvm(builder, name, ir.VoidType(), value, pointer, I32(4), mask)
        return
    # Before AVX-512, a masked store is missing or, on AMD, slower than a store for each bit.
    place = builder.bitcast(pointer, F32.as_pointer())
    with builder.if_then(builder.icmp_signed(">", count, I64(0))):
        while width > 1:
            width //= 2
            low, high = (
                builder.shuffle_vector(value, value, ir.VectorType(I32, width)([*lanes]))
                for lanes in (range(width), range(width, 2 * width))
            )
            bit = builder.and_(count, I64(width))
            is_set = builder.icmp_signed("!=", bit, I64(0))
            with builder.if_then(is_set):
                builder.store(low, vector_at(builder, place, I64(0), width), align=4)
            value, place = builder.select(is_set, high, low), builder.gep(place, [bit])


def _arithmetic(instruction: str, swapped: bool = False) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: Number) -> "Lanes":
        pair = (self.value, self.like(other).value)
        return self.wrap(getattr(self.builder, instruction)(*(pair[::-1] if swapped else pair)))

    return method


def _comparison(sign: str) -> Callable[..., ir.Value]:
    def method(self: "Lanes", other: Number) -> ir.Value:
        # Only != holds for a NaN.
        compare = self.builder.fcmp_unordered if sign == "!=" else self.builder.fcmp_ordered
        return compare(sign, self.value, self.like(other).value)

    return method


class Lanes:
    """A vector being computed. Comparisons give masks, which `choose` takes."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value
        self.width: int = value.type.count

    def wrap(self, value: ir.Value) -> "Lanes":
        return Lanes(self.builder, value)

    def like(self, other: Number) -> "Lanes":
        if isinstance(other, Lanes):
            return other
        return self.wrap(self.value.type([ctypes.c_float(other).value] * self.width))

    def integers(self, value: int) -> ir.Value:
        return ir.VectorType(I32, self.width)([value] * self.width)

    def bits(self) -> ir.Value:
        return self.builder.bitcast(self.value, ir.VectorType(I32, self.width))

    def from_bits(self, bits: ir.Value) -> "Lanes":
        return self.wrap(self.builder.bitcast(bits, self.value.type))

    def call(self, function: str, *others: Number) -> "Lanes":
        """An LLVM intrinsic such as `sqrt`, with this as its first argument."""
        arguments = (self.like(each).value for each in (self, *others))
        name = f"llvm.{function}.v{self.width}f32"
        return self.wrap(call_llvm(self.builder, name, self.value.type, *arguments))

    def times_plus(self, factor: Number, term: Number) -> "Lanes":
        return self.call("fmuladd", factor, term)

    def choose(self, mask: ir.Value, if_set: Number, otherwise: Number) -> "Lanes":
        chosen = self.builder.select(mask, self.like(if_set).value, self.like(otherwise).value)
        return self.wrap(chosen)

    def shuffle(self, other: "Lanes", order: list[int]) -> "Lanes":
        indices = ir.VectorType(I32, len(order))(order)
        return self.wrap(self.builder.shuffle_vector(self.value, other.value, indices))

    @staticmethod
    def joined(parts: Sequence["Lanes"]) -> "Lanes":
        """One wide vector, which LLVM keeps in as many registers."""
        whole = parts[0]
        for part in parts[1:]:
            stretched = part.shuffle(part, [i % part.width for i in range(whole.width)])
            whole = whole.shuffle(stretched, [*range(whole.width + part.width)])
        return whole

    def split(self, width: int) -> list["Lanes"]:
        return [self.shuffle(self, [*range(i, i + width)]) for i in range(0, self.width, width)]

    def folded(self, width: int, combine: Callable[..., "Lanes"] = operator.add) -> "Lanes":
        """Its halves combined, until it is only that wide."""
        if self.width == width:
            return self
        return combine(*self.split(self.width // 2)).folded(width, combine)

    def across(self, combine: Callable[..., "Lanes"]) -> ir.Value:
        """One number from all the lanes."""
        return self.builder.extract_element(self.folded(1, combine).value, I32(0))

    __add__, __radd__ = _arithmetic("fadd"), _arithmetic("fadd", swapped=True)
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", swapped=True)
    __mul__, __rmul__ = _arithmetic("fmul"), _arithmetic("fmul", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", swapped=True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__: Any = _comparison("==")
    __ne__: Any = _comparison("!=")

    def __neg__(self) -> "Lanes":
        return self.wrap(self.builder.fneg(self.value))

    def __abs__(self) -> "Lanes":
        return self.call("fabs")
