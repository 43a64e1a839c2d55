"""Operators that compare the elements along an axis. Equal elements keep their order."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ..ir.dim import Extent
from ..ir.dtype import FLOAT32, DType
from ..ir.equations import Equations, Operand
from ..ir.op import Op, no_gradient, register
from ..ir.promotion import position_type
from ..ir.spec import Spec
from ..primitives.terms import Builder, Term


def _count(s: Equations, data: Operand, axis: int | None) -> int | None:
    """How many items there are to number, if that is known."""
    if not data.has_rank:
        return None
    return (data.size if axis is None else data[s.axis(data, axis)]).value


def _positions_like(s: Equations, data: Operand, axis: int | None) -> None:
    s.set_type(s.out, position_type(data.dtype, _count(s, data, axis)))


def _index_type(s: Equations, data: Operand, axis: int | None, asked: DType | None) -> DType:
    count = _count(s, data, axis)
    dtype = position_type(asked or FLOAT32, count)
    if asked is not None and asked != dtype:
        s.fail_type(f"cannot number {count} items exactly in {asked}", advice="Pass dtype='int64'.")
    return dtype


@register("argmax")
class ArgMax(Op):
    """The index of the first largest value along `axis`, or in the flattened array without one.

    The result has the input's type, or int64 if that cannot hold every position.
    """

    axis: int | None = None
    keepdims: bool = False
    smallest: ClassVar[bool] = False
    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        axes = range(data.ndim) if self.axis is None else [s.axis(data, self.axis)]
        for axis in axes:
            s.require(data[axis].value != 0, "has no value for an empty axis", data[axis])
        if self.keepdims:
            return tuple(1 if axis in axes else size for axis, size in enumerate(data))
        return tuple(size for axis, size in enumerate(data) if axis not in axes) or (1,)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        _positions_like(s, inputs[0], self.axis)

    def define(self, F: Builder, data: Term) -> Term:
        lines, axis = _lines(data, self.axis)
        return F._argmax(lines, axis=axis, smallest=self.smallest)


@register("argmin")
class ArgMin(ArgMax):
    """The index of the first smallest value along `axis`, or in the flattened array without one.

    The result has the input's type, or int64 if that cannot hold every position.
    """

    smallest = True


@register("argmax_channel")
class ArgMaxChannel(Op):
    """`argmax` along axis 1."""

    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        channels = data[s.axis(data, 1)]
        s.require(channels.value != 0, "has no value for an empty axis", channels)
        return (data[0], *data[2:])

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        _positions_like(s, inputs[0], 1)

    def define(self, F: Builder, data: Term) -> Term:
        return F._argmax(data, axis=1)


def _lines(data: Term, axis: int | None) -> tuple[Term, int]:
    """`data`, flattened if there is no axis, and the axis to work along."""
    return (data.reshape((-1,)), 0) if axis is None else (data, axis)


def _line_shape(s: Equations, data: Operand, axis: int | None) -> tuple[list[Extent], int]:
    return ([data.size], 0) if axis is None else (list(data), s.axis(data, axis))


class _AlongLines(Op):
    axis: int | None = -1

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> Self:
        # Elsewhere None asks for the default; here it asks for the flattened array.
        return super().create({**given, "axis": "None"} if given.get("axis", 0) is None else given)


@register("sort")
class Sort(_AlongLines):
    """The values in order along `axis`, or those of the flattened array if it is None."""

    is_ascend: bool = True

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "order")

    def visible_outputs(self) -> int:
        return 1

    def infer(self, s: Equations, data: Operand) -> list[tuple[Extent, ...]]:
        return [tuple(_line_shape(s, data, self.axis)[0])] * 2

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(*inputs, s.out)
        s.set_type(s.outs[1], np.int64)

    def define(self, F: Builder, data: Term) -> list[Term]:
        lines, axis = _lines(data, self.axis)
        order = F._argsort(lines, axis=axis, ascending=self.is_ascend)
        return [F._take_along(lines, order, axis=axis), order]


@register("argsort")
class ArgSort(_AlongLines):
    """The indices that put `data` in order along `axis`, or the flattened array if it is None.

    Without `dtype` they are float32, or int64 if that cannot hold them all.
    """

    is_ascend: bool = True
    dtype: DType | None = None
    grad = no_gradient

    def infer(self, s: Equations, data: Operand) -> tuple[Extent, ...]:
        return tuple(_line_shape(s, data, self.axis)[0])

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, _index_type(s, inputs[0], self.axis, self.dtype))

    def define(self, F: Builder, data: Term) -> Term:
        lines, axis = _lines(data, self.axis)
        return F._argsort(lines, axis=axis, ascending=self.is_ascend)


@register("topk")
class TopK(_AlongLines):
    """The `k` largest items along `axis`, largest first; the smallest if `is_ascend`.

    `ret_typ` chooses their indices (typed as by `argsort`), their values, both (values first), or a
    mask in the input's shape. With `k` below 1 it takes all, and with `axis` None it flattens.
    """

    k: int = 1
    ret_typ: Literal["indices", "value", "both", "mask"] = "indices"
    is_ascend: bool = False
    dtype: DType | None = None

    def _results(self) -> tuple[str, ...]:
        kinds = {"value": ("value", "order"), "both": ("value", "indices", "order")}
        return kinds.get(self.ret_typ, (self.ret_typ,))

    def output_names(self) -> tuple[str, ...]:
        count = len(self._results())
        return ("output",) if count == 1 else (*("output0", "output1")[: count - 1], "order")

    def visible_outputs(self) -> int:
        return 2 if self.ret_typ == "both" else 1

    def infer(self, s: Equations, data: Operand) -> list[tuple[Extent, ...]]:
        shape, axis = _line_shape(s, data, self.axis)
        size: Any = shape[axis]
        fits = size.value is None or self.k <= size
        s.require(fits, f"cannot take the top {self.k} of {size} items", size)
        shape[axis] = self.k if self.k > 0 else size
        return [data.shape if self.ret_typ == "mask" else tuple(shape)] * len(s.outs)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out, result in zip(s.outs, self._results(), strict=True):
            if result in ("value", "mask"):
                s.same_type(*inputs, out)
            elif result == "indices":
                s.set_type(out, _index_type(s, inputs[0], self.axis, self.dtype))
            else:
                s.set_type(out, np.int64)

    def define(self, F: Builder, data: Term) -> list[Term]:
        lines, axis = _lines(data, self.axis)
        order = F._argsort(lines, axis=axis, ascending=self.is_ascend)
        order = order[*[slice(None)] * (axis % lines.ndim), : self.k] if self.k > 0 else order
        if self.ret_typ == "mask":
            ones = F.full(Spec(order.shape, FLOAT32), 1)
            return [F._add_along(ones, order, axis=axis, size=lines.shape[axis])]
        values = F._take_along(lines, order, axis=axis)
        return [values if result == "value" else order for result in self._results()]


@register("_histogram")
class Histogram(Op):
    """The counts in, and the edges of, `bin_cnt` equal bins over `range` or those of `bins`."""

    bin_cnt: int | None = None
    range: tuple[float, ...] | None = None
    grad = no_gradient

    def check(self) -> None:
        if self.bin_cnt is not None:
            self.require(self.bin_cnt > 0, "there must be at least one bin")
            valid = self.range and len(self.range) == 2 and self.range[0] <= self.range[1]
            self.require(bool(valid), "a number of bins needs range=(lowest, highest)")

    def input_names(self) -> tuple[str, ...]:
        return ("data", "bins") if self.bin_cnt is None else ("data",)

    def output_names(self) -> tuple[str, ...]:
        return ("output0", "output1")

    def infer(self, s: Equations, data: Operand, bins: Operand | None = None) -> list[Any]:
        edges: Any = (self.bin_cnt or 0) + 1 if bins is None else s.axes(bins, "edges")[0]
        s.require(edges > 1, "needs at least two edges", edges)
        return [(edges - 1,), (edges,)]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.out, np.int64)
        if self.bin_cnt is None or inputs[0].dtype.kind == "f":
            s.same_type(*inputs, s.outs[1])
        else:
            s.set_type(s.outs[1], FLOAT32)

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        return F.call(_histogram, inputs, *F.results, op=self)


def _histogram(data: np.ndarray, bins: Any = None, *, op: Any) -> tuple[np.ndarray, np.ndarray]:
    op.require(bins is None or (bins[:-1] <= bins[1:]).all(), "the edges must rise")
    return np.histogram(data, op.bin_cnt if bins is None else bins, op.range)
