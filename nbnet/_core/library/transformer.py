"""The smaller parts of a transformer: RMSNorm, rotary positions and two activations."""

import math
from typing import Any

import numpy as np

from ..ir.dtype import INT64
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..primitives.pointwise import elementwise
from ..primitives.scalar import primitives as p
from ..primitives.scalar.formula import Expr
from ..primitives.terms import Builder, Term
from .defined import operator
from .dot_attention import Layout, heads_first


@operator(scalar_names=("eps",), has_kernel=True)
def rms_norm(F: Builder, data: Term, gamma: Term, *, eps: float = 1e-6) -> Term:
    """`data / sqrt(mean(data**2) + eps) * gamma`, over the last axis."""
    x = data.widened()
    return (x * F.rsqrt((x * x).mean(-1) + eps) * gamma.widened()).astype(data.dtype)


@rms_norm.shapes
def _(s: Equations, data: Operand, gamma: Operand) -> Any:
    s.require(data.ndim > 0, "needs an input with at least one axis")
    s.match(gamma, features=data[-1])
    s.floating(data)
    return data.shape


@elementwise()
def silu(data: Expr) -> Expr:
    """`data * sigmoid(data)`."""
    return data * p.sigmoid(data)


@elementwise()
def gelu_tanh(data: Expr) -> Expr:
    """`data * (1 + tanh(sqrt(2 / pi) * (data + 0.044715 * data**3))) / 2`: nearly GELU."""
    return data * p.sigmoid(math.sqrt(8 / math.pi) * (data + 0.044715 * data * data * data))


@register("rotary_embedding")
class Rotary(Op):
    """Turns pairs of features by angles that grow with the position (Su et al., 2021).

    `data` is laid out as for `scaled_dot_product_attention`. Feature `i` is paired with feature
    `i + width / 2`, and turned by `position * base ** (-2 * i / width)`. If `frequencies` are given
    they replace those powers, and only twice as many features are turned. With `use_start`, the
    first position is `start`, one int64, rather than 0.
    """

    base: float = 10000.0
    frequencies: tuple[float, ...] = ()
    layout: Layout = "BHLD"
    use_start: bool = False
    _backwards: bool = False

    def check(self) -> None:
        self.require(self.base > 0, "base must be positive")

    def input_names(self) -> tuple[str, ...]:
        return self.declared_inputs()[: 1 + self.use_start]

    def rates(self, width: int) -> np.ndarray:
        """The angle of each pair at position 1."""
        found = self.frequencies or self.base ** -(np.arange(0, width, 2) / width)
        return np.array(found, np.float32) * (-1 if self._backwards else 1)

    def infer(self, s: Equations, data: Operand, start: Operand | None = None) -> Any:
        *_, width = s.axes(
            data, *heads_first(self.layout, ("samples", "heads", "positions", "features"))
        )
        if self.frequencies:
            rule = f"cannot make {len(self.frequencies)} pairs of {width} features"
            s.require(width >= 2 * len(self.frequencies), rule, width)
        else:
            s.require(width % 2 == 0, f"needs an even number of features, not {width}", width)
        s.match(start, 1)
        return data.shape

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], s.out)
        s.floating(inputs[0])
        for start in inputs[1:]:
            s.set_type(start, INT64)

    def define(self, F: Builder, data: Term, start: Term | None = None) -> Term:
        x, rates = data.widened(), self.rates(int(data.shape[3]))
        positions = F.iota(heads_first(self.layout, x.shape)[2])
        positions = (positions if start is None else positions + start).astype(x.dtype)
        lined_up = positions.reshape(heads_first(self.layout, (1, 1, positions.size, 1)))
        angles, half = lined_up * F.constant(rates).astype(x.dtype), len(rates)
        cos, sin, first, second = (
            F.cos(angles),
            F.sin(angles),
            x[..., :half],
            x[..., half : 2 * half],
        )
        rest = [x[..., 2 * half :]] if 2 * half < x.shape[3] else []
        return F.Concat(first * cos - second * sin, second * cos + first * sin, *rest, dim=3)

    def grad(self, F: Builder, g: Term, data: Term, *start: Term) -> Term:
        return F.apply(self.replace(_backwards=not self._backwards), g, *start)[0]
