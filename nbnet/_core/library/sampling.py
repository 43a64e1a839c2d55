"""The random operators of `nd` and `sym`."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ..ir.attributes import Scalar
from ..ir.dim import Dim, Extent
from ..ir.dtype import FLOAT32, INT32, INT64, DType
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError
from ..ir.op import Op, no_gradient, register
from ..ir.promotion import position_type
from ..ir.spec import Shape, Spec
from ..primitives.checks import checked
from ..primitives.draws import LAWS, draw
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .creation import Shaped
from .pairing import ROUNDING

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
    law: ClassVar[str]
    rules: ClassVar[dict[str, str]]  # by parameter

    def check(self) -> None:
        super().check()
        dtype = getattr(self, "dtype", None)
        self.require(dtype is None or dtype.kind == "f", f"dtype must be a float, not {dtype}")
        for name in self.scalar_names:
            if not RULES[self.rules[name]](value := getattr(self, name)):
                raise ArgumentError(self.problem(name).format(f"{value:g}"))
        if "high" in self.scalar_names:
            self.require(self.scalars[0] <= self.scalars[1], "low is above high")

    def problem(self, name: str) -> str:
        return f"{self.name}: `{name}` must be {self.rules[name]}, not {{}}."

    def define(self, F: Builder, *inputs: Term) -> Term:
        return draw(F, self.law, F.results[0], *self.scalars)


class _FromNumbers(Shaped, _Distribution):
    pass


class _Like(_Distribution):
    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        return s.same(data, s.out)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs, s.out)
        s.floating(inputs[0])


class _FromArrays(_Distribution):
    shape: Shape = ()
    dtype: DType | None = None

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

    def define(self, F: Builder, *inputs: Term) -> Term:
        shape = inputs[0].shape + (1,) * len(self.shape)
        columns = [
            checked(x, RULES[rule], "parameter", self.problem(name)).reshape(shape)
            for x, (name, rule) in zip(inputs, self.rules.items(), strict=True)
        ]
        return draw(F, self.law, F.results[0], *columns)


# In MXNet's order of positional arguments, after the distribution's own.
_SOURCE_ATTRIBUTES = {"shape": Shape | None, "ctx": object, "dtype": DType | None}


def _distribution(
    law: str, *aliases: str, inputs: tuple[str, ...] = (), **parameters: tuple[float, str]
) -> None:
    """Make three operators: parameters as numbers, the same `_like` an array, and as arrays.

    Each parameter has a default and a rule. `inputs` renames them for the last form.
    """
    rules = {key: rule for key, (_, rule) in parameters.items()}
    numbers: dict[str, Any] = {key: default for key, (default, _) in parameters.items()}
    types: dict[str, Any] = dict.fromkeys(numbers, Scalar)
    numbers["scalar_names"] = tuple(rules)

    def define(names: list[str], base: type[Op], note: str, **members: Any) -> None:
        members |= {"law": law, "__doc__": f"{LAWS[law].__doc__}\n\n{note}"}
        register(*names)(type(names[0], (base,), {"rules": rules, **members}))

    define(
        [f"_random_{law}", f"random_{law}", *aliases],
        _FromNumbers,
        "Fills an array of `shape`.",
        __annotations__=types | _SOURCE_ATTRIBUTES,
        **numbers,
        **dict.fromkeys(_SOURCE_ATTRIBUTES),
    )
    note = "Fills an array of the shape and type of `data`."
    define([f"_random_{law}_like"], _Like, note, __annotations__=types, **numbers)
    define(
        [f"_sample_{law}", f"sample_{law}"],
        _FromArrays,
        "Draws `shape` samples for each element of the parameters, whose axes come first.",
        rules=dict(zip(inputs or rules, rules.values(), strict=True)),
    )


_distribution("uniform", "uniform", low=(0, "finite"), high=(1, "finite"))
_distribution(
    "normal", "normal", inputs=("mu", "sigma"), loc=(0, "finite"), scale=(1, "at least 0")
)
_distribution("gamma", alpha=(1, "positive"), beta=(1, "positive"))
_distribution("exponential", lam=(1, "positive"))
_distribution("poisson", lam=(1, "at least 0"))
_distribution("negative_binomial", k=(1, "at least 0"), p=(1, "above 0 and at most 1"))
_distribution("generalized_negative_binomial", mu=(1, "at least 0"), alpha=(1, "at least 0"))


@register("_random_randint", "random_randint")
class RandomIntegers(Shaped, Random):
    """Integers from `low` up to but not including `high`, all equally likely."""

    low: int
    high: int
    shape: Shape | None = None
    ctx: object = None
    dtype: DType | None = None
    default_type = INT32

    def check(self) -> None:
        super().check()
        dtype = self.output_type()
        self.require(dtype.kind in "iu", f"dtype must be an integer type, not {dtype}")
        self.require(self.low < self.high, f"there is no integer in [{self.low}, {self.high})")
        fits = np.iinfo(dtype).min <= self.low and self.high - 1 <= np.iinfo(dtype).max
        self.require(fits, f"[{self.low}, {self.high}) does not fit in {dtype}")

    def define(self, F: Builder) -> Term:
        return draw(F, "integers", F.results[0], bounds=(self.low, self.high))


@register("_sample_multinomial", "sample_multinomial")
class Multinomial(Random):
    """`shape` indices for each row of probabilities along the last axis of `data`.

    A row that does not add up to 1 is divided by its sum. With `get_prob`, also the logarithm
    of each one's probability, which has a gradient.
    """

    shape: Shape = ()
    get_prob: bool = False
    dtype: DType = INT32
    grad = None  # type: ignore[assignment]

    def check(self) -> None:
        self.require(min(self.shape, default=0) >= 0, f"{self.shape} has a negative size")

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1") if self.get_prob else ("output",)

    def infer(self, s: Equations, data: Operand) -> list[tuple[Extent, ...]]:
        s.require(data.ndim > 0 and data[-1] > 0, "needs at least one probability in each row")
        fits = position_type(self.dtype, data[-1].value) == self.dtype
        s.require(fits, f"cannot number {data[-1]} outcomes in {self.dtype}", data[-1])
        return [(*data[:-1], *self.shape) or (1,)] * len(s.outs)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, self.dtype)
        s.same_type(*inputs, *s.outs[1:])

    def define(self, F: Builder, data: Term) -> list[Term]:
        problem = f"{self.name}: probabilities must be finite, at least 0, and not all 0."
        rows = data.reshape((-1, data.shape[-1]))
        weights = checked(rows, RULES["at least 0"], "parameter", problem)
        largest = checked(rows.max(1), RULES["positive"], "parameter", problem)
        spec = Spec((rows.shape[0], math.prod(self.shape)), self.dtype)
        # The gradient reads this very value, and so draws no others.
        chosen = draw(F, "choice", spec, F._after(weights, largest)).reshape(F.results[0].shape)
        if not self.get_prob:
            return [chosen]
        picked = F._take_along(rows.widened(), chosen.reshape(spec.shape), axis=1)
        return [chosen, F.pointwise(_log_of_share, picked, rows.widened().sum(1))]


def _log_of_share(weight: Expr, total: Expr) -> Expr:
    """A row that adds up to 1 holds the probabilities themselves, and keeps their gradient."""
    return p.log(weight / p.where(abs(total - 1) < ROUNDING, 1, total))


@register("_shuffle", "shuffle")
class Shuffle(Op):
    """`data` with the items along its first axis in a random order."""

    def is_seeded(self) -> bool:
        return True

    def output_names(self) -> tuple[str, ...]:
        return ("output", "order")

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand) -> list[tuple[Dim, ...]]:
        s.require(len(s.same(data, s.out)) > 0, "needs an input with at least one axis")
        return [data.shape, data[:1]]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.outs[1], INT64)
        s.same_type(*inputs, s.out)

    def define(self, F: Builder, data: Term) -> list[Term]:
        order = draw(F, "permutation", F.results[1])
        return [data[order], order]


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

    def define(self, F: Builder) -> list[Term]:
        return F.call(self._drawn, [], *F.results, kind="_numpy_draw")

    def _drawn(self, *, seed: int) -> tuple[np.ndarray, np.ndarray]:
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
