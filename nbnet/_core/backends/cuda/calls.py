"""Kernels in the place of NumPy functions that definitions call."""

import functools
import math
from collections.abc import Callable
from typing import Any

from ...ir.dtype import INT64
from ...primitives.exact import as_type
from ...primitives.indices import checked_indices
from ..layouts import Ref
from ..numpy.kernels import evaluate
from ..recipe import NoKernel, Writer
from .checks import FAR, convert_exactly, integers_within, require
from .recipe import Judge, Recipe, implements

_WRITERS: dict[str, Callable[..., None]] = {}


def stands_for(*routines: str) -> Callable[[Writer], Writer]:
    """Register `write(recipe, *inputs, *outputs, **options)`, with the owner first for a method.

    A routine goes by its path within the library, parts of which are imported only when used.
    """

    def add(write: Writer) -> Writer:
        _WRITERS.update(dict.fromkeys(routines, write))
        return write

    return add


@implements("_numpy_call", "_numpy_draw", any_type=True)
def call(recipe: Recipe, op: Any, *refs: Ref) -> None:
    module = op.routine.__module__.partition(".library.")[2]
    if (write := _WRITERS.get(f"{module}.{getattr(op.routine, '__qualname__', '')}")) is None:
        raise NoKernel
    write(recipe, *[op.owner] * bool(op.owner), *refs, **dict(op.options))


def itself(recipe: Recipe) -> Judge:
    """The function that is being called, with the values under judgement as each of its inputs."""
    op, count = recipe.task.op, len(recipe.inputs)
    return lambda values: evaluate(op, [values] * count, **{"seed": 0} if op.is_seeded() else {})


@stands_for("dot_attention._as_flags")
def as_flags(recipe: Recipe, mask: Ref, out: Ref) -> None:
    require(recipe, lambda x: (x == 0) | (x == 1), mask, itself(recipe))
    recipe.map(lambda x: x, [mask], [out])


@stands_for("softmax._lengths")
def lengths(recipe: Recipe, given: Ref, out: Ref, *, op: Any) -> None:
    recipe.map(lambda x: x, [integers_within(recipe, given, 0, FAR, itself(recipe))], [out])


@stands_for("np.sampling._check")
def check_parameter(recipe: Recipe, values: Ref, out: Ref, *, name: str, rule: str) -> None:
    from ...library.np.sampling import RULES

    require(recipe, RULES[rule], values, itself(recipe))
    recipe.fill(out, 1)


def _rows(x: Ref, count: int) -> list[Ref]:
    return [x.at(row * (x.size // count)).reshape(x.size // count) for row in range(count)]


@stands_for("gather._ravelled")
def ravel(recipe: Recipe, data: Ref, out: Ref, *, op: Any) -> None:
    recipe.fill(total := recipe.scratch_of(INT64, out.size), 0)
    for row, size, step in zip(_rows(data, len(op.shape)), op.sizes(), op.strides(), strict=True):
        judge = functools.partial(checked_indices, op, size=size)
        own = integers_within(recipe, row, 0, size - 1, judge)
        recipe.map(lambda x, step: x * step, [own], [total], [int(step)], True)
    convert_exactly(recipe, total, out, functools.partial(as_type, op.name, dtype=out.dtype))


def _unravel(recipe: Recipe, flat: Ref, sizes: tuple[int, ...], out: Ref) -> None:
    """A negative position counts from the end."""
    for axis, row in enumerate(_rows(out, len(sizes))):
        scalars = [math.prod(sizes[axis + 1 :]), sizes[axis]]
        recipe.map(lambda x, step, size: x / step % size, [flat.reshape(flat.size)], [row], scalars)


@stands_for("gather._unravelled")
def unravel(recipe: Recipe, data: Ref, out: Ref, *, op: Any) -> None:
    most = min(math.prod(op.sizes()), FAR) - 1
    _unravel(recipe, integers_within(recipe, data, 0, most, itself(recipe)), op.sizes(), out)


@stands_for("np.selection._unravelled")
def unravel_as_numpy(recipe: Recipe, data: Ref, out: Ref, *, shape: tuple[int, ...]) -> None:
    size = math.prod(shape)
    _unravel(recipe, integers_within(recipe, data, -size, size - 1, itself(recipe)), shape, out)
