# Written by python -m tools.write_interface
"""`mx.np`: arrays that follow NumPy's rules for shapes and types, on the same operators."""
from typing import Any
from nbnet.numpy import fft as fft, linalg as linalg, random as random
from nbnet.numpy._complex import Complex as Complex, absolute as absolute, angle as angle, conj as conj, imag as imag, real as real
from nbnet.numpy._counting import argpartition as argpartition, argsort as argsort, argwhere as argwhere, bincount as bincount, count_nonzero as count_nonzero, flatnonzero as flatnonzero, histogram as histogram, lexsort as lexsort, msort as msort, nonzero as nonzero, partition as partition, sort as sort, trim_zeros as trim_zeros, unique as unique, unravel_index as unravel_index
from nbnet.numpy._creation import arange as arange, array as array, asarray as asarray, blackman as blackman, copy as copy, empty as empty, empty_like as empty_like, eye as eye, full as full, full_like as full_like, hamming as hamming, hanning as hanning, identity as identity, indices as indices, linspace as linspace, logspace as logspace, meshgrid as meshgrid, ones as ones, ones_like as ones_like, tri as tri, zeros as zeros, zeros_like as zeros_like
from nbnet.numpy._elementwise import around as around, clip as clip, divmod as divmod, float_power as float_power, frexp as frexp, isclose as isclose, modf as modf, nan_to_num as nan_to_num, select as select, where as where
from nbnet.numpy._joining import append as append, array_split as array_split, column_stack as column_stack, concatenate as concatenate, delete as delete, dsplit as dsplit, dstack as dstack, hsplit as hsplit, hstack as hstack, insert as insert, packbits as packbits, put_along_axis as put_along_axis, split as split, stack as stack, take as take, take_along_axis as take_along_axis, unpackbits as unpackbits, vsplit as vsplit, vstack as vstack
from nbnet.numpy._nans import nanargmax as nanargmax, nanargmin as nanargmin, nancumprod as nancumprod, nancumsum as nancumsum, nanmax as nanmax, nanmean as nanmean, nanmedian as nanmedian, nanmin as nanmin, nanpercentile as nanpercentile, nanprod as nanprod, nanquantile as nanquantile, nanstd as nanstd, nansum as nansum, nanvar as nanvar
from nbnet.numpy._ndarray import ndarray as ndarray
from nbnet.numpy._polynomials import convolve as convolve, correlate as correlate, polyadd as polyadd, polyint as polyint, polymul as polymul, polysub as polysub, polyval as polyval, vander as vander
from nbnet.numpy._products import cross as cross, dot as dot, einsum as einsum, inner as inner, kron as kron, matmul as matmul, outer as outer, tensordot as tensordot, trace as trace, vdot as vdot
from nbnet.numpy._reductions import all as all, allclose as allclose, alltrue as alltrue, any as any, argmax as argmax, argmin as argmin, array_equal as array_equal, array_equiv as array_equiv, cumprod as cumprod, cumsum as cumsum, diff as diff, ediff1d as ediff1d, max as max, mean as mean, min as min, prod as prod, ptp as ptp, std as std, sum as sum, trapezoid as trapezoid, unwrap as unwrap, var as var
from nbnet.numpy._searching import choose as choose, compress as compress, digitize as digitize, extract as extract, in1d as in1d, interp as interp, intersect1d as intersect1d, isin as isin, ix_ as ix_, searchsorted as searchsorted, setdiff1d as setdiff1d, setxor1d as setxor1d, tril_indices as tril_indices, tril_indices_from as tril_indices_from, triu_indices as triu_indices, triu_indices_from as triu_indices_from, union1d as union1d
from nbnet.numpy._shapes import atleast_1d as atleast_1d, atleast_2d as atleast_2d, atleast_3d as atleast_3d, broadcast_arrays as broadcast_arrays, broadcast_to as broadcast_to, diag as diag, diag_indices_from as diag_indices_from, diagflat as diagflat, diagonal as diagonal, expand_dims as expand_dims, flip as flip, fliplr as fliplr, flipud as flipud, min_scalar_type as min_scalar_type, moveaxis as moveaxis, ndim as ndim, pad as pad, ravel as ravel, repeat as repeat, reshape as reshape, resize as resize, result_type as result_type, roll as roll, rollaxis as rollaxis, rot90 as rot90, shape as shape, shares_memory as shares_memory, size as size, squeeze as squeeze, swapaxes as swapaxes, tile as tile, transpose as transpose, tril as tril, triu as triu
from nbnet.numpy._statistics import average as average, corrcoef as corrcoef, cov as cov, median as median, percentile as percentile, quantile as quantile
from nbnet.numpy._symbol import _Symbol as _Symbol
from numpy import bool as bool, dtype as dtype, finfo as finfo, float16 as float16, float32 as float32, float64 as float64, int32 as int32, int64 as int64, int8 as int8, promote_types as promote_types, set_printoptions as set_printoptions, uint8 as uint8
def add(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 + x2`."""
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
def copysign(x1: Any, x2: Any, out: Any = None) -> Any:
    """The size of `x1` with the sign of `x2`."""
def cos(x: Any, out: Any = None) -> Any:
    """Cosine of an angle in radians."""
def cosh(x: Any, out: Any = None) -> Any:
    """Hyperbolic cosine."""
def degrees(x: Any, out: Any = None) -> Any:
    """Radians to degrees."""
def equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 == x2`."""
def exp(x: Any, out: Any = None) -> Any:
    """`e ** x`."""
def exp2(x: Any, out: Any = None) -> Any:
    """`2 ** x`."""
def expm1(x: Any, out: Any = None) -> Any:
    """`exp(x) - 1`, accurate near 0."""
def fix(x: Any, out: Any = None) -> Any:
    """Round towards zero."""
def floor(x: Any, out: Any = None) -> Any:
    """Round down."""
def floor_divide(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 // x2`."""
def fmax(x1: Any, x2: Any, out: Any = None) -> Any:
    """The larger of the two, or the one that is not NaN."""
def fmin(x1: Any, x2: Any, out: Any = None) -> Any:
    """The smaller of the two, or the one that is not NaN."""
def fmod(x1: Any, x2: Any, out: Any = None) -> Any:
    """What is left of `x1 / x2`, with the sign of `x1`."""
def gcd(x1: Any, x2: Any, out: Any = None) -> Any:
    """The greatest common divisor of two integers."""
def genfromtxt(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `genfromtxt`, on a copy of the values. It has no gradient, and no Symbol."""
def greater(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 > x2`."""
def greater_equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 >= x2`."""
def heaviside(x1: Any, x2: Any, out: Any = None) -> Any:
    """0 where `x1` is below 0, 1 above, and `x2` at 0."""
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
def invert(x: Any, out: Any = None) -> Any:
    """Flip every bit; for bools, `not`."""
def isfinite(x: Any, out: Any = None) -> Any:
    """True where `x` is neither infinite nor NaN."""
def isinf(x: Any, out: Any = None) -> Any:
    """True where `x` is infinite."""
def isnan(x: Any, out: Any = None) -> Any:
    """True where `x` is NaN."""
def isneginf(x: Any, out: Any = None) -> Any:
    """True where `x` is `-inf`."""
def isposinf(x: Any, out: Any = None) -> Any:
    """True where `x` is `inf`."""
def lcm(x1: Any, x2: Any, out: Any = None) -> Any:
    """The least common multiple of two integers."""
def ldexp(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 * 2**x2`."""
def left_shift(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 << x2`. Overflow raises."""
def less(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 < x2`."""
def less_equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 <= x2`."""
def log(x: Any, out: Any = None) -> Any:
    """Natural logarithm."""
def log10(x: Any, out: Any = None) -> Any:
    """Logarithm to base 10."""
def log1p(x: Any, out: Any = None) -> Any:
    """`log(1 + x)`, accurate near 0."""
def log2(x: Any, out: Any = None) -> Any:
    """Logarithm to base 2."""
def logaddexp(x1: Any, x2: Any, out: Any = None) -> Any:
    """`log(exp(x1) + exp(x2))`, without overflow on the way."""
def logaddexp2(x1: Any, x2: Any, out: Any = None) -> Any:
    """`log2(2**x1 + 2**x2)`, without overflow on the way."""
def logical_and(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where neither is 0."""
def logical_not(x: Any, out: Any = None) -> Any:
    """True where `x` is 0."""
def logical_or(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where either is not 0."""
def logical_xor(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where exactly one is 0."""
def maximum(x1: Any, x2: Any, out: Any = None) -> Any:
    """The larger of the two."""
def minimum(x1: Any, x2: Any, out: Any = None) -> Any:
    """The smaller of the two."""
def mod(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 % x2`, with the sign of `x2`; 0 where `x2` is 0."""
def multiply(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 * x2`."""
def negative(x: Any, out: Any = None) -> Any:
    """`-x`."""
def not_equal(x1: Any, x2: Any, out: Any = None) -> Any:
    """True where `x1 != x2`."""
def piecewise(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `piecewise`, on a copy of the values. It has no gradient, and no Symbol."""
def poly(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `poly`, on a copy of the values. It has no gradient, and no Symbol."""
def polydiv(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polydiv`, on a copy of the values. It has no gradient, and no Symbol."""
def polyfit(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `polyfit`, on a copy of the values. It has no gradient, and no Symbol."""
def positive(x: Any, out: Any = None) -> Any:
    """`+x`, which is a copy."""
def power(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 ** x2`."""
def radians(x: Any, out: Any = None) -> Any:
    """Degrees to radians."""
def reciprocal(x: Any, out: Any = None) -> Any:
    """`1 / x`; float32 for integers."""
def right_shift(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 >> x2`."""
def rint(x: Any, out: Any = None) -> Any:
    """Round to the nearest integer, halves to the even one."""
def roots(*args: Any, **kwargs: Any) -> Any:
    """NumPy's `roots`, on a copy of the values. It has no gradient, and no Symbol."""
def sign(x: Any, out: Any = None) -> Any:
    """-1, 0 or 1."""
def signbit(x: Any, out: Any = None) -> Any:
    """True where `x` is below 0, or is -0.0."""
def sin(x: Any, out: Any = None) -> Any:
    """Sine of an angle in radians."""
def sinc(x: Any, out: Any = None) -> Any:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
def sinh(x: Any, out: Any = None) -> Any:
    """Hyperbolic sine."""
def spacing(x: Any, out: Any = None) -> Any:
    """The distance to the next float, away from 0."""
def sqrt(x: Any, out: Any = None) -> Any:
    """Square root."""
def square(x: Any, out: Any = None) -> Any:
    """`x * x`."""
def subtract(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 - x2`."""
def tan(x: Any, out: Any = None) -> Any:
    """Tangent of an angle in radians."""
def tanh(x: Any, out: Any = None) -> Any:
    """Hyperbolic tangent."""
def true_divide(x1: Any, x2: Any, out: Any = None) -> Any:
    """`x1 / x2`; float32 for integers."""
def trunc(x: Any, out: Any = None) -> Any:
    """Round towards zero."""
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
conjugate = conj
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
trapz = trapezoid
