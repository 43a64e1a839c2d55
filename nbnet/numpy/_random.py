"""The functions of `np.random`."""

from typing import Any

from .._core import ArgumentError, UnsupportedError, invoke, make
from ..context import Context
from ..ndarray import NDArray
from ._call import Axes, Tensor, apply, host_values, is_number, is_tensor
from ._elementwise import exp

Ctx = Context | None


def draw(name: str, size: Axes, ctx: Ctx, out: Any, dtype: Any, **parameters: Any) -> Tensor:
    """Each parameter goes to the operator as an attribute if it is a number, else as an input."""
    arrays = [value for value in parameters.values() if not is_number(value)]
    numbers = {key: value if is_number(value) else None for key, value in parameters.items()}
    if isinstance(out, NDArray):
        size, dtype = out.shape if size is None else size, dtype or out.dtype
    return apply(name, *arrays, size=size, dtype=dtype, ctx=ctx, out=out, **numbers)


def uniform(
    low: Any = 0.0,
    high: Any = 1.0,
    size: Axes = None,
    dtype: Any = None,
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """Spread evenly from `low` up to `high`."""
    return draw("_npi_uniform", size, ctx, out, dtype, low=low, high=high)


def normal(
    loc: Any = 0.0,
    scale: Any = 1.0,
    size: Axes = None,
    dtype: Any = None,
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """Gaussian, with mean `loc` and standard deviation `scale`."""
    return draw("_npi_normal", size, ctx, out, dtype, loc=loc, scale=scale)


def rand(*size: int, dtype: Any = None, ctx: Ctx = None, out: Any = None) -> Tensor:
    """`uniform` from 0 up to 1."""
    return uniform(0, 1, size, dtype, ctx, out)


def randn(*size: int, dtype: Any = None, ctx: Ctx = None, out: Any = None) -> Tensor:
    """`normal` with mean 0 and standard deviation 1."""
    return normal(0, 1, size, dtype, ctx, out)


def lognormal(
    mean: Any = 0.0,
    sigma: Any = 1.0,
    size: Axes = None,
    dtype: Any = None,
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """`exp` of `normal`."""
    return exp(
        normal(mean, sigma, getattr(out, "shape", None) if size is None else size, dtype, ctx), out
    )


def randint(
    low: int,
    high: int | None = None,
    size: Axes = None,
    dtype: Any = None,
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """Integers from `low` up to `high`, or from 0 up to `low`. They are int64 by default."""
    low, high = (0, low) if high is None else (low, high)
    shape = getattr(out, "shape", ()) if size is None else size
    settings = {"shape": shape, "dtype": dtype or "int64"}
    return apply("_npi_random_randint", low=low, high=high, ctx=ctx, out=out, **settings)


def exponential(scale: Any = 1.0, size: Axes = None, ctx: Ctx = None, out: Any = None) -> Tensor:
    """Exponential, with mean `scale`."""
    return draw("_npi_exponential", size, ctx, out, None, scale=scale)


def gamma(
    shape: Any,
    scale: Any = 1.0,
    size: Axes = None,
    dtype: Any = None,
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """Gamma, with mean `shape * scale`. No gradient reaches `shape`."""
    return draw("_npi_gamma", size, ctx, out, dtype, shape=shape, scale=scale)


def chisquare(df: Any, size: Axes = None, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """Chi-squared, with `df` degrees of freedom. No gradient reaches `df`."""
    return gamma(
        (df if is_number(df) or is_tensor(df) else host_values(df)) / 2, 2, size, dtype, ctx
    )


def beta(a: Any, b: Any, size: Axes = None, dtype: Any = None, ctx: Ctx = None) -> Tensor:
    """Beta, with mean `a / (a + b)`. No gradient reaches the parameters."""
    return draw("_npx_beta", size, ctx, None, dtype, a=a, b=b)


def gumbel(
    loc: Any = 0.0, scale: Any = 1.0, size: Axes = None, ctx: Ctx = None, out: Any = None
) -> Tensor:
    """Gumbel, with mode `loc`."""
    return draw("_npi_gumbel", size, ctx, out, None, loc=loc, scale=scale)


def logistic(
    loc: Any = 0.0, scale: Any = 1.0, size: Axes = None, ctx: Ctx = None, out: Any = None
) -> Tensor:
    """Logistic, with mean `loc`."""
    return draw("_npi_logistic", size, ctx, out, None, loc=loc, scale=scale)


def rayleigh(scale: Any = 1.0, size: Axes = None, ctx: Ctx = None, out: Any = None) -> Tensor:
    """Rayleigh, with mode `scale`."""
    return draw("_npi_rayleigh", size, ctx, out, None, scale=scale)


def weibull(a: Any, size: Axes = None, ctx: Ctx = None, out: Any = None) -> Tensor:
    """Weibull, of shape `a` and scale 1."""
    return draw("_npi_weibull", size, ctx, out, None, a=a)


def pareto(a: Any, size: Axes = None, ctx: Ctx = None, out: Any = None) -> Tensor:
    """Pareto of shape `a`, shifted so that it starts at 0."""
    return draw("_npi_pareto", size, ctx, out, None, a=a)


def power(a: Any, size: Axes = None) -> Tensor:
    """Between 0 and 1, with density `a * x**(a - 1)`."""
    return draw("_npi_powerd", size, None, None, None, a=a)


def multivariate_normal(
    mean: Tensor, cov: Tensor, size: Axes = None, check_valid: str | None = None, tol: None = None
) -> Tensor:
    """Gaussian vectors, along the last axis. `cov` must be positive definite, or it raises."""
    if check_valid not in (None, "raise") or tol is not None:
        raise UnsupportedError("multivariate_normal always checks `cov`, and takes no `tol`.")
    return apply("_npx_multivariate_normal", mean, cov, size=size)


def multinomial(n: int, pvals: Tensor, size: Axes = None, ctx: Ctx = None) -> Tensor:
    """How often each outcome comes up in `n` trials, along the last axis."""
    chances = pvals if is_tensor(pvals) else host_values(pvals, float)
    return apply("_npi_multinomial", chances, n=n, size=size, ctx=ctx)


def choice(
    a: Tensor,
    size: Axes = None,
    replace: bool = True,
    p: Tensor = None,
    ctx: Ctx = None,
    out: Any = None,
) -> Tensor:
    """Elements of a vector, or integers below a number, with probabilities `p` or equal ones."""
    settings: dict[str, Any] = {"size": size, "replace": replace, "weighted": p is not None}
    if is_number(a):
        return apply("_npi_choice", p, a=a, ctx=ctx, out=out, **settings)
    chosen = apply("_npi_choice", a, p, a=None, ctx=ctx, **settings)
    return apply("_npi_take", a, chosen, ctx=ctx, out=out)


def shuffle(x: Tensor) -> None:
    """Reorder an array in place along its first axis."""
    if not isinstance(x, NDArray):
        raise ArgumentError(f"shuffle changes an np array in place, not a {type(x).__name__}.")
    invoke(make("_shuffle"), [x], type(x), [x])
