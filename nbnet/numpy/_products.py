"""Sums of products."""

import string
from collections.abc import Sequence
from typing import Any

from .._core import ArgumentError
from ._call import Tensor, apply, is_number
from ._elementwise import multiply
from ._shapes import ravel


def dot(a: Tensor, b: Tensor, out: Any = None) -> Tensor:
    """Sums over the last axis of `a` and the last but one of `b`, or its only one."""
    if is_number(a) or is_number(b):
        return multiply(a, b, out)
    return apply("_np_dot", a, b, out=out)


def matmul(a: Tensor, b: Tensor, out: Any = None) -> Tensor:
    """`a @ b`: products of the matrices in the last two axes. The other axes broadcast."""
    return apply("_npi_matmul", a, b, out=out)


def tensordot(a: Tensor, b: Tensor, axes: Any = 2) -> Tensor:
    """Sums over the last `axes` axes of `a` and the first of `b`, or over two lists of axes."""
    if is_number(axes):
        return apply("_npi_tensordot_int_axes", a, b, axes=axes)
    if len(axes) != 2:
        raise ArgumentError(f"axes must be a number or a pair of lists, not {axes!r:.60}.")
    return apply("_npi_tensordot", a, b, a_axes_summed=axes[0], b_axes_summed=axes[1])


def inner(a: Tensor, b: Tensor) -> Tensor:
    """Sums over the last axis of both."""
    return multiply(a, b) if is_number(a) or is_number(b) else tensordot(a, b, (-1, -1))


def outer(a: Tensor, b: Tensor) -> Tensor:
    """The matrix of each element of `a` times each of `b`."""
    return tensordot(ravel(a), ravel(b), 0)


def vdot(a: Tensor, b: Tensor) -> Tensor:
    """The dot product of the flattened arrays."""
    return tensordot(ravel(a), ravel(b), 1)


def kron(a: Tensor, b: Tensor) -> Tensor:
    """A block for each element of `a`, which is that element times `b`."""
    return apply("_npx_kron", a, b)


def cross(
    a: Tensor, b: Tensor, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor:
    """The cross products of vectors of 3 elements. Of two in the plane, it is just the height."""
    if axis is not None:
        axisa = axisb = axisc = axis
    return apply("_npx_cross", a, b, axisa=axisa, axisb=axisb, axisc=axisc)


def trace(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> Tensor:
    """The sum of a diagonal."""
    return apply("_np_trace", a, offset=offset, axis1=axis1, axis2=axis2, out=out)


def einsum(*operands: Any, out: Any = None, optimize: bool | str = False) -> Tensor:
    """Einstein's summation, as in `einsum('ij,jk->ik', a, b)` or `einsum(a, [0, 1], b, [1, 2])`.

    Operands are multiplied from left to right, or with `optimize` in an order that takes less work.
    """
    if not operands:
        raise ArgumentError("einsum needs subscripts and at least one array.")
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        paired = len(operands) // 2 * 2
        arrays, subscripts = operands[:paired:2], ",".join(map(_letters, operands[1::2]))
        subscripts += "".join(f"->{_letters(result)}" for result in operands[paired:])
    return apply(
        "_npi_einsum", *arrays, subscripts=subscripts, optimize=int(bool(optimize)), out=out
    )


def _letters(labels: Sequence[Any]) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    if not all(label is ... or label in range(len(letters)) for label in labels):
        raise ArgumentError(f"A label of einsum is `...` or from 0 to 51, not one of {labels}.")
    return "".join("..." if label is ... else letters[label] for label in labels)
