"""Position-sensitive pooling of regions, whose bins are moved by learnt offsets."""

import itertools
import math
from typing import Any

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape, Spec
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from .bins import Sparse, crossed, pooled, side, stacked
from .regions import group_of_each_bin, own_images, rounded
from .upsampling import IMAGE_AXES


@register("_contrib_DeformablePSROIPooling")
class DeformablePooling(OnFloats):
    """`PSROIPooling` from interpolated samples, with each bin moved unless `no_trans`.

    `trans` is `(regions, 2 * classes, part_size, part_size)`: moves across and down, in units of
    `trans_std` times the region's size. The output channels are divided among the classes.
    """

    spatial_scale: float
    output_dim: int
    group_size: int
    pooled_size: int
    part_size: int = 0
    sample_per_part: int = 1
    trans_std: float = 0.0
    no_trans: bool = False

    def check(self) -> None:
        sizes = (self.output_dim, self.group_size, self.pooled_size, self.sample_per_part)
        self.require(min(*sizes, self.part_size + 1) > 0, "sizes must be positive")

    def input_names(self) -> tuple[str, ...]:
        return ("data", "rois", "trans")[: 3 - self.no_trans]

    def infer(
        self, s: Equations, data: Operand, rois: Operand, trans: Operand | None = None
    ) -> tuple[Any, ...]:
        regions, _ = s.match(rois, regions=None, numbers=5)
        needed, parts = self.output_dim * self.group_size**2, self.part_size or self.pooled_size
        s.equal(s.axes(data, *IMAGE_AXES)[1], needed, f"needs {needed} channels")
        if trans is not None:
            moves = s.match(trans, regions=regions, moves=None, height=parts, width=parts)[1]
            fits = moves.value is None or (moves > 0 and 2 * self.output_dim % moves.value == 0)
            rule = "needs two moves for each class, and classes that divide output_dim"
            s.require(fits and (moves.value or 0) % 2 == 0, rule, moves)
        return regions, self.output_dim, self.pooled_size, self.pooled_size

    def _moves(self, trans: Term) -> Term:
        """Those of each bin, as `(2, regions, classes, bins)`."""
        (regions, moves, parts, _), bins = trans.shape, self.pooled_size
        by_part = trans.widened().reshape((regions, moves // 2, 2, parts * parts))
        own = trans.F.constant(group_of_each_bin(bins, int(parts)))
        return by_part[..., own].transpose(2, 0, 1, 3) * self.trans_std

    def _sides(self, firsts: np.ndarray, lengths: np.ndarray, size: int) -> list[Sparse]:
        """The shares of the pixels, and their slopes as a bin moves by its region's size."""
        count, firsts = self.sample_per_part, firsts.reshape(-1, 1)
        lengths = lengths.repeat(len(firsts) // max(len(lengths), 1))[:, None]
        positions = firsts + np.arange(count) * lengths / (self.pooled_size * count)
        is_near = (positions >= -0.5) & (positions <= size - 0.5)
        rows, held = is_near.nonzero()[0], positions[is_near].clip(0, size - 1)
        weight, part = 1 / is_near.sum(1)[rows], held % 1
        slope = weight * lengths[rows, 0] * ((held > 0) & (held < size - 1))
        pairs = (weight * (1 - part), weight * part), (-slope, slope)
        return [side(rows, held, shares, (len(firsts), size)) for shares in pairs]

    def matrix(self, sizes: Shape, rois: np.ndarray, moves: np.ndarray) -> Sparse:
        """With `trans`, the slopes in a move across, down and both follow below."""
        (count, groups, height, width), (_, _, classes, _), bins = (
            sizes,
            moves.shape,
            self.pooled_size,
        )
        images = own_images(self, rois, count // classes)[:, None] * classes + np.arange(classes)
        planes = (images[..., None] * groups + group_of_each_bin(bins, self.group_size)).ravel()
        corners = rounded(rois[:, 1:].astype(np.float64)) + (0, 0, 1, 1)
        starts, ends = (corners * self.spatial_scale - 0.5).T.reshape(2, 2, -1, 1, 1)
        lengths = np.maximum(ends - starts, 0.1)
        places = np.indices((bins, bins))[::-1].reshape(2, 1, 1, -1) / bins
        across, down = map(
            self._sides, starts + (places + moves) * lengths, lengths, (width, height)
        )
        pairs = list(itertools.product(down, across))[: 1 if self.no_trans else 4]
        return stacked([crossed(*pair, planes, count * groups) for pair in pairs], math.prod(sizes))

    def define(self, F: Builder, data: Term, rois: Term, trans: Term | None = None) -> Term:
        data, bins = data.widened(), self.pooled_size**2
        still = Spec((2, rois.shape[0], 1, bins), data.dtype)
        moves = F.full(still, 0) if trans is None else self._moves(trans)
        shape, each = moves.shape[1:], self.output_dim // moves.shape[2]
        planes = data.reshape((data.shape[0] * shape[1], each, self.group_size**2, *data.shape[2:]))
        terms = 1 if trans is None else 4
        found = pooled(F, self, planes, terms * math.prod(shape), rois, moves)
        found = found.reshape((terms, *shape, each))
        if trans is None:
            return found[0].mT
        # Nearby, the result is linear in each move. These zeros give it its gradients in them.
        x, y = ((moves - F.BlockGrad(moves))[axis, ..., None] for axis in (0, 1))
        return (found[0] + x * found[1] + y * (found[2] + x * found[3])).mT
