"""Fourier transforms and count sketches, the parts of compact bilinear pooling."""

from collections.abc import Sequence

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.indices import checked_indices
from ..primitives.terms import Builder, Term
from .derived import HandDerived


@register("_contrib_fft")
class Fourier(OnFloats):
    """The Fourier transform along the last axis, with real and imaginary parts in turn."""

    hints = ("compute_size",)

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (*data[:-1], data[s.axis(data, -1)] * 2)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        spectrum = np.fft.fft(data)
        return np.stack([spectrum.real, spectrum.imag], -1)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F._contrib_ifft(g)


@register("_contrib_ifft")
class InverseFourier(OnFloats):
    """The real part of the inverse of `fft`, not divided by the length."""

    hints = ("compute_size",)

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        size = data[s.axis(data, -1)]
        s.require(size % 2 == 0, "needs pairs of real and imaginary parts", size)
        return (*data[:-1], size // 2)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        return np.fft.ifft(data[..., ::2] + 1j * data[..., 1::2], norm="forward").real

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F._contrib_fft(g)


@register("_contrib_count_sketch")
class CountSketch(HandDerived, OnFloats):
    """`out[..., h[i]] += s[i] * data[..., i]`, where the last axis has `out_dim` items."""

    out_dim: int
    hints = ("processing_batch_size",)

    def check(self) -> None:
        self.require(self.out_dim > 0, "out_dim must be positive")

    def infer(self, rules: Equations, data: Operand, h: Operand, s: Operand) -> tuple[Extent, ...]:
        features = data[rules.axis(data, -1)]
        for table in (h, s):
            if not table.has_rank:
                rules.match(table, 1, features)
            rules.equal(table.size, features, f"needs one item of {table} for each feature")
        return (*data[:-1], self.out_dim)

    def numpy(self, data: np.ndarray, h: np.ndarray, s: np.ndarray) -> np.ndarray:
        result = np.zeros((*data.shape[:-1], self.out_dim), data.dtype)
        np.add.at(result.T, checked_indices(self, h.ravel(), self.out_dim), (data * s.ravel()).T)
        return result

    def numpy_grad(
        self, g: np.ndarray, h: np.ndarray, s: np.ndarray, shapes: Sequence[Shape]
    ) -> np.ndarray:
        return (g[..., h.ravel().astype(np.int64)] * s.ravel()).reshape(shapes[0])
