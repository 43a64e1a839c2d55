"""An ONNX graph being written, as plain data."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Union

import numpy as np

from .._core import cast_scalar
from .._core.operators import Dim

INT64, BOOL = np.dtype("int64"), np.dtype("bool")
_CONDITIONS = {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "IsNaN"}
# ONNX allows more types for these than its own runtime has kernels for.
ONLY_IN_FLOAT32 = {
    *("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Sinh", "Erf", "Elu"),
    *("Conv", "ConvTranspose", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"),
    *("InstanceNormalization", "LSTM", "GRU", "RNN"),
}
# The types that some take beside float16 and float32.
_FURTHER_TYPES = dict.fromkeys(ONLY_IN_FLOAT32, "") | {
    "Resize": "uint8 int8 int32",
    **dict.fromkeys(("DepthToSpace", "SpaceToDepth", "MaxPool"), "uint8 int8 float64"),
}

# A size that is known only when the model runs is an int64 vector of one element.
Size = Union[int, "Tensor"]


class NotExportableError(Exception):
    """Raised by a converter. The text completes "This operator cannot be exported ..."."""


def _operator(kind: str, swapped: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def apply(self: "Tensor", other: Any) -> "Tensor":
        other = other if isinstance(other, Tensor) else self.typed(other)
        return self.writer.node(kind, *((other, self) if swapped else (self, other)))

    return apply


class Tensor:
    """A value in the graph. Only the inputs and outputs of nbnet's operators have `dims`."""

    def __init__(
        self,
        writer: "Writer",
        name: str,
        dtype: np.dtype,
        dims: Sequence[Dim] = (),
        values: np.ndarray | None = None,  # of a constant
    ) -> None:
        self.writer, self.name, self.dtype, self.values = writer, name, dtype, values
        self.dims = tuple(dims)

    __add__, __radd__ = _operator("Add"), _operator("Add", swapped=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swapped=True)
    __floordiv__ = _operator("Div")  # of sizes, which are not negative
    __matmul__, __pow__ = _operator("MatMul"), _operator("Pow")
    __lt__, __gt__ = _operator("Less"), _operator("Greater")

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def shape(self) -> tuple[int | None, ...]:
        return tuple(dim.value for dim in self.dims)

    def size(self, axis: int) -> Size:
        axis %= self.ndim
        if (known := self.shape[axis]) is not None:
            return known
        return self.writer.node("Shape", self, start=axis, end=axis + 1, dtype=INT64)

    def sizes(self) -> list[Size]:
        return [self.size(axis) for axis in range(self.ndim)]

    def typed(self, number: int | float) -> np.ndarray:
        """`number` in this one's type."""
        return np.asarray(cast_scalar(number, self.dtype))

    def apply(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.writer.node(kind, self, *others, **attributes)

    def cast(self, dtype: Any) -> "Tensor":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        result = self.apply("Cast", to=dtype, dtype=dtype)
        result.dims = self.dims
        return result

    def widened(self) -> "Tensor":
        """In 32 bits at least, since runtimes lack much for narrower types."""
        if self.dtype.itemsize >= 4:
            return self
        return self.cast("float32" if self.dtype.kind == "f" else "int32")

    def is_nan(self) -> "Tensor":
        return self.apply("Equal", self).apply("Not")

    def keeping_nan(self, extreme: Callable[["Tensor"], "Tensor"], sign: int = 1) -> "Tensor":
        """A maximum, or with `sign` -1 a minimum. Runtimes may pass over a NaN in either."""
        if self.dtype.kind != "f":
            return extreme(self)
        marks = self.is_nan().cast(self.dtype)
        found = extreme(marks) > 0 if sign > 0 else extreme(marks.apply("Neg")) < 0
        return where(found, self.typed(np.nan), extreme(self))

    def reshape(self, sizes: Sequence[Size]) -> "Tensor":
        """As NumPy does it: 0 is a size."""
        return self.apply("Reshape", sizes, allowzero=int(0 in sizes))

    def transpose(self, order: Sequence[int]) -> "Tensor":
        return self if list(order) == sorted(order) else self.apply("Transpose", perm=list(order))

    def unsqueeze(self, axes: Sequence[int]) -> "Tensor":
        return self.apply("Unsqueeze", list(axes)) if axes else self

    def along(self, axis: int, ndim: int) -> "Tensor":
        """A vector, lined up to broadcast along one of `ndim` axes."""
        return self.unsqueeze(range(1, ndim - axis % ndim))

    def reduce(self, kind: str, axes: Sequence[int], keepdims: bool = True) -> "Tensor":
        if not axes:
            return self
        if kind == "Sum":  # the only one whose axes are an input in this opset
            return self.apply("ReduceSum", list(axes), keepdims=int(keepdims))
        return self.apply(f"Reduce{kind}", axes=list(axes), keepdims=int(keepdims))


class OnnxNode(NamedTuple):
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Writer:
    """Collects nodes and constants. `scope` and `results` describe the operator in hand."""

    def __init__(self) -> None:
        self.nodes: list[OnnxNode] = []
        self.constants: dict[str, np.ndarray] = {}
        self.scope = ""
        self.results: list[Tensor] = []  # the type and dims of each output that it has to give
        self._uses: collections.Counter[str] = collections.Counter()
        self._axis_of: dict[int, tuple[Tensor, int]] = {}  # by the id of a Dim's root

    def fresh_name(self, wanted: str) -> str:
        name = wanted
        while self._uses[name]:
            self._uses[wanted] += 1
            name = f"{wanted}_{self._uses[wanted]}"
        self._uses[name] = 1
        return name

    def constant(self, values: np.ndarray, name: str | None = None) -> Tensor:
        name = self.fresh_name(name or f"{self.scope}/constant")
        self.constants[name] = values
        return Tensor(self, name, values.dtype, [Dim(size) for size in values.shape], values)

    def node(self, kind: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> Tensor:
        """An input is a Tensor, an array, a list of sizes, or None if it is left out."""
        [result] = self.node_with_outputs(kind, [dtype], *inputs, **attributes)
        return result

    def node_with_outputs(
        self, kind: str, dtypes: Sequence[Any], *inputs: Any, **attributes: Any
    ) -> list[Tensor]:
        """A type of None stands for the usual one: mostly that of the last or first input."""
        tensors = [None if each is None else self._tensor(each) for each in inputs]
        model = tensors[-1 if kind == "Where" else 0]
        usual = BOOL if kind in _CONDITIONS or model is None else model.dtype
        if usual.name not in f"float16 float32 {_FURTHER_TYPES.get(kind, usual.name)}".split():
            raise NotExportableError(f"in {usual} (cast to float32 first)")
        results = [
            Tensor(self, self.fresh_name(f"{self.scope}/{kind}"), np.dtype(dtype or usual))
            for dtype in dtypes
        ]
        names = [each.name if each else "" for each in tensors]
        self.nodes.append(OnnxNode(kind, names, [each.name for each in results], attributes))
        return results

    def _tensor(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if isinstance(value, np.ndarray | np.generic):
            return self.constant(np.asarray(value))
        if any(isinstance(size, Tensor) for size in value):
            parts = (size if isinstance(size, Tensor) else [size] for size in value)
            return self.node("Concat", *parts, axis=0)
        return self.constant(np.array(value, INT64))

    def arange(self, count: Size) -> Tensor:
        limit = count.reshape([]) if isinstance(count, Tensor) else np.int64(count)
        return self.node("Range", np.int64(0), limit, np.int64(1))

    def number(self, size: Size, dtype: np.dtype) -> Tensor:
        """A size as a 0-d tensor to compute with."""
        if isinstance(size, Tensor):
            return size.reshape([]).cast(dtype)
        return self.constant(np.array(size, dtype))

    # ---- Sizes that inference found equal, without knowing them

    def remember_sizes(self, tensor: Tensor) -> None:
        for axis, dim in enumerate(tensor.dims):
            if dim.value is None:
                self._axis_of.setdefault(id(dim.root), (tensor, axis))

    def result_sizes(self, open_sizes: int = 0) -> list[Size]:
        """The shape that the first output must have. Up to `open_sizes` of them may be -1."""
        sizes: list[Size] = []
        for dim in self.results[0].dims:
            if dim.value is not None:
                sizes.append(dim.value)
            elif source := self._axis_of.get(id(dim.root)):
                sizes.append(source[0].size(source[1]))
            else:
                sizes.append(-1)
        if sizes.count(-1) > open_sizes:
            raise NotExportableError("with these dynamic axes")
        return sizes


def fixed(size: Size | None) -> int:
    if not isinstance(size, int):
        raise NotExportableError("with these dynamic axes")
    return size


def where(condition: Tensor, chosen: Any, otherwise: Any) -> Tensor:
    w = condition.writer
    chosen, otherwise = w._tensor(chosen), w._tensor(otherwise)
    if chosen.dtype.itemsize == 1:
        return where(condition, chosen.widened(), otherwise.widened()).cast(chosen.dtype)
    return w.node("Where", condition, chosen, otherwise)
