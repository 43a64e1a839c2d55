"""The one stream from which each random operator draws a seed when it is pushed."""

import random

generator = random.Random()


def draw_seed() -> int:
    return generator.getrandbits(53)  # kernels receive scalars as float64
