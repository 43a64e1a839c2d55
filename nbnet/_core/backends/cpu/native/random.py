"""The random bits of a seed and an index, as their NumPy version gives them."""

from typing import SupportsInt

from llvmlite import ir

from ....primitives.random_bits import FIRST_MULTIPLIER, INCREMENT, RANDOM_BITS, SECOND_MULTIPLIER
from .code import Code, Numbers, Word
from .lanes import I32, I64, Lanes, splat
from .vector import generated


def threshold_for(p: float) -> int:
    return int(p * 2**RANDOM_BITS)


def _random_bits(code: Code, seed: Word, index: Word) -> ir.Value:
    """A vector of int32, from `index` into the seed's sequence on."""
    builder, words = code.builder, ir.VectorType(I64, code.lanes)

    def each(number: SupportsInt) -> ir.Value:
        return words([int(number)] * code.lanes)

    first = splat(builder, (seed + index * int(INCREMENT)).value, code.lanes)
    z = builder.add(first, words([lane * int(INCREMENT) % 2**64 for lane in range(code.lanes)]))
    for shift, multiplier in (30, FIRST_MULTIPLIER), (27, SECOND_MULTIPLIER):
        z = builder.mul(builder.xor(z, builder.lshr(z, each(shift))), each(multiplier))
    return builder.trunc(builder.lshr(z, each(64 - RANDOM_BITS)), ir.VectorType(I32, code.lanes))


@generated
def drop_some(
    code: Code, x: Numbers, y: Numbers, length: Word, seed: Word, skip: Word, threshold: Word,
    scale: Lanes,
) -> None:  # fmt: skip
    """Dropout of `length` elements, whose mask starts `skip` into the seed's sequence."""
    builder = code.builder
    for lane, count in code.vectors(0, length, together=2):
        least = splat(builder, builder.trunc(threshold.value, I32), code.lanes)
        is_kept = builder.icmp_signed(">=", _random_bits(code, seed, skip + lane), least)
        value = (x + lane).load(count)
        (y + lane).store(value * value.choose(is_kept, code.fitted(scale), 0), count)
