"""Making sparse arrays."""

import numbers
from typing import Any

import numpy as np

from .._core import (
    CSR,
    FLOAT32,
    INDEX,
    ROW_SPARSE,
    ArgumentError,
    Pattern,
    ShapeError,
    SparseArray,
    as_dtype,
)
from ..context import Context, _device_of
from . import _creation
from ._sparse_arrays import BaseSparseNDArray
from .ndarray import NDArray


def csr_matrix(arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A csr array from any of these:

    - `(data, indices, indptr)`, the parts that `CSRNDArray` describes;
    - `(data, (rows, columns))`, where values at one place add up;
    - `(rows, columns)`, a shape to fill with zeros;
    - any dense or sparse matrix, SciPy's included.

    The type is that of the values if they have one, and otherwise float32.
    """
    if not isinstance(arg1, tuple):
        return _from_whole(CSR, arg1, shape, ctx, dtype)
    if all(isinstance(each, numbers.Integral) for each in arg1):
        return _of_shape(zeros(CSR, arg1, ctx, dtype), shape)
    if len(arg1) == 2 and isinstance(arg1[1], tuple) and len(arg1[1]) == 2:
        rows, columns = map(_indices, arg1[1])
        return _from_coordinates(_values(arg1[0], dtype), rows, columns, shape, ctx)
    if len(arg1) != 3:
        raise ArgumentError(
            "csr_matrix needs (data, indices, indptr), (data, (rows, columns)) or a shape."
        )
    values, indices, indptr = _values(arg1[0], dtype), _indices(arg1[1]), _indices(arg1[2])
    shape = (len(indptr) - 1, _extent(indices)) if shape is None else _creation.as_shape(shape)
    return _from_parts(Pattern(shape, indices, indptr), values, ctx)


def row_sparse_array(
    arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None
) -> Any:
    """A row_sparse array from `(data, indices)`, from a shape to fill with zeros, or from an array.

    The type is that of the values if they have one, and otherwise float32.
    """
    if not isinstance(arg1, tuple):
        return _from_whole(ROW_SPARSE, arg1, shape, ctx, dtype)
    if all(isinstance(each, numbers.Integral) for each in arg1):
        return _of_shape(zeros(ROW_SPARSE, arg1, ctx, dtype), shape)
    if len(arg1) != 2:
        raise ArgumentError("row_sparse_array needs (data, indices), a shape or an array.")
    values, indices = _values(arg1[0], dtype), _indices(arg1[1])
    shape = (_extent(indices), *values.shape[1:]) if shape is None else _creation.as_shape(shape)
    return _from_parts(Pattern(shape, indices), values, ctx)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """A copy of a sparse array, or of a SciPy sparse matrix as csr."""
    if isinstance(source_array, BaseSparseNDArray):
        return _from_whole(source_array.stype, source_array, None, ctx, dtype)
    if hasattr(source_array, "tocsr"):
        return csr_matrix(source_array, None, ctx, dtype)
    raise ArgumentError(
        f"sparse.array copies a sparse array, not a {type(source_array).__name__}. "
        "Make one from dense values with nd.array(values).tostype(stype)."
    )


def zeros(
    stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> Any:
    """An array of zeros, of which a sparse one stores none."""
    return _creation.zeros(shape, ctx, dtype, stype, **kwargs)


def empty(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None) -> Any:
    """As `zeros`."""
    return zeros(stype, shape, ctx, dtype)


def _from_whole(stype: str, source: Any, shape: Any, ctx: Context | None, dtype: Any) -> Any:
    if hasattr(source, "tocsr"):
        matrix = source.tocsr(copy=True)
        matrix.sum_duplicates()
        parts = matrix.data, matrix.indices, matrix.indptr
        source = csr_matrix(parts, matrix.shape, ctx, dtype)
    elif not isinstance(source, NDArray):
        values = _values(source, dtype)
        source = _creation.dense_array(values, ctx, values.dtype)
    source = source.astype(source.dtype if dtype is None else dtype, copy=False)
    return _of_shape(source.as_in_context(Context(*_device_of(ctx))).tostype(stype), shape)


def _from_coordinates(values: np.ndarray, rows: Any, columns: Any, shape: Any, ctx: Any) -> Any:
    if not values.shape == rows.shape == columns.shape:
        raise ShapeError("csr_matrix needs a row and a column for each value.")
    shape = (_extent(rows), _extent(columns)) if shape is None else _creation.as_shape(shape)
    try:
        keys, places = np.unique(np.ravel_multi_index((rows, columns), shape), return_inverse=True)
    except ValueError:
        raise ArgumentError(f"A row or a column is out of range for shape {shape}.") from None
    totals = np.zeros(len(keys), values.dtype)
    np.add.at(totals, places, values)
    return _from_parts(Pattern.of_keys(CSR, shape, keys), totals, ctx)


def _from_parts(pattern: Pattern, values: np.ndarray, ctx: Context | None) -> Any:
    if not values.size and not pattern.indices.size:
        values = values.reshape(pattern.values_shape)
    return BaseSparseNDArray._wrap(SparseArray.of(pattern, values, values.dtype, _device_of(ctx)))


def _of_shape(result: NDArray, shape: Any) -> NDArray:
    if shape is not None and _creation.as_shape(shape) != result.shape:
        raise ShapeError(f"The array has shape {result.shape}, but shape={shape} was asked for.")
    return result


def _values(source: Any, dtype: Any) -> np.ndarray:
    dtype = as_dtype(getattr(source, "dtype", FLOAT32) if dtype is None else dtype)
    return _creation.dense_array(source, dtype=dtype).asnumpy()


def _indices(source: Any) -> np.ndarray:
    indices = _values(source, INDEX)
    if indices.ndim != 1:
        raise ShapeError(f"Indices must be a vector, not of shape {indices.shape}.")
    return indices


def _extent(indices: np.ndarray) -> int:
    if not indices.size:
        raise ArgumentError("With no indices to tell the shape from, it has to be given.")
    return int(indices.max()) + 1
