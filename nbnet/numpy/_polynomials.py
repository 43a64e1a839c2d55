"""Polynomials, as vectors of coefficients with the highest power first, and sliding products."""

from .._core import ArgumentError
from ._call import Tensor, apply, is_number, tensors
from ._counting import trim_zeros
from ._joining import append


def polyval(p: Tensor, x: Tensor) -> Tensor:
    """The polynomial `p` at `x`."""
    return apply("_npi_polyval", p, x)


def polyadd(a1: Tensor, a2: Tensor) -> Tensor:
    """The sum of two polynomials."""
    return apply("_npx_polyadd", a1, a2)


def polysub(a1: Tensor, a2: Tensor) -> Tensor:
    """The difference of two polynomials."""
    return apply("_npx_polyadd", a1, a2, subtract=True)


def polymul(a1: Tensor, a2: Tensor) -> Tensor:
    """The product of two polynomials, whose leading zeros are dropped."""
    factors = (each.ravel() for each in tensors(a1, a2))
    return convolve(*(append(trim_zeros(x[:-1], "f"), x[-1:]) for x in factors))


def polyint(p: Tensor, m: int = 1, k: Tensor = None) -> Tensor:
    """The `m`th antiderivative. `k` is the constant of every step, or has one for each."""
    if m < 0:
        raise ArgumentError(f"polyint cannot integrate {m} times.")
    constants = [k or 0] if k is None or is_number(k) else k
    is_shared = isinstance(constants, list | tuple) and len(constants) == 1
    [p] = tensors(p)
    for step in range(m):
        p = apply("_npx_polyint", p, constants[0 if is_shared else step])
    return p


def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """A column for each of the first `N` powers of the vector `x`, the highest first."""
    return apply("_npx_vander", x, N=N, increasing=increasing)


def correlate(a: Tensor, v: Tensor, mode: str = "valid") -> Tensor:
    """The dot products of two vectors as one slides along the other.

    `'valid'` keeps the places where they overlap fully, `'full'` those where they do at all, and
    `'same'` as many as the longer has elements.
    """
    return apply("_npx_correlate", a, v, mode=mode)


def convolve(a: Tensor, v: Tensor, mode: str = "full") -> Tensor:
    """As `correlate`, with one of the vectors reversed."""
    return apply("_npx_convolve", a, v, mode=mode)
