"""Embedding and `pick`: choosing by an array of indices, which may be of any type."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from .indices import positions
from .normalization import around
from .terms import Builder, Term


def _picked(index: np.ndarray, shape: Shape, axis: int, mode: str) -> np.ndarray:
    """The flat position of the item that `index` names in each row."""
    before, size, after = around(shape, axis)
    chosen = positions(index, size, mode).reshape(before, after)
    return (np.arange(before)[:, None] * size + chosen) * after + np.arange(after)


@register("Embedding")
class Embedding(Op):
    """The row of `weight` for each index in `data`. Indices out of range are clipped.

    With `sparse_grad`, a weight whose `grad` is row_sparse gets just the rows that were read.
    """

    input_dim: int
    output_dim: int
    dtype: np.dtype | None = None
    sparse_grad: bool = False

    def check(self) -> None:
        self.require(min(self.input_dim, self.output_dim) > 0, "both sizes must be positive")

    def for_dense(self) -> Op:
        return self.replace(sparse_grad=False) if self.sparse_grad else self

    def infer(self, s: Equations, data: Operand, weight: Operand) -> tuple[Dim | int, ...]:
        s.match(weight, rows=self.input_dim, features=self.output_dim)
        return (*data, self.output_dim)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        weight = inputs[1]
        s.same_type(weight, s.out)
        if weight.unknowns.dtype is None:  # a weight that has a type, as after a cast, decides
            for each in (weight, s.out):
                s.set_type(each, self.dtype or np.float32)

    def numpy(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight[positions(data, self.input_dim)]

    def grad(self, F: Builder, g: Term, data: Term, weight: Term) -> list[Term | None]:
        return [None, F._embedding_backward(g, data, shape=weight.shape)]

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return outputs[0].size


@register("_embedding_backward")
class EmbeddingBackward(Op):
    """Zeros of `shape`, with each row of `head` added to the row that `index` names."""

    shape: Shape
    any_type = ("index",)

    def infer(self, s: Equations, head: Operand, index: Operand) -> Shape:
        return self.shape

    def numpy(self, head: np.ndarray, index: np.ndarray) -> np.ndarray:
        total = np.zeros(self.shape, np.float64)
        np.add.at(total, positions(index, self.shape[0]), head)
        return total

    def grad(self, F: Builder, g: Term, head: Term, index: Term) -> Term:
        return F.Embedding(index, g, input_dim=self.shape[0], output_dim=self.shape[1])


@register("pick", "choose_element_0index")
class Pick(Op):
    """From each row of `data` along `axis`, the one item that `index` names.

    An index out of range is clipped, or wraps around under the mode `wrap`.
    """

    axis: int = -1
    keepdims: bool = False
    mode: Literal["clip", "wrap"] = "clip"
    any_type = ("index",)

    def infer(self, s: Equations, data: Operand, index: Operand) -> tuple[Dim | int, ...]:
        axis = s.axis(data, self.axis)
        s.require(data[axis].value != 0, "has nothing to pick from", data[axis])
        rows: tuple[Dim | int, ...] = (*data[:axis], *data[axis + 1 :]) or (1,)
        kept: tuple[Dim | int, ...] = (*data[:axis], 1, *data[axis + 1 :])
        wanted = kept if index.has_rank and index.ndim == data.ndim else rows
        rule = f"needs one index for each row of its input along axis {axis}"
        one_hot = wanted is kept and index[axis].value == data[axis].value
        advice = "For one-hot labels, give the loss sparse_label=False." if one_hot else ""
        for size, needed in zip(s.rank(index, len(wanted)), wanted, strict=True):
            s.equal(size, needed, rule, advice)
        return kept if self.keepdims else rows

    def numpy(self, data: np.ndarray, index: np.ndarray) -> np.ndarray:
        return data.take(_picked(index, data.shape, self.axis, self.mode))

    def grad(self, F: Builder, g: Term, data: Term, index: Term) -> Term:
        return F._pick_backward(g, index, axis=self.axis, mode=self.mode, shape=data.shape)


@register("_pick_backward")
class PickBackward(Op):
    """Zeros of `shape`, with `head` where `pick` took its items from."""

    axis: int
    mode: str
    shape: Shape
    any_type = ("index",)

    def infer(self, s: Equations, head: Operand, index: Operand) -> Shape:
        return self.shape

    def numpy(self, head: np.ndarray, index: np.ndarray) -> np.ndarray:
        total = np.zeros(self.shape, head.dtype)
        total.put(_picked(index, self.shape, self.axis, self.mode), head)
        return total

    def grad(self, F: Builder, g: Term, head: Term, index: Term) -> Term:
        return F.pick(g, index, axis=self.axis, mode=self.mode).reshape(head.shape)
