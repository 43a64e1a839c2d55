"""`mx.np`: arrays that follow NumPy's rules for shapes and types, on the same operators."""

from numpy import (
    bool_,
    dtype,
    e,
    finfo,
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
    promote_types,
    set_printoptions,
    uint8,
)

from . import fft, linalg, random
from ._functions import *  # noqa: F403
from ._ndarray import ndarray
from ._symbol import _Symbol

bool = bool_
NAN = NaN = nan
NINF, PINF, NZERO, PZERO = -inf, inf, -0.0, 0.0
