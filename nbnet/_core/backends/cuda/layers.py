"""What depends on an element's position: counting, and a softmax within lengths."""

import functools
from typing import Any

from ...ir.op import make
from ...library.normalization import around
from ...primitives.indices import checked_lengths
from ...primitives.scalar import primitives as p
from ..composed.softmax import softmax
from ..layouts import Ref
from ..recipe import NoKernel
from .checks import FAR, integers_within
from .language import cuda
from .recipe import Recipe, implements


def _count_up(count: int, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[i] = i


def count_up(recipe: Recipe, out: Ref) -> None:
    recipe.launch(_count_up, out.size, out.size, out)


@implements("_iota", any_type=True)
def iota(recipe: Recipe, op: Any, out: Ref) -> None:
    count_up(recipe, out)


def _positions(recipe: Recipe, *shape: int) -> Ref:
    """0, 1, 2... as floats. Float32 holds them exactly only so far."""
    out = recipe.scratch(*shape)
    if out.size > 1 << 24:
        raise NoKernel
    count_up(recipe, out)
    return out


@implements("softmax", any_type=True)
def softmax_within(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    if not op.use_length:
        raise NoKernel
    recipe.require_floats(data, others[1])
    integers_within(recipe, others[0], 0, FAR, functools.partial(checked_lengths, op))
    before, size, after = around(data.shape, op.axis)
    x, y = (ref.reshape(before, size, after) for ref in (data, others[1]))
    where = [_positions(recipe, 1, size, 1), others[0].reshape(before, 1, after)]

    def masked(x: Any, position: Any, length: Any, scale: Any, rest: Any) -> Any:
        return p.where(position < length, x * scale, rest)

    recipe.map(masked, [x, *where], [y], [float(op.scale), float("-inf")])
    softmax(recipe, make("softmax", axis=1), y, y)  # type: ignore[arg-type]
    recipe.map(masked, [y, *where], [y], [1.0, 0.0])
