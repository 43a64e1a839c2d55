"""Convolution and its two gradients. Each of the three has the other two as its own gradients."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from .floats import OnFloats
from .matmul import PRODUCT_SPEEDUP
from .terms import Builder, Term
from .window import Window, first_shape, from_first, join_axes, to_first


class Filters(NamedTuple):
    """How a weight slides over data. The weight is (filters, channels / groups, *kernel)."""

    window: Window
    groups: int
    weight_channels_last: bool

    def _grouped(self, array: np.ndarray) -> np.ndarray:
        """(batch, channels, *spatial) as (batch, groups, channels / groups, positions)."""
        batch, channels, *spatial = array.shape
        return array.reshape(batch, self.groups, channels // self.groups, math.prod(spatial))

    def _weight(self, weight: np.ndarray) -> np.ndarray:
        weight = to_first(weight, self.weight_channels_last)
        return weight.reshape(self.groups, len(weight) // self.groups, *weight.shape[1:])

    def convolve(self, data: np.ndarray, weight: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """`sizes` are the spatial sizes of the result."""
        window, w = self.window, self._weight(weight)
        x = window.padded(to_first(data, window.channels_last), sizes)
        y: Any = sum(w[tap] @ self._grouped(x[met]) for tap, met in window.taps(sizes))
        return from_first(y.reshape(len(x), len(weight), *sizes), window.channels_last)

    def data_gradient(self, g: np.ndarray, weight: np.ndarray, shape: Shape) -> np.ndarray:
        window, w = self.window, self._weight(weight)
        g, shape = to_first(g, window.channels_last), first_shape(shape, window.channels_last)
        total = np.zeros(shape[:2] + window.padded_sizes(shape[2:], g.shape[2:]), g.dtype)
        grouped = self._grouped(g)
        for tap, met in window.taps(g.shape[2:]):
            total[met] += (w[tap].mT @ grouped).reshape(total[met].shape)
        return from_first(total[window.interior(shape[2:])], window.channels_last)

    def weight_gradient(self, g: np.ndarray, data: np.ndarray) -> np.ndarray:
        window = self.window
        g = to_first(g, window.channels_last)
        x = window.padded(to_first(data, window.channels_last), g.shape[2:])
        total = np.empty((g.shape[1], x.shape[1] // self.groups, *window.kernel), g.dtype)
        grouped = self._grouped(g)
        for tap, met in window.taps(g.shape[2:]):
            products = (grouped @ self._grouped(x[met]).mT).sum(0)
            total[tap] = products.reshape(total.shape[:2])
        return from_first(total, self.weight_channels_last)

    def bias_shape(self, channels: int) -> Shape:
        return join_axes(1, channels, (1,) * len(self.window.kernel), self.window.channels_last)


def convolution_work(convolved: Spec, weight: Spec, *others: Spec) -> int:
    """`convolved` is the side that has one channel for each filter."""
    arithmetic = convolved.size * math.prod(weight.shape[1:]) // PRODUCT_SPEEDUP
    return max(arithmetic, convolved.size, weight.size, *(spec.size for spec in others))


class _Adjoint(OnFloats):
    """One side of a convolution, of the given `shape`, from the other two."""

    filters: Filters
    shape: Shape

    def infer(self, s: Equations, first: Operand, second: Operand) -> Shape:
        return self.shape

    def _other(self, F: Builder, name: str, first: Term, second: Term, like: Term) -> Term:
        return getattr(F, name)(first, second, filters=self.filters, shape=like.shape)


@register("_convolve")
class Convolve(_Adjoint):
    """The convolution of data with a weight."""

    def numpy(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        sizes = first_shape(self.shape, self.filters.window.channels_last)[2:]
        return self.filters.convolve(data, weight, sizes)

    def grad(self, F: Builder, g: Term, data: Term, weight: Term) -> list[Term]:
        return [
            self._other(F, "_convolution_data_gradient", g, weight, data),
            self._other(F, "_convolution_weight_gradient", g, data, weight),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return convolution_work(outputs[0], inputs[1], inputs[0])


@register("_convolution_data_gradient")
class DataGradient(_Adjoint):
    """The gradient of a convolution's data, from that of its output and from the weight."""

    def numpy(self, head: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return self.filters.data_gradient(head, weight, self.shape)

    def grad(self, F: Builder, g: Term, head: Term, weight: Term) -> list[Term]:
        return [
            self._other(F, "_convolve", g, weight, head),
            self._other(F, "_convolution_weight_gradient", head, g, weight),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return convolution_work(inputs[0], inputs[1], outputs[0])


@register("_convolution_weight_gradient")
class WeightGradient(_Adjoint):
    """The gradient of a convolution's weight, from that of its output and from the data."""

    def numpy(self, head: np.ndarray, data: np.ndarray) -> np.ndarray:
        return self.filters.weight_gradient(head, data)

    def grad(self, F: Builder, g: Term, head: Term, data: Term) -> list[Term]:
        return [
            self._other(F, "_convolve", data, g, head),
            self._other(F, "_convolution_data_gradient", head, g, data),
        ]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return convolution_work(inputs[0], outputs[0], inputs[1])
