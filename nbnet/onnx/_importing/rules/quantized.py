"""Quantized operators. Their products are summed in float64, where they are exact."""

from typing import Any

from .... import numpy as np
from ..registry import rule
from ..values import Tensor, cast, highest, lowest, type_with_code
from .arranging import along, on_axis
from .windows import convolve


def _spread(values: Any, x: Any, axis: int, block_size: int = 0) -> Any:
    """A scale or a zero point for the whole, for each slice or for each block, shaped for `x`."""
    if block_size:
        return along(np.repeat(values, block_size, axis), axis, slice(x.shape[axis]))
    if values.size == 1:
        return values.reshape(())
    return on_axis(values, axis, x.ndim) if values.ndim == 1 else values


def _centred(x: Any, zero: Any, axis: int) -> Any:
    return x.astype("float64") - (0 if zero is None else _spread(zero, x, axis).astype("float64"))


def _saturated(steps: Any, zero: Any) -> Any:
    shifted = np.rint(steps).astype("float64") + zero.astype("float64")
    return np.clip(shifted, lowest(zero), highest(zero)).astype(zero.dtype)


@rule("QuantizeLinear")
def quantize(
    x: Tensor, scale: Tensor, zero: Tensor = None, *, axis: int = 1, block_size: int = 0,
    output_dtype: int = 0, precision: int = 0, saturate: int = 1,
) -> Any:  # fmt: skip
    """`saturate` concerns only 8-bit floats, which are refused."""
    if zero is None:
        zero = np.zeros(scale.shape, type_with_code(output_dtype) if output_dtype else "uint8")
    work = type_with_code(precision) if precision else scale.dtype
    scale, zero = (_spread(each, x, axis, block_size) for each in (scale, zero))
    return _saturated(cast(x, work) / cast(scale, work), zero)


@rule("DequantizeLinear")
def dequantize(
    x: Tensor, scale: Tensor, zero: Tensor = None, *, axis: int = 1, block_size: int = 0,
    output_dtype: int = 0,
) -> Any:  # fmt: skip
    steps = x.astype("float32")
    if zero is not None:
        steps = steps - _spread(zero, x, axis, block_size).astype("float32")
    y = steps * _spread(scale, x, axis, block_size)
    return cast(y, type_with_code(output_dtype) if output_dtype else scale.dtype)


@rule("MatMulInteger")
def integer_matmul(a: Tensor, b: Tensor, a_zero: Tensor = None, b_zero: Tensor = None) -> Any:
    return (_centred(a, a_zero, -2) @ _centred(b, b_zero, -1)).astype("int32")


@rule("ConvInteger")
def integer_convolve(
    x: Tensor, w: Tensor, x_zero: Tensor = None, w_zero: Tensor = None, **how: Any
) -> Any:
    return np.rint(convolve(_centred(x, x_zero, 1), _centred(w, w_zero, 0), **how)).astype("int32")


@rule("QLinearMatMul")
def quantized_matmul(
    a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor,
    scale: Tensor, zero: Tensor,
) -> Any:  # fmt: skip
    sums = integer_matmul(a, b, a_zero, b_zero).astype("float64")
    factor = _spread(a_scale, a, -2) * _spread(b_scale, b, -1) / _spread(scale, sums, -2)
    return _saturated(sums * factor, _spread(zero, sums, -2))


@rule("QLinearConv")
def quantized_convolve(
    x: Tensor, x_scale: Tensor, x_zero: Tensor, w: Tensor, w_scale: Tensor, w_zero: Tensor,
    scale: Tensor, zero: Tensor, bias: Tensor = None, **how: Any,
) -> Any:  # fmt: skip
    sums = integer_convolve(x, w, x_zero, w_zero, **how)
    sums = sums if bias is None else sums + on_axis(bias, 1, x.ndim)
    return _saturated(sums.astype("float64") * (x_scale * _spread(w_scale, x, 1) / scale), zero)
