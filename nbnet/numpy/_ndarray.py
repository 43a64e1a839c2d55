"""`np.ndarray`: an NDArray with NumPy's shapes, comparisons and mixing of types."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.ir.errors import ArgumentError, UnsupportedError
from .._core.ir.op import make
from .._core.ir.spec import CPU, FLOAT32
from .._functions import _METHODS
from ..context import Context
from ..ndarray import NDArray, _indexing


def _common_type(first: np.dtype, second: np.dtype) -> np.dtype:
    """As NumPy promotes, except that an integer does not widen the float that it meets."""
    if (first.kind == "f") != (second.kind == "f"):
        return first if first.kind == "f" else second
    return np.promote_types(first, second)


def _promoting(
    method: Callable[..., Any], floats: bool = False, result: Any = None
) -> Callable[..., Any]:
    """`method` of NDArray, applied once its operands have one type (a float, if `floats`)."""

    def promoted(self: "ndarray", other: Any) -> Any:
        dtype = self.dtype
        if isinstance(other, NDArray):
            dtype = _common_type(dtype, other._array.spec.dtype)
        if floats and dtype.kind != "f":
            dtype = FLOAT32
        if isinstance(other, NDArray):
            other = other.astype(dtype, copy=False)
        value = method(self.astype(dtype, copy=False), other)
        return value if result is None or value is NotImplemented else value.astype(result)

    return promoted


class ndarray(NDArray):  # noqa: N801
    """An n-dimensional array, as in NumPy. Make one with `np.array`, `np.zeros` and the like."""

    __slots__ = ()

    @property
    def dtype(self) -> np.dtype:
        """The element type."""
        return self._array.spec.dtype

    def __repr__(self) -> str:
        values = self.asnumpy()
        text = np.array2string(values, separator=", ", prefix="array(")
        if values.size == 0 and values.ndim > 1:
            text += f", shape={values.shape}"
        if self.dtype not in (FLOAT32, np.bool_):
            text += f", dtype={self.dtype}"
        return f"array({text}{f', ctx={self._device}' * (self._device != CPU)})"

    def __str__(self) -> str:
        return str(self.asnumpy())

    def as_in_ctx(self, ctx: Context) -> NDArray:
        """This array if it is on `ctx`, and otherwise a copy there."""
        return self.as_in_context(ctx)

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self.asnumpy().tolist()

    # ---- Shapes

    def __getitem__(self, key: Any) -> Self:
        """As in NumPy, but a view only if the selection is contiguous."""
        return _indexing.get(self, key, ndmin=0)

    def reshape(self, *shape: Any) -> Self:  # type: ignore[override]
        """A copy in another shape, in which one size may be -1."""
        sizes = shape[0] if len(shape) == 1 else shape
        try:
            sizes = np.broadcast_to(False, self.shape).reshape(sizes).shape
        except (ValueError, TypeError):
            raise ArgumentError(f"An array of shape {self.shape} cannot become {sizes}.") from None
        return self._apply(make("_reshape", shape=sizes))

    def flatten(self) -> Self:  # type: ignore[override]
        """A copy with one axis."""
        return self.reshape(-1)

    def transpose(self, *axes: Any) -> Self:
        """A copy with the axes in the given order, or reversed."""
        order = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes
        return self._apply(make("transpose", axes=order or None)) if self.ndim else self.copy()

    # ---- Reductions

    def _reduce(self, name: str, axis: Any, dtype: Any, out: Any, keepdims: bool) -> Any:
        source = self if dtype is None else self.astype(dtype, copy=False)
        axes = tuple(range(self.ndim)) if axis is None else tuple(np.atleast_1d(axis).tolist())
        result = source._apply(make(name, axis=axes, keepdims=True) if axes else make("_copy"))
        if not keepdims:
            gone = {axis % self.ndim for axis in axes}
            shape = tuple(size for axis, size in enumerate(self.shape) if axis not in gone)
            result = result._apply(make("_reshape", shape=shape), view_at=0)
        return result if out is None else result.copyto(out)

    def _counting_type(self, dtype: Any) -> Any:
        return np.int64 if dtype is None and self.dtype == np.bool_ else dtype

    def sum(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Self:
        """The sum over `axis`, or over everything. Bools are counted in int64."""
        return self._reduce("sum", axis, self._counting_type(dtype), out, keepdims)

    def prod(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Self:
        """The product over `axis`, or over everything."""
        return self._reduce("prod", axis, self._counting_type(dtype), out, keepdims)

    def mean(
        self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Self:
        """The mean over `axis`, or over everything. That of integers is float32."""
        if dtype is None and self.dtype.kind != "f":
            dtype = FLOAT32
        return self._reduce("mean", axis, dtype, out, keepdims)

    def max(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Self:
        """The largest value over `axis`, or over everything."""
        return self._reduce("max", axis, None, out, keepdims)

    def min(self, axis: Any = None, out: Any = None, keepdims: bool = False) -> Self:
        """The smallest value over `axis`, or over everything."""
        return self._reduce("min", axis, None, out, keepdims)

    # ---- Python's operators

    __add__, __radd__ = _promoting(NDArray.__add__), _promoting(NDArray.__radd__)
    __sub__, __rsub__ = _promoting(NDArray.__sub__), _promoting(NDArray.__rsub__)
    __mul__, __rmul__ = _promoting(NDArray.__mul__), _promoting(NDArray.__rmul__)
    __mod__, __rmod__ = _promoting(NDArray.__mod__), _promoting(NDArray.__rmod__)
    __pow__, __rpow__ = _promoting(NDArray.__pow__), _promoting(NDArray.__rpow__)
    __truediv__ = _promoting(NDArray.__truediv__, floats=True)
    __rtruediv__ = _promoting(NDArray.__rtruediv__, floats=True)
    __eq__ = _promoting(NDArray.__eq__, result=np.bool_)
    __ne__ = _promoting(NDArray.__ne__, result=np.bool_)
    __gt__ = _promoting(NDArray.__gt__, result=np.bool_)
    __ge__ = _promoting(NDArray.__ge__, result=np.bool_)
    __lt__ = _promoting(NDArray.__lt__, result=np.bool_)
    __le__ = _promoting(NDArray.__le__, result=np.bool_)
    __hash__ = NDArray.__hash__


def _classic_only(name: str) -> Callable[..., Any]:
    def refuse(self: ndarray, *args: Any, **kwargs: Any) -> Any:
        raise UnsupportedError(f"np.ndarray has no `{name}`. Try x.as_nd_ndarray().{name}(...).")

    return refuse


# Inherited, these would follow the classic rules without saying so.
for _name in set(_METHODS.split()) - set(vars(ndarray)):
    setattr(ndarray, _name, _classic_only(_name))
