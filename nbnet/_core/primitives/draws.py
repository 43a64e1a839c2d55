"""Random numbers. Each call gets a seed of its own, so results do not depend on threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dtype import FLOAT32, DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.spec import Shape, Spec
from .terms import Builder, Term

Generator = Any  # numpy.random's, which is slow to import
Law = Callable[..., np.ndarray]  # of (generator, shape, dtype, *parameters)
LAWS: dict[str, Law] = {}


@register("_draw")
class Draw(Op):
    """Samples by one of `LAWS`, whose parameters have been checked.

    Those are the inputs, which broadcast; or else `bounds`; or else the first `count` scalars.
    """

    law: str
    shape: Shape
    dtype: DType
    num_args: int
    bounds: tuple[int, ...] = ()
    count: int = 0
    first: Scalar = 0
    second: Scalar = 0
    scalar_names = ("first", "second")
    grad = no_gradient

    def is_seeded(self) -> bool:
        return True

    def infer(self, s: Equations, *parameters: Operand) -> Shape:
        return self.shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)

    def numpy(self, *arrays: np.ndarray, seed: int) -> np.ndarray:
        parameters = [x.astype(float) for x in arrays] or self.bounds or self.scalars[: self.count]
        return LAWS[self.law](np.random.default_rng(seed), self.shape, self.dtype, *parameters)


def draw(F: Builder, law: str, spec: Spec, *parameters: Any, **more: Any) -> Term:
    """The parameters are all Terms or all numbers."""
    settings = {"law": law, "shape": spec.shape, "dtype": spec.dtype, **more}
    if any(isinstance(each, Term) for each in parameters):
        return F._draw(*parameters, **settings)
    numbers = dict(zip(Draw.scalar_names, parameters, strict=False))
    return F._draw(count=len(numbers), **numbers, **settings)


def _law(function: Law) -> Law:
    LAWS[function.__name__] = function
    return function


def _precision(dtype: DType) -> DType:
    return dtype if dtype == np.float64 else FLOAT32


@_law
def uniform(rng: Generator, shape: Shape, dtype: DType, low: Any, high: Any) -> np.ndarray:
    """Samples spread evenly from `low` up to `high`."""
    drawn = np.asarray(low + (high - low) * rng.random(shape, _precision(dtype)), dtype)
    if dtype.kind != "f":
        return drawn
    start, end = np.asarray(low, dtype), np.asarray(high, dtype)
    return np.where(drawn == end, np.nextafter(end, start), drawn)  # if it was rounded to there


@_law
def normal(rng: Generator, shape: Shape, dtype: DType, loc: Any, scale: Any) -> np.ndarray:
    """Gaussian samples with the given mean and standard deviation."""
    return loc + scale * rng.standard_normal(shape, _precision(dtype))


@_law
def gamma(rng: Generator, shape: Shape, dtype: DType, alpha: Any, beta: Any) -> np.ndarray:
    """Gamma samples of shape parameter `alpha` and scale `beta`: the mean is `alpha * beta`."""
    return rng.gamma(alpha, beta, shape)


@_law
def exponential(rng: Generator, shape: Shape, dtype: DType, lam: Any) -> np.ndarray:
    """Exponential samples at the rate `lam`: the mean is `1 / lam`."""
    return rng.standard_exponential(shape, _precision(dtype)) / lam


@_law
def poisson(rng: Generator, shape: Shape, dtype: DType, lam: Any) -> np.ndarray:
    """Poisson counts with mean `lam`, as floats."""
    return rng.poisson(lam, shape)


@_law
def negative_binomial(rng: Generator, shape: Shape, dtype: DType, k: Any, p: Any) -> np.ndarray:
    """The number of failures before `k` successes, each trial succeeding with probability `p`."""
    return rng.poisson(rng.gamma(k, (1 - p) / p, shape))


@_law
def generalized_negative_binomial(
    rng: Generator, shape: Shape, dtype: DType, mu: Any, alpha: Any
) -> np.ndarray:
    """Counts with mean `mu` and variance `mu + alpha * mu**2`, as floats."""
    spread = np.where(alpha > 0, alpha, 1)
    return rng.poisson(np.where(alpha > 0, rng.gamma(1 / spread, spread * mu, shape), mu))


@_law
def integers(rng: Generator, shape: Shape, dtype: DType, low: int, high: int) -> np.ndarray:
    return rng.integers(low, high, shape)


@_law
def permutation(rng: Generator, shape: Shape, dtype: DType) -> np.ndarray:
    return rng.permutation(shape[0])


@_law
def choice(rng: Generator, shape: Shape, dtype: DType, weights: np.ndarray) -> np.ndarray:
    """A row of positions for each row of weights."""
    spots, chosen = rng.random(shape), np.empty(shape, np.int64)
    for index, edges in enumerate(weights.cumsum(1, out=weights)):
        chosen[index] = edges.searchsorted(spots[index] * edges[-1], side="right")
    return chosen
