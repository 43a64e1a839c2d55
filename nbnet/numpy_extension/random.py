"""`npx.random`: the seed, and draws that NumPy has no function for."""

from typing import Any as _Any

from .. import random as _classic
from .._core import ArgumentError as _ArgumentError
from ..numpy._random import draw as _draw


def seed(seed: int, ctx: _Any = "all") -> None:
    """See `nbnet.random.seed`."""
    _classic.seed(seed, ctx)


def bernoulli(
    prob: _Any = None,
    logit: _Any = None,
    size: _Any = None,
    dtype: _Any = None,
    ctx: _Any = None,
    out: _Any = None,
) -> _Any:
    """1 with probability `prob`, or `sigmoid(logit)`, and otherwise 0."""
    if (prob is None) == (logit is None):
        raise _ArgumentError("bernoulli needs either prob or logit, and not both.")
    is_logit = prob is None
    return _draw("_npi_bernoulli", size, ctx, out, dtype, prob=prob, logit=logit, is_logit=is_logit)


def uniform_n(
    low: _Any = 0.0,
    high: _Any = 1.0,
    batch_shape: _Any = None,
    dtype: _Any = None,
    ctx: _Any = None,
) -> _Any:
    """As `np.random.uniform`, with `batch_shape` in front of the parameters' shape."""
    return _draw("_npi_uniform_n", batch_shape, ctx, None, dtype, low=low, high=high)


def normal_n(
    loc: _Any = 0.0,
    scale: _Any = 1.0,
    batch_shape: _Any = None,
    dtype: _Any = None,
    ctx: _Any = None,
) -> _Any:
    """As `np.random.normal`, with `batch_shape` in front of the parameters' shape."""
    return _draw("_npi_normal_n", batch_shape, ctx, None, dtype, loc=loc, scale=scale)
