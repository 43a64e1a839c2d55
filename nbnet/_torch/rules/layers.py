"""Linear layers, embeddings, normalizations and dropout."""

import math
from collections.abc import Sequence
from typing import Any

from ... import autograd
from ... import numpy as np
from ..._core import as_dtype
from ...numpy._call import Tensor, apply
from ._registry import cast, like, lined_up, rule, without_gradient
from .indexing import scatter_reduce
from .shapes import view


def _or_filled(given: Tensor, size: Any, value: float, x: Tensor) -> Tensor:
    return np.full((size,), value, x.dtype) if given is None else given


@rule("linear")
def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if weight.ndim == 1:
        return np.matmul(x, weight) if bias is None else np.matmul(x, weight) + bias
    settings = {"num_hidden": weight.shape[0], "no_bias": bias is None, "flatten": False}
    return apply("FullyConnected", x, weight, bias, **settings)


@rule("embedding")
def embedding(
    weight: Tensor, x: Tensor, padding: int, scales_by_frequency: bool, sparse: bool
) -> Tensor:
    rows, width = weight.shape
    found = apply("Embedding", x, weight, input_dim=rows, output_dim=width)
    if (padding < 0 and not scales_by_frequency) or not autograd.is_recording():
        return found
    fixed = without_gradient(found)
    if scales_by_frequency:
        counts = np.sum(np.expand_dims(x, -1) == np.ravel(x), -1, keepdims=True)
        found = fixed + (found - fixed) / counts.astype(found.dtype)
    return np.where(np.expand_dims(x, -1) == padding, fixed, found)


@rule("_embedding_bag", "_embedding_bag_forward_only")
def embedding_bag(weight: Tensor, x: Tensor, starts: Tensor, *settings: Any) -> list[Tensor]:
    by_frequency, mode, sparse, factors, has_end, padding = settings
    rows = embedding(weight, x, padding, by_frequency, sparse)
    rows = rows if factors is None else rows * np.expand_dims(factors, 1)
    count = starts.shape[0] - has_end
    bags = np.searchsorted(starts, np.arange(x.shape[0], dtype=starts.dtype), "right") - 1
    bags = np.where(x == padding, like(count, bags), bags)  # a further bag, which is dropped
    bags = np.broadcast_to(np.expand_dims(bags, 1), rows.shape)
    empty = np.zeros((count + 1, weight.shape[1]), weight.dtype)
    how = ("sum", "mean", "amax")[mode]
    return [scatter_reduce(empty, 0, bags, rows, how, include_self=False)[:count]]


@rule("native_dropout")
def dropout(x: Tensor, chance: float, is_training: bool | None) -> list[Tensor]:
    if is_training is False or not chance:
        return [x]
    mode = "training" if autograd.is_training() else "always"
    return [x * 0 if chance == 1 else apply("Dropout", x, p=chance, mode=mode)]


def _by_rows(x: Tensor, shape: Sequence[int], normalize: Any, *weights: Tensor) -> Tensor:
    """`normalize` knows only the last axis."""
    if len(shape) == 1:
        return normalize(x, *weights)
    rows = view(x, (*["same"] * (x.ndim - len(shape)), math.prod(shape)))
    return view(normalize(rows, *map(np.ravel, weights)), (*["same"] * (rows.ndim - 1), *shape))


@rule("layer_norm")
def layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor, bias: Tensor, eps: float, cudnn: bool
) -> Tensor:
    size = math.prod(shape)
    weights = _or_filled(weight, size, 1, x), _or_filled(bias, size, 0, x)
    return _by_rows(x, shape, lambda *arrays: apply("LayerNorm", *arrays, eps=eps), *weights)


@rule("rms_norm")
def rms_norm(x: Tensor, shape: Sequence[int], weight: Tensor, eps: float | None) -> Tensor:
    eps = float(as_dtype(x.dtype).limits.eps) if eps is None else eps
    weight = _or_filled(weight, math.prod(shape), 1, x)
    return _by_rows(x, shape, lambda *arrays: apply("rms_norm", *arrays, eps=eps), weight)


