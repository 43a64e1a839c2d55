"""The seed of every random operator, and the functions of `nd.random`."""

import numbers
from typing import Any

from ._core import ArgumentError, generator
from .context import Context
from .ndarray.random import (
    exponential,
    gamma,
    generalized_negative_binomial,
    multinomial,
    negative_binomial,
    normal,
    poisson,
    randint,
    randn,
    shuffle,
    uniform,
)

__all__ = [
    "exponential",
    "gamma",
    "generalized_negative_binomial",
    "multinomial",
    "negative_binomial",
    "normal",
    "poisson",
    "randint",
    "randn",
    "seed",
    "shuffle",
    "uniform",
]


def seed(seed_state: int, ctx: Any = "all") -> None:
    """Make the samplers, initializers and Dropout that follow repeat from run to run.

    All contexts draw from one stream, so naming one in `ctx` seeds the others too. The numbers
    are not those that MXNet gives for the same seed. NumPy's own seed is left alone.
    """
    if not isinstance(seed_state, numbers.Integral):
        raise ArgumentError(f"A seed must be an integer, not {seed_state!r:.60}.")
    if ctx != "all" and not isinstance(ctx, Context):
        raise ArgumentError(f"ctx must be a Context or 'all', not {ctx!r:.60}.")
    generator.seed(int(seed_state) % 2**64)  # Python would drop the sign
