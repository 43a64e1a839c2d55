"""NDArray: an array whose operations are queued, and can be recorded for gradients."""

import functools
import io
import numbers
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .._core import (
    DENSE,
    STORAGE_CODES,
    TYPES_BY_CODE,
    ArgumentError,
    Array,
    Device,
    Handle,
    Leaf,
    Shape,
    ShapeError,
    SparseArray,
    as_dtype,
    as_grad_req,
    as_storage_type,
    attach,
    backward,
    engine,
    invoke,
    make,
    wrapped,
)
from .._core.formats import read_one_array
from .._core.operators import Op
from .._frontend.functions import add_methods
from .._frontend.numpy_face import numpy_face
from ..context import Context, _device_of
from ..util import is_np_array, is_np_shape
from . import _conversion, _indexing, _lending, _lost_writes, _operators

__all__ = ["NDArray"]

_COPY = make("_copy")

# Private names of MXNet's that other packages import.
_STORAGE_TYPE_STR_TO_ID = {"undefined": -1, **STORAGE_CODES}
_DTYPE_NP_TO_MX = {None: -1} | {dtype.type: code for code, dtype in TYPES_BY_CODE.items()}
_DTYPE_MX_TO_NP = {code: kind for kind, code in _DTYPE_NP_TO_MX.items()}
py_slice = slice


def _arithmetic(
    name: str, scalar_name: str, reflected: bool = False, prefix: str = ""
) -> Callable[..., Any]:
    """The method for one of Python's binary operators."""
    between_arrays = make(f"{prefix}broadcast_{name}")
    with_integer = make(f"_{scalar_name}_scalar", scalar=0)
    with_float = make(f"_{scalar_name}_scalar", scalar=0.0)

    def method(self: "NDArray", other: Any, out: list["NDArray"] | None = None) -> Any:
        if isinstance(other, NDArray):
            inputs = (other, self) if reflected else (self, other)
            return invoke(between_arrays, inputs, type(self), out)[0]
        if type(other) is float:
            op = with_float.with_scalars((other,))
        elif isinstance(other, numbers.Integral | np.bool_):
            op = with_integer.with_scalars((int(other),))
        elif isinstance(other, numbers.Real):
            op = with_float.with_scalars((float(other),))
        elif isinstance(other, np.ndarray):
            dtype = _conversion.operand_type(other, self._array.spec.dtype)
            return method(self, self._wrap(Array.copy_of(other, dtype, self._device)), out)
        else:
            return NotImplemented
        return invoke(op, (self,), type(self), out)[0]

    return method


def _floor_division(reflected: bool) -> Callable[..., Any]:
    scalar_prefix = "r" * reflected
    of_integers = _arithmetic("floordiv", f"{scalar_prefix}floordiv", reflected, prefix="_")

    def method(self: "NDArray", other: Any) -> Any:
        if _conversion.is_integer(self) and _conversion.is_integer(other):
            return of_integers(self, other)
        own, other = (
            x.tostype("default").as_np_ndarray() if isinstance(x, NDArray) else x
            for x in (self, other)
        )
        whole = getattr(own, f"__{scalar_prefix}floordiv__")(other)
        return whole if whole is NotImplemented else whole.as_nd_ndarray()

    return method


