"""Embedding and `pick`: choosing by an array of indices, which may be of any type."""

from collections.abc import Sequence

import numpy as np

from ..ir.dim import Dim
from ..ir.dtype import DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.gather import checked
from ..primitives.indices import Mode, checked_indices, checked_labels, positions
from ..primitives.terms import Builder, Term
from .normalization import around


def _picked(chosen: np.ndarray, shape: Shape, axis: int) -> np.ndarray:
    """The flat position of the item that is `chosen` in each row."""
    before, size, after = around(shape, axis)
    chosen = chosen.reshape(before, after)
    return (np.arange(before)[:, None] * size + chosen) * after + np.arange(after)


def _lined_up(F: Builder, op: "Pick | PickBackward", index: Term, shape: Shape) -> Term:
    axis = op.axis % len(shape)
    return checked(F, index, shape[axis], op.mode).reshape((*shape[:axis], 1, *shape[axis + 1 :]))


@register("Embedding")
class Embedding(Op):
    """The row of `weight` for each index in `data`.

    With `sparse_grad`, a weight whose `grad` is row_sparse gets just the rows that were read.
    """

    only_moves = True
    input_dim: int
    output_dim: int
    dtype: DType | None = None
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

    def positions(self, data: np.ndarray) -> np.ndarray:
        advice = "input_dim must be above every index, and padding needs a row of its own."
        return checked_indices(self, data, self.input_dim, advice=advice)

    def define(self, F: Builder, data: Term, weight: Term) -> Term:
        return F.take(weight, data, mode="raise")

    def numpy(self, data: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight[self.positions(data)]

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
        np.add.at(total, index.astype(np.int64), head)
        return total

    def define(self, F: Builder, head: Term, index: Term) -> Term:
        return F._backward_take(head.widened(), index, shape=self.shape)


@register("pick", "choose_element_0index")
class Pick(Op):
    """From each row of `data` along `axis`, the one item that `index` names.

    A negative index counts from the end, and one outside the axis is an error, unless `mode` says
    to `clip` or `wrap` it. `raise` is for class labels, of which none may be negative.
    """

    only_moves = True
    axis: int = -1
    keepdims: bool = False
    mode: Mode = None
    any_type = ("index",)

    def infer(self, s: Equations, data: Operand, index: Operand) -> tuple[Dim | int, ...]:
        axis = s.axis(data, self.axis)
        s.require(data[axis].value != 0, "has nothing to pick from", data[axis])
        rows: tuple[Dim | int, ...] = (*data[:axis], *data[axis + 1 :]) or (1,)
        kept: tuple[Dim | int, ...] = (*data[:axis], 1, *data[axis + 1 :])
        wanted = kept if index.has_rank and index.ndim == data.ndim else rows
        rule = f"needs one position for each row of its input along axis {axis}"
        s.rank(index, len(wanted))
        others = [each for each in range(data.ndim) if each != axis]
        places = others if wanted is kept else range(len(others))
        s.agree([((index, a), (data, b)) for a, b in zip(places, others, strict=True)], rule)
        if wanted is kept or not others:
            s.equal(index[axis], 1, rule)
        return kept if self.keepdims else rows

    def positions(self, index: np.ndarray, size: int) -> np.ndarray:
        if self.mode == "raise":
            return checked_labels(self, index, size, "For padding, give the loss an ignore_label.")
        return positions(self, index, size, self.mode)

    def define(self, F: Builder, data: Term, index: Term) -> Term:
        return F._take_along(data, _lined_up(F, self, index, data.shape), axis=self.axis)

    def numpy(self, data: np.ndarray, index: np.ndarray) -> np.ndarray:
        chosen = self.positions(index, data.shape[self.axis])
        return data.take(_picked(chosen, data.shape, self.axis))

    def grad(self, F: Builder, g: Term, data: Term, index: Term) -> Term:
        return F._pick_backward(g, index, axis=self.axis, mode=self.mode, shape=data.shape)


@register("_pick_backward")
class PickBackward(Op):
    """Zeros of `shape`, with `head` where `pick` took its items from."""

    axis: int
    shape: Shape
    mode: Mode = None
    any_type = ("index",)

    def infer(self, s: Equations, head: Operand, index: Operand) -> Shape:
        return self.shape

    def numpy(self, head: np.ndarray, index: np.ndarray) -> np.ndarray:
        total = np.zeros(self.shape, head.dtype)
        chosen = positions(self, index, self.shape[self.axis], self.mode)
        total.put(_picked(chosen, self.shape, self.axis), head)
        return total

    def define(self, F: Builder, head: Term, index: Term) -> Term:
        chosen = _lined_up(F, self, index, self.shape)
        size = self.shape[self.axis]
        return F._add_along(head.reshape(chosen.shape), chosen, axis=self.axis, size=size)
