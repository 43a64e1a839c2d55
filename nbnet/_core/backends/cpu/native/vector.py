"""Vectors of LANES float32 as a Numba type, so that tasks can be written in plain Python.

Left to itself, LLVM does not vectorise a loop whose output may be its input. Numbers that meet a
vector become float32. `count` is how many elements are left; lanes beyond it are never touched.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from . import functions
from .code import Code, Numbers, Variable, Word
from .lanes import F32, I1, Lanes, first_lanes, splat
from .machine import LANES
from .stored import STORED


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


def _as_lanes(context: Any, builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> Lanes:
    if kind != VECTOR:
        value = splat(builder, context.cast(builder, value, kind, types.float32), LANES)
    return Lanes(builder, value)


def _lowering(emit: Callable[..., Any]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        given = zip(signature.args, values, strict=True)
        result = emit(*(x if k == MASK else _as_lanes(context, builder, k, x) for k, x in given))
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


fill, exp, maximum = _unary(lambda x: x), _unary(functions.exp), _binary(functions.maximum)
exp_below_zero = _unary(functions.exp_below_zero)
# The larger, in one instruction. A NaN in `b` is passed over.
raised = _binary(lambda a, b: a.choose(b > a, b, a))


@intrinsic
def either(_: Any, a: Any, b: Any) -> Any:
    return MASK(MASK, MASK), lambda context, builder, signature, values: builder.or_(*values)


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


def generated(emit: Callable[..., Any]) -> Any:
    """Let tasks call `emit(code, ...)`, which writes its code in the place of the call.

    Its other parameters are annotated Numbers, Word or Lanes, and its result Lanes or None. Any
    pointer will do for a Word, and a number for Lanes.
    """
    signature = inspect.signature(emit)
    _, *parameters = signature.parameters.values()
    result = VECTOR if signature.return_annotation is Lanes else types.void

    def argument(context: Any, code: Code, wanted: type, kind: types.Type, value: Any) -> Any:
        if wanted is Lanes:
            return _as_lanes(context, code.builder, kind, value)
        if isinstance(kind, types.CPointer):
            return Numbers(code, value) if wanted is Numbers else Numbers(code, value).address
        return Word(code, context.cast(code.builder, value, kind, types.int64))

    @lower_builtin(emit, types.VarArg(types.Any))
    def lower(context: Any, builder: ir.IRBuilder, called: Any, values: Any) -> Any:
        code, given = Code(builder), zip(parameters, called.args, values, strict=True)
        found = emit(code, *(argument(context, code, x.annotation, *rest) for x, *rest in given))
        return found.value if isinstance(found, Lanes) else context.get_dummy_value()

    def typer(*kinds: types.Type) -> types.Type:
        return result

    typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    type_callable(emit)(lambda context: typer)
    return emit


def _read(place: Numbers, count: Word) -> Lanes:
    """It takes the quicker way for a whole vector."""
    found = Variable(place.code.fill(0))
    for is_whole in place.code.both_ways(count >= LANES, likely=True):
        found.now = place.load(None if is_whole else count)
    return found.now


def _loader(kind: str) -> Any:
    @generated
    def load(code: Code, base: Numbers, index: Word, count: Word) -> Lanes:
        return _read(Numbers(code, base.pointer, kind) + index, count)

    return load


# The elements from `base[index]` on, and zeros beyond `count`. The index counts elements of the
# stored type, whatever the pointer's.
load, load_bfloat16, load_float16, load_int8 = map(_loader, STORED)


@generated
def store(code: Code, base: Numbers, index: Word, count: Word, value: Lanes) -> None:
    (base + index).store(value, count)


@generated
def deliver(code: Code, base: Numbers, index: Word, count: Word, value: Lanes, add: Word) -> None:
    """`store`, adding to what is there if `add`."""
    total = Variable(value)
    with code.when(add != 0):
        total.now += _read(base + index, count)
    (base + index).store(total.now, count)


def _across(combine: Callable[[Lanes, Lanes], Lanes]) -> Any:
    return intrinsic(lambda _, x: (types.float32(VECTOR), _lowering(lambda x: x.across(combine))))


sum_of, maximum_of = _across(operator.add), _across(functions.maximum)
first_of = _across(lambda front, back: front)
