"""The operators of `np.random`.

Most transform a standard draw, so that a gradient reaches the parameters that are arrays. Each
parameter is an attribute if it is a number, and otherwise None there and one of the inputs.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir.dtype import FLOAT32, DType
from ...ir.errors import ArgumentError, Misfit
from ...ir.shapes import broadcast_shapes
from ...ir.spec import Shape, Spec
from ...primitives.scalar import primitives as p
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import BOOL, FLOAT64, INT64, SOURCE, filled, require

Parameter = Term | float

RULES: dict[str, Callable[[Any], Any]] = {
    "a number": lambda x: x == x,
    "at least 0": lambda x: x >= 0,
    "positive": lambda x: x > 0,
    "between 0 and 1": lambda x: (x >= 0) & (x <= 1),
}


def _check(values: Any, *, name: str, rule: str) -> bool:
    if (wrong := np.asarray(values)[~RULES[rule](np.asarray(values))]).size:
        raise ArgumentError(f"`{name}` must be {rule}, not {wrong[0]:g}.")
    return True


def _checked(F: Builder, value: Parameter, name: str, rule: str, dtype: DType) -> Parameter:
    if not isinstance(value, Term):
        _check(value, name=name, rule=rule)
        return value
    if rule != "a number":
        value = F._after(value, F.call(_check, [value], Spec((), BOOL), name=name, rule=rule))
    return value.astype(dtype)


def _result(parameters: Sequence[Parameter], size: Shape | None, is_batch: bool) -> Shape:
    shape = broadcast_shapes(*(each.shape for each in parameters if isinstance(each, Term)))
    if size is None or is_batch:
        return (size or ()) + shape
    require(broadcast_shapes(size, shape) == size, f"cannot fit parameters {shape} to {size}")
    return size


def _distribution(
    name: str, draw: Callable[..., Term], is_batch: bool = False, **rules: str
) -> None:
    """`draw(F, spec, *parameters)`. With `is_batch`, `size` comes before the parameters' shape."""

    def expand(
        F: Builder, *arrays: Term, size: Any = None, dtype: Any = FLOAT32, **given: Any
    ) -> Term:
        if dtype.kind != "f":
            raise Misfit(f"draws floating-point numbers, not {dtype}", kind="type")
        rest, numbers = list(arrays), [given.get(each) for each in rules]
        require(numbers.count(None) == len(arrays), f"needs {' and '.join(rules)}")
        values = [rest.pop(0) if number is None else number for number in numbers]
        spec = Spec(_result(values, size, is_batch), dtype)
        pairs = zip(values, rules.items(), strict=True)
        return draw(F, spec, *(_checked(F, value, *rule, dtype) for value, rule in pairs))

    new: Any = inspect.Parameter
    types = dict.fromkeys(rules, (float | None, None))
    types |= {"size": (Shape | None, None), "dtype": (DType, FLOAT32)}  # type: ignore[dict-item]
    expand.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            new("F", new.POSITIONAL_ONLY),
            *(new(f"array{i}", new.POSITIONAL_ONLY, default=None) for i in range(len(rules))),
            *(new(k, new.KEYWORD_ONLY, annotation=t, default=d) for k, (t, d) in types.items()),
        ]
    )
    operator(name, draws=True, **SOURCE)(expand)


def _standard(F: Builder, name: str, spec: Spec, **parameters: float) -> Term:
    return getattr(F, f"_random_{name}")(
        shape=spec.shape, dtype=spec.dtype, _exact=True, **parameters
    )


def _drawn(*parameters: np.ndarray, method: str, shape: Shape, seed: int) -> np.ndarray:
    return getattr(np.random.default_rng(seed), method)(*parameters, size=shape)


def _by_numpy(F: Builder, method: str, spec: Spec, *parameters: Parameter) -> Term:
    inputs = [x if isinstance(x, Term) else filled(F, (), FLOAT64, x) for x in parameters]
    return F.call(_drawn, inputs, spec, kind="_numpy_draw", method=method, shape=spec.shape)


def _uniform(F: Builder, spec: Spec, low: Any, high: Any) -> Term:
    if isinstance(low, Term) or isinstance(high, Term) or low > high:
        return _standard(F, "uniform", spec) * (high - low) + low
    return _standard(F, "uniform", spec, low=low, high=high)


def _normal(F: Builder, spec: Spec, loc: Any, scale: Any) -> Term:
    if isinstance(loc, Term) or isinstance(scale, Term):
        return _standard(F, "normal", spec) * scale + loc
    return _standard(F, "normal", spec, loc=loc, scale=scale)


def _shifted(method: str) -> Callable[..., Term]:
    return lambda F, spec, loc, scale: _by_numpy(F, method, spec) * scale + loc


def _from_exponential(body: Callable[..., Any]) -> Callable[..., Term]:
    def draw(F: Builder, spec: Spec, value: Parameter) -> Term:
        waits = _standard(F, "exponential", spec)
        if isinstance(value, Term):
            return F.pointwise(body, waits, value)
        return F.pointwise(body, waits, a=value)

    return draw


for _suffix, _is_batch in (("", False), ("_n", True)):
    _distribution(f"_npi_uniform{_suffix}", _uniform, _is_batch, low="a number", high="a number")
    _distribution(f"_npi_normal{_suffix}", _normal, _is_batch, loc="a number", scale="at least 0")
