"""The classes of sparse arrays."""

import numbers
from typing import Any, ClassVar, Self

import numpy as np

from .._core import (
    CSR,
    INDEX,
    ROW_SPARSE,
    ArgumentError,
    Array,
    AutogradError,
    Device,
    Handle,
    IndexRangeError,
    Link,
    Pattern,
    ShapeError,
    SparseArray,
    UnsupportedError,
    as_dtype,
    assign_sparse,
    invoke,
    make,
    read_sparse,
    storage_type,
    wants_gradient,
)
from ..base import NotSupportedForSparseNDArray
from ..context import Context
from .ndarray import NDArray


class BaseSparseNDArray(NDArray):
    """An array that stores only some of its values; the others are 0.

    Every operator takes one. Those that have no sparse version work on a dense copy.
    """

    __slots__ = ()
    _array: SparseArray
    _num_aux: ClassVar[int]

    @classmethod
    def _stored_as(cls, stype: str) -> Any:
        return cls._sparse_classes.get(stype, NDArray)

    @classmethod
    def _wrap(cls, array: Array, link: Link | None = None) -> Any:
        handle = object.__new__(cls._stored_as(storage_type(array)))
        handle._array, handle._link = array, link
        return handle

    @property
    def stype(self) -> str:
        """`'csr'` or `'row_sparse'`."""
        return self._array.pattern.stype

    @property
    def data(self) -> NDArray:
        """A copy of the stored values."""
        if wants_gradient(self):
            raise AutogradError(
                "No gradient would flow through the `data` of a sparse array. Use "
                "tostype('default'), or x.detach().data."
            )
        return NDArray._wrap(self._array.values).copy()

    @property
    def indices(self) -> NDArray:
        """A copy of the stored rows' numbers; for csr, of each stored value's column."""
        return self._index_array(self._array.pattern.indices)

    def _index_array(self, values: Any) -> NDArray:
        return NDArray._wrap(Array.copy_of(values, INDEX, self._device))

    @property
    def _aux_types(self) -> list[type]:
        return [INDEX.type] * self._num_aux

    def _aux_data(self, index: int) -> NDArray:
        pattern = self._array.pattern
        return self._index_array((pattern.indptr, pattern.indices)[-self._num_aux :][index])

    def _data(self) -> NDArray:
        return NDArray._wrap(self._array.values)

    def _aux_type(self, index: int) -> type:
        return self._aux_types[index]

    def __repr__(self) -> str:
        return f"\n<{type(self).__name__} {'x'.join(map(str, self.shape))} @{self._device}>"

    def __reduce__(self) -> tuple[Any, ...]:
        pattern = self._array.pattern
        parts = self._data().asnumpy(), pattern.shape, pattern.indices, pattern.indptr
        return _unpickle, (*parts, *self._device)

    def wait_to_read(self) -> None:
        read_sparse(self._array.values)

    def check_format(self, full_check: bool = True) -> None:
        """Raise unless the indices are in range and ascend.

        Without `full_check` only their number is checked.
        """
        pattern = self._array.pattern
        misfit = pattern.indptr is not None and len(pattern.indptr) != self.shape[0] + 1
        if (full_check or misfit) and (problem := pattern.problem(in_order=True)):
            raise ArgumentError(f"This {self.stype} array is not valid: {problem}.")

    def astype(self, dtype: Any, copy: bool = True) -> Self:
        if not copy and as_dtype(dtype) == self._array.spec.dtype:
            return self
        if wants_gradient(self):
            return super().astype(dtype).tostype(self.stype)
        values = NDArray._wrap(self._array.values).astype(dtype)
        return self._wrap(SparseArray(self._array.pattern, values._array))

    def copyto(self, other: NDArray | Context) -> NDArray:
        cast = self.astype(other.dtype, copy=False) if isinstance(other, NDArray) else self
        return NDArray.copyto(cast, other)

    def reshape(self, *sizes: Any, **kwargs: Any) -> Any:
        raise NotSupportedForSparseNDArray(
            f"A {self.stype} array has no view in another shape. nd.reshape gives a dense copy."
        )

    def as_np_ndarray(self) -> Any:
        raise UnsupportedError("np arrays are dense. Convert this one with tostype('default').")

    def __getitem__(self, key: Any) -> Any:
        if not _is_everything(key):
            raise UnsupportedError(
                f"A {self.stype} array cannot be indexed with {key!r:.40}. Use "
                f"{'slice or take' if self.stype == CSR else 'retain'}, or tostype('default')."
            )
        return self

    def __setitem__(self, key: Any, value: Any) -> None:
        if not _is_everything(key):
            raise UnsupportedError(f"A {self.stype} array is assigned as a whole: x[:] = value.")
        (shape, dtype), device = self._array.spec, self._device
        if isinstance(value, numbers.Real) and value == 0:
            assign_sparse(
                invoke, self, Handle._wrap(SparseArray.zeros(self.stype, self._array.spec, device))
            )
            return
        if not isinstance(value, NDArray):
            values = np.full(shape, value) if isinstance(value, numbers.Real) else np.array(value)
            value = NDArray._wrap(Array.copy_of(values, dtype, device))
        if value.shape != shape:
            raise ShapeError(f"Cannot assign shape {value.shape} to shape {shape}.")
        if value._array is not self._array:
            value.copyto(self)


