# Written by python -m tools.write_interface
"""Random numbers. `nbnet.random.seed` makes them repeat."""
from nbnet._frontend.signatures import Operators
from nbnet.ndarray.ndarray import NDArray
from typing import Any
from nbnet.ndarray import _internal as _internal
_op: Operators[NDArray]
bits = _op._random_bits
def exponential(scale: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Exponential samples with mean `scale`, a number or an array."""
exponential_like = _op._random_exponential_like
def gamma(alpha: Any = 1, beta: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Gamma samples of shape parameter `alpha` and scale `beta`, numbers or arrays."""
gamma_like = _op._random_gamma_like
def generalized_negative_binomial(mu: Any = 1, alpha: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Counts with mean `mu` and variance `mu + alpha * mu**2`."""
generalized_negative_binomial_like = _op._random_generalized_negative_binomial_like
def multinomial(data: Any, shape: Any = None, get_prob: bool | None = None, out: Any = None, dtype: Any = 'int32', **kwargs: Any) -> Any:
    """`shape` indices for each row of probabilities along the last axis of `data`.

    `get_prob` adds a second result, the logarithm of each one's probability. As in MXNet, it
    is on by default for Symbols. It is off for NDArrays, and so in a hybridized block too."""
def negative_binomial(k: Any = 1, p: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """The failures before `k` successes, where a trial succeeds with probability `p`."""
negative_binomial_like = _op._random_negative_binomial_like
def normal(loc: Any = 0, scale: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Gaussian samples of mean `loc` and standard deviation `scale`, numbers or arrays."""
normal_like = _op._random_normal_like
pdf_dirichlet = _op._random_pdf_dirichlet
pdf_exponential = _op._random_pdf_exponential
pdf_gamma = _op._random_pdf_gamma
pdf_generalized_negative_binomial = _op._random_pdf_generalized_negative_binomial
pdf_negative_binomial = _op._random_pdf_negative_binomial
pdf_normal = _op._random_pdf_normal
pdf_poisson = _op._random_pdf_poisson
pdf_uniform = _op._random_pdf_uniform
def poisson(lam: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Poisson counts, as floats, with mean `lam`, a number or an array."""
poisson_like = _op._random_poisson_like
def randint(low: int, high: int, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Integers (int32 by default) from `low` up to but not including `high`."""
def randn(*shape: int, loc: Any = 0, scale: Any = 1, **kwargs: Any) -> Any:
    """`normal`, with the sizes as separate arguments."""
def shuffle(data: Any, **kwargs: Any) -> Any:
    """A copy of `data` with the items along its first axis in a random order."""
def uniform(low: Any = 0, high: Any = 1, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, **kwargs: Any) -> Any:
    """Samples spread evenly from `low` up to `high`, which may be numbers or arrays."""
uniform_like = _op._random_uniform_like
