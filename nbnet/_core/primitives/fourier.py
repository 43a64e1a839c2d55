"""The discrete Fourier transform. A complex number is a last axis of 2: real, then imaginary."""

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import register
from .floats import OnFloats
from .terms import Builder, Term


@register("_fft")
class Fourier(OnFloats):
    """The transform along `axis` of the complex array. The `inverse` is not divided by the length.

    So an `axis` of -1 is the one before the two parts.
    """

    axis: int = -1
    inverse: bool = False

    def infer(self, s: Equations, data: Operand) -> tuple[Dim, ...]:
        s.axis(data, self.axis, extra=-1)
        s.equal(data[-1], 2, "needs a real and an imaginary part along its last axis")
        return s.same(data, s.out)

    def numpy(self, data: np.ndarray) -> np.ndarray:
        if not data.size:
            return data
        parts = np.ascontiguousarray(data, np.promote_types(data.dtype, np.float32))
        numbers = parts.view(np.promote_types(parts.dtype, np.complex64))[..., 0]
        transform, norm = (np.fft.ifft, "forward") if self.inverse else (np.fft.fft, "backward")
        result = transform(numbers, axis=self.axis, norm=norm)  # type: ignore[arg-type]
        return np.ascontiguousarray(result).view(parts.dtype)

    def grad(self, F: Builder, g: Term, data: Term) -> Term:
        return F._fft(g, axis=self.axis, inverse=not self.inverse)
