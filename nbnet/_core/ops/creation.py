"""Operators that make an array from nothing."""

from typing import Any

import numpy as np

from ..ir.attributes import Scalar
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import FLOAT32, Shape
from .scalar.evaluate import cast_scalar


class Source(Op):
    """An operator without inputs, whose result has the type `dtype`."""

    hints = ("ctx",)  # the device is the caller's choice, not the operator's

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, getattr(self, "dtype"))  # noqa: B009


@register("_zeros")
class Zeros(Source):
    """Zeros. In a Symbol, a size of 0 is left for inference to find."""

    shape: Shape = ()
    dtype: np.dtype = FLOAT32

    def check(self) -> None:
        self.require(min(self.shape, default=0) >= 0, f"{self.shape} has a negative size")

    def infer(self, s: Equations) -> tuple[int | None, ...] | None:
        return tuple(size or None for size in self.shape) or None

    def numpy(self) -> Any:
        return 0


@register("_ones")
class Ones(Zeros):
    """Ones. In a Symbol, a size of 0 is left for inference to find."""

    def numpy(self) -> Any:
        return 1


@register("_full")
class Full(Zeros):
    """`value` in every element. In a Symbol, a size of 0 is left for inference to find."""

    value: Scalar
    scalar_names = ("value",)

    def numpy(self) -> Any:
        return cast_scalar(self.value, self.dtype)
