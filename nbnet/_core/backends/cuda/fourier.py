"""The Fourier transform, in a pass for each prime factor of the length (Stockham's ordering)."""

import math
from collections.abc import Iterator
from typing import Any

from ...library.normalization import around
from ..layouts import Ref
from .language import F, cuda
from .recipe import Recipe, implements


def _prime_factors(n: int) -> Iterator[int]:
    for factor in range(2, math.isqrt(n) + 1):
        while n % factor == 0:
            yield factor
            n //= factor
    if n > 1:
        yield n


def _roots_of_unity(count: int, sign: int, roots: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        angle = sign * 2 * math.pi * i / count
        roots[2 * i], roots[2 * i + 1] = math.cos(angle), math.sin(angle)


def _join(
    count: int, size: int, after: int, done: int, radix: int, roots: Any, x: Any, y: Any
) -> None:
    """From transforms of length `done`, side by side in a line, to ones `radix` times as long."""
    length = done * radix
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        position = i // after % size
        frequency = position % length
        source = i + (position // length * done + frequency % done - position) * after
        real, imaginary = F(0), F(0)
        for part in range(radix):
            root = 2 * (part * frequency % length * (size // length))
            at = 2 * (source + part * (size // radix) * after)
            real += x[at] * roots[root] - x[at + 1] * roots[root + 1]
            imaginary += x[at] * roots[root + 1] + x[at + 1] * roots[root]
        y[2 * i], y[2 * i + 1] = real, imaginary


@implements("_fft")
def transform(recipe: Recipe, op: Any, data: Ref, out: Ref) -> None:
    _, size, after = around(data.shape[:-1], op.axis)
    radices, roots, count = (
        list(_prime_factors(size)) or [1],
        recipe.scratch(size, 2),
        data.size // 2,
    )
    recipe.launch(_roots_of_unity, size, size, 1 if op.inverse else -1, roots)
    rooms, done = (out, recipe.scratch(*out.shape)), 1
    for number, radix in enumerate(radices, 1):
        target = rooms[(len(radices) - number) % 2]
        recipe.launch(_join, count, count, size, after, done, radix, roots, data, target)
        data, done = target, done * radix
