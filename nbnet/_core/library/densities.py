"""The probability densities of the distributions that `random` draws from."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.floats import OnFloats
from ..primitives.pointwise import Body
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term


class _Density(OnFloats):
    is_log: bool = False
    log_density: ClassVar[Body]

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        return list(inspect.signature(cls.log_density).parameters.values())

    def infer(self, s: Equations, sample: Operand, *parameters: Operand) -> tuple[Dim, ...]:
        s.same(sample, s.out)
        _match_leading(s, sample.shape, s.same(*parameters))
        return sample.shape

    def define(self, F: Builder, sample: Term, *parameters: Term) -> Term:
        if self.name.endswith(("poisson", "binomial")):  # counts have no gradient
            sample = F.BlockGrad(sample)
        leading = (x.reshape(x.shape + (1,) * (sample.ndim - x.ndim)) for x in parameters)
        log = F.pointwise(self.log_density, *(x.widened() for x in (sample, *leading)))
        return log if self.is_log else F.exp(log)


def _match_leading(s: Equations, sample: tuple[Dim, ...], parameter: tuple[Dim, ...]) -> None:
    rule = "needs its sample's shape to begin with that of the parameters"
    s.require(len(parameter) <= len(sample), rule)
    for ours, theirs in zip(sample, parameter, strict=False):
        s.equal(ours, theirs, rule)


def _density(body: Callable[..., Expr]) -> Callable[..., Expr]:
    name = f"random_pdf_{body.__name__}"
    note = "The parameters' shape begins that of `sample`. `is_log` gives the logarithm."
    members = {"__doc__": f"{body.__doc__}\n\n{note}", "log_density": staticmethod(body)}
    register(f"_{name}", name)(type(name, (_Density,), members))
    return body


def _times_log(factor: Expr, x: Expr) -> Expr:
    """0 where both are 0, as at the edge of a distribution's support."""
    return factor * p.log(p.where((factor == 0) & (x == 0), 1, x))


def _unless(is_outside: Expr, log_density: Expr) -> Expr:
    return p.where(is_outside, -math.inf, log_density)


@_density
def uniform(sample: Expr, low: Expr, high: Expr) -> Expr:
    """The uniform density, `1 / (high - low)` from `low` to `high`."""
    return _unless((sample < low) | (sample > high), -p.log(high - low))


@_density
def normal(sample: Expr, mu: Expr, sigma: Expr) -> Expr:
    """The Gaussian density of mean `mu` and standard deviation `sigma`."""
    distance = (sample - mu) / sigma
    return -0.5 * distance * distance - p.log(sigma * math.sqrt(2 * math.pi))


@_density
def gamma(sample: Expr, alpha: Expr, beta: Expr) -> Expr:
    """The gamma density of shape `alpha` and rate `beta`."""
    log = alpha * p.log(beta) + _times_log(alpha - 1, sample) - beta * sample - p.gammaln(alpha)
    return _unless(sample < 0, log)


@_density
def exponential(sample: Expr, lam: Expr) -> Expr:
    """The exponential density of rate `lam`."""
    return _unless(sample < 0, p.log(lam) - lam * sample)


@_density
def poisson(sample: Expr, lam: Expr) -> Expr:
    """The Poisson probability of each count, for the mean `lam`."""
    return _unless(sample < 0, _times_log(sample, lam) - p.gammaln(sample + 1) - lam)


def _failures(count: Expr, successes: Expr, chance: Expr) -> Expr:
    ways = p.gammaln(count + successes) - p.gammaln(count + 1) - p.gammaln(successes)
    return _unless(count < 0, ways + successes * p.log(chance) + _times_log(count, 1 - chance))


@_density
def negative_binomial(sample: Expr, k: Expr, p: Expr) -> Expr:
    """The probability of so many failures before `k` successes, each of probability `p`."""
    return _failures(sample, k, p)


@_density
def generalized_negative_binomial(sample: Expr, mu: Expr, alpha: Expr) -> Expr:
    """The probability of each count, for the mean `mu` and the variance `mu + alpha * mu**2`."""
    return _failures(sample, 1 / alpha, 1 / (mu * alpha + 1))


def _dirichlet_part(x: Expr, alpha: Expr) -> Expr:
    return _unless(x < 0, _times_log(alpha - 1, x) - p.gammaln(alpha))


@register("_random_pdf_dirichlet", "random_pdf_dirichlet")
class DirichletDensity(OnFloats):
    """The Dirichlet density of each vector along the last axis. `is_log` gives the logarithm."""

    is_log: bool = False

    def infer(self, s: Equations, sample: Operand, alpha: Operand) -> tuple[Any, ...]:
        last = (x[s.axis(x, -1)] for x in (sample, alpha))
        s.equal(next(last), next(last), "needs one alpha for each item of a sample")
        _match_leading(s, sample[:-1], alpha[:-1])
        return sample[:-1] or (1,)

    def define(self, F: Builder, sample: Term, alpha: Term) -> Term:
        added = (1,) * (sample.ndim - alpha.ndim)
        alpha = alpha.widened().reshape((*alpha.shape[:-1], *added, alpha.shape[-1]))
        parts = F.pointwise(_dirichlet_part, sample.widened(), alpha)
        log = parts.sum(-1) + F.gammaln(alpha.sum(-1))
        return log if self.is_log else F.exp(log)
