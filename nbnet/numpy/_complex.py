"""Complex arrays, as pairs of real ones. They are what the functions of `np.fft` give."""

from typing import Any

import numpy as np

from .._core import UnsupportedError
from . import _elementwise
from ._call import Tensor, is_number, makes_symbol, tensors, written
from ._creation import zeros_like


class Complex:
    """`real + 1j * imag`, for two arrays or Symbols of one shape.

    It has arithmetic, indexing, `conj`, `sum` and `mean`, and is taken by `np.fft`, `np.abs`,
    `np.angle`, `np.conj`, `np.real` and `np.imag`. Other functions take real arrays only.
    """

    __array_ufunc__ = None  # so that NumPy's numbers leave mixed arithmetic to this class

    def __init__(self, real: Tensor, imag: Tensor) -> None:
        self.real, self.imag = real, imag

    @property
    def shape(self) -> tuple[int, ...]:
        return self.real.shape

    def asnumpy(self) -> np.ndarray:
        """The values, as a complex NumPy array."""
        values = self.real.asnumpy().astype(np.result_type(self.real.dtype, np.complex64))
        values.imag = self.imag.asnumpy()
        return values

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if makes_symbol(self.real) or (dtype is not None and np.dtype(dtype).kind != "c"):
            raise UnsupportedError("This needs real numbers. Pass its .real, .imag or abs().")
        return np.asarray(self.asnumpy(), dtype)

    def __repr__(self) -> str:
        return f"Complex(real={self.real!r}, imag={self.imag!r})"

    def __len__(self) -> int:
        return len(self.real)

    def __getitem__(self, key: Any) -> "Complex":
        return Complex(self.real[key], self.imag[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.real[key], self.imag[key] = _parts(value)

    def conj(self) -> "Complex":
        """With the opposite imaginary part."""
        return Complex(self.real.copy(), -self.imag)

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Complex":
        """See `np.sum`."""
        return Complex(*(x.sum(axis, keepdims=keepdims) for x in (self.real, self.imag)))

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Complex":
        """See `np.mean`."""
        return Complex(*(x.mean(axis, keepdims=keepdims) for x in (self.real, self.imag)))

    def __abs__(self) -> Tensor:
        return _elementwise.hypot(self.real, self.imag)

    def __neg__(self) -> "Complex":
        return Complex(-self.real, -self.imag)

    def __add__(self, other: Any) -> "Complex":
        real, imag = _parts(other)
        return Complex(self.real + real, self.imag + imag)

    def __sub__(self, other: Any) -> "Complex":
        real, imag = _parts(other)
        return Complex(self.real - real, self.imag - imag)

    def __rsub__(self, other: Any) -> "Complex":
        return -self + other

    def __mul__(self, other: Any) -> "Complex":
        if not _is_complex(other):
            return Complex(self.real * other, self.imag * other)
        real, imag = _parts(other)
        return Complex(self.real * real - self.imag * imag, self.real * imag + self.imag * real)

    def __truediv__(self, other: Any) -> "Complex":
        if _is_complex(other):
            return self * (1 / other)
        return Complex(self.real / other, self.imag / other)

    def __rtruediv__(self, other: Any) -> "Complex":
        size = abs(self)  # whose square may overflow
        return self.conj() / size / size * other

    __radd__, __rmul__ = __add__, __mul__


def _is_complex(value: Any) -> bool:
    return isinstance(value, Complex | complex | np.complexfloating)


def _parts(value: Any) -> tuple[Any, Any]:
    if _is_complex(value):
        return value.real, value.imag
    return value, 0 if is_number(value) else zeros_like(value)


def real(val: Any) -> Tensor:
    """The real part, which for a real array is the array itself."""
    return val.real if _is_complex(val) or is_number(val) else tensors(val)[0]


def imag(val: Any) -> Tensor:
    """The imaginary part, which for a real array is 0."""
    return _parts(val)[1]


def conj(x: Any) -> Any:
    """With the opposite imaginary part."""
    return x.conj() if isinstance(x, Complex) else _elementwise.positive(x)


def angle(z: Any, deg: bool = False) -> Tensor:
    """The angle from the positive real axis, in radians or with `deg` in degrees."""
    radians = _elementwise.arctan2(imag(z), real(z))
    return _elementwise.degrees(radians) if deg else radians


def absolute(x: Any, out: Any = None) -> Tensor:
    """The distance from 0."""
    return written(x.__abs__(), out) if isinstance(x, Complex) else _elementwise.absolute(x, out)
