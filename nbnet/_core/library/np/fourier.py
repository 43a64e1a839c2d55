"""The operators of `np.fft`. A complex array is two real ones: its real and imaginary parts."""

from typing import Literal

from ...ir.spec import Shape
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import axes_of, axis_of, filled, floating, joined, padded, part, require, stacked
from .shapes import roll

Norm = Literal["backward", "ortho", "forward"]  # which direction divides by the length


def _pairs(F: Builder, real: Term, imag: Term | None) -> Term:
    """Along a last axis of 2, as the primitive takes them."""
    real = floating(real)
    imag = imag or filled(F, real.shape, real.dtype, 0)
    require(real.shape == imag.shape, "needs a real and an imaginary part of one shape")
    return stacked([real, imag], real.ndim)


def _with_length(x: Term, axis: int, n: int) -> Term:
    return padded(part(x, axis, 0, n), axis, 0, max(n - x.shape[axis], 0))


def _transformed(F: Builder, z: Term, axis: int, inverse: bool, norm: Norm) -> Term:
    n, result = z.shape[axis], F._fft(z.widened(), axis=axis, inverse=inverse)
    if norm == "ortho":
        result = F.pointwise(lambda x, n: x / n**0.5, result, n=n)
    elif inverse == (norm == "backward"):
        result = result / n
    return result.astype(z.dtype)


@operator("_npx_fft", outputs=lambda op: 2)
def fft(
    F: Builder,
    real: Term,
    imag: Term | None = None,
    *,
    n: int | None = None,
    axis: int = -1,
    inverse: bool = False,
    norm: Norm = "backward",
    half: bool = False,
) -> list[Term]:
    """With `half`, only the frequencies that are not negative."""
    axis = axis_of(real, axis)
    n = real.shape[axis] if n is None else n
    require(n > 0, "needs at least one point")
    z = _transformed(F, _with_length(_pairs(F, real, imag), axis, n), axis, inverse, norm)
    z = part(z, axis, 0, n // 2 + 1) if half else z
    return [z[..., 0], z[..., 1]]


@operator("_npx_irfft")
def irfft(
    F: Builder,
    real: Term,
    imag: Term | None = None,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
) -> Term:
    axis = axis_of(real, axis)
    n = 2 * (real.shape[axis] - 1) if n is None else n
    require(n > 0, "needs at least one point")
    z = _with_length(_pairs(F, real, imag), axis, n // 2 + 1)
    # A negative frequency adds as much to the real part as its positive one.
    once, twice, middle = (
        part(z, axis, *ends) for ends in ((0, 1), (1, (n + 1) // 2), ((n + 1) // 2, None))
    )
    z = _with_length(joined([once, twice * 2, middle], axis), axis, n)
    return _transformed(F, z, axis, True, norm)[..., 0]


@operator("_npx_fftshift")
def fftshift(F: Builder, x: Term, *, axes: Shape | None = None, inverse: bool = False) -> Term:
    for axis in axes_of(x, axes):
        half = x.shape[axis] // 2
        x = roll(F, x, shift=(-half if inverse else half,), axis=(axis,))
    return x
