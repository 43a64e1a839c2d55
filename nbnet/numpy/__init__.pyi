# Written by python -m tools.write_interface
"""`mx.np`: arrays that follow NumPy's rules for shapes and types, on the same operators."""
from typing import Any
from nbnet.numpy import linalg as linalg, random as random
from nbnet.numpy._counting import argsort as argsort, bincount as bincount, histogram as histogram, nonzero as nonzero, sort as sort, unique as unique, unravel_index as unravel_index
from nbnet.numpy._creation import arange as arange, array as array, blackman as blackman, copy as copy, empty as empty, empty_like as empty_like, eye as eye, full as full, full_like as full_like, hamming as hamming, hanning as hanning, identity as identity, indices as indices, linspace as linspace, logspace as logspace, meshgrid as meshgrid, ones as ones, ones_like as ones_like, zeros as zeros, zeros_like as zeros_like
from nbnet.numpy._elementwise import around as around, clip as clip, nan_to_num as nan_to_num, polyval as polyval, where as where
from nbnet.numpy._joining import append as append, array_split as array_split, column_stack as column_stack, concatenate as concatenate, delete as delete, dsplit as dsplit, dstack as dstack, hsplit as hsplit, hstack as hstack, insert as insert, split as split, stack as stack, take as take, vsplit as vsplit, vstack as vstack
from nbnet.numpy._ndarray import ndarray as ndarray
from nbnet.numpy._products import dot as dot, einsum as einsum, inner as inner, matmul as matmul, outer as outer, tensordot as tensordot, trace as trace, vdot as vdot
from nbnet.numpy._reductions import all as all, any as any, argmax as argmax, argmin as argmin, average as average, cumsum as cumsum, diff as diff, ediff1d as ediff1d, max as max, mean as mean, min as min, percentile as percentile, prod as prod, quantile as quantile, std as std, sum as sum, var as var
from nbnet.numpy._shapes import atleast_1d as atleast_1d, atleast_2d as atleast_2d, atleast_3d as atleast_3d, broadcast_arrays as broadcast_arrays, broadcast_to as broadcast_to, diag as diag, diag_indices_from as diag_indices_from, diagflat as diagflat, diagonal as diagonal, expand_dims as expand_dims, flip as flip, fliplr as fliplr, flipud as flipud, moveaxis as moveaxis, ndim as ndim, pad as pad, ravel as ravel, repeat as repeat, reshape as reshape, resize as resize, roll as roll, rot90 as rot90, shape as shape, shares_memory as shares_memory, size as size, squeeze as squeeze, swapaxes as swapaxes, tile as tile, transpose as transpose, tril as tril
from nbnet.numpy._symbol import _Symbol as _Symbol
from numpy import bool as bool, dtype as dtype, finfo as finfo, float16 as float16, float32 as float32, float64 as float64, int32 as int32, int64 as int64, int8 as int8, promote_types as promote_types, set_printoptions as set_printoptions, uint8 as uint8
def absolute(x: Any, out: Any = None) -> Any:
    """Absolute value."""
