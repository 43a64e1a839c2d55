"""UpSampling: images enlarged by a whole factor."""

import math
from typing import Any, Literal

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, make, register
from ..primitives.terms import Builder, Term

IMAGE_AXES = ("batch", "channels", "height", "width")


def axes_with_pixels(s: Equations, data: Operand) -> tuple[Dim, ...]:
    """Those of a batch of images, for an operator that has no value for an empty one."""
    *_, height, width = axes = s.axes(data, *IMAGE_AXES)
    s.require(height.value != 0 and width.value != 0, "needs images that are not empty")
    return axes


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

    def is_whole(self) -> bool:
        return self.sample_type == "nearest" and self.num_args == 1  # which has a kernel

    def define(self, F: Builder, *data: Term) -> Term:
        if self.sample_type == "bilinear":
            is_empty = not F.results[0].size
            return F.full(F.results[0], 0) if is_empty else F.apply(self._deconvolution(), *data)[0]
        if self._channels_last:
            return _enlarged(data[0], self.scale, 1)
        large = [_enlarged(x, F.results[0].shape[2] // max(x.shape[2], 1), 2) for x in data]
        if len(large) == 1:
            return large[0]
        return F.add_n(*large) if self.multi_input_mode == "sum" else F.Concat(*large, dim=1)


def _enlarged(x: Term, factor: int, first_axis: int) -> Term:
    """Across and then down, so that the gradient first sums long rows, which is quick."""
    for axis in first_axis + 1, first_axis:
        before, after = math.prod(x.shape[: axis + 1]), math.prod(x.shape[axis + 1 :])
        shape = (*x.shape[:axis], x.shape[axis] * factor, *x.shape[axis + 1 :])
        x = x.reshape((before, 1, after)).broadcast_to((before, factor, after)).reshape(shape)
    return x
