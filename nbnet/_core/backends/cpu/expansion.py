"""A 1x1 convolution whose rows are made as the convolution in groups after it needs them."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..layouts import Ref, Right
from .native.formulas import Epilogue
from .native.machine import THREADS
from .panels import best_tile, packed
from .recipe import Recipe


class Expansion(NamedTuple):
    weight: Right
    bias: Ref | None
    epilogue: Epilogue
    table: Sequence[Any]

    def arguments(self, recipe: Recipe) -> tuple[Any, ...]:
        """Its depth, panels, their size, bias and tile; and its table, after that one's length."""
        tile, depth = best_tile(self.weight.columns), self.weight.depth.size
        panels = packed(recipe, self.weight, tile).start
        tile = dataclasses.replace(tile, epilogue=self.epilogue)
        return depth, panels, depth * tile.width, self.bias, tile, len(self.table), *self.table


def parts_of(rows: int) -> int:
    """Each part of an output makes the rows at its ends again, so there are few."""
    return THREADS * max(1, min(4, rows // (32 * THREADS)))