_distribution("_npi_gumbel", _shifted("gumbel"), loc="a number", scale="at least 0")
_distribution("_npi_logistic", _shifted("logistic"), loc="a number", scale="at least 0")
_distribution("_npi_exponential", _from_exponential(lambda e, a: e * a), scale="at least 0")
_distribution(
    "_npi_rayleigh", _from_exponential(lambda e, a: a * p.sqrt(2 * e)), scale="at least 0"
)
_distribution("_npi_weibull", _from_exponential(lambda e, a: e ** (1 / a)), a="positive")
_distribution("_npi_pareto", _from_exponential(lambda e, a: p.expm1(e / a)), a="positive")
_distribution("_npi_powerd", _from_exponential(lambda e, a: p.exp(-e / a)), a="positive")
_distribution(
    "_npi_gamma",
    lambda F, spec, shape, scale: _by_numpy(F, "standard_gamma", spec, shape) * scale,
    shape="at least 0",
    scale="at least 0",
)
_distribution(
    "_npx_beta", lambda F, spec, a, b: _by_numpy(F, "beta", spec, a, b), a="positive", b="positive"
)


@operator("_npi_bernoulli", draws=True, **SOURCE)
def bernoulli(
    F: Builder,
    array: Term | None = None,
    *,
    prob: float | None = None,
    logit: float | None = None,
    is_logit: bool = False,
    size: Shape | None = None,
    dtype: DType = FLOAT32,
) -> Term:
    value = array or (logit if is_logit else prob)
    if value is None:
        raise Misfit("needs either prob or logit")
    spec = Spec(_result([value], size, False), FLOAT64)
    value = _checked(F, value, "prob", "a number" if is_logit else "between 0 and 1", FLOAT64)
    draws = _by_numpy(F, "logistic" if is_logit else "random", spec)
    return F._lesser_scalar(draws - value, scalar=0).astype(dtype)


@operator("_npi_random_randint", draws=True, **SOURCE)
def randint(F: Builder, *, low: int, high: int, shape: Shape = (), dtype: DType = INT64) -> Term:
    return _standard(F, "randint", Spec(shape, dtype), low=low, high=high)


def _choice(weights: Any = None, *, count: int, shape: Shape, replace: bool, seed: int) -> Any:
    if weights is not None:
        if not np.isclose(weights.sum(dtype=FLOAT64), 1, atol=1e-3) or weights.min() < 0:
            raise ArgumentError("choice needs probabilities of at least 0 that add up to 1.")
        weights = weights.astype(FLOAT64) / weights.sum(dtype=FLOAT64)
    return np.random.default_rng(seed).choice(count, shape, replace, weights)


@operator("_npi_choice", hints=("ctx", "weighted"), draws=True)
def choice(
    F: Builder,
    first: Term | None = None,
    second: Term | None = None,
    *,
    a: int | None = None,
    size: Shape | None = None,
    replace_: bool = True,
) -> Term:
    """Positions, in `range(a)` or in the vector that is the first input. Weights come last."""
    inputs = [each for each in (first, second) if each is not None]
    if a is None:
        require(inputs and inputs[0].ndim == 1, "needs a number or a vector to choose from")
        a = inputs.pop(0).size
    require(all(each.shape == (a,) for each in inputs), f"needs one probability for each of {a}")
    spec = Spec(size or (), INT64)
    require(
        spec.size <= a if not replace_ else a > 0 or not spec.size, f"has only {a} to choose from"
    )
    return F.call(
        _choice, inputs, spec, kind="_numpy_draw", count=a, shape=spec.shape, replace=replace_
    )


def _multinomial(chances: np.ndarray, *, n: int, shape: Shape, seed: int) -> np.ndarray:
    chances = chances.astype(FLOAT64)
    # The last outcome takes what is left. Rounding to float32 may have left a little less than 0.
    if not (chances >= 0).all() or (total := chances[:-1].sum()) > 1 + 1e-5:
        raise ArgumentError("multinomial needs probabilities of at least 0 that add up to 1.")
    return np.random.default_rng(seed).multinomial(n, np.minimum(chances / max(total, 1), 1), shape)


@operator("_npi_multinomial", draws=True)
def multinomial(F: Builder, pvals: Term, *, n: int, size: Shape | None = None) -> Term:
    require(
        pvals.ndim == 1 and pvals.size and n >= 0, "needs a count and a vector of probabilities"
    )
    spec = Spec((*(size or ()), pvals.size), INT64)
    return F.call(_multinomial, [pvals], spec, kind="_numpy_draw", n=n, shape=size or ())


@operator("_npx_multivariate_normal", draws=True)
def multivariate_normal(F: Builder, mean: Term, cov: Term, *, size: Shape | None = None) -> Term:
    require(mean.ndim and cov.shape[-2:] == mean.shape[-1:] * 2, "needs a covariance for each pair")
    root = F._npi_cholesky(cov)
    shape = (size or ()) + broadcast_shapes(mean.shape, cov.shape[:-1])
    draws = _standard(F, "normal", Spec((*shape, 1), root.dtype))
    return F._npi_add(F._npi_matmul(root, draws).reshape(shape), mean)
