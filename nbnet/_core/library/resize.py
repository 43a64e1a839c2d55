"""Resizing images. Each method mixes the rows, and the columns, by a band of weights."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ..ir.dim import Extent
from ..ir.equations import Equations, Operand
from ..ir.op import register
from ..ir.spec import Shape
from ..primitives.floats import OnFloats
from ..primitives.terms import Builder, Term
from .bands import Method
from .upsampling import IMAGE_AXES


class _Resize(OnFloats):
    def target(self, height: Any, width: Any, like: Sequence[Any] = ()) -> Sequence[Any]:
        raise NotImplementedError

    def method(self) -> Method:
        raise NotImplementedError

    def resized(
        self, s: Equations, data: Operand, like: Sequence[Extent] = ()
    ) -> tuple[Extent, ...]:
        batch, channels, height, width = s.axes(data, *IMAGE_AXES)
        target = self.target(height, width, like)
        rule = f"cannot resize {height}×{width} to {target[0]}×{target[1]}"
        for size in (height, width, *target):
            s.require(getattr(size, "value", size) is None or size > 0, rule, size)
        return batch, channels, *target

    def define(self, F: Builder, data: Term, *like: Term) -> Term:
        def down(x: Term, new: int) -> Term:
            size = x.shape[-2]
            return x if size == new else F._mix_rows(x, method=self.method(), size=size, new=new)

        def across(x: Term, new: int) -> Term:
            columns = x.reshape((math.prod(x.shape[:-1]), x.shape[-1])).mT
            return down(columns, new).mT.reshape((*x.shape[:-1], new))

        x, (height, width) = data.widened(), F.results[0].shape[2:]
        # Transposing comes where the images are small.
        if height > x.shape[2]:
            return down(across(x, width), height)
        return across(down(x, height), width)


@register("_contrib_AdaptiveAvgPooling2D")
class AdaptiveAvgPooling(_Resize):
    """Average pooling with windows that give `output_size`: a side, or a height and a width."""

    output_size: Shape = ()

    def check(self) -> None:
        self.require(len(self.output_size) <= 2, "output_size is a side, or a height and a width")

    def target(self, height: Any, width: Any, like: Sequence[Any] = ()) -> Shape:
        return ((self.output_size or (1,)) * 2)[:2]

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return self.resized(s, data)

    def define(self, F: Builder, data: Term, *like: Term) -> Term:
        is_global = F.results[0].shape[2:] == (1, 1)
        return data.mean(2, 3) if is_global else super().define(F, data)

    def method(self) -> Method:
        return "mean"


@register("_contrib_BilinearResize2D")
class BilinearResize(_Resize):
    """Images resized by linear interpolation, to a size that `mode` chooses.

    `size` takes `height` and `width`, or the scales where they are given. `odd_scale` scales an
    odd size n as `(n - 1) * scale + 1`. `like` takes the size of a second input. The others move
    each size by at most 1. `align_corners` lines up the corner pixels' centres, not their edges.
    """

    height: int = 1
    width: int = 1
    scale_height: float | None = None
    scale_width: float | None = None
    mode: Literal[
        "size", "odd_scale", "like", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"
    ] = "size"
    align_corners: bool = True

    def check(self) -> None:
        scaled = None not in (self.scale_height, self.scale_width)
        self.require(scaled or self.mode != "odd_scale", "odd_scale needs both scales")

    def input_names(self) -> tuple[str, ...]:
        return ("data", "like") if self.mode == "like" else ("data",)

    def target(self, height: Any, width: Any, like: Sequence[Any] = ()) -> Sequence[Any]:
        if self.mode == "like":
            return like
        return [
            self._new_size(height, self.height, self.scale_height),
            self._new_size(width, self.width, self.scale_width),
        ]

    def _new_size(self, size: Any, given: int, scale: float | None) -> int:
        if self.mode.startswith("to_"):
            wrong = size % 2 != ("odd" in self.mode)
            return int(size) + wrong * (1 if self.mode.endswith("up") else -1)
        if scale is None:
            return given
        fixed = size % 2 if self.mode == "odd_scale" else 0
        return int(np.float32(scale) * np.float32(int(size) - fixed)) + fixed  # MXNet's rounding

    def infer(self, s: Equations, data: Operand, like: Operand | None = None) -> tuple[Extent, ...]:
        return self.resized(s, data, () if like is None else s.axes(like, *IMAGE_AXES)[2:])

    def method(self) -> Method:
        return "centres" if self.align_corners else "edges"
