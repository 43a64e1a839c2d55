"""Checking that `generator(count)` draws from the distribution that it should."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import ArgumentError

__all__ = [
    "chi_square_check",
    "gen_buckets_probs_with_ppf",
    "mean_check",
    "var_check",
    "verify_generator",
]

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Equally likely ranges and their probabilities, from the inverse of a distribution."""
    edges = [ppf(index / nbuckets) for index in range(nbuckets + 1)]
    return list(itertools.pairwise(edges)), [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the mean of the samples is within three standard errors of `mu`."""
    mean = np.mean(np.asarray(generator(nsamples)), dtype=np.float64)
    return bool(abs(mean - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the variance is within three of a Gaussian's standard errors of `sigma**2`."""
    variance = np.var(np.asarray(generator(nsamples)), dtype=np.float64, ddof=1)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, np.ndarray, np.ndarray]:
    """The p-value of a chi-square test, and the counts that were seen and expected.

    A bucket is one value, or a range `(low, high)` that leaves out `high`.
    """
    from scipy.special import chdtrc

    if len(buckets) != len(probs):
        raise ArgumentError(f"There are {len(buckets)} buckets but {len(probs)} probabilities.")
    samples = np.sort(np.asarray(generator(nsamples), np.float64), axis=None)
    bounds = np.array(buckets, np.float64).reshape(len(buckets), -1)
    ends = samples.searchsorted(bounds[:, -1], "right" if bounds.shape[1] == 1 else "left")
    seen, expected = ends - samples.searchsorted(bounds[:, 0]), np.asarray(probs) * nsamples
    with np.errstate(all="ignore"):
        terms = np.where(seen == expected, 0, np.square(seen - expected) / expected)
    return float(chdtrc(len(buckets) - 1, terms.sum())), seen, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """The p-values of `nrepeat` chi-square tests, of which `success_rate` must be above `alpha`."""
    tests = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    chances = [chance for chance, _, _ in tests]
    if sum(chance > alpha for chance in chances) < nrepeat * success_rate:
        _, seen, expected = tests[-1]
        raise AssertionError(
            f"The samples do not fit: p-values {chances}. The last counts were {seen.tolist()}, "
            f"against {expected.tolist()} expected."
        )
    return chances
