"""`mx.np`: arrays that follow NumPy's rules for shapes and types, on the same operators."""

from numpy import (
    bool_,
    dtype,
    e,
    float16,
    float32,
    float64,
    inf,
    int8,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    uint8,
)

from ._creation import arange, array, full, ones, zeros
from ._math import (
    abs,
    cos,
    exp,
    log,
    max,
    mean,
    min,
    prod,
    reshape,
    sin,
    sqrt,
    square,
    sum,
    tanh,
    transpose,
)
from ._ndarray import ndarray
