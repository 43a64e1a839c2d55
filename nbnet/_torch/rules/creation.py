"""New arrays, random ones among them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy

from ... import numpy as np
from ..._core import thread
from ...numpy._call import Tensor, constant, is_tensor
from ._registry import like, rule

RANDOM = {"rand", "randn", "rand_like", "randn_like", "uniform", "normal_functional", "bernoulli"}
RANDOM |= {"bernoulli.p", "randint", "randint.low", "randperm", "native_dropout"}


@rule("constant")
def known(values: numpy.ndarray) -> Tensor:
    if not thread.scopes.np_symbols:
        return np.array(values, dtype=values.dtype)
    is_finite = numpy.isfinite(values)
    result = constant(numpy.where(is_finite, values, values.dtype.type(0)))
    for special in numpy.unique(values[~is_finite]):  # which a graph cannot hold in a list
        places = numpy.isnan(values) if numpy.isnan(special) else values == special
        result = np.where(constant(places), like(float(special), result), result)
    return result


def _type_for(number: Any, dtype: Any) -> Any:
    if dtype is not None:
        return dtype
    return bool if isinstance(number, bool) else "float32" if isinstance(number, float) else "int64"


@rule("full")
def full(shape: Sequence[int], value: Any, *, dtype: Any) -> Tensor:
    return np.full(shape, value, _type_for(value, dtype))


@rule("full_like", "fill")
def full_like(x: Tensor, value: Any, *, dtype: Any = None) -> Tensor:
    if is_tensor(value):
        return np.broadcast_to(like(value, x), x.shape)
    return np.full(x.shape, value, dtype or x.dtype)


@rule("scalar_tensor")
def scalar(value: Any, *, dtype: Any) -> Tensor:
    return np.full((), value, dtype or "float32")


@rule("empty", "empty_strided", "empty_permuted")
def empty(shape: Sequence[int], order: Any = None, *, dtype: Any) -> Tensor:
    return np.zeros(shape, dtype or "float32")


@rule("arange.start_step")
def arange(start: Any, end: Any, step: Any, *, dtype: Any) -> Tensor:
    if not any(isinstance(each, float) for each in (start, end, step)):
        return np.arange(start, end, step, dtype="int64")
    return np.arange(math.ceil((end - start) / step), dtype="float64") * step + start


@rule("rand")
def rand(shape: Sequence[int], *, dtype: Any) -> Tensor:
    return np.random.uniform(size=shape, dtype=dtype)


@rule("randn")
def randn(shape: Sequence[int], *, dtype: Any) -> Tensor:
    return np.random.normal(size=shape, dtype=dtype)


@rule("rand_like")
def rand_like(x: Tensor, *, dtype: Any) -> Tensor:
    return rand(x.shape, dtype=dtype or x.dtype)


@rule("randn_like")
def randn_like(x: Tensor, *, dtype: Any) -> Tensor:
    return randn(x.shape, dtype=dtype or x.dtype)


@rule("uniform")
def uniform(x: Tensor, low: float, high: float) -> Tensor:
    return np.random.uniform(low, high, x.shape, dtype=x.dtype)


@rule("normal_functional")
def normal(x: Tensor, mean: float, deviation: float) -> Tensor:
    return np.random.normal(mean, deviation, x.shape, dtype=x.dtype)


@rule("bernoulli", "bernoulli.p")
def bernoulli(x: Tensor, chance: Any = None) -> Tensor:
    return rand(x.shape, dtype=None) < (x if chance is None else chance)


@rule("randint.low")
def randint(low: int, high: int, shape: Sequence[int], *, dtype: Any) -> Tensor:
    return np.random.randint(low, high, shape, dtype="int64")


@rule("randint")
def randint_from_zero(high: int, shape: Sequence[int], *, dtype: Any) -> Tensor:
    return randint(0, high, shape, dtype=dtype)


@rule("randperm")
def randperm(count: int, *, dtype: Any) -> Tensor:
    return np.argsort(rand((count,), dtype="float64"))
