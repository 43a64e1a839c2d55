"""Dense layers, normalizations, softmax and loss layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arranging import sliced
from ._indexing import within
from ._registry import converts
from ._writer import NotExportableError, Tensor, Writer, fixed, where

_PASS_THROUGH = ("LinearRegressionOutput", "MAERegressionOutput", "SVMOutput")
LOSS_LAYERS = ("SoftmaxOutput", "LogisticRegressionOutput", *_PASS_THROUGH)  # read no label


@converts("FullyConnected")
def dense(w: Writer, op: Any, data: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if op.flatten or data.ndim == 2:
        rows = data if data.ndim == 2 else data.apply("Flatten", axis=1)
        return rows.apply("Gemm", weight, *([bias] if bias else []), transB=1)
    product = data @ weight.transpose([1, 0])
    return product + bias if bias else product


@converts("BatchNorm", "_contrib_SyncBatchNorm")
def batch_norm(w: Writer, op: Any, data: Tensor, *vectors: Tensor) -> Any:
    gamma, beta, mean, variance = vectors
    if op.fix_gamma:
        gamma = w.constant(np.ones(fixed(gamma.shape[0]), gamma.dtype))
    inverse = 1 / (variance + op.eps).apply("Sqrt")
    if op.axis % data.ndim == 1 and data.dtype == gamma.dtype:
        y = data.apply("BatchNormalization", gamma, beta, mean, variance, epsilon=float(op.eps))
    else:
        centre, scale, shift = (x.along(op.axis, data.ndim) for x in (mean, inverse * gamma, beta))
        y = (data.cast(gamma.dtype) - centre) * scale + shift
    return [y, mean, inverse] if op.output_mean_var else y


def _standardized(x: Tensor, axes: Sequence[int], eps: float) -> list[Tensor]:
    """`x` with mean 0 and spread 1 over `axes`, and the mean and spread that it had."""
    wide = x.cast(np.promote_types(x.dtype, np.float32))
    mean = wide.reduce("Mean", axes)
    centred = wide - mean
    std = ((centred * centred).reduce("Mean", axes) + eps).apply("Sqrt")
    return [(centred / std).cast(x.dtype), mean, std]


@converts("LayerNorm")
def layer_norm(w: Writer, op: Any, data: Tensor, gamma: Tensor, beta: Tensor) -> Any:
    axis = op.axis % data.ndim
    if axis == data.ndim - 1 and not op.output_mean_var:
        return data.apply("LayerNormalization", gamma, beta, epsilon=float(op.eps))
    unit, *statistics = _standardized(data, [axis], op.eps)
    y = unit * gamma.along(axis, data.ndim) + beta.along(axis, data.ndim)
    return [y, *statistics] if op.output_mean_var else y


@converts("InstanceNorm")
def instance_norm(w: Writer, op: Any, data: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    return data.apply("InstanceNormalization", gamma, beta, epsilon=float(op.eps))


@converts("GroupNorm")
def group_norm(w: Writer, op: Any, data: Tensor, gamma: Tensor, beta: Tensor) -> Any:
    unit, *statistics = _standardized(data.reshape([data.size(0), op.num_groups, -1]), [2], op.eps)
    y = (unit * gamma.along(1, 3) + beta.along(1, 3)).reshape(data.sizes())
    return [y, *(each.apply("Squeeze", [2]) for each in statistics)] if op.output_mean_var else y


@converts("L2Normalization")
def l2_normalization(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data / ((data * data).reduce("Sum", op._axes(data.ndim)) + op.eps).apply("Sqrt")


@converts("LRN")
def local_response_norm(w: Writer, op: Any, data: Tensor) -> Tensor:
    """ONNX's own takes only four axes, and a runtime's running sum spreads a NaN."""
    x, reach, others = data.widened(), (op.nsize - 1) // 2, [0] * (data.ndim - 2)
    squares = (x * x).apply("Pad", [0, reach, *others] * 2)
    ends = [(shift, shift - 2 * reach or None) for shift in range(2 * reach + 1)]
    total = w.node("Sum", *(sliced(squares, [slice(None), slice(*each)]) for each in ends))
    return x * (total * (op.alpha / op.nsize) + op.knorm) ** -op.beta


@converts("softmax", "log_softmax", "softmin")
def softmax(w: Writer, op: Any, data: Tensor, length: Tensor | None = None) -> Tensor:
    axis = op.axis % data.ndim
    x = data.cast(np.promote_types(data.dtype, w.results[0].dtype))
    x = x if op.scale == 1 else x * op.scale
    if length is None:
        return x.apply("LogSoftmax" if op.log else "Softmax", axis=axis)
    sizes = data.sizes()
    used = within(w, length.reshape(sizes[:axis] + sizes[axis + 1 :]), sizes[axis])
    used = used.transpose([*range(axis), data.ndim - 1, *range(axis, data.ndim - 1)])
    shares = where(used, x, x.typed(-np.inf)).apply("Softmax", axis=axis)
    return where(used, shares, x.typed(0))


@converts("SoftmaxActivation")
def softmax_activation(w: Writer, op: Any, data: Tensor) -> Tensor:
    return data.apply("Softmax", axis=1 if op.mode == "channel" else -1)


@converts("SoftmaxOutput")
def softmax_output(w: Writer, op: Any, data: Tensor, label: Tensor) -> Tensor:
    if op.multi_output or op.preserve_shape or data.ndim == 2:
        return data.apply("Softmax", axis=1 if op.multi_output else -1)
    return data.apply("Flatten", axis=1).apply("Softmax", axis=1).reshape(data.sizes())


@converts("LogisticRegressionOutput")
def logistic_output(w: Writer, op: Any, data: Tensor, label: Tensor) -> Tensor:
    return data.apply("Sigmoid")


@converts(*_PASS_THROUGH, "MakeLoss", "make_loss", "Dropout")
def unchanged(w: Writer, op: Any, data: Tensor, *label: Tensor) -> Tensor:
    if op.is_seeded():
        raise NotExportableError("with mode='always'")
    return data
