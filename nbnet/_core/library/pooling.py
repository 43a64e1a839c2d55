"""Pooling and its gradient."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.chain_rule import pullback
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from ..primitives.window import (
    Layout,
    Window,
    first_shape,
    from_first,
    is_channels_last,
    join_axes,
    split_axes,
    to_first,
)


class Pool(NamedTuple):
    """A pooling with everything settled: what its kernels and its gradient need."""

    kind: str
    window: Window
    sizes: Shape  # the spatial sizes of the output
    count_padding: bool
    power: int

    def divisors(self, inputs: Sequence[int]) -> np.ndarray:
        """How many elements each window averages over."""
        counts = []
        for size, outputs, kernel, stride, _, pad in zip(
            inputs, self.sizes, *self.window[:4], strict=True
        ):
            start = np.arange(outputs) * stride - pad
            low, high = (-pad, size + pad) if self.count_padding else (0, size)
            counts.append(np.maximum(np.minimum(start + kernel, high) - np.maximum(start, low), 1))
        return functools.reduce(np.multiply.outer, counts)

    def met(self, data: np.ndarray) -> list[np.ndarray]:
        """For each position in the kernel, what it meets in channels-first `data`."""
        fill: Any = 0
        if self.kind == "max":
            fill = -np.inf if data.dtype.kind == "f" else np.iinfo(data.dtype).min
        padded = self.window.padded(data, self.sizes, fill)
        return [padded[index] for _, index in self.window.taps(self.sizes)]

    def windows(self, F: Builder, x: Term, fill: float) -> Term:
        """What `met` gives, as a new last axis of channels-first `x`."""
        inputs, window = x.shape[2:], self.window
        if window.kernel == inputs and not any(window.pad) and math.prod(self.sizes) == 1:
            return x.reshape((*x.shape[:2], *self.sizes, math.prod(inputs)))
        ends = zip(window.pad, inputs, window.padded_sizes(inputs, self.sizes), strict=True)
        widths = [width for pad, size, whole in ends for width in (pad, whole - size - pad)]
        padded = F.Pad(x, mode="constant", pad_width=(0, 0, 0, 0, *widths), constant_value=fill)
        return F.stack(*(padded[index] for _, index in window.taps(self.sizes)), axis=-1)

    def applied(self, F: Builder, data: Term) -> Term:
        last, axes = self.window.channels_last, tuple(range(data.ndim))
        x = data.transpose(*first_shape(axes, last)).widened()
        ones = F.full(Spec((1, 1, *x.shape[2:]), x.dtype), 1)
        if self.kind == "max":
            limits = (data if x.dtype.kind == "f" else x).dtype.limits
            met = self.windows(F, x, -math.inf if x.dtype.kind == "f" else int(limits.min))
            y = F._take_along(met, F._argmax(met, axis=-1), axis=-1)
            if x.dtype.kind == "f":
                inside, lowest = self.windows(F, ones, 0).max(-1), float(limits.min)
                y = F.pointwise(
                    lambda y, inside, low: p.where(inside, y, low), y, inside, low=lowest
                )
        elif self.kind == "lp":
            total = (self.windows(F, x, 0) ** self.power).sum(-1)
            y = (
                F.pointwise(_signed_root, total, exponent=1 / self.power)
                if self.power > 1
                else total
            )
        else:
            y = self.windows(F, x, 0).sum(-1)
            y = y / self._counts(F, ones) if self.kind == "avg" else y
        return y.reshape(y.shape[:-1]).transpose(*join_axes(0, 1, axes[2:], last))

    def _counts(self, F: Builder, ones: Term) -> Term:
        pool = self
        if self.count_padding:
            sizes = [
                size + 2 * pad for size, pad in zip(ones.shape[2:], self.window.pad, strict=True)
            ]
            ones = F.full(Spec((1, 1, *sizes), ones.dtype), 1)
            pool = self._replace(window=self.window._replace(pad=(0,) * len(sizes)))
        return F._maximum_scalar(pool.windows(F, ones, 0).sum(-1), scalar=1)


def _signed_root(total: Expr, exponent: Expr) -> Expr:
    return p.sign(total) * abs(p.where(total == 0, 1, total)) ** exponent


@register("Pooling")
class Pooling(Op):
    """The maximum, average, sum or p-norm (`lp`) of each window, channel by channel.

    Each size becomes `(size + 2 * pad - kernel) / stride + 1`, rounded down, or up under the
    convention `full`; under `same` it becomes `size / stride`, rounded up. `global_pool` takes one
    window over everything. Of equal maxima, the first gets the gradient.
    """

    kernel: Shape = ()
    pool_type: Literal["max", "avg", "sum", "lp"] = "max"
    global_pool: bool = False
    pooling_convention: Literal["valid", "full", "same"] = "valid"
    stride: Shape = ()
    pad: Shape = ()
    p_value: int | None = None
    count_include_pad: bool | None = None
    layout: Layout | None = None
    hints = ("cudnn_off",)

    def check(self) -> None:
        if not self.global_pool:
            padded = any(self._window().pad)
            self.require(not (padded and self.pooling_convention == "same"), "same takes no pad")
        self.require(self.pool_type != "lp" or (self.p_value or 0) > 0, "lp needs a p_value")

    def _window(self) -> Window:
        return Window.of(self, self.kernel, self.layout, stride=self.stride, pad=self.pad)

    def _sizes(self, s: Equations | None, sizes: Sequence[Dim]) -> Sequence[Dim | int]:
        if self.global_pool:
            return [1] * len(sizes)
        window = self._window()
        if self.pooling_convention == "same":
            return [(n + (step - 1)) // step for n, step in zip(sizes, window.stride, strict=True)]
        return window.output_sizes(s, sizes, round_up=self.pooling_convention == "full")

    def pool(self, shape: Shape) -> Pool:
        last = is_channels_last(self.layout)
        inputs = first_shape(shape, last)[2:]
        window = Window.of(self, inputs, self.layout) if self.global_pool else self._window()
        sizes = tuple(Dim.of(n).known for n in self._sizes(None, [Dim(size) for size in inputs]))
        count_padding = self.count_include_pad is not False
        return Pool(self.pool_type, window, sizes, count_padding, self.p_value or 1)

    def infer(self, s: Equations, data: Operand) -> tuple[Dim | int, ...]:
        rank = len(self.kernel)
        if self.global_pool:
            rank = len(self.layout) - 2 if self.layout else data.ndim - 2
            s.require(1 <= rank <= 3, f"needs an input with 3 to 5 axes, not {data.ndim}")
        last = is_channels_last(self.layout)
        batch, channels, sizes = split_axes(s, data, rank, last)
        return join_axes(batch, channels, self._sizes(s, sizes), last)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        super().infer_type(s, *inputs)
        if self.pool_type != "max":
            s.floating(inputs[0])

    def define(self, F: Builder, data: Term) -> Term:
        return self.pool(data.shape).applied(F, data)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        pool = self.pool(data.shape)
        x = to_first(data, pool.window.channels_last)
        y: Any
        if pool.kind == "max":
            # A window that lies wholly in the padding gives the lowest number, not -inf.
            y = functools.reduce(np.maximum, pool.met(x))
            empty = functools.reduce(np.maximum, pool.met(np.zeros_like(x[:1, :1]))) != 0
            y = (
                np.where(empty, np.finfo(data.dtype).min, y)
                if x.size and x.dtype.kind == "f"
                else y
            )
        elif pool.kind == "lp":
            total = sum(each**pool.power for each in pool.met(x))
            y = np.sign(total) * np.abs(total) ** (1 / pool.power)
        else:
            y = sum(each.astype(np.float64) for each in pool.met(x))
            y = y / pool.divisors(x.shape[2:]) if pool.kind == "avg" else y
        return from_first(y, pool.window.channels_last)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        pool = self.pool(data.shape)
        saved = (data, F.output) if pool.kind in ("max", "lp") else ()
        return F._pooling_backward(g, *saved, forward=self, shape=data.shape)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return max(inputs[0].size, outputs[0].size * math.prod(self.kernel))


@register("_pooling_backward")
class PoolingBackward(Op):
    """The gradient of a pooling's data. Only max and lp pooling read the data and the output."""

    forward: Pooling
    shape: Shape

    @property
    def pool(self) -> Pool:
        return self.forward.pool(self.shape)

    def input_names(self) -> tuple[str, ...]:
        return ("head", "data", "output") if self.pool.kind in ("max", "lp") else ("head",)

    def infer(self, s: Equations, head: Operand, data: Any = None, output: Any = None) -> Shape:
        return self.shape

    def define(self, F: Builder, head: Term, data: Term | None = None, *output: Term) -> Any:
        data = data or F.full(Spec(self.shape, head.dtype), 0)  # a sum's slopes do not depend on it
        return pullback(F, self.forward, [head], [data], [True])

    def numpy(self, head: np.ndarray, *saved: np.ndarray) -> np.ndarray:
        pool, window = self.pool, self.pool.window
        g, *saved_first = (to_first(each, window.channels_last) for each in (head, *saved))
        batch, channels, *inputs = first_shape(self.shape, window.channels_last)
        total = np.zeros((batch, channels, *window.padded_sizes(inputs, pool.sizes)), g.dtype)
        shares = self._shares(g, inputs, *saved_first)
        for (_, index), share in zip(window.taps(pool.sizes), shares, strict=True):
            total[index] += share.astype(g.dtype)
        return from_first(total[window.interior(inputs)], window.channels_last)

    def _shares(self, g: np.ndarray, inputs: Sequence[int], *saved: np.ndarray) -> list[np.ndarray]:
        """What each position in the kernel gets."""
        pool, taps = self.pool, math.prod(self.pool.window.kernel)
        if not saved:
            return [g / pool.divisors(inputs) if pool.kind == "avg" else g] * taps
        x, y = saved
        if pool.kind == "lp":
            return [
                g * np.where(y == 0, pool.power == 1, (v / y) ** (pool.power - 1))
                for v in pool.met(x)
            ]
        shares, unclaimed = [], np.ones(y.shape, bool)
        inside = pool._replace(kind="sum").met(np.ones(x.shape, bool))
        for values, is_data in zip(pool.met(x), inside, strict=True):
            wins = unclaimed & is_data & ((values == y) | (values != values))
            unclaimed &= ~wins
            shares.append(np.where(wins, g, 0))
        return shares
