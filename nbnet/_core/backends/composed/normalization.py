"""The normalizations and their gradients, as reductions and maps."""

from typing import Any

from ...library.normalization import BatchNorm, BatchNormBackward, LayerNorm, around, normalize
from ...primitives.scalar import primitives as p
from ..layouts import Ref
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
    gamma, beta, *states, _, mean, inverse = _per_channel(*refs)
    _find_statistics(recipe, op, x, gamma, *states, mean, inverse)
    recipe.map(normalize, [x, mean, inverse, gamma, beta], [y])


@implements("_batch_statistics")
def batch_statistics(recipe: Recipe, op: BatchNorm, data: Ref, *refs: Ref) -> None:
    gamma, beta, moving_mean, moving_var, mean, inverse, *terms = _per_channel(*refs)
    [x] = three_axes(op.axis, data)
    _find_statistics(recipe, op, x, gamma, moving_mean, moving_var, mean, inverse)
    recipe.map(lambda m, i, g, b: (m, i * g, b), [mean, inverse, gamma, beta], terms)


def _find_statistics(recipe: Recipe, op: BatchNorm, x: Ref, *per_channel: Ref) -> None:
    gamma, moving_mean, moving_var, mean, inverse = per_channel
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
        count = x.size // gamma.size
        scalars = [eps, momentum, float(count), op.correction(count)]
        results = [mean, inverse, *states]
        recipe.map(_moments_and_states, [guess, sums, squares, *states], results, scalars)
    else:
        states = [moving_mean, moving_var]
        recipe.map(lambda m, v, eps: (m, 1 / p.sqrt(v + eps)), states, [mean, inverse], [eps])


def _moments_and_states(*values: Any) -> tuple[Any, ...]:
    guess, sums, squares, moving_mean, moving_var, eps, momentum, count, correction = values
    shift = sums / count
    mean, variance = guess + shift, p.maximum(squares / count - shift * shift, 0)
    moved = (
        momentum * old + (1 - momentum) * new
        for old, new in ((moving_mean, mean), (moving_var, variance * correction))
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
    inverse = _standardize(recipe, x, mean, std, *recipe.scalars)
    recipe.map(normalize, [x, mean, inverse, gamma, beta], [y])


def _standardize(recipe: Recipe, x: Ref, mean: Ref, std: Ref, eps: Any) -> Ref:
    """Find `mean` and `std` over the axes along which they broadcast. Gives `1 / std`."""
    share, inverse = mean.size / x.size, recipe.scratch(*std.shape)
    recipe.reduce(lambda x, scale: x * scale, [x], [mean], [share])
    recipe.reduce(_deviation, [x, mean], [inverse, std])

    def moments(guess: Any, sums: Any, squares: Any, share: Any, eps: Any) -> tuple[Any, ...]:
        shift = sums * share  # what rounding took from the first sum
        std = p.sqrt(p.maximum(squares * share - shift * shift, 0) + eps)
        return guess + shift, std, 1 / std

    recipe.map(moments, [mean, inverse, std], [mean, std, inverse], [share, eps])
    return inverse


@implements("_layer_norm_backward")
def layer_norm_backward(recipe: Recipe, op: Any, *refs: Ref) -> None:
    g, x, mean, std, dx = three_axes(op.axis, *refs[:2], *refs[3:6])
    gamma, dgamma, dbeta = _per_channel(refs[2], *refs[6:])
    inverse = recipe.scratch(*std.shape)
    recipe.map(lambda std: 1 / std, [std], [inverse])
    _sample_gradients(recipe, [g, x, mean, inverse], gamma, dx, dgamma, dbeta)


def _sample_gradients(recipe: Recipe, inputs: list[Ref], gamma: Ref, *results: Ref) -> None:
    """For statistics that each sample has of its own. `inputs` are those of `_projections`."""
    (_, x, mean, _), (dx, dgamma, dbeta) = inputs, results
    along, total = (recipe.scratch(*mean.shape) for _ in range(2))
    recipe.reduce(_projections, inputs, [dgamma, dbeta])

    def row_sums(g: Any, x: Any, mean: Any, inverse: Any, gamma: Any) -> tuple[Any, Any]:
        return _projections(g * gamma, x, mean, inverse)

    def slope(g: Any, x: Any, mean: Any, inverse: Any, gamma: Any, *rest: Any) -> Any:
        along, total, share = rest
        return (g * gamma - share * (total + (x - mean) * inverse * along)) * inverse

    recipe.reduce(row_sums, [*inputs, gamma], [along, total])
    recipe.map(slope, [*inputs, gamma, along, total], [dx], [mean.size / x.size])


def _in_groups(gamma: Ref, *images: Ref) -> list[Ref]:
    return [x.reshape(x.shape[0], gamma.size, x.size // x.shape[0] // gamma.size) for x in images]


@implements("InstanceNorm", "GroupNorm")
def group_norm(recipe: Recipe, op: Any, data: Ref, *refs: Ref) -> None:
    gamma, beta = _per_channel(*refs[:2])
    x, y = _in_groups(gamma, data, refs[2])
    moments = refs[3:] or [recipe.scratch(*x.shape[:2]) for _ in range(2)]
    mean, std = (each.reshape(*x.shape[:2], 1) for each in moments)
    inverse = _standardize(recipe, x, mean, std, float(op.eps))
    recipe.map(normalize, [x, mean, inverse, gamma, beta], [y])


@implements("_group_norm_backward")
def group_norm_backward(recipe: Recipe, op: Any, head: Ref, *refs: Ref) -> None:
    data, gamma, data_grad, *per_group = refs[-5:]
    g, x, dx = _in_groups(gamma, head, data, data_grad)
    mean, std = (recipe.scratch(*x.shape[:2], 1) for _ in range(2))
    inverse = _standardize(recipe, x, mean, std, float(op.eps))
    gamma, dgamma, dbeta = _per_channel(gamma, *per_group)
    _sample_gradients(recipe, [g, x, mean, inverse], gamma, dx, dgamma, dbeta)
