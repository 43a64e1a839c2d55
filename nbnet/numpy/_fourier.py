"""The functions of `np.fft`."""

from collections.abc import Sequence
from typing import Any

import numpy

from .._core import ArgumentError
from ..context import Context
from ._call import Axes, Tensor, apply
from ._complex import Complex
from ._creation import arange
from ._shapes import shape

Norm = str | None
Sizes = Sequence[int] | None


def _parts(a: Any) -> tuple[Tensor, ...]:
    is_complex = isinstance(a, Complex) or (isinstance(a, numpy.ndarray) and a.dtype.kind == "c")
    return (a.real, a.imag) if is_complex else (a,)


def _transform(a: Any, n: int | None, axis: int, norm: Norm, **which: Any) -> Complex:
    return Complex(*apply("_npx_fft", *_parts(a), n=n, axis=axis, norm=norm or "backward", **which))


def fft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Complex:
    """The discrete Fourier transform along `axis`, once that is cut or padded to `n` points."""
    return _transform(a, n, axis, norm)


def ifft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Complex:
    """The inverse of `fft`."""
    return _transform(a, n, axis, norm, inverse=True)


def rfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Complex:
    """`fft` of real values, at the `n // 2 + 1` frequencies that are not negative."""
    if len(_parts(a)) > 1:
        raise ArgumentError("rfft needs real values. Use fft, or pass the .real part.")
    return _transform(a, n, axis, norm, half=True)


def irfft(a: Any, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    """The inverse of `rfft`: `n` real values, by default twice the frequencies less 2."""
    return apply("_npx_irfft", *_parts(a), n=n, axis=axis, norm=norm or "backward")


def _lengths(a: Any, s: Sizes, axes: Sizes) -> list[tuple[int | None, int]]:
    """The length and the number of each axis."""
    if axes is None:
        axes = range(-len(shape(_parts(a)[0]) if s is None else s), 0)
    if not axes or (s is not None and len(s) != len(axes)):
        raise ArgumentError("A transform needs at least one axis, and in `s` a length for each.")
    return [(None if s is None else s[index], axis) for index, axis in enumerate(axes)]


def fftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Complex:
    """`fft` along each of `axes`, or along all, with the lengths `s`."""
    *others, last = _lengths(a, s, axes)
    result = fft(a, *last, norm)
    for n, axis in others:
        result = fft(result, n, axis, norm)
    return result


def fft2(a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Complex:
    """`fftn` over the last two axes."""
    return fftn(a, s, axes, norm)


def ifftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Complex:
    """The inverse of `fftn`."""
    *others, last = _lengths(a, s, axes)
    result = ifft(a, *last, norm)
    for n, axis in others:
        result = ifft(result, n, axis, norm)
    return result


def ifft2(a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Complex:
    """`ifftn` over the last two axes."""
    return ifftn(a, s, axes, norm)


def rfftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Complex:
    """As `fftn`, with `rfft` along the last of the axes."""
    *others, last = _lengths(a, s, axes)
    result = rfft(a, *last, norm)
    for n, axis in others:
        result = fft(result, n, axis, norm)
    return result


def rfft2(a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Complex:
    """`rfftn` over the last two axes."""
    return rfftn(a, s, axes, norm)


def irfftn(a: Any, s: Sizes = None, axes: Sizes = None, norm: Norm = None) -> Tensor:
    """The inverse of `rfftn`."""
    *others, last = _lengths(a, s, axes)
    for n, axis in others:
        a = ifft(a, n, axis, norm)
    return irfft(a, *last, norm)


def irfft2(a: Any, s: Sizes = None, axes: Sizes = (-2, -1), norm: Norm = None) -> Tensor:
    """`irfftn` over the last two axes."""
    return irfftn(a, s, axes, norm)


def _shifted(x: Any, axes: Axes, inverse: bool) -> Any:
    parts = [apply("_npx_fftshift", each, axes=axes, inverse=inverse) for each in _parts(x)]
    return Complex(*parts) if len(parts) > 1 else parts[0]


def fftshift(x: Any, axes: Axes = None) -> Any:
    """With the frequency 0 moved to the middle of `axes`, or of all axes."""
    return _shifted(x, axes, inverse=False)


def ifftshift(x: Any, axes: Axes = None) -> Any:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, inverse=True)


def fftfreq(n: int, d: float = 1.0, ctx: Context | None = None) -> Tensor:
    """The frequency of each result of `fft`, for `n` points that are `d` apart."""
    return ifftshift(arange(-(n // 2), n - n // 2, ctx=ctx)) / n / d


def rfftfreq(n: int, d: float = 1.0, ctx: Context | None = None) -> Tensor:
    """The frequency of each result of `rfft`."""
    return arange(n // 2 + 1, ctx=ctx) / n / d
