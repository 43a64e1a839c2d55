"""What the standard layers share: calling their operator, and making their parameters."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._core import ArgumentError, Cause, invoke, make, user_source
from ..._core.operators import Op
from ..._frontend.functions import arrange_inputs
from ...ndarray import NDArray
from ...symbol import Symbol
from ...symbol._nodes import apply
from ..block import Block
from ..parameter import Parameter


def call(
    F: Any, operator: str, attributes: Mapping[str, Any], *inputs: Any, name: str | None = "fwd"
) -> Any:
    """`F.operator(*inputs, **attributes)`, without parsing the attributes again at every call."""
    if inputs[-1] is None:  # a bias that is not used
        inputs = inputs[:-1]
    is_imperative = F is nd and type(inputs[0]) is NDArray
    if not (is_imperative or (F is sym and set(map(type, inputs)) == {Symbol})):
        return getattr(F, operator)(*inputs, name=name, **attributes)
    try:
        op = _parsed(operator, *attributes.items())
    except TypeError:  # a list among them cannot be remembered
        op = make(operator, **attributes)
    if is_imperative:
        return invoke(op, inputs, NDArray)[0]
    values = [None if x is None else x._only_output() for x in arrange_inputs(op, inputs, {})]
    return Symbol(apply(op, values, operator.lower(), name))


@functools.lru_cache(maxsize=1024)
def _parsed(operator: str, *attributes: tuple[str, Any]) -> Op:
    return make(operator, **dict(attributes))


def parameter(
    layer: Block, name: str, axes: Sequence[tuple[int, str, Any]], **options: Any
) -> Parameter:
    """A parameter of `layer`. Each axis is its size, and the argument and value that set it."""
    shape = tuple(size for size, _, _ in axes)
    is_shared = layer.params._existing(layer.params.prefix + name) is not None
    found = layer.params.get(name, shape=shape, allow_deferred_init=True, **options)
    for axis, (size, argument, value) in enumerate(axes):
        if size and not is_shared:
            found._label.causes[axis] = Cause(f"{argument}={value}", user_source())
    return found


def count(layer: Block, argument: str, value: Any, least: int = 1) -> int:
    """`value`, checked to be a whole number."""
    is_whole = hasattr(value, "__index__") or (isinstance(value, float) and value.is_integer())
    if not is_whole or value < least:
        raise ArgumentError(
            f"{type(layer).__name__}: {argument} must be an integer of at least {least}, "
            f"not {value!r:.40}."
        )
    return int(value)


def per_axis(layer: Block, argument: str, value: Any, axes: int, least: int = 1) -> tuple[int, ...]:
    """One whole number for each of `axes` spatial axes, given that many or just one."""
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * axes
    if len(values) != axes:
        raise ArgumentError(
            f"{type(layer).__name__}: {argument} must be one integer or {axes}, not {value!r}."
        )
    return tuple(count(layer, argument, each, least) for each in values)


def checked_layout(layer: Block, layout: str | None, axes: int) -> str:
    """The order of a spatial input's axes: channels first, which is the default, or last."""
    spatial = "DHW"[-axes:]
    first, last = f"NC{spatial}", f"N{spatial}C"
    if layout not in (None, first, last):
        kind = type(layer).__name__
        raise ArgumentError(f"{kind}: layout must be '{first}' or '{last}', not {layout!r}.")
    return layout or first
