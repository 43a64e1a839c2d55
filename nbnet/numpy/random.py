"""`np.random`: float32 draws from the stream that `seed` starts.

A parameter is a number or an array, and they broadcast. `size` is the shape of the result, by
default that of the parameters. Gradients reach parameters that are arrays, unless noted.
"""

# ruff: noqa: F401
from ..random import seed
from ._random import (
    beta,
    chisquare,
    choice,
    exponential,
    gamma,
    gumbel,
    logistic,
    lognormal,
    multinomial,
    multivariate_normal,
    normal,
    pareto,
    power,
    rand,
    randint,
    randn,
    rayleigh,
    shuffle,
    uniform,
    weibull,
)
