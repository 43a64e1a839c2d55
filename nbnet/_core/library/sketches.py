"""Fourier transforms and count sketches, the parts of compact bilinear pooling."""

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..primitives.checks import indices
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term


@register("_contrib_fft")
class Fourier(OnFloats):
    """The Fourier transform along the last axis, with real and imaginary parts in turn."""

    hints = ("compute_size",)

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return (*data[:-1], data[s.axis(data, -1)] * 2)

    def define(self, F: Builder, data: Term) -> Term:
        return F._fft(data.placed((*data.shape, 2), (..., 0)))


@register("_contrib_ifft")
class InverseFourier(OnFloats):
    """The real part of the inverse of `fft`, not divided by the length."""

    hints = ("compute_size",)

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        size = data[s.axis(data, -1)]
        s.require(size % 2 == 0, "needs pairs of real and imaginary parts", size)
        return (*data[:-1], size // 2)

    def define(self, F: Builder, data: Term) -> Term:
        return F._fft(data.reshape((*F.results[0].shape, 2)), inverse=True)[..., 0]


@register("_contrib_count_sketch")
class CountSketch(OnFloats):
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

    def define(self, F: Builder, data: Term, h: Term, s: Term) -> Term:
        places = indices(self, h.reshape((h.size,)), self.out_dim)
        signed = data.widened() * s.widened().reshape((s.size,))
        return signed.placed(F.results[0].shape, (..., places))
