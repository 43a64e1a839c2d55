"""Random numbers. Each call gets a seed of its own, so results do not depend on threads."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..ir.op import Op, no_gradient, register
from ..ir.spec import FLOAT32, Shape
from ..primitives.terms import Builder, Term
from .creation import Shaped

Generator = Any  # numpy.random's, which is slow to import

# What each kind of parameter has to satisfy, as an array or in a formula.
RULES: dict[str, Callable[[Any], Any]] = {
    "finite": lambda x: abs(x) < math.inf,
    "positive": lambda x: (x > 0) & (x < math.inf),
    "at least 0": lambda x: (x >= 0) & (x < math.inf),
    "above 0 and at most 1": lambda x: (x > 0) & (x <= 1),
}


class Random(Op):
    """An operator that draws random numbers, through which no gradient flows."""

    grad = no_gradient

    def is_seeded(self) -> bool:
        return True


class _Distribution(Random):
    """Draws with `draw(generator, shape, dtype, *parameters)`."""

    draw: ClassVar[Callable[..., np.ndarray]]
    rules: ClassVar[dict[str, str]]  # by parameter

    def check(self) -> None:
        super().check()
        dtype = getattr(self, "dtype", None)
        self.require(dtype is None or dtype.kind == "f", f"dtype must be a float, not {dtype}")
        if numbers := self.numbers():
            self.validate(numbers)
            self.require("high" not in self.rules or numbers[0] <= numbers[1], "low is above high")

    def numbers(self) -> list[Scalar]:
        """The parameters, if they are attributes rather than inputs."""
        return [getattr(self, name) for name in self.rules if name in self.attributes]

    def validate(self, parameters: Any) -> None:
        for (name, rule), values in zip(self.rules.items(), parameters, strict=True):
            wrong = np.asarray(values)[~np.asarray(RULES[rule](np.float64(values)))]
            if wrong.size:
                raise ArgumentError(f"{self.name}: `{name}` must be {rule}, not {wrong[0]:g}.")

    def sample(self, seed: int, shape: Shape, dtype: np.dtype, parameters: Any) -> np.ndarray:
        return self.draw(np.random.default_rng(seed), shape, dtype, *parameters)


class _FromNumbers(Shaped, _Distribution):
    sized_by_graph = True

    def numpy(self, *, shape: Shape, seed: int) -> np.ndarray:
        return self.sample(seed, shape, self.output_type(), self.numbers())


class _Like(_Distribution):
    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs, s.out)
        s.floating(inputs[0])

    def numpy(self, data: np.ndarray, *, seed: int) -> np.ndarray:
        return self.sample(seed, data.shape, data.dtype, self.numbers())


class _FromArrays(_Distribution):
    shape: Shape = ()
    dtype: np.dtype | None = None

    @classmethod
    def input_parameters(cls) -> list[inspect.Parameter]:
        return [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in cls.rules]

    def check(self) -> None:
        super().check()
        self.require(min(self.shape, default=0) >= 0, f"{self.shape} has a negative size")

    def infer(self, s: Equations, *parameters: Operand) -> tuple[Extent, ...]:
        return (*s.same(*parameters), *self.shape)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype or FLOAT32)
        s.same_type(*inputs)

    def numpy(self, *parameters: np.ndarray, seed: int) -> np.ndarray:
        self.validate(parameters)
        columns = [x.reshape(x.shape + (1,) * len(self.shape)).astype(float) for x in parameters]
        return self.sample(seed, parameters[0].shape + self.shape, self.dtype or FLOAT32, columns)


def _distribution(
    *aliases: str, inputs: tuple[str, ...] = (), **parameters: tuple[float, str]
) -> Callable[[Callable[..., np.ndarray]], None]:
    """Make three operators: parameters as numbers, the same `_like` an array, and as arrays.

    Each parameter has a default and a rule. `inputs` renames them for the last form.
    """

    def add(draw: Callable[..., np.ndarray]) -> None:
        name, rules = draw.__name__, {key: rule for key, (_, rule) in parameters.items()}
        numbers = {key: default for key, (default, _) in parameters.items()}
        numbers_typed: dict[str, Any] = dict.fromkeys(numbers, Scalar)

        def define(names: list[str], base: type[Op], note: str, **members: Any) -> None:
            members |= {"draw": staticmethod(draw), "__doc__": f"{draw.__doc__}\n\n{note}"}
            register(*names)(type(names[0], (base,), {"rules": rules, **members}))

        define(
            [f"_random_{name}", f"random_{name}", *aliases],
            _FromNumbers,
            "Fills an array of `shape`.",
            __annotations__=numbers_typed | _SOURCE_ATTRIBUTES,
            **numbers,
            **dict.fromkeys(_SOURCE_ATTRIBUTES),
        )
        note = "Fills an array of the shape and type of `data`."
        define([f"_random_{name}_like"], _Like, note, __annotations__=numbers_typed, **numbers)
        define(
            [f"_sample_{name}", f"sample_{name}"],
            _FromArrays,
            "Draws `shape` samples for each element of the parameters, whose axes come first.",
            rules=dict(zip(inputs or rules, rules.values(), strict=True)),
        )

    return add


# In MXNet's order of positional arguments, after the distribution's own.
_SOURCE_ATTRIBUTES = {"shape": Shape | None, "ctx": object, "dtype": np.dtype | None}


def _precision(dtype: np.dtype) -> np.dtype:
    return dtype if dtype == np.float64 else FLOAT32


@_distribution("uniform", low=(0, "finite"), high=(1, "finite"))
def uniform(rng: Generator, shape: Shape, dtype: np.dtype, low: Any, high: Any) -> np.ndarray:
    """Samples spread evenly from `low` up to `high`."""
    return low + (high - low) * rng.random(shape, _precision(dtype))


@_distribution("normal", inputs=("mu", "sigma"), loc=(0, "finite"), scale=(1, "at least 0"))
def normal(rng: Generator, shape: Shape, dtype: np.dtype, loc: Any, scale: Any) -> np.ndarray:
    """Gaussian samples with the given mean and standard deviation."""
    return loc + scale * rng.standard_normal(shape, _precision(dtype))


@_distribution(alpha=(1, "positive"), beta=(1, "positive"))
def gamma(rng: Generator, shape: Shape, dtype: np.dtype, alpha: Any, beta: Any) -> np.ndarray:
    """Gamma samples of shape parameter `alpha` and scale `beta`: the mean is `alpha * beta`."""
    return rng.gamma(alpha, beta, shape)


@_distribution(lam=(1, "positive"))
def exponential(rng: Generator, shape: Shape, dtype: np.dtype, lam: Any) -> np.ndarray:
    """Exponential samples at the rate `lam`: the mean is `1 / lam`."""
    return rng.standard_exponential(shape, _precision(dtype)) / lam


@_distribution(lam=(1, "at least 0"))
def poisson(rng: Generator, shape: Shape, dtype: np.dtype, lam: Any) -> np.ndarray:
    """Poisson counts with mean `lam`, as floats."""
    return rng.poisson(lam, shape)


@_distribution(k=(1, "at least 0"), p=(1, "above 0 and at most 1"))
def negative_binomial(rng: Generator, shape: Shape, dtype: np.dtype, k: Any, p: Any) -> np.ndarray:
    """The number of failures before `k` successes, each trial succeeding with probability `p`."""
    return rng.poisson(rng.gamma(k, (1 - p) / p, shape))


@_distribution(mu=(1, "at least 0"), alpha=(1, "at least 0"))
def generalized_negative_binomial(
    rng: Generator, shape: Shape, dtype: np.dtype, mu: Any, alpha: Any
) -> np.ndarray:
    """Counts with mean `mu` and variance `mu + alpha * mu**2`, as floats."""
    spread = np.where(alpha > 0, alpha, 1)
    return rng.poisson(np.where(alpha > 0, rng.gamma(1 / spread, spread * mu, shape), mu))


@register("_random_randint", "random_randint")
class RandomIntegers(Shaped, Random):
    """Integers from `low` up to but not including `high`, all equally likely."""

    low: int
    high: int
    shape: Shape | None = None
    ctx: object = None
    dtype: np.dtype | None = None
    default_type = np.dtype("int32")
    sized_by_graph = True

    def check(self) -> None:
        super().check()
        dtype = self.output_type()
        self.require(dtype.kind in "iu", f"dtype must be an integer type, not {dtype}")
        self.require(self.low < self.high, f"there is no integer in [{self.low}, {self.high})")
        fits = np.iinfo(dtype).min <= self.low and self.high - 1 <= np.iinfo(dtype).max
        self.require(fits, f"[{self.low}, {self.high}) does not fit in {dtype}")

    def numpy(self, *, shape: Shape, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).integers(self.low, self.high, shape)


@register("_sample_multinomial", "sample_multinomial")
class Multinomial(Random):
    """`shape` indices for each row of probabilities along the last axis of `data`.

    With `get_prob`, also the logarithm of each one's probability, which has a gradient.
    """

    shape: Shape = ()
    get_prob: bool = False
    dtype: np.dtype = np.dtype("int32")

    def check(self) -> None:
        self.require(min(self.shape, default=0) >= 0, f"{self.shape} has a negative size")

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1") if self.get_prob else ("output",)

    def infer(self, s: Equations, data: Operand) -> list[tuple[Extent, ...]]:
        s.require(data.ndim > 0 and data[-1] > 0, "needs at least one probability in each row")
        if self.dtype.kind in "iu":
            fits = data[-1] - 1 <= np.iinfo(self.dtype).max
            s.require(fits, f"cannot number {data[-1]} outcomes in {self.dtype}", data[-1])
        return [(*data[:-1], *self.shape) or (1,)] * len(s.outs)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)
        s.same_type(*inputs, *s.outs[1:])

    def numpy(self, data: np.ndarray, *, seed: int) -> tuple[np.ndarray, ...]:
        rows = data.reshape(-1, data.shape[-1])
        edges = rows.cumsum(axis=1, dtype=np.float64)
        valid = (rows >= 0).all() and (edges[:, -1] > 0).all() and np.isfinite(edges).all()
        self.require(bool(valid), "probabilities must be finite, at least 0, and not all 0")
        spots = np.random.default_rng(seed).random((len(rows), math.prod(self.shape)))
        chosen = np.empty(spots.shape, np.int64)
        for index, row in enumerate(edges):
            chosen[index] = row.searchsorted(spots[index] * row[-1], side="right")
        return chosen, np.log(np.take_along_axis(rows, chosen, axis=1))

    def grad(self, F: Builder, g: Any, data: Term) -> Term | None:  # type: ignore[override]
        if not self.get_prob:
            return None
        rows = data.reshape((-1, data.shape[-1]))
        chosen = F.output.reshape((rows.shape[0], -1))
        share = g[1].reshape(chosen.shape) / F._take_along(rows, chosen, axis=1)
        return F._add_along(share, chosen, axis=1, size=rows.shape[1]).reshape(data.shape)


@register("_shuffle", "shuffle")
class Shuffle(Op):
    """`data` with the items along its first axis in a random order."""

    def is_seeded(self) -> bool:
        return True

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.require(len(s.same(data, s.out)) > 0, "needs an input with at least one axis")
        return data.shape

    def numpy(self, data: np.ndarray, *, seed: int) -> np.ndarray:
        return data[np.random.default_rng(seed).permutation(len(data))]


@register("_sample_unique_zipfian")
class UniqueZipfian(Random):
    """Rows of distinct log-uniform classes below `range_max`, and the draws that each row took."""

    range_max: int
    shape: Shape

    def check(self) -> None:
        fits = len(self.shape) == 2 and 0 < self.shape[1] <= self.range_max and self.shape[0] > 0
        self.require(fits, "shape must be (rows, classes), with at most range_max classes")

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(self, s: Equations) -> list[Shape]:
        return [self.shape, self.shape[:1]]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out in s.outs:
            s.set_type(out, np.int64)

    def numpy(self, *, seed: int) -> tuple[np.ndarray, np.ndarray]:
        generator, (count, wanted) = np.random.default_rng(seed), self.shape
        rows, tries = np.empty(self.shape, np.int64), np.empty(count, np.int64)
        for row in range(count):
            draws = firsts = np.empty(0, np.int64)
            while len(firsts) < wanted:
                more = np.expm1(generator.random(len(draws) + wanted) * np.log1p(self.range_max))
                draws = np.append(draws, more.astype(np.int64) % self.range_max)
                firsts = np.sort(np.unique(draws, return_index=True)[1])
            rows[row], tries[row] = draws[firsts[:wanted]], firsts[wanted - 1] + 1
        return rows, tries
