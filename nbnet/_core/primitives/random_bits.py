"""Random numbers that depend only on a seed and an index, so that only the seed need be kept."""

import math

import numpy as np

from ..ir.dtype import FLOAT32, INT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.spec import Shape

# The constants of the SplitMix64 generator (Steele, Lea and Flood, 2014).
INCREMENT, FIRST_MULTIPLIER, SECOND_MULTIPLIER = (
    np.uint64(0x9E3779B97F4A7C15),
    np.uint64(0xBF58476D1CE4E5B9),
    np.uint64(0x94D049BB133111EB),
)
RANDOM_BITS = 24


def random_bits(seed: int, count: int, skip: int = 0) -> np.ndarray:
    """`count` numbers below `2 ** RANDOM_BITS`, starting `skip` into the seed's sequence."""
    z = np.uint64(seed) + np.arange(skip, skip + count, dtype=np.uint64) * INCREMENT
    z = (z ^ (z >> np.uint64(30))) * FIRST_MULTIPLIER
    z = (z ^ (z >> np.uint64(27))) * SECOND_MULTIPLIER
    return z >> np.uint64(64 - RANDOM_BITS)


@register("_seed")
class Seed(Op):
    """A new seed, as one int64."""

    def is_seeded(self) -> bool:
        return True

    def infer(self, s: Equations) -> Shape:
        return (1,)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, INT64)

    def numpy(self, *, seed: int) -> int:
        return seed


@register("_random_bits")
class RandomBits(Op):
    """Whole numbers below `2 ** RANDOM_BITS` as float32, from `skip` into the seed's sequence."""

    shape: Shape
    skip: int = 0
    grad = no_gradient

    def infer(self, s: Equations, seed: Operand) -> Shape:
        s.match(seed, 1)
        return self.shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, FLOAT32)

    def numpy(self, seed: np.ndarray) -> np.ndarray:
        return random_bits(int(seed[0]), math.prod(self.shape), self.skip)
