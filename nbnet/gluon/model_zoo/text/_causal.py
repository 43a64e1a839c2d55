"""What models that predict the next token share: generating text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import autograd
from .... import ndarray as nd
from ...._core import ArgumentError
from ....util import is_np_array
from ...block import HybridBlock

_ITS_OWN: Any = object()
_CACHE_STEP = 128  # caches come in few sizes, so that prompts of like lengths share their plans


class CausalModel(HybridBlock):
    """A subclass has `layers`, each with its `attn`, and `hybrid_forward(F, tokens, cache)`.

    That gives logits `(batch, length, vocabulary)`; with a cache, those of the last position only.
    """

    layers: Any
    max_length: int
    end_tokens: Sequence[int] = ()

    def new_cache(self, batch_size: int, capacity: int) -> list[Any]:
        return [layer.attn.new_cache(batch_size, capacity) for layer in self.layers]

    def generate(
        self,
        tokens: Any,
        count: int,
        temperature: float = 0,
        top_k: int | None = None,
        top_p: float | None = None,
        stop_at: int | Sequence[int] | None = _ITS_OWN,
    ) -> Any:
        """The prompts `tokens`, which are `(batch, length)`, followed by up to `count` more.

        Args:
            temperature: 0 always takes the likeliest token. Above 0 it draws one, the more freely
                the higher; `mx.random.seed` makes that repeatable.
            top_k, top_p: draw only among that many likeliest tokens, or among the fewest that
                have that probability together.
            stop_at: a row ends with this token, or one of these, and is then filled up with it.
                It is the model's own end token by default. None never stops early.
        """
        prompt = self._checked(tokens, count)
        choose = _Chooser(temperature, top_k, top_p)
        ends = self.end_tokens if stop_at is _ITS_OWN else [] if stop_at is None else stop_at
        wanted = prompt.shape[1] + count
        cache = self.new_cache(
            len(prompt), min(-(-wanted // _CACHE_STEP) * _CACHE_STEP, self.max_length)
        )
        ctx, pieces, has_ended = cache[0][0].context, [prompt], np.zeros((len(prompt), 1), bool)

        def as_array(values: np.ndarray, follows_numpy: bool) -> Any:
            array = nd.array(values, ctx, "int64")
            return array.as_np_ndarray() if follows_numpy else array

        with autograd.pause():
            while len(pieces) <= count and not has_ended.all():
                logits = self(as_array(pieces[-1], is_np_array()), cache).asnumpy()
                pieces.append(np.where(has_ended, pieces[-1][:, -1:], choose(logits[:, -1])))
                has_ended |= np.isin(pieces[-1], ends)
        return as_array(np.hstack(pieces), getattr(tokens, "_follows_numpy", True))

    def _checked(self, tokens: Any, count: int) -> np.ndarray:
        prompt = tokens.asnumpy() if isinstance(tokens, nd.NDArray) else np.asarray(tokens)
        if prompt.ndim != 2 or not prompt.size:
            raise ArgumentError(
                f"A prompt is (batch, length) with a token or more, not {prompt.shape}."
            )
        if prompt.dtype.kind not in "iuf" or (prompt != prompt.astype(np.int64)).any():
            raise ArgumentError("A prompt holds the numbers of tokens. See text.tokenizer_of.")
        if not 0 <= count <= self.max_length - prompt.shape[1]:
            raise ArgumentError(
                f"This model takes {self.max_length} positions, so it cannot add {count} tokens to "
                f"a prompt of {prompt.shape[1]}."
            )
        return prompt.astype(np.int64)


class _Chooser:
    """From logits `(batch, vocabulary)` to a column of tokens."""

    def __init__(self, temperature: float, top_k: int | None, top_p: float | None) -> None:
        if not temperature >= 0 or not (top_k is None or top_k >= 1):
            raise ArgumentError("temperature cannot be negative, and top_k must be at least 1.")
        if top_p is not None and not 0 < top_p <= 1:
            raise ArgumentError(f"top_p must be above 0 and at most 1, not {top_p}.")
        self.temperature, self.top_k, self.top_p = temperature, top_k, top_p

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        likeliest = logits.argmax(1, keepdims=True)
        if not np.isfinite(np.take_along_axis(logits, likeliest, 1)).all():
            raise ArgumentError(
                "The logits are NaN or infinite. debug.record() finds where that began."
            )
        if self.temperature == 0:
            return likeliest
        order = np.argsort(-logits, 1)[:, : self.top_k]
        ranked = np.take_along_axis(logits, order, 1).astype(np.float64)
        chances = np.exp((ranked - ranked[:, :1]) / self.temperature)
        if self.top_p is not None:
            chances *= chances.cumsum(1) - chances < self.top_p * chances.sum(1, keepdims=True)
        totals = chances.cumsum(1)
        drawn = (
            nd.random.uniform(shape=(len(logits), 1), dtype="float64").asnumpy() * totals[:, -1:]
        )
        return np.take_along_axis(order, (totals <= drawn).sum(1, keepdims=True), 1)
