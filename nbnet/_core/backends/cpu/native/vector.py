"""Vectors of LANES float32 as a Numba type, so that tasks can be written in plain Python.

Left to itself, LLVM does not vectorise a loop whose output may be its input. Numbers that meet a
vector become float32. `count` is how many elements are left; lanes beyond it are never touched.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from . import functions
from .lanes import (
    F32,
    I1,
    I32,
    I64,
    Lanes,
    first_lanes,
    load_masked,
    splat,
    store_some,
    vector_at,
)
from .machine import LANES


class _VectorType(types.Type):
    def __init__(self, element: ir.Type) -> None:
        self.llvm = ir.VectorType(element, LANES)
        super().__init__(f"nbnet_vector({self.llvm})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


VECTOR, MASK = _VectorType(F32), _VectorType(I1)
FLOATS = types.CPointer(types.float32)


def _operands(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> list[Any]:
    """Each argument as Lanes, except for masks."""
    found = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind not in (VECTOR, MASK):
            value = splat(builder, context.cast(builder, value, kind, types.float32), LANES)
        found.append(value if kind == MASK else Lanes(builder, value))
    return found


def _lowering(emit: Callable[..., Any]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        result = emit(*_operands(context, builder, signature, values))
        return result.value if isinstance(result, Lanes) else result

    return lower


def _overload(function: Any, emit: Callable[..., Any], result: _VectorType) -> None:
    def typer(a: Any, b: Any) -> Any:
        usable = all(each == VECTOR or isinstance(each, types.Number) for each in (a, b))
        return result if usable and VECTOR in (a, b) else None

    type_callable(function)(lambda context: typer)
    for pair in ((_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)):
        lower_builtin(function, *pair)(_lowering(emit))


for _name in ("add", "sub", "mul", "truediv"):
    _overload(getattr(operator, _name), getattr(operator, _name), VECTOR)
    _overload(getattr(operator, f"i{_name}"), getattr(operator, _name), VECTOR)
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    _overload(getattr(operator, _name), getattr(operator, _name), MASK)


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, x: (VECTOR(x), _lowering(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (VECTOR(a, b), _lowering(emit)))


def _logical(instruction: str) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return getattr(builder, instruction)(*values)

    if instruction == "not_":
        return intrinsic(lambda _, a: (MASK(MASK), lower))
    return intrinsic(lambda _, a, b: (MASK(MASK, MASK), lower))


fill, negate = _unary(lambda x: x), _unary(operator.neg)
both, either, invert = _logical("and_"), _logical("or_"), _logical("not_")
FUNCTIONS = {
    name: (_binary if name in ("maximum", "minimum", "pow") else _unary)(emit)
    for name, emit in functions.FUNCTIONS.items()
}
maximum, minimum = FUNCTIONS["maximum"], FUNCTIONS["minimum"]
exp_below_zero = _unary(functions.exp_below_zero)
# The larger, in one instruction. A NaN in `b` is passed over.
raised = _binary(lambda a, b: a.choose(b > a, b, a))


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return VECTOR(MASK, a, b), _lowering(lambda mask, a, b: a.choose(mask, a, b))


@intrinsic
def times_plus(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where there is one."""
    return VECTOR(a, b, c), _lowering(Lanes.times_plus)


@intrinsic
def first(_: Any, count: Any) -> Any:
    """The mask of the lanes below `count`."""
    return MASK(types.int64), lambda c, builder, s, values: first_lanes(builder, values[0], LANES)


def emit_load(builder: ir.IRBuilder, base: ir.Value, index: ir.Value, count: ir.Value) -> ir.Value:
    pointer = vector_at(builder, base, index, LANES)
    with builder.if_else(builder.icmp_signed(">=", count, I64(LANES)), likely=True) as (full, part):
        with full:
            whole = builder.load(pointer, align=4), builder.block
        with part:
            some = load_masked(builder, pointer, first_lanes(builder, count, LANES)), builder.block
    result = builder.phi(VECTOR.llvm)
    result.add_incoming(*whole)
    result.add_incoming(*some)
    return result


def emit_store(
    builder: ir.IRBuilder, base: ir.Value, index: ir.Value, count: ir.Value, value: ir.Value
) -> None:
    width = value.type.count
    pointer = vector_at(builder, builder.bitcast(base, F32.as_pointer()), index, width)
    with builder.if_else(builder.icmp_signed(">=", count, I64(width)), likely=True) as (full, part):
        with full:
            builder.store(value, pointer, align=4)
        with part:
            store_some(builder, value, pointer, count)


@intrinsic
def load(_: Any, base: Any, index: Any, count: Any) -> Any:
    """The elements from `base[index]` on; zeros beyond `count`."""
    signature = VECTOR(FLOATS, types.int64, types.int64)
    return signature, lambda c, builder, s, values: emit_load(builder, *values)


@intrinsic
def store(_: Any, base: Any, index: Any, count: Any, value: Any) -> Any:
    signature = types.void(FLOATS, types.int64, types.int64, VECTOR)
    return signature, lambda c, builder, s, values: emit_store(builder, *values)


@intrinsic
def deliver(_: Any, base: Any, index: Any, count: Any, value: Any, accumulate: Any) -> Any:
    """`store`, adding to what is there if `accumulate`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        *place, value, accumulate = values
        with builder.if_else(builder.icmp_signed("!=", accumulate, I64(0))) as (add, write):
            with add:
                emit_store(builder, *[*place, builder.fadd(emit_load(builder, *place), value)])
            with write:
                emit_store(builder, *values[:4])

    return types.void(FLOATS, types.int64, types.int64, VECTOR, types.int64), lower


def _across(combine: Callable[[Lanes, Lanes], Lanes]) -> Any:
    def emit(x: Lanes) -> ir.Value:
        while x.width > 1:
            half = range(x.width // 2)
            x = combine(x.shuffle(x, [*half]), x.shuffle(x, [i + len(half) for i in half]))
        return x.builder.extract_element(x.value, I32(0))

    return intrinsic(lambda _, x: (types.float32(VECTOR), _lowering(emit)))


sum_of, maximum_of, minimum_of = map(_across, (operator.add, functions.maximum, functions.minimum))
first_of = _across(lambda front, back: front)
