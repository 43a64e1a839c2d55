"""Kernels for elementwise operators, copies and reductions."""

from typing import Any

from ...ir.dtype import FLOAT32
from ...library.reduce import Reduction
from ...primitives.plumbing import Fill
from ...primitives.pointwise import Pointwise
from ...primitives.reduce import Reduce
from ..layouts import Ref
from ..recipe import NoKernel, Recipe, implements


@implements(Pointwise, accumulates=True, halves=True)
def pointwise(recipe: Recipe, op: Pointwise, *refs: Ref) -> None:
    updated = [recipe.inputs[index] for index in op.mutated_inputs()]
    if updated and recipe.accumulate:
        raise NoKernel
    results = [*recipe.outputs, *updated]
    recipe.map(op.formula, recipe.inputs, results, recipe.scalars, recipe.accumulate)


@implements("_copy", accumulates=True, any_type=True)
def copy(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    words, odd = divmod(data.size * data.dtype.itemsize, 4)
    if data.dtype in recipe.half_types:
        source, target = data.reshape(data.size), recipe.outputs[0].reshape(data.size)
    elif data.dtype is FLOAT32 or not (recipe.accumulate or odd):
        # Moving a vector changes no bits, so any type can travel as float32.
        source, target = (Ref(*x[:2], (words,)) for x in (data, recipe.outputs[0]))
    else:
        raise NoKernel
    recipe.map(lambda x: x, [source], [target], (), recipe.accumulate)


@implements("_broadcast", "Cast", "amp_cast", accumulates=True, halves=True)
def broadcast(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    recipe.map(lambda x: x, [data], recipe.outputs, (), recipe.accumulate)


@implements("_accumulate", halves=True)
def accumulate(recipe: Recipe, op: Any, total: Ref, share: Ref, out: Ref) -> None:
    recipe.map(lambda a, b: a + b, [total, share], [out])


@implements("_fill", accumulates=True, halves=True)
def fill(recipe: Recipe, op: Fill, out: Ref) -> None:
    recipe.fill(out, recipe.scalars[0], recipe.accumulate)


def kept(op: Any, data: Ref, out: Ref) -> Ref:
    """`out`, with a size of 1 for each axis that the Reduction `op` takes away."""
    axes = op.axes(len(data.shape))
    return out.reshape(*(1 if axis in axes else size for axis, size in enumerate(data.shape)))


@implements("sum", accumulates=True)
def total(recipe: Recipe, op: Reduction, data: Ref, out: Ref) -> None:
    recipe.sum(data, kept(op, data, out), recipe.accumulate)


@implements("_reduce", accumulates=True)
def reduce(recipe: Recipe, op: Reduce, data: Ref, out: Ref) -> None:
    if op.how == "prod" or (recipe.accumulate and op.how != "sum"):
        raise NoKernel
    recipe.reduce(lambda x: x, [data], [out], (), op.how, recipe.accumulate)


@implements("mean")
def mean(recipe: Recipe, op: Reduction, data: Ref, out: Ref) -> None:
    recipe.sum(data, kept(op, data, out))
    recipe.map(lambda x, count: x / count, [out], [out], [float(data.size // out.size)])
