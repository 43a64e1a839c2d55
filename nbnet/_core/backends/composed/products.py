"""The operators that are one matrix product."""

from ...library.dense import FullyConnected
from ...primitives.matmul import MatMul, Product
from ..layouts import Axis, Left, Ref, Result, Right
from ..recipe import Recipe, implements


def _matrices(
    recipe: Recipe,
    op: Product,
    refs: tuple[Ref, Ref, Ref],
    ta: bool,
    tb: bool,
    bias: Ref | None = None,
) -> None:
    a, b, c = refs
    batch, m, k, n = op.extents(recipe.task.inputs)
    left = Left(a, Axis((m, 1 if ta else k)), Axis((k, m if ta else 1)), Axis((batch, m * k)))
    right = Right(b, Axis((k, 1 if tb else n)), n, k if tb else 1, Axis((batch, k * n)))
    result = Result(c, Axis((m, n)), Axis((batch, m * n)))
    recipe.multiply(left, right, result, bias, recipe.accumulate)


@implements("_matmul", "batch_dot", accumulates=True)
def dot(recipe: Recipe, op: MatMul, lhs: Ref, rhs: Ref, out: Ref) -> None:
    _matrices(recipe, op, (lhs, rhs, out), op.transpose_a, op.transpose_b)


@implements("FullyConnected", accumulates=True)
def fully_connected(recipe: Recipe, op: FullyConnected, data: Ref, weight: Ref, *rest: Ref) -> None:
    _matrices(recipe, op, (data, weight, rest[-1]), False, True, None if op.no_bias else rest[0])