class CSRNDArray(BaseSparseNDArray, stype=CSR):
    """A matrix in compressed sparse rows. Make one with `nd.sparse.csr_matrix`.

    Row `i` has the values `data[indptr[i]:indptr[i + 1]]`, in the columns that the same part of
    `indices` names.
    """

    __slots__ = ()
    _num_aux = 2

    @property
    def indptr(self) -> NDArray:
        """A copy of where each row starts in `data` and `indices`, and where the last one ends."""
        return self._index_array(self._array.pattern.indptr)

    def asscipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_matrix`."""
        import scipy.sparse

        pattern = self._array.pattern
        parts = self._data().asnumpy(), pattern.indices, pattern.indptr
        return scipy.sparse.csr_matrix(parts, shape=self.shape, copy=True)

    def __getitem__(self, key: Any) -> Any:
        """A copy of one row, as a matrix, or of a slice of rows."""
        if isinstance(key, numbers.Integral):
            if not -len(self) <= int(key) < len(self):
                raise IndexRangeError(f"Index {key} is out of range for {len(self)} rows.")
            key = slice(int(key), int(key) + 1 or None)
        if not isinstance(key, slice) or _is_everything(key):
            return super().__getitem__(key)
        rows = self._apply(make("slice", begin=(key.start,), end=(key.stop,), step=(key.step,)))
        return rows if rows.stype == CSR else rows.tostype(CSR)


class RowSparseNDArray(BaseSparseNDArray, stype=ROW_SPARSE):
    """An array that stores only some of its rows. Make one with `nd.sparse.row_sparse_array`.

    Row `indices[i]` is `data[i]`.
    """

    __slots__ = ()
    _num_aux = 1

    def retain(self, indices: NDArray, out: NDArray | None = None) -> Any:
        """A copy that stores the rows in `indices`, and no others."""
        return invoke(
            make("_sparse_retain"), [self, indices], NDArray, out if out is None else [out]
        )[0]


for _class in (BaseSparseNDArray, CSRNDArray, RowSparseNDArray):
    _class.__module__ = f"{__package__}.sparse"


def _is_everything(key: Any) -> bool:
    return key is ... or (isinstance(key, slice) and key == slice(None))


def _unpickle(values: Any, shape: Any, indices: Any, indptr: Any, *device: Any) -> NDArray:
    array = SparseArray.of(Pattern(shape, indices, indptr), values, values.dtype, Device(*device))
    return BaseSparseNDArray._wrap(array)
