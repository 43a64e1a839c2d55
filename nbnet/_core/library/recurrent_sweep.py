"""The NumPy version of one direction of one recurrent layer, and of its gradient."""

from typing import Any, NamedTuple

import numpy as np

from .recurrent_cells import Array, Cell


class Weights(NamedTuple):
    """Views into the vector, for one direction of one layer."""

    input: Array
    hidden: Array
    projection: Array  # empty if there is none
    input_bias: Array
    hidden_bias: Array


class Sweep:
    """One direction of one layer, run on construction. It keeps what its gradient needs."""

    def __init__(self, cell: Cell, w: Weights, x: Array, h: Array, c: Array, live: Any) -> None:
        """`live` says for each step and sequence whether it has not ended; None if none has."""
        self.cell, self.w, self.x, self.live = cell, w, x, live
        self.kept: list[Any] = []
        self.states = [(h, c)]
        self.previous = np.empty((len(x), *h.shape), x.dtype)
        self.output = np.empty_like(self.previous)
        from_x = _rows(x) @ w.input.T + w.input_bias
        for step, now in enumerate(from_x.reshape(*x.shape[:2], len(w.input))):
            self.previous[step] = h
            raw, new_c, kept = cell.step(now, h @ w.hidden.T + w.hidden_bias, h, c)
            self.kept.append((raw, kept))
            new_h = raw @ w.projection.T if w.projection.size else raw
            self.output[step] = self._if_live(step, new_h, 0)
            h, c = self._if_live(step, new_h, h), self._if_live(step, new_c, c)
            self.states.append((h, c))
        self.h, self.c = h, c

    def trace(self, backwards: bool) -> list[Array]:
        """Each state at every moment, then each kept value at every step, in the order of time."""
        order = -1 if backwards else 1
        states = [each[i] for i in range(self.cell.states) for each in self.states[::order]]
        return states + [each[i] for i in range(self.cell.keeps) for _, each in self.kept[::order]]

    def _if_live(self, step: int, value: Array, otherwise: Any) -> Array:
        return value if self.live is None else np.where(self.live[step], value, otherwise)

    def backward(self, g: Array, dh: Array, dc: Array, dw: Weights) -> tuple[Array, Array, Array]:
        """The gradients of `x`, `h` and `c`. Those of the weights are added to `dw`."""
        w = self.w
        of_x = np.empty((*self.x.shape[:2], len(w.input)), g.dtype)
        of_h = np.empty_like(of_x)
        for step in reversed(range(len(g))):
            raw, kept = self.kept[step]
            share = self._if_live(step, dh + g[step], 0)
            if w.projection.size:
                dw.projection[:] += share.T @ raw
                share = share @ w.projection
            found = self.cell.unstep(kept, share, self._if_live(step, dc, 0))
            of_x[step], of_h[step], direct, earlier_c = found
            dh = self._if_live(step, of_h[step] @ w.hidden + direct, dh)
            dc = self._if_live(step, earlier_c, dc)
        dw.input[:] += _rows(of_x).T @ _rows(self.x)
        dw.hidden[:] += _rows(of_h).T @ _rows(self.previous)
        dw.input_bias[:] += of_x.sum((0, 1))
        dw.hidden_bias[:] += of_h.sum((0, 1))
        return (_rows(of_x) @ w.input).reshape(self.x.shape), dh, dc


def _rows(x: Array) -> Array:
    return x.reshape(x.shape[0] * x.shape[1], x.shape[2])


class Run(NamedTuple):
    output: Array
    sweeps: list[Sweep]  # by layer, then by direction
    masks: list[Any]  # the dropout on each layer's input
    lengths: Array | None
