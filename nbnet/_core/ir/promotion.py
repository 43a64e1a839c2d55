"""What an operator does with integers: the type that it works in, and the type of its result.

Each rule takes the types of the inputs, of which at most one kind is a float type.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .dtype import BOOL, FLOAT32, FLOAT64, INT32, INT64, DType, as_dtype

Types = Sequence[DType]


class Promotion(NamedTuple):
    work: DType
    result: DType
    may_overflow: bool = False  # `work` is int64, and a trial in float64 must show that it will do


def promotion_for(op: Any, types: Types) -> Promotion | None:
    """What an operator makes of inputs of these types, or None if it takes them as they are."""
    typed = [types[index] for index in op.typed_inputs()] if op.promotion else []
    return None if all(each.kind == "f" for each in typed) else op.promotion(typed)


def common_type(first: DType, second: DType) -> DType:
    """As NumPy promotes, except that an integer does not widen the float that it meets."""
    if (first.kind == "f") != (second.kind == "f"):
        return first if first.kind == "f" else second
    if first.is_half and second.is_half:
        return first if first is second else FLOAT32
    both = np.promote_types(first, second)
    return INT32 if both == np.int16 else as_dtype(both)


def summed_in(dtype: DType) -> DType:
    """The type for sums and statistics of floats: a half type becomes float32."""
    return FLOAT32 if dtype.is_half else dtype


def choosing(types: Types) -> Promotion:
    """For results that are among the inputs."""
    common = functools.reduce(common_type, types)
    return Promotion(common, common)


def fractional(types: Types) -> Promotion:
    """For results that may have a fraction. They are rounded once, and the inputs never."""
    result = next((each for each in types if each.kind == "f"), FLOAT32)
    others = [each for each in types if each is not result]
    work = np.result_type(summed_in(result), *others) if others else result
    return Promotion(as_dtype(work), result)


def arithmetic(types: Types) -> Promotion:
    """For results that are integers if the inputs are, but may be too large for their type."""
    common = choosing(types).result
    if common.kind == "f":
        return fractional(types)
    if common == INT64:
        return Promotion(INT64, INT64, may_overflow=True)
    return Promotion(BOOL if common == BOOL else FLOAT64, common)  # float64 holds every int32


def summing(types: Types) -> Promotion:
    """For sums, which are int64 for any integers."""
    [dtype] = types
    return Promotion(dtype, dtype) if dtype.kind == "f" else Promotion(INT64, INT64, dtype == INT64)


def multiplying(types: Types) -> Promotion:
    """For the product of many elements."""
    return arithmetic([summing(types).result])


def position_type(preferred: DType, size: int | None) -> DType:
    """`preferred` if it can number `size` items exactly, and otherwise int64."""
    if preferred.kind == "f":
        most = 2 ** (preferred.limits.nmant + 1)
    else:
        most = 1 if preferred == BOOL else preferred.limits.max
    return preferred if size is None or size - 1 <= most else INT64
