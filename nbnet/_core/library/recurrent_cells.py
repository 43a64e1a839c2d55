"""One time step of each kind of recurrent cell, and its gradient.

A step gets the two halves of its gates' input, biases included: `from_x` and `from_h`.
"""

from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray


class Cell:
    gates = 1
    states = 1
    keeps = 0  # how many of the values for `unstep`, from the first on, go into a trace

    def step(self, from_x: Array, from_h: Array, h: Array, c: Any) -> tuple[Array, Any, Any]:
        """The next `h` and `c`, and whatever `unstep` will need."""
        raise NotImplementedError

    def unstep(self, kept: Any, dh: Array, dc: Any) -> tuple[Array, Array, Any, Any]:
        """The gradients of `from_x`, `from_h`, `h` (where it is used directly) and `c`."""
        raise NotImplementedError


class Plain(Cell):
    def __init__(self, rectified: bool) -> None:
        self.rectified = rectified

    def step(self, from_x: Array, from_h: Array, h: Array, c: Any) -> tuple[Array, Any, Any]:
        h = np.maximum(from_x + from_h, 0) if self.rectified else np.tanh(from_x + from_h)
        return h, c, h

    def unstep(self, kept: Any, dh: Array, dc: Any) -> tuple[Array, Array, Any, Any]:
        share = dh * (kept > 0 if self.rectified else 1 - kept * kept)
        return share, share, 0, dc


def _sigmoid(x: Array) -> Array:
    return 0.5 * np.tanh(0.5 * x) + 0.5  # cannot overflow


def _parts(gates: Array, count: int) -> Array:
    return gates.reshape(len(gates), count, gates.shape[1] // count).swapaxes(0, 1)


class GRU(Cell):
    """The gates are reset, update and new. Reset applies after the hidden bias is added."""

    gates, keeps = 3, 4

    def step(self, from_x: Array, from_h: Array, h: Array, c: Any) -> tuple[Array, Any, Any]:
        x_parts, h_parts = _parts(from_x, 3), _parts(from_h, 3)
        reset, update = _sigmoid(x_parts[:2] + h_parts[:2])
        new = np.tanh(x_parts[2] + reset * h_parts[2])
        return new + update * (h - new), c, (reset, update, new, h_parts[2], h)

    def unstep(self, kept: Any, dh: Array, dc: Any) -> tuple[Array, Array, Any, Any]:
        reset, update, new, recalled, h = kept
        d_new = dh * (1 - update) * (1 - new * new)
        both = d_new * recalled * reset * (1 - reset), dh * (h - new) * update * (1 - update)
        return np.hstack((*both, d_new)), np.hstack((*both, d_new * reset)), dh * update, dc


class Clip(NamedTuple):
    low: float
    high: float
    nan: bool  # NaN becomes `low`


class LSTM(Cell):
    """The gates are input, forget, candidate and output."""

    gates, states, keeps = 4, 2, 4

    def __init__(self, clip: Clip | None) -> None:
        self.clip = clip

    def step(self, from_x: Array, from_h: Array, h: Array, c: Any) -> tuple[Array, Any, Any]:
        total = from_x + from_h
        enter, forget, _, leave = _parts(_sigmoid(total), 4)
        candidate = np.tanh(_parts(total, 4)[2])
        new, unclipped = forget * c + enter * candidate, None
        if self.clip is not None:
            unclipped = (new >= self.clip.low) & (new <= self.clip.high)
            new = (np.fmax if self.clip.nan else np.maximum)(new, self.clip.low)
            new = np.minimum(new, self.clip.high)
        squashed = np.tanh(new)
        return leave * squashed, new, (enter, forget, candidate, leave, c, squashed, unclipped)

    def unstep(self, kept: Any, dh: Array, dc: Any) -> tuple[Array, Array, Any, Any]:
        enter, forget, candidate, leave, c, squashed, unclipped = kept
        dc = dc + dh * leave * (1 - squashed * squashed)
        if unclipped is not None:
            dc = dc * unclipped
        share = np.hstack(
            (
                dc * candidate * enter * (1 - enter),
                dc * c * forget * (1 - forget),
                dc * enter * (1 - candidate * candidate),
                dh * squashed * leave * (1 - leave),
            )
        )
        return share, share, 0, dc * forget
