"""Packing a right factor into panels, which a tile reads from start to end."""

import functools

from ..layouts import Axis, Right
from .native.axis import fill_offsets, offset_of
from .native.compile import native, task
from .native.machine import LANES
from .native.raw import Floats, Ints, at, call, prefetch, stack_ints
from .native.square import transpose_square
from .native.tiles import TILES, Tile
from .native.vector import load, store
from .recipe import Recipe

_RUN = 256  # steps of the depth at a time


@native
def pack_panels(
    b: Floats, steps: Ints, depth: int, column: int, columns: int,
    panels: Floats, width: int, size: int,
) -> None:  # fmt: skip
    """`b[steps[k] + j * column]`, as panels `size` apart. The last is filled up with zeros."""
    reads, writes = stack_ints(LANES), stack_ints(LANES)
    whole = columns // width
    for k in range(depth if column == 1 else 0):
        for j in range(0, columns, 16):
            prefetch(b, steps[min(k + 4, depth - 1)] + j)
        for x in range(0, width, LANES):
            source, target = at(b, steps[k] + x), at(panels, k * width + x)
            for panel in range(whole):
                store(target, panel * size, LANES, load(source, panel * width, LANES))
    for k in range(depth if columns % width else 0):
        for x in range(0, width, LANES):
            j = whole * width + x
            value = load(b, steps[k] + j, columns - j if column == 1 else 0)
            store(panels, whole * size + k * width + x, LANES, value)
    for i in range(LANES):
        reads[i], writes[i] = i * column, i * width
    for j in range(0, 0 if column == 1 else columns, LANES):
        source, target = at(b, j * column + steps[0]), at(panels, j // width * size + j % width)
        for k in range(0, depth, LANES):
            goal = at(target, k * width)
            transpose_square(at(source, k), reads, columns - j, goal, writes, depth - k)


@task
def _pack_all(
    lo: int, hi: int, b: Floats, b_batch: Ints, b_depth: Ints, depth: int, column: int,
    columns: int, panels: Floats, width: int, packing: int,
) -> None:  # fmt: skip
    steps = stack_ints(_RUN)
    for item in range(lo, hi):
        batch, number = divmod(item, (columns + width - 1) // width)
        source = at(b, offset_of(b_batch, batch) + number * width * column)
        for k in range(0, depth, _RUN):
            deep, n = min(_RUN, depth - k), min(width, columns - number * width)
            fill_offsets(b_depth, k, deep, steps)
            panel = at(panels, (item * depth + k) * width)
            call(packing, (source, steps, deep, column, n, panel, width, 0))


def packed_once(recipe: Recipe, b: Right, tile: Tile | None = None) -> Right:
    """A copy in panels, for many products to use."""
    depth, width = b.depth.size, (tile or best_tile(b.columns)).width
    count = -(-b.columns // width)
    panels = recipe.scratch(b.batch.size * count, depth, width)
    source = (b.start, b.batch, b.depth, depth, b.column_stride if b.columns > 1 else 1, b.columns)
    recipe.launch(
        _pack_all, panels.shape[0], panels.size, *source, panels, width, pack_panels.address
    )
    batch = Axis((b.batch.size, count * depth * width))
    return Right(panels, Axis((depth, width)), b.columns, depth, batch, is_packed=True)


def packed_weight(recipe: Recipe, weight: Right, tile: Tile) -> Right:
    """For `Recipe.keep`."""
    panels = packed_once(recipe, weight._replace(start=recipe.inputs[0]), tile)
    return panels._replace(start=weight.start)


def packed(recipe: Recipe, b: Right, tile: Tile) -> Right:
    """Kept, if it can be."""
    return (
        recipe.keep(packed_weight, b, tile) if recipe.can_keep(b) else packed_once(recipe, b, tile)
    )


@functools.lru_cache(1024)
def best_tile(columns: int) -> Tile:
    """The one that wastes the fewest lanes. An unusual one has to be worth compiling."""

    def cost(tile: Tile) -> float:
        vectors = max(tile.vectors, 1.1)  # with only one, it waits for its loads
        return -(-columns // tile.width) * vectors * (1 if tile is TILES[0] else 1.08)

    return min(TILES, key=cost)
