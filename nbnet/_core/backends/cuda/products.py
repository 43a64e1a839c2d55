"""The operators that are one matrix product, in every type."""

from typing import Any

from ..composed import products as composed
from ..layouts import Ref, Strided, whole
from .recipe import Recipe, implements

implements("FullyConnected", accumulates=True, halves=True)(composed.fully_connected)


@implements("_matmul", "batch_dot", accumulates=True, any_type=True)
def dot(recipe: Recipe, op: Any, lhs: Ref, rhs: Ref, out: Ref) -> None:
    if out.dtype.kind == "f":
        return composed.dot(recipe, op, lhs, rhs, out)
    # cuBLAS takes only floats.
    batch, m, k, n = op.extents(recipe.task.inputs)
    a, b = (recipe.scratch_of(out.dtype, batch, *sizes) for sizes in ((m, k, 1), (1, k, n)))
    left, right = (1, m) if op.transpose_a else (k, 1), (1, k) if op.transpose_b else (n, 1)
    recipe.copy(Strided(lhs, a.shape, (m * k, *left, 0)), whole(a))
    recipe.copy(Strided(rhs, b.shape, (k * n, 0, *right)), whole(b))
    totals = out.reshape(batch, m, 1, n)
    return recipe.reduce(lambda x, y: x * y, [a, b], [totals], (), "sum", recipe.accumulate)
