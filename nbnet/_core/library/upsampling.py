"""UpSampling: images enlarged by a whole factor."""

import math
from typing import Any, Literal

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import Op, make, register
from ..ir.spec import Shape
from ..primitives.chain_rule import pullback
from ..primitives.terms import Builder, Term

IMAGE_AXES = ("batch", "channels", "height", "width")


@register("UpSampling")
class UpSampling(Op):
    """Images `scale` times as high and wide.

    `nearest` repeats pixels. Further inputs are enlarged to the same size as the first, and then
    joined along the channels or summed. `bilinear` is a Deconvolution of each of `num_filter`
    channels by itself, and takes a weight that should start from the Bilinear initializer.
    """

    scale: int
    num_filter: int = 0
    sample_type: Literal["nearest", "bilinear"]
    multi_input_mode: Literal["concat", "sum"] = "concat"
    num_args: int
    _channels_last: bool = False  # for `nearest` on one input
    hints = ("workspace",)

    def check(self) -> None:
        self.require(self.scale > 0, "scale must be positive")
        if self.sample_type == "nearest":
            self.require(self.num_args > 0, "it needs at least one array")
        else:
            self.require(self.num_filter > 0, "bilinear needs num_filter, the number of channels")

    def input_names(self) -> tuple[str, ...]:
        return ("data", "weight") if self.sample_type == "bilinear" else super().input_names()

    def _deconvolution(self) -> Any:
        return make(
            "Deconvolution",
            kernel=(2 * self.scale - self.scale % 2,) * 2,
            stride=(self.scale,) * 2,
            pad=(self.scale // 2,) * 2,
            num_filter=self.num_filter,
            num_group=self.num_filter,
        )

    def infer(self, s: Equations, *data: Operand) -> Any:
        if self._channels_last:
            batch, height, width, channels = data[0].shape
            return batch, height * self.scale, width * self.scale, channels
        batch, channels, height, width = s.axes(data[0], *IMAGE_AXES)
        height, width = height * self.scale, width * self.scale
        if self.sample_type == "bilinear":
            s.equal(channels, self.num_filter, f"needs num_filter={self.num_filter} channels")
            s.match(data[1], channels, 1, *self._deconvolution().kernel)
            return batch, channels, height, width
        for x in data[1:]:
            s.equal(s.axes(x, *IMAGE_AXES)[0], batch, "needs the same batch size in every input")
            rule = f"cannot enlarge {x[2]}×{x[3]} to {height}×{width} by one whole factor"
            factor = height // x[2] if x[2] else 0
            s.require(x[2] * factor == height and x[3] * factor == width, rule, x[2], x[3])
            if self.multi_input_mode == "sum":
                s.equal(x[1], channels, "needs the same channels in the inputs that it sums")
            else:
                channels = channels + x[1]
        return batch, channels, height, width

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        super().infer_type(s, *inputs)
        if self.sample_type == "bilinear" or self.multi_input_mode == "sum":
            s.floating(inputs[0])

    def numpy(self, *data: np.ndarray) -> np.ndarray:
        if self.sample_type == "bilinear":
            filters, shape = self._deconvolution().as_data_gradient(data[0].shape)
            return filters.data_gradient(data[0], data[1], shape)
        if self._channels_last:
            return data[0].repeat(self.scale, 1).repeat(self.scale, 2)
        factors = [data[0].shape[2] * self.scale // max(x.shape[2], 1) for x in data]
        large = [x.repeat(n, 2).repeat(n, 3) for x, n in zip(data, factors, strict=True)]
        return np.sum(large, 0) if self.multi_input_mode == "sum" else np.concatenate(large, 1)

    def grad(self, F: Builder, g: Term, *data: Term) -> list[Term]:
        if self.sample_type == "bilinear":
            return pullback(F, self._deconvolution(), [g], data, F.wanted)  # type: ignore[return-value]
        if self._channels_last:
            return [_gathered(g, self.scale, data[0].shape, 1)]
        shares, start = [], 0
        for x in data:
            share, channels = g, x.shape[1]
            if self.multi_input_mode == "concat" and len(data) > 1:
                share = F.slice_axis(g, axis=1, begin=start, end=start + channels)
                start += channels
            shares.append(_gathered(share, g.shape[2] // max(x.shape[2], 1), x.shape, 2))
        return shares


def _gathered(g: Term, factor: int, shape: Shape, first_axis: int) -> Term:
    """The sums over squares of `factor` pixels, down and then across, since long rows are quick."""
    for axis in first_axis, first_axis + 1:
        before = math.prod(shape[: axis + 1])
        g = g.reshape((before, factor, -1))
        g = g.sum_to((before, 1, g.shape[2]))
    return g.reshape(shape)
