"""Matrix products, on cuBLAS. A factor whose axes are not plain strides is first copied.

Half types give float32, which is rounded afterwards: left to round, cuBLAS may do so between the
parts of a long sum.
"""

from typing import Any, NamedTuple

from ...ir.dtype import DType
from ...ir.promotion import summed_in
from ..gpus import gpu_for
from ..layouts import Axis, Left, Ref, Result, Right, Strided, strides_of
from ..recipe import as_formula
from .loops import copy, map_strided
from .recipe import Recipe


class Matrices(NamedTuple):
    start: Ref
    batch: Axis
    rows: Axis
    columns: Axis

    def strided(self, like: "Matrices | None" = None) -> Strided:
        """With an axis for each level of `like`, whose axes are of the same sizes."""
        shape, strides = list[int](), list[int]()
        for own, other in zip(self[1:], (like or self)[1:], strict=True):
            levels = own.levels
            if len(levels) == 1:
                sizes, step = [size for size, _ in other.levels], levels[0][1]
                inner = strides_of(sizes)
                levels = [(size, step * below) for size, below in zip(sizes, inner, strict=True)]
            shape += [size for size, _ in levels]
            strides += [stride for _, stride in levels]
        return Strided(self.start, shape, strides)

    def pitch(self, across: Axis, down: Axis) -> int | None:
        """How far apart the lines are, if cuBLAS can take `across` as their contiguous axis."""
        if len(self.batch.levels) > 1 or len(down.levels) > 1 or not across.is_contiguous:
            return None
        pitch = down.levels[0][1] if down.size > 1 else across.size
        return pitch if pitch >= across.size else None

    def transposed(self) -> "Matrices":
        return self._replace(rows=self.columns, columns=self.rows)


def _room_for(recipe: Recipe, x: Matrices, dtype: DType) -> Matrices:
    """Contiguous along the same axis as `x` most nearly is."""
    if x.rows.size > 1 and (x.columns.size == 1 or x.rows.levels[-1][1] < x.columns.levels[-1][1]):
        return _room_for(recipe, x.transposed(), dtype).transposed()
    batch, rows, columns = (axis.size for axis in x[1:])
    start = recipe.scratch_of(dtype, batch, rows, columns)
    return Matrices(start, Axis((batch, rows * columns)), Axis((rows, columns)), Axis((columns, 1)))


def _is_plain(x: Matrices, dtype: DType) -> bool:
    return x.start.dtype == dtype and bool(x.pitch(x.columns, x.rows) or x.pitch(x.rows, x.columns))


def _plain(recipe: Recipe, x: Matrices, dtype: DType) -> Matrices:
    if _is_plain(x, dtype):
        return x
    room = _room_for(recipe, x, dtype)
    copy(recipe, x.strided(), room.strided(x))
    return room


def product(
    recipe: Recipe,
    a: Matrices,
    b: Matrices,
    c: Matrices,
    accumulate: bool = False,
    bias: Ref | None = None,
) -> None:
    """Each may have its own type of float. `bias` is (batch, columns)."""
    dtype = max(a.start.dtype, b.start.dtype, key=lambda each: each.itemsize)
    if dtype.is_half and not (
        a.start.dtype == b.start.dtype and gpu_for(recipe.task.device).multiplies(dtype)
    ):
        dtype = summed_in(dtype)
    with recipe.temporarily():
        a, b, wide = _plain(recipe, a, dtype), _plain(recipe, b, dtype), summed_in(dtype)
        out = c if _is_plain(c, wide) else _room_for(recipe, c, wide)
        _gemm(recipe, a, b, out, accumulate and out is c)
        adds = accumulate and out is not c
        if bias is not None:
            batch, rows, columns = (axis.size for axis in c[1:])
            terms = Matrices(bias, Axis((batch, columns)), Axis((rows, 0)), Axis((columns, 1)))
            both, plus = [out.strided(c), terms.strided(c)], as_formula(lambda x, y: x + y, 2, 0)
            map_strided(recipe, plus, both, [c.strided()], (), adds)
        elif out is not c:
            copy(recipe, out.strided(c), c.strided(), adds)


def _gemm(recipe: Recipe, a: Matrices, b: Matrices, c: Matrices, accumulate: bool) -> None:
    if not c.pitch(c.rows, c.columns):  # cuBLAS writes a column at a time
        a, b, c = b.transposed(), a.transposed(), c.transposed()

    def described(x: Matrices) -> tuple[Any, ...]:
        pitch = x.pitch(x.rows, x.columns)
        return pitch is None, x.start, pitch or x.pitch(x.columns, x.rows), x.batch.levels[0][1]

    sizes = (c.batch.size, c.rows.size, c.columns.size, a.columns.size)
    recipe.launch(None, 1, *sizes, accumulate, *described(a), *described(b), *described(c)[1:])


def multiply(
    recipe: Any, a: Left, b: Right, c: Result, bias: Ref | None = None, accumulate: bool = False
) -> None:
    left = Matrices(a.start, a.batch, a.rows, a.depth)
    right = Matrices(b.start, b.batch, b.depth, Axis((b.columns, b.column_stride)))
    result = Matrices(c.start, c.batch, c.rows, Axis((b.columns, 1)))
    product(recipe, left, right, result, accumulate, bias)
