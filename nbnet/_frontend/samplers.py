"""The functions of `nd.random` and `sym.random`, which choose an operator by their arguments."""

import numbers
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .._core import ArgumentError, Handle, thread


class Samplers:
    """Each method becomes a function of the two modules. `internal` holds the operators.

    A distribution's parameters are all numbers or all arrays. Arrays give `shape` samples for
    each of their elements, so their axes come first in the result.
    """

    def __init__(self, internal: ModuleType) -> None:
        self._internal = internal

    def functions(self) -> dict[str, Callable[..., Any]]:
        names = [name for name in vars(Samplers) if name[0] != "_" and name != "functions"]
        return {name: getattr(self, name) for name in names}

    def _call(self, operator: str, *args: Any, **kwargs: Any) -> Any:
        given = {key: value for key, value in kwargs.items() if value is not None}
        return getattr(self._internal, operator)(*args, **given)

    def _draw(self, name: str, parameters: dict[str, Any], *options: Any, **kwargs: Any) -> Any:
        kwargs |= dict(zip(("shape", "dtype", "ctx", "out"), options, strict=True))
        plain = [isinstance(value, numbers.Real) for value in parameters.values()]
        if all(plain):
            return self._call(f"_random_{name}", **parameters, **kwargs)
        if any(plain):
            raise ArgumentError(f"{' and '.join(parameters)} must both be numbers or both arrays.")
        return self._call(f"_sample_{name}", *parameters.values(), **kwargs)

    def uniform(
        self,
        low: Any = 0,
        high: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Samples spread evenly from `low` up to `high`, which may be numbers or arrays."""
        return self._draw("uniform", {"low": low, "high": high}, shape, dtype, ctx, out, **kwargs)

    def normal(
        self,
        loc: Any = 0,
        scale: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Gaussian samples of mean `loc` and standard deviation `scale`, numbers or arrays."""
        return self._draw("normal", {"loc": loc, "scale": scale}, shape, dtype, ctx, out, **kwargs)

    def randn(self, *shape: int, loc: Any = 0, scale: Any = 1, **kwargs: Any) -> Any:
        """`normal`, with the sizes as separate arguments."""
        return self.normal(loc, scale, shape or None, **kwargs)

    def gamma(
        self,
        alpha: Any = 1,
        beta: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Gamma samples of shape parameter `alpha` and scale `beta`, numbers or arrays."""
        return self._draw("gamma", {"alpha": alpha, "beta": beta}, shape, dtype, ctx, out, **kwargs)

    def exponential(
        self,
        scale: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Exponential samples with mean `scale`, a number or an array."""
        if isinstance(scale, numbers.Real) and not float(scale) > 0:
            raise ArgumentError(f"exponential: `scale` must be positive, not {scale}.")
        return self._draw("exponential", {"lam": 1.0 / scale}, shape, dtype, ctx, out, **kwargs)

    def poisson(
        self,
        lam: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Poisson counts, as floats, with mean `lam`, a number or an array."""
        return self._draw("poisson", {"lam": lam}, shape, dtype, ctx, out, **kwargs)

    def negative_binomial(
        self,
        k: Any = 1,
        p: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """The failures before `k` successes, where a trial succeeds with probability `p`."""
        return self._draw("negative_binomial", {"k": k, "p": p}, shape, dtype, ctx, out, **kwargs)

    def generalized_negative_binomial(
        self,
        mu: Any = 1,
        alpha: Any = 1,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Counts with mean `mu` and variance `mu + alpha * mu**2`."""
        name, parameters = "generalized_negative_binomial", {"mu": mu, "alpha": alpha}
        return self._draw(name, parameters, shape, dtype, ctx, out, **kwargs)

    def randint(
        self,
        low: int,
        high: int,
        shape: Any = None,
        dtype: Any = None,
        ctx: Any = None,
        out: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Integers (int32 by default) from `low` up to but not including `high`."""
        kwargs |= {"shape": shape, "dtype": dtype, "ctx": ctx, "out": out}
        return self._call("_random_randint", low=low, high=high, **kwargs)

    def multinomial(
        self,
        data: Any,
        shape: Any = None,
        get_prob: bool | None = None,
        out: Any = None,
        dtype: Any = "int32",
        **kwargs: Any,
    ) -> Any:
        """`shape` indices for each row of probabilities along the last axis of `data`.

        `get_prob` adds a second result, the logarithm of each one's probability. As in MXNet, it
        is on by default for Symbols. It is off for NDArrays, and so in a hybridized block too.
        """
        if get_prob is None:
            get_prob = not isinstance(data, Handle) and thread.scopes.tracing is None
        kwargs |= {"shape": shape, "get_prob": get_prob, "out": out, "dtype": dtype}
        return self._call("_sample_multinomial", data, **kwargs)

    def shuffle(self, data: Any, **kwargs: Any) -> Any:
        """A copy of `data` with the items along its first axis in a random order."""
        return self._call("_shuffle", data, **kwargs)
