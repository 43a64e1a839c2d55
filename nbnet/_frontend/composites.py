"""The functions of `nd.contrib` and `sym.contrib` that are more than one operator."""

import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from .._core import ArgumentError


class Composites:
    """Each method becomes a function of the two modules, written in what either passes in.

    `internal` holds the operators, and `group` makes one result of a list of outputs.
    """

    def __init__(
        self,
        internal: ModuleType,
        random: ModuleType,
        full: Callable[..., Any],
        group: Callable[[list[Any]], Any],
    ) -> None:
        self._internal, self._random, self._full, self._group = internal, random, full, group

    def functions(self) -> dict[str, Callable[..., Any]]:
        names = [name for name in vars(Composites) if name[0] != "_" and name != "functions"]
        return {name: getattr(self, name) for name in names}

    def _call(self, operator: str, *args: Any, **kwargs: Any) -> Any:
        given = {key: value for key, value in kwargs.items() if value is not None}
        return getattr(self._internal, operator)(*args, **given)

    def _scale(self, scale: Any, weight: Any) -> Any:
        if hasattr(scale, "astype") and hasattr(scale, "zeros_like"):
            return scale
        where = {"ctx": weight.context} if hasattr(weight, "context") else {}
        return self._full((1,), scale, **where)

    def BatchNormWithReLU(self, *args: Any, **kwargs: Any) -> Any:  # noqa: N802
        """`BatchNorm` with the same arguments, followed by `relu`."""
        out = {"out": kwargs.pop("out")} if "out" in kwargs else {}
        results = self._internal.BatchNorm(*args, **kwargs)
        if not kwargs.get("output_mean_var"):
            return self._internal.relu(results, **out)
        results = [self._internal.relu(results[0], **out), *results[1:]]
        return self._group(results)

    def rand_zipfian(
        self, true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None
    ) -> tuple[Any, Any, Any]:
        """Classes below `range_max`, drawn with replacement from a log-uniform distribution.

        Class `k` has the probability `log((k + 2) / (k + 1)) / log(range_max + 1)`. It returns the
        int64 samples, and how often each of `true_classes` and each sample is expected to come up.
        """
        span = math.log(range_max + 1)
        draws = self._random.uniform(0, span, (num_sampled,), "float64", ctx)
        samples = (draws.exp() - 1).astype("int64") % range_max
        if ctx is not None:
            true_classes = true_classes.as_in_context(ctx)

        def expected(classes: Any) -> Any:
            return (1 / (classes.astype("float64") + 1)).log1p() * (num_sampled / span)

        return samples, expected(true_classes), expected(samples)

    def adamw_update(
        self,
        weight: Any,
        grad: Any,
        mean: Any,
        var: Any,
        rescale_grad: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """One step of Adam with the decay kept apart. `rescale_grad` is a number or an array.

        After it come `lr`, `eta`, `beta1`, `beta2`, `epsilon`, `wd`, `clip_gradient` and `out`.
        """
        arrays = (weight, grad, mean, var, self._scale(rescale_grad, weight))
        return self._call("_adamw_update", *arrays, **_named(args), **kwargs)

    def mp_adamw_update(
        self,
        weight: Any,
        grad: Any,
        mean: Any,
        var: Any,
        weight32: Any,
        rescale_grad: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """`adamw_update` on `weight32`, a float32 copy of the weight."""
        arrays = (weight, grad, mean, var, weight32, self._scale(rescale_grad, weight))
        return self._call("_mp_adamw_update", *arrays, **_named(args), **kwargs)

    def multi_adamw_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        rescale_grad: Any,
        lrs: Any,
        wds: Any,
        etas: Any,
        out: Any = None,
        name: str | None = None,
        size: int = 0,
        **kwargs: Any,
    ) -> Any:
        """`adamw_update` on lists of arrays, with a rate, a decay and an `eta` for each weight."""
        arrays = [*_in_turn(weights, grads, mean, var), self._scale(rescale_grad, weights[0])]
        kwargs |= {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
        return self._call("_multi_adamw_update", *arrays, out=out, name=name, **kwargs)

    def multi_mp_adamw_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        weights32: Any,
        rescale_grad: Any,
        lrs: Any,
        wds: Any,
        etas: Any,
        out: Any = None,
        name: str | None = None,
        size: int = 0,
        **kwargs: Any,
    ) -> Any:
        """`multi_adamw_update` on `weights32`, float32 copies of the weights."""
        arrays = _in_turn(weights, grads, mean, var, weights32)
        arrays.append(self._scale(rescale_grad, weights[0]))
        kwargs |= {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
        return self._call("_multi_mp_adamw_update", *arrays, out=out, name=name, **kwargs)

    def multi_lamb_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        step_count: Any,
        lrs: Any,
        wds: Any,
        out: Any = None,
        num_tensors: int = 0,
        **kwargs: Any,
    ) -> Any:
        """One step of LAMB on lists of arrays, with a count, a rate and a decay for each weight."""
        kwargs |= {"step_count": step_count, "learning_rates": lrs, "wds": wds, "out": out}
        arrays, count = _in_turn(weights, grads, mean, var), num_tensors or len(weights)
        return self._call("_multi_lamb_update", *arrays, num_tensors=count, **kwargs)

    def multi_mp_lamb_update(
        self,
        weights: Any,
        grads: Any,
        mean: Any,
        var: Any,
        weights32: Any,
        step_count: Any,
        lrs: Any,
        wds: Any,
        out: Any = None,
        num_tensors: int = 0,
        **kwargs: Any,
    ) -> Any:
        """`multi_lamb_update` on `weights32`, float32 copies of the weights."""
        kwargs |= {"step_count": step_count, "learning_rates": lrs, "wds": wds, "out": out}
        arrays, count = _in_turn(weights, grads, mean, var, weights32), num_tensors or len(weights)
        return self._call("_multi_mp_lamb_update", *arrays, num_tensors=count, **kwargs)


def _named(args: Sequence[Any]) -> dict[str, Any]:
    names = ("lr", "eta", "beta1", "beta2", "epsilon", "wd", "clip_gradient", "out", "name")
    if len(args) > len(names):
        raise ArgumentError(f"After `rescale_grad` come only {', '.join(names)}.")
    return dict(zip(names, args, strict=False))


def _in_turn(*lists: Sequence[Any]) -> list[Any]:
    if len(lengths := {len(each) for each in lists}) > 1:
        raise ArgumentError(f"The lists of arrays must be equally long, not {sorted(lengths)}.")
    return [array for run in zip(*lists, strict=True) for array in run]
