"""The one stream from which each random operator draws a seed when it is pushed."""

import random

from .scopes import thread

generator = random.Random()


def draw_seed() -> int:
    journal = thread.scopes.journal
    return next_seed() if journal is None else journal.draw_seed()


def next_seed() -> int:
    return generator.getrandbits(53)  # kernels receive scalars as float64