def _in_place(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, other: method(self, other, [self])


if TYPE_CHECKING:  # with the methods that `add_methods` adds
    from .._frontend.signatures import NDArrayMethods as _Base
else:
    _Base = Handle


class NDArray(_Base):
    """An n-dimensional array. Make one with `nd.array`, `nd.zeros` and the like.

    Operators return at once, and the work is done by the time that a value is read. Most of them
    are also methods: `x.sum(axis=0)` is `nd.sum(x, axis=0)`.
    """

    __slots__ = ()
    writable = True
    _follows_numpy = False
    _sparse_classes: ClassVar[dict[str, Any]] = {}  # by the `stype` that each is declared with
    _makers = "nd.array, nd.zeros or an operator"
    __array_priority__ = 1000.0  # so that NumPy leaves mixed arithmetic to this class

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) != 1 or args[0] is not None:  # how MXNet's pickles begin one
            raise ArgumentError(f"Make an array with {self._makers}.")

    def __init_subclass__(cls, stype: str | None = None) -> None:
        if stype is not None:
            cls._sparse_classes[stype] = cls

    # ---- What it is

    @property
    def shape(self) -> Shape:
        return self._array.spec.shape

    @property
    def ndim(self) -> int:
        return len(self._array.spec.shape)

    @property
    def size(self) -> int:
        return self._array.spec.size

    @property
    def dtype(self) -> Any:
        """The element type, as a class such as `numpy.float32`."""
        return self._array.spec.dtype.type

    @property
    def context(self) -> Context:
        return Context(*self._device)

    ctx = context

    @property
    def stype(self) -> str:
        """How the values are stored: `'default'` means densely."""
        return "default"

    @classmethod
    def _stored_as(cls, stype: str) -> Any:
        return cls if stype == DENSE else cls._sparse_classes[stype]

    @property
    def _device(self) -> Device:
        return self._array.storage.device

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentError("A 0-d array has no length.")
        return self.shape[0]

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"\n{self.asnumpy()}\n<{type(self).__name__} {shape} @{self._device}>"

    # ---- Reading values

    def wait_to_read(self) -> None:
        """Wait until everything that writes this array is done."""
        engine.wait_to_read(self._array.storage)

    def asnumpy(self) -> np.ndarray:
        """A NumPy copy of the values."""
        return engine.read(self._array)

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self.size != 1:
            raise ShapeError(f"Only an array of one element is a number, not shape {self.shape}.")
        return self.asnumpy().flat[0]

    def item(self) -> int | float | bool:
        """The only element, as a Python number."""
        return self.asscalar().item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ArgumentError("An NDArray becomes a NumPy array only by being copied.")
        return self.asnumpy().astype(dtype or self.dtype, copy=False)

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ArgumentError(f"An array of shape {self.shape} is neither true nor false.")
        return self.size == 1 and bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), self.asnumpy(), *self._device)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """From a pickle of MXNet's."""
        self._array, self._link = read_one_array(io.BytesIO(state["handle"]), "A pickle"), None

    # ---- Copies and views

    def _apply(self, op: Op, **options: Any) -> Self:
        return invoke(op, (self,), type(self), **options)[0]

    def copy(self) -> Self:
        """A new array with the same values."""
        return self._apply(_COPY)

    __copy__ = copy

    def copyto(self, other: "NDArray | Context") -> "NDArray":
        """Copy into an array of the same shape, whose type must hold the values, or a context."""
        if isinstance(other, Context):
            return self._apply(_COPY, device=_device_of(other))
        if not isinstance(other, NDArray):
            raise ArgumentError(
                f"copyto needs an NDArray or a Context, not {type(other).__name__}."
            )
        op = _conversion.lossless("copyto", self._array.spec.dtype, other._array.spec.dtype)
        return invoke(op, (self,), type(other), [other], other._device)[0]

    def as_in_context(self, context: Context) -> "NDArray":
        """This array if it is on `context`, and otherwise a copy there."""
        return self if _device_of(context) == self._device else self.copyto(context)

    def astype(self, dtype: Any, copy: bool = True) -> Self:
        """A copy of another type; this array itself if it has that type and `copy` is false."""
        dtype = as_dtype(dtype)
        if not copy and dtype == self._array.spec.dtype:
            return self
        return self._apply(make("Cast", dtype=dtype))

    def as_np_ndarray(self) -> Any:
        """The same memory and place on the tape, as an `np` array."""
        return numpy_face.array._wrap(self._array, self._link)

    def as_nd_ndarray(self) -> "NDArray":
        """The same memory and place on the tape, as a classic array."""
        return NDArray._wrap(self._array, self._link)

    def tostype(self, stype: str) -> Self:
        """A copy that is stored as `'default'` (densely), `'csr'` or `'row_sparse'`."""
        return self._apply(make("cast_storage", stype=as_storage_type(stype)))

    def reshape(self, *sizes: Any, shape: Any = None, reverse: bool = False) -> Self:
        """A view in another shape, which may use the codes of `nd.reshape`."""
        if shape is None:
            shape = sizes[0] if len(sizes) == 1 else sizes
        return self._apply(make("Reshape", shape=shape, reverse=reverse), view_at=0)

    def flatten(self, inplace: bool = False) -> Self:
        """One row for each index of the first axis; a view if `inplace`, otherwise a copy."""
        return self._apply(make("Flatten"), view_at=0 if inplace else None)

    def expand_dims(self, axis: int, inplace: bool = False) -> Self:
        """With a new axis of size 1; a view if `inplace`, otherwise a copy."""
        return self._apply(make("expand_dims", axis=axis), view_at=0 if inplace else None)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> Self:
        """Without axes of size 1; a view if `inplace`, otherwise a copy."""
        return self._apply(make("squeeze", axis=axis), view_at=0 if inplace else None)

    def broadcast_to(self, shape: Shape) -> Self:
        """A copy broadcast to `shape`, which may add leading axes. A 0 keeps a size."""
        sizes = (1,) * (len(shape) - self.ndim) + self.shape
        padded = self._apply(make("_reshape", shape=sizes), view_at=0)
        return padded._apply(make("broadcast_to", shape=shape))

    def broadcast_like(self, other: "NDArray") -> Self:
        """A copy broadcast to the shape of `other`."""
        return self.broadcast_to(other.shape)

    @property
    def T(self) -> Self:  # noqa: N802
        """A copy with the axes reversed; this array itself if it has only one."""
        return self if self.ndim < 2 else self._apply(make("transpose"))

    def __getitem__(self, key: Any) -> Self:
        """As in NumPy, but 0-d only under `np_shape`. A contiguous selection is a view."""
        return _indexing.get(self, key, ndmin=0 if is_np_shape() else 1)

    def __setitem__(self, key: Any, value: Any) -> None:
        _lost_writes.check_reachable(self)
        _indexing.put(self, key, value)

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def slice_assign(self, rhs: "NDArray", begin: Any, end: Any, step: Any) -> Self:
        """Write `rhs` into the part that `slice` would take, and return this array."""
        self[tuple(map(slice, begin, end, step))] = rhs
        return self

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> Self:
        """Fill the part that `slice` would take, and return this array."""
        self[tuple(map(slice, begin, end, step))] = value
        return self

    # ---- Sharing memory

    to_dlpack_for_read = _lending.to_dlpack_for_read
    to_dlpack_for_write = _lending.to_dlpack_for_write

    def __dlpack__(self, **options: Any) -> Any:
        engine.wait_to_write(self._array.storage)
        return _lending.exported(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _lending.dlpack_device(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _lending.cuda_interface(self)

    # ---- Gradients

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Ask for this array's gradient, in `grad`. What it was recorded from still gets its own.

        The gradient is stored as this array is, unless `stype` says otherwise.
        """
        req, (shape, dtype) = as_grad_req(grad_req), self._array.spec
        if (stype := as_storage_type(stype or self.stype)) == DENSE:
            zeros = Array.copy_of(np.broadcast_to(False, shape), dtype, self._device)
        else:
            zeros = SparseArray.zeros(stype, self._array.spec, self._device)
        attach(self, wrapped(type(self), zeros), req)

    @property
    def grad(self) -> Any:
        """The gradient that `backward` leaves, or None without `attach_grad`."""
        return self._link.grad if type(self._link) is Leaf else None

    @property
    def _fresh_grad(self) -> bool:
        return type(self._link) is Leaf and self._link.fresh

    @_fresh_grad.setter
    def _fresh_grad(self, fresh: bool) -> None:
        if type(self._link) is Leaf:
            self._link.fresh = fresh

    def detach(self) -> Self:
        """The same memory, with no gradient flowing back through it."""
        return self._wrap(self._array)

    def backward(
        self,
        out_grad: "NDArray | None" = None,
        retain_graph: bool = False,
        train_mode: bool = True,
    ) -> None:
        """Compute the gradients of this array, weighted by `out_grad` (ones by default)."""
        backward([self], [out_grad], retain_graph, train_mode)

    # ---- Python's operators

    __add__, __radd__ = _arithmetic("add", "plus"), _arithmetic("add", "plus", reflected=True)
    __sub__, __rsub__ = _arithmetic("sub", "minus"), _arithmetic("sub", "rminus", reflected=True)
    __mul__, __rmul__ = _arithmetic("mul", "mul"), _arithmetic("mul", "mul", reflected=True)
    __truediv__ = _arithmetic("div", "div")
    __rtruediv__ = _arithmetic("div", "rdiv", reflected=True)
    __floordiv__, __rfloordiv__ = _floor_division(reflected=False), _floor_division(reflected=True)
    __mod__, __rmod__ = _arithmetic("mod", "mod"), _arithmetic("mod", "rmod", reflected=True)
    __pow__ = _arithmetic("power", "power")
    __rpow__ = _arithmetic("power", "rpower", reflected=True)
    __iadd__, __isub__, __imul__ = _in_place(__add__), _in_place(__sub__), _in_place(__mul__)
    __itruediv__, __imod__ = _in_place(__truediv__), _in_place(__mod__)

    __div__, __rdiv__, __idiv__ = __truediv__, __rtruediv__, __itruediv__

    __eq__, __ne__ = _arithmetic("equal", "equal"), _arithmetic("not_equal", "not_equal")
    __gt__, __lt__ = _arithmetic("greater", "greater"), _arithmetic("lesser", "lesser")
    __ge__ = _arithmetic("greater_equal", "greater_equal")
    __le__ = _arithmetic("lesser_equal", "lesser_equal")
    __and__ = __rand__ = _arithmetic("logical_and", "logical_and")
    __or__ = __ror__ = _arithmetic("logical_or", "logical_or")
    __hash__ = Handle.__hash__

    def __neg__(self) -> Self:
        return self._apply(make("negative"))

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return self._apply(make("abs"))

    def __matmul__(self, other: "NDArray") -> Self:
        if not isinstance(other, NDArray):
            return NotImplemented
        product = make("batch_dot" if other.ndim > 2 else "dot")
        return invoke(product, (self, other), type(self))[0]


_function_of = functools.partial(_operators.build, NDArray)
add_methods(NDArray, _function_of)


def _array_type() -> Any:
    """The class of the arrays that the framework hands to user code on this thread."""
    return numpy_face.array if is_np_array() else NDArray


def _unpickle(kind: type[NDArray], values: np.ndarray, device_type: str, number: int) -> NDArray:
    return kind._wrap(Array.copy_of(values, values.dtype, Device(device_type, number)))
