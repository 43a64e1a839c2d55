"""Scaled dot-product attention, with and without a cache of keys and values."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dtype import BOOL, INT64
from ..ir.equations import Equations, Operand
from ..ir.errors import ArgumentError, IndexRangeError
from ..ir.op import Op, register, underived
from ..ir.promotion import summed_in
from ..ir.spec import Spec
from ..primitives.chain_rule import pullback
from ..primitives.matmul import PRODUCT_SPEEDUP
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term
from .defined import operator
from .dropout import dropped

Layout = Literal["BHLD", "BLHD"]


def heads_first(layout: Layout, items: Sequence[Any]) -> tuple[Any, ...]:
    """Batch, heads, length and width, from one of each in `layout`. It is its own inverse."""
    batch, first, second, width = items
    return (batch, first, second, width) if layout == "BHLD" else (batch, second, first, width)


class _Attending(Op):
    scale: float | None = None
    layout: Layout = "BHLD"

    def factor(self, width: int) -> float:
        return 1 / math.sqrt(width or 1) if self.scale is None else self.scale

    def _match(self, s: Equations, query: Operand, key: Operand, value: Operand) -> tuple[Any, ...]:
        """The batch, the heads, the queries and the keys; and the shape of the output."""

        def axes(x: Operand, *named: tuple[str, Any]) -> tuple[Any, ...]:
            return heads_first(self.layout, s.match(x, **dict(heads_first(self.layout, named))))

        names = ("samples", "heads", "positions", "features")
        batch, heads, queries, width = axes(query, *((name, None) for name in names))
        _, groups, keys, _ = axes(key, *zip(names, (batch, None, None, width), strict=True))
        *_, out_width = axes(value, *zip(names, (batch, groups, keys, None), strict=True))
        rule = f"cannot share {groups} heads of keys among {heads} heads of queries"
        s.require(groups > 0 and heads % groups == 0, rule, groups, heads)
        shape = heads_first(self.layout, (batch, heads, queries, out_width))
        return batch, heads, queries, keys, shape

    def _heads_first(self, x: Term) -> Term:
        return x.transpose(*heads_first(self.layout, range(4)))

    def _scores(self, F: Builder, query: Term, key: Term) -> Term:
        """`query` is in the operator's layout, and `key` has its heads first."""
        query = self._heads_first(query).widened()
        (batch, heads, queries, width), (_, groups, keys, _) = query.shape, key.shape
        grouped = query.reshape((batch, groups, heads // groups * queries, width))
        scores = F._matmul(grouped, key.widened(), transpose_b=True) * self.factor(width)
        return scores.reshape((batch, heads, queries, keys))

    def _mixed(self, weights: Term, value: Term) -> Term:
        (batch, heads, queries, keys), (_, groups, _, width) = weights.shape, value.shape
        mixed = weights.reshape((batch, groups, heads // groups * queries, keys)) @ value.widened()
        return self._heads_first(mixed.reshape((batch, heads, queries, width)))

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        keys = heads_first(self.layout, inputs[1].shape)[2]
        return (inputs[0].size + outputs[0].size) * max(keys, PRODUCT_SPEEDUP) // PRODUCT_SPEEDUP


def _up_to(F: Builder, scores: Term, first: Term | int) -> Term:
    """Without the keys that come after each query, of which the first is at position `first`."""
    queries, keys = (F.iota(size) for size in scores.shape[2:])
    is_seen = F.broadcast_lesser_equal(keys, queries.reshape((-1, 1)) + first)
    return _without(F, scores, is_seen)


def _without(F: Builder, scores: Term, is_seen: Term) -> Term:
    seen = is_seen.astype(scores.dtype)
    return F.pointwise(lambda x, seen: p.where(seen, x, -math.inf), scores, seen)


def _shares(F: Builder, scores: Term) -> tuple[Term, Term]:
    """A softmax that gives zeros where no key is seen, and the logarithm of its divisor."""
    if not scores.shape[-1]:
        return scores, F.full(Spec((*scores.shape[:-1], 1), scores.dtype), math.inf)
    peak = F.pointwise(lambda x: p.where(x == -math.inf, 0, x), F.BlockGrad(scores.max(-1)))
    powers = F.exp(scores - peak)
    total = powers.sum(-1)
    log_total = F.pointwise(lambda x, peak: p.where(x == 0, math.inf, peak + p.log(x)), total, peak)
    return F.pointwise(p.over_norm, powers, total), log_total


@register("scaled_dot_product_attention")
class Attention(_Attending):
    """`softmax(query @ key.T * scale + mask) @ value`, for each head of each sample.

    The arrays are `(batch, heads, length, width)`, or under the layout BLHD `(batch, length,
    heads, width)`. `key` and `value` may have fewer heads, each shared by a run of the queries'.
    `scale` is `1 / sqrt(width)` by default. With `use_mask`, `mask` broadcasts to `(batch, heads,
    queries, keys)`: floats are added to the scores, and otherwise 0 hides a key. With `causal`,
    the last query sees all the keys, and each earlier one a key less. A query that sees none gives
    zeros. `p` is the dropout on the weights, in training.
    """

    causal: bool = False
    use_mask: bool = False
    p: float = 0
    mode_dependent = True

    def check(self) -> None:
        self.require(0 <= self.p < 1, f"the dropout p must be at least 0 and below 1, not {self.p}")

    def is_seeded(self) -> bool:
        return self.training and self.p > 0

    def input_names(self) -> tuple[str, ...]:
        return self.declared_inputs()[: 3 + self.use_mask]

    def output_names(self) -> tuple[str, ...]:
        return ("output", "log_sums", "seed")[: 2 + self.is_seeded()]

    def visible_outputs(self) -> int:
        return 1

    def infer(
        self,
        s: Equations,
        query: Operand,
        key: Operand,
        value: Operand,
        mask: Operand | None = None,
    ) -> list[Any]:
        *scores, shape = self._match(s, query, key, value)
        if mask is not None:
            rule = "needs a mask that broadcasts to (batch, heads, queries, keys)"
            s.require(mask.ndim <= 4, rule)
            for size, wanted in zip(mask[::-1], scores[::-1], strict=False):
                s.require(size == 1 or size == wanted, rule, size, wanted)
        return [shape, tuple(scores[:3]), (1,)][: len(s.outs)]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs[:3], s.out)
        s.floating(inputs[0])
        for out, dtype in zip(s.outs[1:], (summed_in(inputs[0].dtype), INT64), strict=False):
            s.set_type(out, dtype)

    def pattern(self, F: Builder, query: Term, key: Term, mask: Term | None) -> tuple[Term, Term]:
        """The weights, as `(batch, heads, queries, keys)`, and the logarithms of their sums."""
        scores = self._scores(F, query, self._heads_first(key))
        if mask is not None and mask.dtype.kind == "f":
            added = mask.astype(scores.dtype)
            scores = F.pointwise(lambda x, m: p.where(m == -math.inf, m, x + m), scores, added)
        elif mask is not None:
            scores = _without(F, scores, mask.astype(BOOL))
        queries, keys = scores.shape[2:]
        return _shares(F, _up_to(F, scores, keys - queries) if self.causal else scores)

    def define(
        self, F: Builder, query: Term, key: Term, value: Term, mask: Term | None = None
    ) -> list[Term]:
        weights, log_sums = self.pattern(F, query, key, mask)
        seeds = [F._seed()] if self.is_seeded() else []
        weights = dropped(F, weights, seeds[0], self.p) if seeds else weights
        return [self._mixed(weights, self._heads_first(value)), log_sums, *seeds]

    def grad(self, F: Builder, g: Term, *inputs: Term) -> Any:
        if self.use_mask and F.wanted[3] and inputs[3].dtype.kind == "f":
            return NotImplemented  # a learnt bias needs the whole matrix
        return F._attention_backward(g, *inputs, *F.outputs, forward=self)


@register("_attention_backward")
class AttentionBackward(Op):
    """The gradients of query, key and value, from the head and all that `forward` took and gave."""

    num_args: int
    forward: Attention
    has_kernel = True

    def apart(self, inputs: Sequence[Any]) -> tuple[Any, Sequence[Any], Sequence[Any]]:
        count = 1 + len(self.forward.input_names())
        return inputs[0], inputs[1:count], inputs[count:]

    def output_names(self) -> tuple[str, ...]:
        return ("query_grad", "key_grad", "value_grad")

    def infer(self, s: Equations, *inputs: Operand) -> list[Any]:
        return [each.shape for each in inputs[1:4]]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs[:4], *s.outs)

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        head, own, (_, _, *seed) = self.apart(inputs)
        wanted = [index < 3 for index in range(len(own))]
        shares = pullback(F, self.forward, [head], own, wanted, [None, None, *seed])
        return [share or F.full(spec, 0) for share, spec in zip(shares, F.results, strict=False)]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return 3 * self.forward.work(inputs[1:], inputs)


def _as_flags(mask: np.ndarray) -> np.ndarray:
    if (wrong := mask[(mask != 0) & (mask != 1)]).size:
        raise ArgumentError(
            f"An attention mask has 1 for a key that is seen and 0 for one that is hidden, not "
            f"{wrong[0]}. What is to be added to the scores goes in `bias`."
        )
    return mask


@operator("_attention_mask")
def attention_mask(F: Builder, mask: Term, bias: Term | None = None) -> Term:
    """A user's mask of 0s and 1s and any bias, as the one mask of the attention."""
    if mask.dtype.kind == "f":  # which other libraries would add, so it had better be checked
        mask = F.call(_as_flags, [mask], Spec(mask.shape, BOOL))
    return mask.astype(BOOL) if bias is None else _without(F, bias, mask.astype(BOOL))


def checked_room(filled: np.ndarray, *, count: int, capacity: int) -> np.ndarray:
    if not 0 <= filled.item() <= capacity - count:
        raise IndexRangeError(
            f"The cache has room for {capacity} positions. It holds {filled.item()}, and was given "
            f"{count} more. Make it longer."
        )
    return filled


@register("cached_attention")
class CachedAttention(_Attending):
    """Causal attention over all the keys and values so far, to which it adds the new ones.

    `keys` and `values` are `(batch, heads, capacity, width)`, and `filled` is one int64 that says
    how many positions they hold. All three are changed in place, so the shapes stay the same from
    step to step. The other inputs are those of `scaled_dot_product_attention`.
    """

    has_kernel = True
    grad = underived  # it would have to reach the earlier calls that filled the cache

    def mutated_inputs(self) -> tuple[int, ...]:
        return (3, 4, 5)

    def infer(
        self,
        s: Equations,
        query: Operand,
        key: Operand,
        value: Operand,
        keys: Operand,
        values: Operand,
        filled: Operand,
    ) -> Any:
        batch, _, queries, count, shape = self._match(s, query, key, value)
        s.equal(queries, count, "needs a new key for each query")
        groups = heads_first(self.layout, key.shape)[1]
        s.match(keys, samples=batch, heads=groups, positions=None, features=key[3])
        s.match(values, samples=batch, heads=groups, positions=keys[2], features=value[3])
        s.match(filled, 1)
        return shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs[:3], s.out)
        s.same_type(*inputs[3:5])
        s.floating(inputs[0])
        s.floating(inputs[3])
        s.set_type(inputs[5], INT64)

    def define(self, F: Builder, query: Term, key: Term, value: Term, *cache: Term) -> list[Term]:
        *stored, filled = cache
        count, capacity = heads_first(self.layout, key.shape)[2], stored[0].shape[2]
        first = F.call(checked_room, [filled], filled.spec, count=count, capacity=capacity)
        places = F.iota(capacity) - first

        def extended(old: Term, new: Term) -> Term:
            """What lies beyond the new rows becomes 0, since it may be anything."""
            moved = F.take(self._heads_first(new).astype(old.dtype), places, axis=2, mode="clip")
            column = places.astype(summed_in(old.dtype)).reshape((-1, 1))
            return F.pointwise(_old_or_new, column, old.widened(), moved.widened(), count=count)

        keys, values = (extended(*each) for each in zip(stored, (key, value), strict=True))
        scores = self._scores(F, query, keys.astype(query.widened().dtype))
        weights, _ = _shares(F, _up_to(F, scores, first))
        return [self._mixed(weights, values.astype(weights.dtype)), keys, values, first + count]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return inputs[0].size * inputs[3].shape[2]


def _old_or_new(place: Any, old: Any, new: Any, count: Any) -> Any:
    return p.where(place < 0, old, p.where(place < count, new, 0))
