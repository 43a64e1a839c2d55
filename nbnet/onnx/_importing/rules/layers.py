"""Normalizations, softmax, dropout and attention."""

from collections.abc import Callable
from typing import Any

from .... import numpy as np
from .... import numpy_extension as npx
from ...._core import UnsupportedError
from ....numpy._call import apply
from ..registry import rule
from ..values import Either, Number, Tensor, cast, is_float
from .arranging import along, on_axis, padded
from .indexing import positions


def _hardmax(x: Any, axis: int) -> Any:
    best = np.expand_dims(np.argmax(x, axis), axis)
    return (best == positions(x.shape[axis], axis, x.ndim)).astype(x.dtype)


def _over_classes(function: Callable[..., Any]) -> Callable[..., Any]:
    def compute(x: Tensor, *, axis: int | None = None, opset: int) -> Any:
        axis = (-1 if opset >= 13 else 1) if axis is None else axis
        if opset >= 13 or axis in (-1, x.ndim - 1):
            return function(x, axis=axis)
        rows = x.reshape((*x.shape[:axis], -1))  # older opsets take all the axes from there on
        return apply("reshape_like", function(rows, axis=-1), x)

    return compute


rule("Softmax")(_over_classes(lambda x, axis: apply("softmax", x, axis=axis)))
rule("LogSoftmax")(_over_classes(lambda x, axis: apply("log_softmax", x, axis=axis)))
rule("Hardmax")(_over_classes(_hardmax))


@rule("BatchNormalization")
def batch_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    var: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Any:
    if not spatial:
        raise UnsupportedError("Statistics for each pixel (spatial=0) are not supported.")
    if not training_mode:
        fixed: dict[str, Any] = {"fix_gamma": False, "use_global_stats": True}
        return apply("BatchNorm", x, scale, bias, mean, var, eps=epsilon, **fixed)
    others = (0, *range(2, x.ndim))
    own_mean, own_var = x.mean(others), x.var(others)
    factor = on_axis(scale / np.sqrt(own_var + epsilon), 1, x.ndim)
    y = (x - on_axis(own_mean, 1, x.ndim)) * factor + on_axis(bias, 1, x.ndim)
    pairs = (mean, own_mean), (var, own_var)
    moved = (cast(old * momentum + new * (1 - momentum), old.dtype) for old, new in pairs)
    return cast(y, x.dtype), *moved


@rule("InstanceNormalization")
def instance_norm(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Any:
    return apply("InstanceNorm", x, scale, bias, eps=epsilon)


def _is_last_axis_only(x: Any, axis: int, *weights: Any) -> bool:
    fits = all(each.shape == x.shape[-1:] and each.dtype == x.dtype for each in weights)
    return fits and axis in (-1, x.ndim - 1)


@rule("LayerNormalization")
def layer_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    outputs: int,
) -> Any:
    bias = np.zeros_like(scale) if bias is None else bias
    if outputs > 1 or stash_type != 1 or not _is_last_axis_only(x, axis, scale, bias):
        return NotImplemented
    return apply("LayerNorm", x, scale, bias, eps=epsilon)


@rule("RMSNormalization")
def rms_norm(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    if stash_type != 1 or not _is_last_axis_only(x, axis, scale):
        return NotImplemented
    return apply("rms_norm", x, scale, eps=epsilon)


@rule("LpNormalization")
def lp_norm(x: Tensor, *, axis: int = -1, p: int = 2) -> Any:
    norm = (np.abs(x) ** p).sum(axis, keepdims=True)
    return x / np.where(norm == 0, 1, norm) ** (1 / p)


@rule("LRN")
def local_response_norm(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Any:
    if size % 2 and x.ndim == 4:
        return apply("LRN", x, nsize=size, alpha=alpha, beta=beta, knorm=bias)
    squares = padded(x * x, [((size - 1) // 2, size // 2), *[(0, 0)] * (x.ndim - 2)])
    sums = sum(along(squares, 1, slice(start, start + x.shape[1])) for start in range(size))
    return x / (bias + alpha / size * sums) ** beta


@rule("Dropout")
def dropout(
    x: Tensor, ratio: Number = 0.5, training_mode: Number = False, *, seed: int = 0, outputs: int
) -> Any:
    """`mx.random.seed` rules the mask, since ONNX fixes no generator for `seed`."""
    if not (training_mode and ratio):
        return (x, np.ones(x.shape, bool)) if outputs > 1 else x
    scales = apply("Dropout", np.ones_like(x), p=ratio, mode="always")
    return x * scales, scales != 0


@rule("Attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor = None,
    *cache: Either,
    scale: float | None = None,
    is_causal: int = 0,
    softcap: float = 0,
    qk_matmul_output_mode: int = 0,
    outputs: int,
    **others: Any,
) -> Any:
    """The plain case as one operator, whose pattern the debugger can show."""
    if cache or outputs > 1 or softcap or others or query.ndim != 4:
        return NotImplemented
    is_short = mask is not None and mask.shape[-1] != key.shape[2]
    # ONNX aligns the first query with the first key, and nbnet the last with the last.
    if is_short or (is_causal and query.shape[2] != key.shape[2]):
        return NotImplemented
    given = {} if mask is None else {"bias" if is_float(mask) else "mask": mask}
    return npx.scaled_dot_product_attention(
        query, key, value, **given, causal=bool(is_causal), scale=scale
    )
