"""Softmax and its gradient, as reductions and maps."""

from typing import Any

from ...library.softmax import Softmax, SoftmaxBackward
from ...primitives.scalar import primitives as p
from ..layouts import Ref
from ..recipe import NoKernel, Recipe, implements
from .normalization import three_axes


@implements("softmax", "log_softmax", "softmin")
def softmax(recipe: Recipe, op: Softmax, *refs: Ref) -> None:
    if op.use_length:
        raise NoKernel
    x, y = three_axes(op.axis, *refs)
    peak, total = (recipe.scratch(x.shape[0], 1, x.shape[2]) for _ in range(2))
    recipe.reduce(lambda x: x, [x], [peak], (), "max" if op.scale > 0 else "min")

    def shifted(x: Any, peak: Any, scale: Any) -> Any:
        return (x - peak) * scale

    if op.log:
        recipe.reduce(lambda *a: p.exp(shifted(*a)), [x, peak], [total], [op.scale])
        recipe.map(p.log, [total], [total])
        recipe.map(lambda t, *a: shifted(*a) - t, [total, x, peak], [y], [op.scale])
    else:
        recipe.map(lambda *a: p.exp(shifted(*a)), [x, peak], [y], [op.scale])
        recipe.sum(y, total)
        recipe.map(lambda a, b: a / b, [y, total], [y])


@implements("_softmax_backward", accumulates=True)
def softmax_backward(recipe: Recipe, op: SoftmaxBackward, *refs: Ref) -> None:
    g, y, dx = three_axes(op.axis, *refs)
    total = recipe.scratch(g.shape[0], 1, g.shape[2])

    def slope(g: Any, y: Any, total: Any, scale: Any) -> Any:
        return scale * (g - p.exp(y) * total if op.log else y * (g - total))

    if op.log:
        recipe.sum(g, total)
    else:
        recipe.reduce(lambda a, b: a * b, [g, y], [total])
    recipe.map(slope, [g, y, total], [dx], [op.scale], recipe.accumulate)
