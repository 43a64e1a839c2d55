"""BatchNorm and LayerNorm with their gradients, as reductions and maps."""

from typing import Any

from ...ops.normalization import BatchNorm, BatchNormBackward, LayerNorm, around, normalize
from ...ops.scalar import primitives as p
from ..layouts import (
    Ref,
)
from ..recipe import Recipe, implements


def three_axes(axis: int, *refs: Ref) -> list[Ref]:
    return [ref.reshape(*around(ref.shape, axis)) for ref in refs]


def _per_channel(*refs: Ref) -> list[Ref]:
    return [ref.reshape(1, ref.size, 1) for ref in refs]


def _deviation(x: Any, centre: Any) -> tuple[Any, Any]:
    return x - centre, (x - centre) * (x - centre)


@implements("BatchNorm")
def batch_norm(recipe: Recipe, op: BatchNorm, data: Ref, *refs: Ref) -> None:
    x, y = three_axes(op.axis, data, refs[4])
    gamma, beta, moving_mean, moving_var, _, mean, inverse = _per_channel(*refs)
    eps, momentum = recipe.scalars
    if op.fix_gamma:
        recipe.fill(gamma, 1.0)
    if op.uses_batch:
        # One pass over the data. Measuring from a guess at the mean keeps the variance exact.
        guess, sums, squares = (recipe.scratch(*gamma.shape) for _ in range(3))
        sample = x.reshape(min(x.shape[0], -(-64 // x.shape[2])), *x.shape[1:])
        scale = gamma.size / sample.size
        recipe.reduce(lambda x, scale: x * scale, [sample], [guess], [scale])
        recipe.reduce(_deviation, [x, guess], [sums, squares])
        states = [moving_mean, moving_var]
        scalars = [eps, momentum, float(x.size // gamma.size)]
        results = [mean, inverse, *states]
        recipe.map(_batch_statistics, [guess, sums, squares, *states], results, scalars)
    else:
        states = [moving_mean, moving_var]
        recipe.map(lambda m, v, eps: (m, 1 / p.sqrt(v + eps)), states, [mean, inverse], [eps])
    recipe.map(normalize, [x, mean, inverse, gamma, beta], [y])


def _batch_statistics(*values: Any) -> tuple[Any, ...]:
    guess, sums, squares, moving_mean, moving_var, eps, momentum, count = values
    shift = sums / count
    mean, variance = guess + shift, p.maximum(squares / count - shift * shift, 0)
    moved = (
        momentum * old + (1 - momentum) * new
        for old, new in ((moving_mean, mean), (moving_var, variance))
    )
    return mean, 1 / p.sqrt(variance + eps), *moved


def _projections(g: Any, x: Any, mean: Any, inverse: Any) -> tuple[Any, Any]:
    return g * (x - mean) * inverse, g


@implements("_batch_norm_backward")
def batch_norm_backward(recipe: Recipe, op: BatchNormBackward, *refs: Ref) -> None:
    g, x, dx = three_axes(op.axis, refs[0], refs[1], refs[5])
    gamma, mean, inverse, dgamma, dbeta = _per_channel(*refs[2:5], *refs[6:])
    recipe.reduce(_projections, [g, x, mean, inverse], [dgamma, dbeta])

    def slope(g: Any, x: Any, mean: Any, inverse: Any, gamma: Any, *rest: Any) -> Any:
        dgamma, dbeta, share = rest
        return (g - share * (dbeta + (x - mean) * inverse * dgamma)) * (inverse * gamma)

    if op.uses_batch:
        inputs = [g, x, mean, inverse, gamma, dgamma, dbeta]
        recipe.map(slope, inputs, [dx], [gamma.size / x.size])
    else:
        recipe.map(lambda g, a, b: g * (a * b), [g, inverse, gamma], [dx])
    if op.fix_gamma:
        recipe.fill(dgamma, 0.0)


@implements("LayerNorm")
def layer_norm(recipe: Recipe, op: LayerNorm, data: Ref, *refs: Ref) -> None:
    gamma, beta = _per_channel(*refs[:2])
    x, y, mean, std = three_axes(op.axis, data, *refs[2:])
    share, inverse = 1 / gamma.size, recipe.scratch(*std.shape)
    recipe.reduce(lambda x, scale: x * scale, [x], [mean], [share])
    recipe.reduce(lambda x, mean: _deviation(x, mean)[1], [x, mean], [std])

    def spreads(squares: Any, share: Any, eps: Any) -> tuple[Any, Any]:
        std = p.sqrt(squares * share + eps)
        return std, 1 / std

    recipe.map(spreads, [std], [std, inverse], [share, *recipe.scalars])
    recipe.map(normalize, [x, mean, inverse, gamma, beta], [y])


@implements("_layer_norm_backward")
def layer_norm_backward(recipe: Recipe, op: Any, *refs: Ref) -> None:
    g, x, mean, std, dx = three_axes(op.axis, *refs[:2], *refs[3:6])
    gamma, dgamma, dbeta = _per_channel(refs[2], *refs[6:])
    inverse, along, total = (recipe.scratch(*std.shape) for _ in range(3))
    recipe.map(lambda std: 1 / std, [std], [inverse])
    inputs = [g, x, mean, inverse]
    recipe.reduce(_projections, inputs, [dgamma, dbeta])

    def row_sums(g: Any, x: Any, mean: Any, inverse: Any, gamma: Any) -> tuple[Any, Any]:
        return _projections(g * gamma, x, mean, inverse)

    def slope(g: Any, x: Any, mean: Any, inverse: Any, gamma: Any, *rest: Any) -> Any:
        along, total, share = rest
        return (g * gamma - share * (total + (x - mean) * inverse * along)) * inverse

    recipe.reduce(row_sums, [*inputs, gamma], [along, total])
    recipe.map(slope, [*inputs, gamma, along, total], [dx], [1 / gamma.size])
