"""The arithmetic of recurrent cells, and two forms of a sequence, for `gluon.rnn` and `rnn`.

Each step takes `i2h` and `h2h`, the input and the state after their weights, in which the gates lie
side by side along `axis`. It returns the new states. Nodes are named with `prefix`.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._core import ArgumentError, ShapeError
from ...ndarray import NDArray
from ...symbol import Symbol

Activate = Callable[..., Any]  # of an array and a name


def activation_of(F: Any, activation: Any) -> Activate:
    """`activation` is a name that `F.Activation` knows, or a function or block."""
    if isinstance(activation, str):
        return lambda x, name=None: F.Activation(x, act_type=activation, name=name)
    return lambda x, name=None: activation(x)


def plain_step(F: Any, i2h: Any, h2h: Any, act: Activate, prefix: str) -> list[Any]:
    return [act(F.elemwise_add(i2h, h2h, name=f"{prefix}plus0"), f"{prefix}out")]


def lstm_step(
    F: Any, i2h: Any, h2h: Any, c: Any, act: Activate, gate: Activate, prefix: str, axis: int = 1
) -> list[Any]:
    both = F.elemwise_add(i2h, h2h, name=f"{prefix}plus0")
    i, f, g, o = F.split(both, num_outputs=4, axis=axis, name=f"{prefix}slice")
    kept, added = gate(f, f"{prefix}f") * c, gate(i, f"{prefix}i") * act(g, f"{prefix}c")
    c = F.elemwise_add(kept, added, name=f"{prefix}state")
    return [F.elemwise_mul(gate(o, f"{prefix}o"), act(c), name=f"{prefix}out"), c]


def gru_step(
    F: Any, i2h: Any, h2h: Any, h: Any, act: Activate, prefix: str, axis: int = 1
) -> list[Any]:
    x_r, x_z, x_n = F.split(i2h, num_outputs=3, axis=axis, name=f"{prefix}i2h_slice")
    h_r, h_z, h_n = F.split(h2h, num_outputs=3, axis=axis, name=f"{prefix}h2h_slice")
    reset = F.Activation(x_r + h_r, act_type="sigmoid", name=f"{prefix}r_act")
    keep = F.Activation(x_z + h_z, act_type="sigmoid", name=f"{prefix}z_act")
    new = act(x_n + reset * h_n, f"{prefix}h_act")
    return [F.elemwise_add((1 - keep) * new, keep * h, name=f"{prefix}out")]


def zone_out(F: Any, rate: float, new: Any, old: Any) -> Any:
    """In training, each element keeps its old value with probability `rate`."""
    if rate == 0:
        return new
    old = F.zeros_like(new) if old is None else old
    return F.where(F.Dropout(F.ones_like(new), p=rate), new, old)


# ---- A sequence is one array with an axis of time, or a list with an array for each step


def is_merged(sequence: Any) -> bool:
    return isinstance(sequence, NDArray) or (
        isinstance(sequence, Symbol) and len(sequence._outputs) == 1
    )


def namespace_of(sequence: Any) -> Any:
    """`nd` or `sym`, whichever the sequence is made of."""
    first = sequence
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if not isinstance(first, NDArray | Symbol):
        raise ArgumentError(f"Inputs are NDArrays or Symbols, not {type(first).__name__}.")
    return nd if isinstance(first, NDArray) else sym


def time_axis(layout: str) -> int:
    if "T" not in layout or "N" not in layout:
        raise ArgumentError(f"A layout has T for time and N for batch, as 'NTC', not {layout!r}.")
    return layout.index("T")


def as_steps(sequence: Any, length: int, axis: int) -> list[Any]:
    F = namespace_of(sequence)
    if is_merged(sequence):
        count = length if F is sym else sequence.shape[axis]
        steps = F.split(sequence, num_outputs=count, axis=axis, squeeze_axis=True)
        sequence = [steps] if count == 1 else steps
    if len(sequence) != length:
        raise ShapeError(f"Cannot unroll {length} steps of a sequence that has {len(sequence)}.")
    return list(sequence)


def as_merged(sequence: Any, axis: int) -> Any:
    return sequence if is_merged(sequence) else namespace_of(sequence).stack(*sequence, axis=axis)


def in_form(sequence: Any, merged: bool | None, length: int, axis: int) -> Any:
    """As one array if `merged`, as a list if that is false, and as it is if that is None."""
    if merged is None:
        return sequence
    return as_merged(sequence, axis) if merged else as_steps(sequence, length, axis)


def dealt(states: Sequence[Any], counts: Sequence[int]) -> list[list[Any]]:
    """The states of several cells, which come as one list, as a list for each."""
    if len(states) != sum(counts):
        raise ArgumentError(f"These cells have {sum(counts)} states, but got {len(states)}.")
    remaining = iter(states)
    return [[next(remaining) for _ in range(count)] for count in counts]