def _scaled_and_shifted(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    x = x if weight is None else x * lined_up(weight, 1, x.ndim)
    return x if bias is None else x + lined_up(bias, 1, x.ndim)


@rule("group_norm")
def group_norm(
    x: Tensor, groups: int, weight: Tensor, bias: Tensor, eps: float, cudnn: bool
) -> Tensor:
    """nbnet's has a weight for each group, and PyTorch's one for each channel."""
    neutral = np.ones((groups,), x.dtype), np.zeros((groups,), x.dtype)
    unit = apply("GroupNorm", x, *neutral, num_groups=groups, eps=eps)
    return _scaled_and_shifted(unit, weight, bias)


@rule("batch_norm_in_place")
def batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    is_training: bool,
    momentum: float,
    eps: float,
) -> list[Tensor]:
    """Its last two results are the states, which it has moved in place."""
    size, data = mean.shape[0], x
    weights = [_or_filled(weight, size, 1, mean), _or_filled(bias, size, 0, mean), mean, variance]
    if not is_training and mean.dtype.itemsize < 4:
        weights = [each.astype("float32") for each in weights]
    if x.dtype != weights[0].dtype:
        data = x.astype(weights[0].dtype)
    settings: dict[str, Any] = {"eps": eps, "momentum": 1 - momentum, "fix_gamma": False}
    if is_training:
        with autograd.train_mode():
            y = apply("BatchNorm", data, *weights, _unbiased=True, **settings)
    else:
        y = apply("BatchNorm", data, *weights, use_global_stats=autograd.is_training(), **settings)
    return [cast(y, x.dtype), None, None, mean, variance]


@rule("_native_batch_norm_legit_no_training")
def fixed_batch_norm(
    x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, var: Tensor, momentum: float, eps: float
) -> list[Tensor]:
    return batch_norm(x, weight, bias, mean, var, False, momentum, eps)


@rule("batch_norm")
def refused_batch_norm(*args: Any) -> Tensor:
    """Only as the call that PyTorch fails on: traces have the other forms."""
    return batch_norm(*args[:8])[0]


def _standardized(x: Tensor, axes: tuple[int, ...], eps: float) -> list[Tensor]:
    """With the mean, the inverse deviation and the variance, which keep their axes."""
    x = x if x.dtype.itemsize >= 4 else x.astype("float32")
    mean = np.mean(x, axes, keepdims=True)
    variance = np.mean(np.square(x - mean), axes, keepdims=True)
    inverse = apply("rsqrt", variance + eps)
    return [(x - mean) * inverse, mean, inverse, variance]


@rule("_native_batch_norm_legit.no_stats")
def stateless_batch_norm(
    x: Tensor, weight: Tensor, bias: Tensor, is_training: bool, momentum: float, eps: float
) -> list[Tensor]:
    unit, *statistics = _standardized(x, (0, *range(2, x.ndim)), eps)
    return [_scaled_and_shifted(unit, weight, bias), *map(np.ravel, statistics)]


@rule("_native_batch_norm_legit_functional")
def batch_norm_with_new_states(x: Tensor, weight: Tensor, bias: Tensor, *rest: Any) -> list[Tensor]:
    *states, is_training, momentum, eps = rest
    if not is_training:
        return batch_norm(x, weight, bias, *rest)
    y, mean, inverse, variance = stateless_batch_norm(x, weight, bias, True, momentum, eps)
    count = x.shape[0] * math.prod(x.shape[2:])
    pairs = zip(states, (mean, variance * count / (count - 1)), strict=True)
    moved = (
        cast(without_gradient(new), old.dtype) * momentum + old * (1 - momentum)
        for old, new in pairs
    )
    return [y, mean, inverse, *moved]


@rule("native_layer_norm")
def layer_norm_with_statistics(x: Tensor, shape: Sequence[int], *rest: Any) -> list[Tensor]:
    statistics = _standardized(x, tuple(range(x.ndim - len(shape), x.ndim)), rest[-1])
    return [layer_norm(x, shape, *rest, False), *statistics[1:3]]  # type: ignore[call-arg]


@rule("native_group_norm")
def group_norm_with_statistics(x: Tensor, weight: Tensor, bias: Tensor, *rest: Any) -> list[Tensor]:
    batch, _, _, groups, eps = rest
    statistics = _standardized(np.reshape(x, (batch, groups, -1)), (2,), eps)[1:3]
    return [
        group_norm(x, groups, weight, bias, eps, False),
        *(np.squeeze(y, 2) for y in statistics),
    ]
