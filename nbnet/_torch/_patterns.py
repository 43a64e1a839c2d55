"""Tidying a Listing: steps that do nothing go, and layers that were spelt out become one step."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ._listing import Listing, Ref, Step, needed_for

Known = dict[Ref, Step]

_KEEP_VALUES = ("clone", "alias", "lift_fresh_copy", "_to_copy", "view", "expand", "slice")
_NEUTRAL = {"mul": 1, "div": 1, "add": 0, "sub": 0}
_COMMUTING = ("mul", "add")


def tidied(listing: Listing, inputs: Known) -> Listing:
    """`inputs` has a stand-in step, with its shape and type, for each input and parameter."""
    known, same, steps = dict(inputs), dict[Ref, Ref](), []
    for step in listing.steps:
        step = step.with_refs(lambda ref: same.get(ref, ref))
        if _does_nothing(step, known):
            same[step.result] = step.args[0]
            continue
        for rewrite in _REWRITES:
            step = rewrite(step, known) or step
        known[step.result] = step
        steps.append(step)
    listing.outputs = [same.get(each, each) for each in listing.outputs]
    listing.new_states = {state: same.get(new, new) for state, new in listing.new_states.items()}
    listing.steps = needed_for(listing.results, steps)
    return listing


def _does_nothing(step: Step, known: Known) -> bool:
    first = known.get(step.args[0]) if step.args and isinstance(step.args[0], Ref) else None
    if first is None or step.shape is None or None in step.shape:
        return False
    if (first.shape, first.dtype) != (step.shape, step.dtype):
        return False
    if step.operator in _NEUTRAL:
        return step.args[1] == _NEUTRAL[step.operator] and not step.keywords.get("rounding_mode")
    return step.operator in _KEEP_VALUES


def _match(pattern: Any, value: Any, known: Known, found: dict[str, Any]) -> dict[str, Any] | None:
    """A pattern is a name to bind, a number, or an operator with patterns for its arguments."""
    if isinstance(pattern, str):
        return {**found, pattern: value} if found.get(pattern, value) == value else None
    if not isinstance(pattern, tuple):
        is_close = isinstance(value, int | float) and math.isclose(value, pattern, rel_tol=1e-7)
        return found if is_close else None
    step = value if isinstance(value, Step) else isinstance(value, Ref) and known.get(value)
    if not step or step.operator != pattern[0] or len(step.args) != len(pattern) - 1:
        return None
    if any(each not in (None, 1) for each in step.keywords.values()):
        return None
    for args in (step.args, step.args[::-1])[: 1 + (step.operator in _COMMUTING)]:
        bound: dict[str, Any] | None = found
        for part, arg in zip(pattern[1:], args, strict=True):
            bound = None if bound is None else _match(part, arg, known, bound)
        if bound is not None:
            return bound
    return None


_MEAN_SQUARE = ("mean", ("pow", "x", 2), "axes", 1)
_RMS_NORM = ("mul", "gamma", ("mul", "x", ("rsqrt", ("add", _MEAN_SQUARE, "eps"))))
_CUBIC = ("add", "x", ("mul", ("pow", "x", 3), 0.044715))
_GELU = ("mul", ("mul", "x", 0.5), ("add", ("tanh", ("mul", _CUBIC, math.sqrt(2 / math.pi))), 1))
_ON_ROWS = ("view", ("addmm", "bias", ("view", "x", "rows"), "weight"), "shape")
_REPEATED_HEADS = ("view", ("expand", ("unsqueeze", "x", 2), "sizes"), "shape")


def _rms_norm(step: Step, known: Known) -> Step | None:
    found = _match(_RMS_NORM, step, known, {})
    if not found or not isinstance(found["eps"], float) or not isinstance(found["gamma"], Ref):
        return None
    shape = known[found["x"]].shape
    if not shape or found["axes"] not in ((-1,), (len(shape) - 1,)):
        return None
    if known[found["gamma"]].shape != shape[-1:]:
        return None
    args = (found["x"], shape[-1:], found["gamma"], found["eps"])
    return replace(step, operator="rms_norm", args=args, keywords={})


def _gelu(step: Step, known: Known) -> Step | None:
    if found := _match(_GELU, step, known, {}):
        return replace(step, operator="gelu", args=(found["x"],), keywords={"approximate": "tanh"})
    return None


def _linear_on_rows(step: Step, known: Known) -> Step | None:
    """A product takes any leading axes, so they need not be merged for it, as GPT-2 does."""
    if not (found := _match(_ON_ROWS, step, known, {})):
        return None
    x, weight, bias = (known[found[name]].shape or () for name in ("x", "weight", "bias"))
    if None in x or step.shape != (*x[:-1], weight[1]) or x[-1:] != weight[:1] or len(bias) > 1:
        return None
    args = (found["bias"], found["x"], found["weight"])
    return replace(step, operator="addmm", args=args, keywords={"beta": 1, "alpha": 1})


def _grouped_keys(step: Step, known: Known) -> Step | None:
    """Attention shares heads of keys by itself, so they need not be repeated for it."""
    if step.operator != "scaled_dot_product_attention":
        return None
    shared = []
    for repeated in step.args[1:3]:
        if not (found := _match(_REPEATED_HEADS, repeated, known, {})):
            return None
        before, after = known[found["x"]].shape or (), known[repeated].shape or ()
        if len(before) != 4 or (before[0], *before[2:]) != (after[0], *after[2:]):
            return None
        shared.append(found["x"])
    if known[shared[0]].shape[1] != known[shared[1]].shape[1]:  # type: ignore[index]
        return None
    keywords = step.keywords | {"enable_gqa": True}
    return replace(step, args=(step.args[0], *shared, *step.args[3:]), keywords=keywords)


_REWRITES: tuple[Callable[[Step, Known], Step | None], ...] = (
    _rms_norm,
    _gelu,
    _linear_on_rows,
    _grouped_keys,
)
