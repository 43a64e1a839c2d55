"""Position-sensitive pooling of regions, whose bins are moved by learnt offsets."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from .derived import HandDerived
from .upsampling import IMAGE_AXES


@register("_contrib_DeformablePSROIPooling")
class DeformablePooling(HandDerived, OnFloats):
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
    differentiable = ("data", "trans")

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

    def _bins(self, shape: Shape, rois: np.ndarray, trans: Any) -> Iterator[tuple[Any, ...]]:
        """For each bin of each class: its index in the output, the data and `trans`; its sides.

        A side has the share of each pixel, and the slopes of those shares in the move.
        """
        self.require(bool(np.isfinite(rois).all()), "the regions must be finite")
        bins, groups, parts = self.pooled_size, self.group_size, self.part_size or self.pooled_size
        classes = 1 if trans is None else trans.shape[1] // 2
        each = self.output_dim // classes
        for index, (image, *corners) in enumerate(rois.astype(np.float64)):
            self.require(0 <= image < shape[0], f"region {index} names no image")
            rounded = np.trunc(corners + np.copysign(0.5, corners)) + (0, 0, 1, 1)
            starts, ends = (rounded * self.spatial_scale - 0.5).reshape(2, 2)
            lengths = np.maximum(ends - starts, 0.1)
            for kind, i, j in np.ndindex(classes, bins, bins):
                part = (index, slice(2 * kind, 2 * kind + 2), i * parts // bins, j * parts // bins)
                moves = 0 if trans is None else trans[part] * self.trans_std
                firsts = starts + (np.array([j, i]) / bins + moves) * lengths
                outputs = np.arange(kind * each, (kind + 1) * each)
                channels = (outputs * groups + i * groups // bins) * groups + j * groups // bins
                across, down = map(self._side, firsts, lengths, shape[:1:-1])
                yield (index, outputs, i, j), (int(image), channels), part, down, across

    def _side(self, first: float, length: float, size: int) -> np.ndarray:
        count = self.sample_per_part
        positions = first + np.arange(count) * length / (self.pooled_size * count)
        positions = positions[(positions >= -0.5) & (positions <= size - 0.5)]
        found = np.zeros((2, size))
        for position in positions:
            low, part = divmod(min(max(position, 0), size - 1), 1)
            slope = self.trans_std * length * (0 < position < size - 1)
            found[:, int(low)] += 1 - part, -slope
            found[:, min(int(low) + 1, size - 1)] += part, slope
        return found / max(len(positions), 1)

    def numpy(self, data: np.ndarray, rois: np.ndarray, trans: Any = None) -> np.ndarray:
        result = np.zeros((len(rois), self.output_dim, self.pooled_size, self.pooled_size))
        for place, planes, _, down, across in self._bins(data.shape, rois, trans):
            result[place] = down[0] @ data[planes] @ across[0]
        return result

    def numpy_grad(self, g: np.ndarray, data: np.ndarray, rois: Any, trans: Any = None) -> Any:
        g_data = np.zeros(data.shape)
        g_trans = None if trans is None else np.zeros(trans.shape)
        for place, planes, part, down, across in self._bins(data.shape, rois, trans):
            g_data[planes] += g[place][:, None, None] * np.outer(down[0], across[0])
            if g_trans is not None:
                pull = np.tensordot(g[place], data[planes], 1)
                g_trans[part] += down[0] @ pull @ across[1], down[1] @ pull @ across[0]
        return g_data if g_trans is None else (g_data, g_trans)