def add(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 + x2`."""
def allclose(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `allclose`, on a copy of the values. It has no gradient, and no Symbol."""
def alltrue(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `alltrue`, on a copy of the values. It has no gradient, and no Symbol."""
def apply_along_axis(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `apply_along_axis`, on a copy of the values. It has no gradient, and no Symbol."""
def apply_over_axes(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `apply_over_axes`, on a copy of the values. It has no gradient, and no Symbol."""
def arccos(x: Any, out: Any = None) -> Any:
    """Inverse cosine, in radians."""
def arccosh(x: Any, out: Any = None) -> Any:
    """Inverse hyperbolic cosine."""
def arcsin(x: Any, out: Any = None) -> Any:
    """Inverse sine, in radians."""
def arcsinh(x: Any, out: Any = None) -> Any:
    """Inverse hyperbolic sine."""
def arctan(x: Any, out: Any = None) -> Any:
    """Inverse tangent, in radians."""
def arctan2(x1: Any, x2: Any, out: Any = None) -> Any:
    """The angle of the point with y = `x1` and x = `x2`."""
def arctanh(x: Any, out: Any = None) -> Any:
    """Inverse hyperbolic tangent."""
def argpartition(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `argpartition`, on a copy of the values. It has no gradient, and no Symbol."""
def argwhere(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `argwhere`, on a copy of the values. It has no gradient, and no Symbol."""
def array_equal(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `array_equal`, on a copy of the values. It has no gradient, and no Symbol."""
def array_equiv(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `array_equiv`, on a copy of the values. It has no gradient, and no Symbol."""
def bitwise_and(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 & x2`, of integers or bools."""
def bitwise_or(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 | x2`, of integers or bools."""
def bitwise_xor(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 ^ x2`, of integers or bools."""
def cbrt(x: Any, out: Any = None) -> Any:
    """Cube root."""
def ceil(x: Any, out: Any = None) -> Any:
    """Round up."""
def choose(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `choose`, on a copy of the values. It has no gradient, and no Symbol."""
def compress(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `compress`, on a copy of the values. It has no gradient, and no Symbol."""
def copysign(x1: Any, x2: Any, out: Any = None) -> Any:
    """The size of `x1` with the sign of `x2`."""
def corrcoef(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `corrcoef`, on a copy of the values. It has no gradient, and no Symbol."""
def correlate(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `correlate`, on a copy of the values. It has no gradient, and no Symbol."""
def cos(x: Any, out: Any = None) -> Any:
    """Cosine of an angle in radians."""
def cosh(x: Any, out: Any = None) -> Any:
    """Hyperbolic cosine."""
def count_nonzero(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `count_nonzero`, on a copy of the values. It has no gradient, and no Symbol."""
def cov(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `cov`, on a copy of the values. It has no gradient, and no Symbol."""
def degrees(x: Any, out: Any = None) -> Any:
    """Radians to degrees."""
def digitize(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `digitize`, on a copy of the values. It has no gradient, and no Symbol."""
def divmod(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `divmod`, on a copy of the values. It has no gradient, and no Symbol."""
def equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 == x2`."""
def exp(x: Any, out: Any = None) -> Any:
    """`e ** x`."""
def expm1(x: Any, out: Any = None) -> Any:
    """`exp(x) - 1`, accurate near 0."""
def extract(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `extract`, on a copy of the values. It has no gradient, and no Symbol."""
def fix(x: Any, out: Any = None) -> Any:
    """Round towards zero."""
def flatnonzero(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `flatnonzero`, on a copy of the values. It has no gradient, and no Symbol."""
def float_power(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `float_power`, on a copy of the values. It has no gradient, and no Symbol."""
def floor(x: Any, out: Any = None) -> Any:
    """Round down."""
def frexp(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `frexp`, on a copy of the values. It has no gradient, and no Symbol."""
def genfromtxt(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `genfromtxt`, on a copy of the values. It has no gradient, and no Symbol."""
def greater(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 > x2`."""
def greater_equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 >= x2`."""
def heaviside(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `heaviside`, on a copy of the values. It has no gradient, and no Symbol."""
def histogram2d(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `histogram2d`, on a copy of the values. It has no gradient, and no Symbol."""
def histogram_bin_edges(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `histogram_bin_edges`, on a copy of the values. It has no gradient, and no Symbol."""
def histogramdd(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `histogramdd`, on a copy of the values. It has no gradient, and no Symbol."""
def hypot(x1: Any, x2: Any, out: Any = None) -> Any:
    """`sqrt(x1**2 + x2**2)`, without overflow on the way."""
def i0(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `i0`, on a copy of the values. It has no gradient, and no Symbol."""
def in1d(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `in1d`, on a copy of the values. It has no gradient, and no Symbol."""
def interp(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `interp`, on a copy of the values. It has no gradient, and no Symbol."""
def intersect1d(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `intersect1d`, on a copy of the values. It has no gradient, and no Symbol."""
def invert(x: Any, out: Any = None) -> Any:
    """Flip every bit; for bools, `not`."""
def isclose(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `isclose`, on a copy of the values. It has no gradient, and no Symbol."""
def isfinite(x: Any, out: Any = None) -> Any:
    """True where `x` is neither infinite nor NaN."""
def isin(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `isin`, on a copy of the values. It has no gradient, and no Symbol."""
def isinf(x: Any, out: Any = None) -> Any:
    """True where `x` is infinite."""
def isnan(x: Any, out: Any = None) -> Any:
    """True where `x` is NaN."""
def isneginf(x: Any, out: Any = None) -> Any:
    """True where `x` is `-inf`."""
def isposinf(x: Any, out: Any = None) -> Any:
    """True where `x` is `inf`."""
def ix_(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `ix_`, on a copy of the values. It has no gradient, and no Symbol."""
def lcm(x1: Any, x2: Any, out: Any = None) -> Any:
    """The least common multiple of two integers."""
def ldexp(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 * 2**x2`."""
def less(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 < x2`."""
def less_equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 <= x2`."""
def lexsort(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `lexsort`, on a copy of the values. It has no gradient, and no Symbol."""
def log(x: Any, out: Any = None) -> Any:
    """Natural logarithm."""
def log10(x: Any, out: Any = None) -> Any:
    """Logarithm to base 10."""
def log1p(x: Any, out: Any = None) -> Any:
    """`log(1 + x)`, accurate near 0."""
def log2(x: Any, out: Any = None) -> Any:
    """Logarithm to base 2."""
def logical_not(x: Any, out: Any = None) -> Any:
    """True where `x` is 0."""
def maximum(x1: Any, x2: Any, out: Any = None) -> Any:
    """The larger of the two."""
def min_scalar_type(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `min_scalar_type`, on a copy of the values. It has no gradient, and no Symbol."""
def minimum(x1: Any, x2: Any, out: Any = None) -> Any:
    """The smaller of the two."""
def mod(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 % x2`, with the sign of `x2`; 0 where `x2` is 0."""
def modf(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `modf`, on a copy of the values. It has no gradient, and no Symbol."""
def msort(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `msort`, on a copy of the values. It has no gradient, and no Symbol."""
def multiply(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 * x2`."""
def nanargmax(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanargmax`, on a copy of the values. It has no gradient, and no Symbol."""
def nanargmin(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanargmin`, on a copy of the values. It has no gradient, and no Symbol."""
def nancumprod(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nancumprod`, on a copy of the values. It has no gradient, and no Symbol."""
def nancumsum(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nancumsum`, on a copy of the values. It has no gradient, and no Symbol."""
def nanmax(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanmax`, on a copy of the values. It has no gradient, and no Symbol."""
def nanmedian(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanmedian`, on a copy of the values. It has no gradient, and no Symbol."""
def nanmin(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanmin`, on a copy of the values. It has no gradient, and no Symbol."""
def nanpercentile(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanpercentile`, on a copy of the values. It has no gradient, and no Symbol."""
def nanprod(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanprod`, on a copy of the values. It has no gradient, and no Symbol."""
def nanquantile(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `nanquantile`, on a copy of the values. It has no gradient, and no Symbol."""
def negative(x: Any, out: Any = None) -> Any:
    """`-x`."""
def not_equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 != x2`."""
def packbits(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `packbits`, on a copy of the values. It has no gradient, and no Symbol."""
def partition(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `partition`, on a copy of the values. It has no gradient, and no Symbol."""
def piecewise(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `piecewise`, on a copy of the values. It has no gradient, and no Symbol."""
def poly(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `poly`, on a copy of the values. It has no gradient, and no Symbol."""
def polyadd(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polyadd`, on a copy of the values. It has no gradient, and no Symbol."""
def polydiv(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polydiv`, on a copy of the values. It has no gradient, and no Symbol."""
def polyfit(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polyfit`, on a copy of the values. It has no gradient, and no Symbol."""
def polyint(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polyint`, on a copy of the values. It has no gradient, and no Symbol."""
def polymul(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polymul`, on a copy of the values. It has no gradient, and no Symbol."""
def polysub(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polysub`, on a copy of the values. It has no gradient, and no Symbol."""
def positive(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `positive`, on a copy of the values. It has no gradient, and no Symbol."""
def power(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 ** x2`."""
def ptp(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `ptp`, on a copy of the values. It has no gradient, and no Symbol."""
def radians(x: Any, out: Any = None) -> Any:
    """Degrees to radians."""
def real(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `real`, on a copy of the values. It has no gradient, and no Symbol."""
def reciprocal(x: Any, out: Any = None) -> Any:
    """`1 / x`, in the type of `x`."""
def result_type(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `result_type`, on a copy of the values. It has no gradient, and no Symbol."""
def rint(x: Any, out: Any = None) -> Any:
    """Round to the nearest integer, halves to the even one."""
def rollaxis(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `rollaxis`, on a copy of the values. It has no gradient, and no Symbol."""
def roots(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `roots`, on a copy of the values. It has no gradient, and no Symbol."""
def searchsorted(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `searchsorted`, on a copy of the values. It has no gradient, and no Symbol."""
def select(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `select`, on a copy of the values. It has no gradient, and no Symbol."""
def setdiff1d(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `setdiff1d`, on a copy of the values. It has no gradient, and no Symbol."""
def setxor1d(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `setxor1d`, on a copy of the values. It has no gradient, and no Symbol."""
def sign(x: Any, out: Any = None) -> Any:
    """-1, 0 or 1."""
def signbit(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `signbit`, on a copy of the values. It has no gradient, and no Symbol."""
def sin(x: Any, out: Any = None) -> Any:
    """Sine of an angle in radians."""
def sinh(x: Any, out: Any = None) -> Any:
    """Hyperbolic sine."""
def spacing(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `spacing`, on a copy of the values. It has no gradient, and no Symbol."""
def sqrt(x: Any, out: Any = None) -> Any:
    """Square root."""
def square(x: Any, out: Any = None) -> Any:
    """`x * x`."""
def subtract(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 - x2`."""
def take_along_axis(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `take_along_axis`, on a copy of the values. It has no gradient, and no Symbol."""
def tan(x: Any, out: Any = None) -> Any:
    """Tangent of an angle in radians."""
def tanh(x: Any, out: Any = None) -> Any:
    """Hyperbolic tangent."""
def trapz(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `trapz`, on a copy of the values. It has no gradient, and no Symbol."""
def tril_indices_from(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `tril_indices_from`, on a copy of the values. It has no gradient, and no Symbol."""
def trim_zeros(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `trim_zeros`, on a copy of the values. It has no gradient, and no Symbol."""
def triu_indices_from(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `triu_indices_from`, on a copy of the values. It has no gradient, and no Symbol."""
def true_divide(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 / x2`; float32 for integers."""
def trunc(x: Any, out: Any = None) -> Any:
    """Round towards zero."""
def union1d(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `union1d`, on a copy of the values. It has no gradient, and no Symbol."""
def unpackbits(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `unpackbits`, on a copy of the values. It has no gradient, and no Symbol."""
def unwrap(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `unwrap`, on a copy of the values. It has no gradient, and no Symbol."""
def vander(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `vander`, on a copy of the values. It has no gradient, and no Symbol."""
NAN: float
NINF: float
NZERO: float
NaN: float
PINF: float
PZERO: float
abs = absolute
amax = max
amin = min
bitwise_not = invert
bool_ = bool
deg2rad = radians
divide = true_divide
e: float
fabs = absolute
inf: float
may_share_memory = shares_memory
nan: float
newaxis: Any
pi: float
product = prod
rad2deg = degrees
remainder = mod
round = around
round_ = around
row_stack = vstack
sometrue = any
