"""A layer's epilogue, applied to each piece of its result while that is still in the registers."""

import dataclasses

from ...ir.spec import Shape
from ...primitives.convolution import Filters
from ...primitives.epilogue import ExpandedGroups, WithEpilogue
from ..layouts import Axis, Ref, Right, as_image
from ..recipe import NoKernel
from . import depthwise, grouped
from .convolution import depthwise_weight
from .expansion import Expansion
from .native.formulas import Epilogue, can_print
from .native.machine import LANES, THREADS
from .native.pool import MOST_ARGUMENTS
from .recipe import Recipe, implements

_CACHED = 1 << 16  # floats of an image that a core's cache has room for


def _lined_up(ref: Ref, out: Ref) -> str:
    """See `Epilogue.others`. It is empty if `ref` broadcasts in another way."""
    if ref.size == out.size:
        return "all"
    return "one" if ref.size == 1 else "row" if ref.shape[-1] == ref.size else ""


@implements("_with_epilogue")
def with_epilogue(recipe: Recipe, op: WithEpilogue, *refs: Ref) -> None:
    count, inputs, out = len(op.layer.input_names()), recipe.inputs, refs[-1]
    if not can_print(op.expression):
        raise NoKernel
    recipe.inputs, others = inputs[:count], inputs[count:]
    implements.write(recipe, op.layer)
    recipe.inputs, last = inputs, recipe.launches[-1]
    kinds, table = tuple(_lined_up(each, out) for each in others), (out, *others, *recipe.scalars)
    is_short = len(last.arguments) + len(table) <= MOST_ARGUMENTS
    if recipe.takes_epilogue != len(recipe.launches) - 1 or not all(kinds) or not is_short:
        recipe.map(op.expression, [out, *others], [out], recipe.scalars)
        return
    *arguments, tile = last.arguments
    tile = dataclasses.replace(tile, epilogue=Epilogue(op.expression, kinds, len(recipe.scalars)))
    recipe.launches[-1] = last._replace(arguments=(*arguments, tile, *table))


@implements("_expanded_groups")
def expanded_groups(recipe: Recipe, op: ExpandedGroups, *refs: Ref) -> None:
    first, second = op.layers
    (data, weight, *others), (taps, *bias) = op.apart(refs[:-1])
    first_bias = None if first.layer.no_bias else others.pop(0)
    channels, depth = weight.shape[0], data.shape[-1]
    wide = Ref(0, 0, (*data.shape[:-1], channels))  # which is never in memory
    kinds = tuple(_lined_up(each, wide) for each in others)
    if not (can_print(first.expression) and {*kinds} <= {"row", "one"}):
        raise NoKernel
    expansion = Expansion(
        Right(weight, Axis((depth, 1)), channels, depth),
        first_bias,
        Epilogue(first.expression, kinds, len(first.scalars)),
        (None, *others, *map(float, first.scalars)),
    )
    x, y = as_image(data, channels_last=True), as_image(refs[-1], channels_last=True)
    filters, term = second.filters, bias[0] if bias else None
    w = as_image(taps, filters.weight_channels_last)
    if filters.groups == channels:
        depthwise.convolve(
            recipe, x, filters.window, depthwise_weight(recipe, w), term, y, expansion
        )
    else:
        grouped.convolve(recipe, filters, x, w, y, term, expansion)


def can_expand(before: Shape, after: Shape, filters: Filters) -> bool:
    """Whether to join in the 1x1 convolution between these channels-last shapes.

    That pays if its result would not stay in the cores' caches, and a few rows of it do.
    """
    batch, height, breadth, channels = after
    if height * breadth * channels <= _CACHED * THREADS or batch * height < 12 * THREADS:
        return False
    if filters.groups == channels:
        return depthwise.fits_ring(before[-1], breadth, channels, filters.window)
    is_full = 2 * channels > LANES * filters.groups  # smaller groups are joined instead
    return is_full and grouped.suits(filters, channels, (height, breadth), channels)
