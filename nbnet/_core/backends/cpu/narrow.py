"""Dense layers whose weights are in a half type or int8, or which take a single row.

With few rows, as in generating text, the time goes on reading the weights, so they are read as
they are stored. For more rows, they become float32 a block at a time.
"""

from ...ir.dtype import BOOL, FLOAT32, INT8
from ...ir.op import Op
from ...library.dense import FullyConnected
from ...library.int8 import Int8Dense
from ..composed.products import fully_connected
from ..layouts import Axis, Left, Ref, Result, Right
from ..recipe import NoKernel
from .native.compile import helper, task
from .native.machine import LANES
from .native.raw import Floats, address_of, at, floats, prefetch
from .native.stored import STORED
from .native.vector import fill, load, load_bfloat16, load_float16, load_int8, sum_of, times_plus
from .recipe import Recipe, implements

FEW_ROWS = 8
UNITS = 4  # whose weights are read side by side
_STREAMED = 1 << 16  # the least float32 weight that a single row reads this way
_WIDENED = 1 << 19  # weights that are made float32 at a time


@helper
def _weights(row: Floats, kind: int, k: int, count: int):  # type: ignore[no-untyped-def]
    if kind == 0:
        return load(row, k, count)
    if kind == 1:
        return load_bfloat16(row, k, count)
    return load_float16(row, k, count) if kind == 2 else load_int8(row, k, count)


@helper
def _four_products(  # type: ignore[no-untyped-def]
    x: Floats, start: int, step: int, kind: int, size: int, front: int, back: int
):
    """Lanes of the products of `x[front:back]` with the four rows from the address `start` on."""
    w0, w1 = floats(start), floats(start + step)
    w2, w3 = floats(start + 2 * step), floats(start + 3 * step)
    s0 = s1 = s2 = s3 = fill(0)
    for k in range(front, back, LANES):
        for line in range(0, UNITS * LANES * size, 64):  # the next four rows, in their order
            prefetch(floats(start + UNITS * (step + k * size) + line), 0)
        count = LANES if k + LANES <= back else back - k
        v = load(x, k, count)
        s0 = times_plus(_weights(w0, kind, k, count), v, s0)
        s1 = times_plus(_weights(w1, kind, k, count), v, s1)
        s2 = times_plus(_weights(w2, kind, k, count), v, s2)
        s3 = times_plus(_weights(w3, kind, k, count), v, s3)
    return s0, s1, s2, s3


@helper
def _rows_by_weights(
    lo: int, hi: int, xs: Floats, rows: int, depth: int, weights: int, kind: int, size: int,
    scales: Floats, groups: int, bias: Floats, ys: Floats, units: int,
) -> None:  # fmt: skip
    step, group = depth * size, depth // groups
    for item in range(lo, hi):
        unit = min(item * UNITS, units - UNITS)  # the last item overlaps the one before
        for row in range(rows):
            x, y, start = at(xs, row * depth), at(ys, row * units + unit), weights + unit * step
            if kind == 3:
                t0 = t1 = t2 = t3 = fill(0)
                for g in range(groups):
                    s = _four_products(x, start, step, 3, 1, g * group, g * group + group)
                    scale = at(scales, unit * groups + g)
                    t0, t1 = times_plus(s[0], scale[0], t0), times_plus(s[1], scale[groups], t1)
                    t2 = times_plus(s[2], scale[2 * groups], t2)
                    t3 = times_plus(s[3], scale[3 * groups], t3)
            else:
                t0, t1, t2, t3 = _four_products(x, start, step, kind, size, 0, depth)
            totals = sum_of(t0), sum_of(t1), sum_of(t2), sum_of(t3)
            for j in range(item * UNITS - unit, UNITS):
                y[j] = totals[j] + bias[unit + j] if address_of(bias) else totals[j]


@task
def _by_narrow_weights(
    lo: int, hi: int, xs: Floats, rows: int, depth: int, weights: int, kind: int,
    scales: Floats, groups: int, bias: Floats, ys: Floats, units: int,
) -> None:  # fmt: skip
    # With a constant for its type, each gets a loop of its own.
    if kind == 0:
        _rows_by_weights(lo, hi, xs, rows, depth, weights, 0, 4, scales, groups, bias, ys, units)
    elif kind == 1:
        _rows_by_weights(lo, hi, xs, rows, depth, weights, 1, 2, scales, groups, bias, ys, units)
    elif kind == 2:
        _rows_by_weights(lo, hi, xs, rows, depth, weights, 2, 2, scales, groups, bias, ys, units)
    else:
        _rows_by_weights(lo, hi, xs, rows, depth, weights, 3, 1, scales, groups, bias, ys, units)


def _dense(recipe: Recipe, weight: Ref, scales: Ref | None, has_bias: bool) -> None:
    with recipe.in_float32(weight):
        x, bias, y = recipe.inputs[0], recipe.inputs[-1] if has_bias else None, recipe.outputs[0]
        recipe.require_floats(x, y)
        units, depth = weight.shape
        rows, kind = x.size // depth, STORED.index(weight.dtype.name)
        if rows > FEW_ROWS or units < UNITS or recipe.accumulate:
            return _in_blocks(recipe, x.reshape(rows, depth), weight, scales, bias, y)
        stored = (weight, kind, scales, scales.shape[1] if scales else 1)
        work = weight.size * rows // 2
        return recipe.launch(
            _by_narrow_weights, -(-units // UNITS), work, x, rows, depth, *stored, bias, y, units
        )


def _in_blocks(
    recipe: Recipe, x: Ref, weight: Ref, scales: Ref | None, bias: Ref | None, y: Ref
) -> None:
    (rows, depth), units = x.shape, weight.shape[0]
    most = max(_WIDENED // depth // 64, 1) * 64
    for unit in range(0, units, most):
        count = min(most, units - unit)
        with recipe.temporarily():
            block = weight.at(unit * depth).reshape(count, depth)
            if scales is None:
                wide = recipe.wide(block)
            else:
                groups = scales.shape[1]
                wide = recipe.scratch(count * groups, depth // groups)
                factors = scales.at(unit * groups).reshape(count * groups, 1)
                recipe.map(lambda a, b: a * b, [block.reshape(*wide.shape), factors], [wide])
            recipe.multiply(
                Left(x, Axis((rows, depth)), Axis((depth, 1))),
                Right(wide, Axis((depth, 1)), count, depth),
                Result(y.at(unit), Axis((rows, units))),
                bias and bias.at(unit),
                recipe.accumulate,
            )


@implements("FullyConnected", accumulates=True, halves=True)
def dense(recipe: Recipe, op: FullyConnected, data: Ref, weight: Ref, *rest: Ref) -> None:
    streams = data.size == weight.shape[1] and weight.size >= _STREAMED and not recipe.accumulate
    if weight.dtype.is_half or (streams and weight.shape[0] >= UNITS):
        _dense(recipe, weight, None, not op.no_bias)
    else:
        fully_connected(recipe, op, data, weight, *rest)


@implements("int8_dense", accumulates=True, any_type=True)
def int8_dense(recipe: Recipe, op: Int8Dense, data: Ref, codes: Ref, scales: Ref, *_: Ref) -> None:
    _dense(recipe, codes, scales, not op.no_bias)


@implements("Cast", any_type=True)
def from_bytes(recipe: Recipe, op: Op, data: Ref, out: Ref) -> None:
    if data.dtype not in (INT8, BOOL) or out.dtype is not FLOAT32:
        raise NoKernel
    recipe.map(lambda x: x, [data._replace(dtype=INT8)], [out])
