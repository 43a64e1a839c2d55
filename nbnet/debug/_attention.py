"""An attention's pattern, worked out again from what its step read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core import FLOAT32, Spec, compute
from .._core.operators import (
    Attention,
    Builder,
    CachedAttention,
    Equations,
    Op,
    Operand,
    Term,
    heads_first,
)
from ._captions import short_name

if TYPE_CHECKING:
    from ._step import Step

_PRODUCTS = ("matmul", "batch_dot", "einsum")
_STEPS_TO_PRODUCT = 5  # for a dropout, casts and reshapes


class Sizes(NamedTuple):
    samples: int
    heads: int
    queries: int
    keys: int


class _Weights(Op):
    name = "attention pattern"
    of: Attention

    def infer(self, s: Equations, query: Operand, key: Operand, mask: Operand | None = None) -> Any:
        return (*query.shape[:3], key[2])

    def define(self, F: Builder, query: Term, key: Term, mask: Term | None = None) -> Term:
        return self.of.pattern(F, query, key, mask)[0]


class Fused:
    """Of an attention operator, which never had its weights in memory.

    Attributes:
        is_causal: its queries are the last of its keys.
    """

    def __init__(self, step: "Step") -> None:
        op: Any = step._operator
        self._layout = self._key_layout = op.layout
        query, key, *others = step.reads
        if isinstance(op, CachedAttention):
            written = {write._argument: write for write in step.writes}
            key, self._key_layout, self._masks = written["keys"], "BHLD", []
            self.is_causal, keys = True, int(written["filled"].asnumpy().item())
        else:
            self._masks = others[1:]
            self.is_causal, keys = op.causal, heads_first(op.layout, key.shape)[2]
        self._query, self._key = query, key
        self._op = _Weights(of=Attention(scale=op.scale, causal=self.is_causal))
        samples, heads, queries, _ = heads_first(op.layout, query.shape)
        self.sizes = Sizes(samples, heads, queries, keys)

    def heads(self, sample: int) -> Iterator[np.ndarray]:
        """One `(queries, keys)` at a time, as all of a long sequence's may not fit in memory."""
        samples, heads, queries, keys = self.sizes
        query = self._query.asnumpy().transpose(heads_first(self._layout, range(4)))[sample]
        key = self._key.asnumpy().transpose(heads_first(self._key_layout, range(4)))[sample]
        masks = [np.broadcast_to(each.asnumpy(), self.sizes)[sample] for each in self._masks]
        spec = Spec((1, 1, queries, keys), np.result_type(query.dtype, FLOAT32.dtype))
        for head in range(heads):
            own = query[head], key[head * len(key) // heads, :keys], *(x[head] for x in masks)
            inputs = [np.ascontiguousarray(each[None, None]) for each in own]
            with np.errstate(all="ignore"):
                [weights] = compute(self._op, inputs, [spec])
            yield weights[0, 0]


class SpeltOut:
    """Of a softmax between two products, as older models and most ONNX files have it."""

    is_causal = False  # as far as can be told

    def __init__(self, step: "Step") -> None:
        self._weights = step.writes[0]
        samples, *heads, queries, keys = self._weights.shape
        self.sizes = Sizes(samples, heads[0] if heads else 1, queries, keys)

    def heads(self, sample: int) -> Iterator[np.ndarray]:
        weights = self._weights.asnumpy().reshape(self.sizes)[sample]
        return iter(weights.astype(np.result_type(weights.dtype, FLOAT32.dtype)))


def pattern_of(step: "Step") -> Fused | SpeltOut:
    return SpeltOut(step) if _is_softmax(step) else Fused(step)


def is_attention(step: "Step") -> bool:
    if step.phase != "forward" or step._operator is None or step.error:
        return False
    if _is_softmax(step):  # noted, since a Step that outlives its run forgets who read it
        step._weighs_values = step._weighs_values or _weighs_values(step)
    return step._weighs_values or isinstance(step._operator, Attention | CachedAttention)


def _is_softmax(step: "Step") -> bool:
    op: Any = step._operator
    if "softmax" not in op.name or short_name(op) not in ("softmax", "masked_softmax"):
        return False
    rank = len(step.writes[0].shape)
    return rank in (3, 4) and op.axis in (-1, rank - 1)


def _weighs_values(softmax: "Step") -> bool:
    tensors = [softmax.writes[0]._tensor]
    size = tensors[0].spec.size
    for _ in range(_STEPS_TO_PRODUCT):
        readers = {step for each in tensors for step in each.readers if step.phase == "forward"}
        if any(map(_is_batched_product, readers)):
            return True
        written = (write._tensor for step in readers for write in step.writes[:1])
        tensors = [each for each in written if each.spec.size == size]
    return False


def _is_batched_product(step: "Step") -> bool:
    is_product = step._operator is not None and short_name(step._operator) in _PRODUCTS
    return is_product and all(len(read.shape) >= 3 for read in step.reads)
