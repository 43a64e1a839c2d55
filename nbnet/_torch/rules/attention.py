"""Attention and recurrent layers."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from ... import autograd
from ... import numpy as np
from ... import numpy_extension as npx
from ...numpy._call import Tensor, apply
from ._registry import RULES, rule


@rule("scaled_dot_product_attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor,
    dropout: float,
    is_causal: bool,
    *,
    scale: float | None,
    enable_gqa: bool,
) -> Tensor:
    if is_causal and query.shape[-2] != key.shape[-2]:  # PyTorch lines up the first query and key
        mask, is_causal = np.tri(query.shape[-2], key.shape[-2], dtype=bool), False
    arrays, leading = [query, key, value, mask], query.shape[:-2]
    is_usual = query.ndim == key.ndim == value.ndim == 4 and query.shape[0] == key.shape[0]
    if is_usual and not enable_gqa:
        is_usual = key.shape[1] == value.shape[1] and query.shape[1] >= key.shape[1]
    if not is_usual:
        leading = _common([each.shape[:-2] for each in arrays[:3]])
        arrays = [None if x is None else _in_four_axes(x, leading) for x in arrays]
    query, key, value, mask = arrays
    hiding = {"mask" if mask is None or mask.dtype == bool else "bias": mask}
    with autograd.train_mode() if dropout else contextlib.nullcontext():
        result = npx.scaled_dot_product_attention(
            query, key, value, causal=is_causal, dropout=dropout, scale=scale, **hiding
        )
    return result if is_usual else np.reshape(result, (*leading, *result.shape[-2:]))


def _common(shapes: Sequence[Sequence[Any]]) -> tuple[Any, ...]:
    rank = max(map(len, shapes))
    return tuple(map(max, *((1,) * (rank - len(each)) + tuple(each) for each in shapes)))


def _in_four_axes(x: Tensor, leading: tuple[Any, ...]) -> Tensor:
    last = ((1, 1) + x.shape)[-2:]
    x = x if x.shape == (*leading, *last) else np.broadcast_to(x, (*leading, *last))
    return np.reshape(x, (math.prod(leading[:-1]), math.prod(leading[-1:]), *last))


def _recurrent(mode: str) -> Any:
    def run(
        x: Tensor,
        states: Any,
        weights: Sequence[Tensor],
        has_biases: bool,
        layers: int,
        dropout: float,
        is_training: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> list[Tensor]:
        states = states if mode == "lstm" else [states]
        size, width = states[-1].shape[-1], weights[1].shape[1]
        matrices = [np.ravel(each) for each in weights if each.ndim == 2]
        biases = [each for each in weights if each.ndim == 1]
        if not has_biases:
            biases = [np.zeros(2 * layers * (1 + bidirectional) * weights[0].shape[0], x.dtype)]
        output, *last = apply(
            "RNN",
            np.swapaxes(x, 0, 1) if batch_first else x,
            np.concatenate([*matrices, *biases]),
            *states,
            mode=mode,
            state_size=size,
            **({} if size == width else {"projection_size": width}),
            num_layers=layers,
            bidirectional=bidirectional,
            p=dropout if is_training else 0,
            state_outputs=True,
        )
        return [np.swapaxes(output, 0, 1) if batch_first else output, *last]

    return run


RULES.update({f"{x}.input": _recurrent(x) for x in ("lstm", "gru", "rnn_tanh", "rnn_relu")})
