"""Elementary functions on vectors, without branches. NaN and Inf come out as they should."""

import math
from collections.abc import Callable, Sequence

from .lanes import Lanes

# ln 2 in two parts. The first has few enough digits that its small multiples are exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = math.log(2) - _LN2_HIGH


def _polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """`coefficients` start with the constant term."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.times_plus(x, coefficient)
    return total


def _clipped(x: Lanes, low: float, high: float) -> Lanes:
    x = x.choose(x < low, low, x)
    return x.choose(x > high, high, x)


def _split_exp(x: Lanes) -> tuple[object, Lanes]:
    """Integers n and fractions q such that `exp(x) = 2**n * (1 + q)`."""
    rounder = x.like(1.5 * 2**23)  # adding it leaves the nearest integer in the lowest bits
    shifted = x.times_plus(1 / math.log(2), rounder)
    n = shifted - rounder
    r = n.times_plus(-_LN2_LOW, n.times_plus(-_LN2_HIGH, x))
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, 8)])
    return x.builder.sub(shifted.bits(), rounder.bits()), series.times_plus(r * r, r)


def _power_of_two(x: Lanes, n: object) -> Lanes:
    return x.from_bits(x.builder.shl(x.builder.add(n, x.integers(127)), x.integers(23)))


def exp(x: Lanes) -> Lanes:
    n, q = _split_exp(_clipped(x, -104.0, 89.0))
    half = x.builder.ashr(n, x.integers(1))  # two steps overflow and underflow at the right points
    return (q + 1) * _power_of_two(x, half) * _power_of_two(x, x.builder.sub(n, half))


# A minimax fit of `exp(r)` for |r| up to ln 2 / 2, within 1e-7.
_EXP = 1.0, 0.999999707, 0.499991489, 0.16667637, 0.041898022, 0.00829029771


def _factors_of_exp(x: Lanes, ln2: Sequence[float]) -> tuple[Lanes, Lanes]:
    """For x from -88 to 89, at which ends one factor is 0 and infinite. `ln2` comes in parts."""
    rounder = x.like(1.5 * 2**23 + 127)  # which leaves a float's exponent in the lowest bits
    shifted = x.times_plus(1 / math.log(2), rounder)
    for part in ln2:
        x = (shifted - rounder).times_plus(-part, x)
    return _polynomial(x, _EXP), x.from_bits(x.builder.shl(shifted.bits(), x.integers(23)))


def exp_below_zero(x: Lanes) -> Lanes:
    """A quicker `exp` for x up to 0. Its error is far below that of rounding a large x."""
    fraction, power = _factors_of_exp(x.choose(x < -88, -88, x), [math.log(2)])
    return fraction * power


def _small_expm1(x: Lanes) -> Lanes:
    """`exp(x) - 1` for x clipped to ±20, accurate near 0."""
    n, q = _split_exp(_clipped(x, -20.0, 20.0))
    scale = _power_of_two(x, n)
    return scale.times_plus(q, scale - 1)


def expm1(x: Lanes) -> Lanes:
    return x.choose(x > 20, exp(x), _small_expm1(x))


def tanh(x: Lanes) -> Lanes:
    grown = _small_expm1(abs(x) * 2)
    return (grown / (grown + 2)).call("copysign", x)


def sigmoid(x: Lanes) -> Lanes:
    fraction, power = _factors_of_exp(_clipped(-x, -88.0, 89.0), [_LN2_HIGH, _LN2_LOW])
    return 1 / fraction.times_plus(power, 1)


def log(x: Lanes) -> Lanes:
    builder, subnormal = x.builder, x < 2.0**-126
    bits = x.choose(subnormal, x * 2.0**24, x).bits()
    # x = 2**n * m with m between sqrt(1/2) and sqrt(2), and log(m) = 2 artanh((m - 1) / (m + 1)).
    exponent = builder.ashr(builder.sub(bits, x.like(math.sqrt(0.5)).bits()), x.integers(23))
    m = x.from_bits(builder.sub(bits, builder.shl(exponent, x.integers(23))))
    n = x.wrap(builder.sitofp(exponent, x.value.type)) - x.choose(subnormal, 24, 0)
    s = (m - 1) / (m + 1)
    series = s * _polynomial(s * s, [2 / k for k in (1, 3, 5, 7, 9)])
    y = n.times_plus(_LN2_HIGH, n.times_plus(_LN2_LOW, series))
    y = x.choose(x > 0, y, x.choose(x == 0, -math.inf, math.nan))
    return x.choose(x == math.inf, x, y)


def log1p(x: Lanes) -> Lanes:
    # The quotient undoes the rounding of 1 + x.
    u = 1 + x
    return x.choose(x.builder.or_(u == 1, x == math.inf), x, log(u) * (x / (u - 1)))


# A minimax fit of `erf(x) / x` as a quotient of polynomials in x². At the end it is just above 1.
_ERF_END = 4.2
_ERF_ABOVE = 29624.4816, 4998.36346, 1384.78069, 98.8357398, 7.47832336, 0.0538221627
_ERF_BELOW = 26254.0136, 13181.0067, 2995.57778, 392.948256, 30.5140161, 1.0


def erf(x: Lanes) -> Lanes:
    x = _clipped(x, -_ERF_END, _ERF_END)
    return _clipped(x * _polynomial(x * x, _ERF_ABOVE) / _polynomial(x * x, _ERF_BELOW), -1, 1)


def _spoilt_by(b: Lanes, result: Lanes) -> Lanes:
    """`result`, with all its bits set where `b` is NaN. That costs nothing if `b` is a constant."""
    bits = result.bits()
    return result.from_bits(b.builder.or_(bits, b.builder.sext(b != b, bits.type)))


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return _spoilt_by(b, a.choose(b > a, b, a))


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return _spoilt_by(b, a.choose(b < a, b, a))


def _intrinsic(name: str) -> Callable[..., Lanes]:
    return lambda x, *others: x.call(name, *others)


# The primitives of scalar bodies that have a vector version, apart from Python's operators.
FUNCTIONS: dict[str, Callable[..., Lanes]] = {
    **{each.__name__: each for each in (exp, expm1, tanh, sigmoid, log, log1p, erf)},
    "maximum": maximum,
    "minimum": minimum,
    "abs": abs,
    **{name: _intrinsic(name) for name in ("sqrt", "floor", "ceil", "trunc", "pow")},
}
