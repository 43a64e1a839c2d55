"""Random shapes and arrays, dense and sparse."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError
from ..context import Context
from ._closeness import default_dtype

__all__ = [
    "assign_each",
    "assign_each2",
    "create_2d_tensor",
    "create_sparse_array",
    "create_sparse_array_zd",
    "create_vector",
    "get_identity_mat",
    "get_identity_mat_batch",
    "new_matrix_with_real_eigvals_2d",
    "new_matrix_with_real_eigvals_nd",
    "new_orthonormal_matrix_2d",
    "new_sym_matrix_with_real_eigvals_2d",
    "new_sym_matrix_with_real_eigvals_nd",
    "rand_coord_2d",
    "rand_ndarray",
    "rand_shape_2d",
    "rand_shape_3d",
    "rand_shape_nd",
    "rand_sparse_ndarray",
    "random_arrays",
    "random_sample",
    "random_uniform_arrays",
    "shuffle_csr_column_indices",
]

Shape = tuple[int, ...]
Modifier = Callable[[Any], Any] | None


def _sizes(limits: Sequence[int], allow_zero_size: bool) -> Shape:
    return tuple(int(np.random.randint(0 if allow_zero_size else 1, n + 1)) for n in limits)


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> Shape:
    """A shape whose sizes are at most these."""
    return _sizes((dim0, dim1), allow_zero_size)


def rand_shape_3d(
    dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False
) -> Shape:
    """A shape whose sizes are at most these."""
    return _sizes((dim0, dim1, dim2), allow_zero_size)


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> Shape:
    """A shape of `num_dim` sizes, each at most `dim`."""
    return _sizes([dim] * num_dim, allow_zero_size)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    """An x and a y, each from its low bound up to its high one."""
    return int(np.random.randint(x_low, x_high)), int(np.random.randint(y_low, y_high))


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` of the items, in a random order."""
    return random.Random(int(np.random.randint(2**31))).sample(list(population), k)


def random_arrays(*shapes: Shape) -> Any:
    """A NumPy array of Gaussian values for each shape; not in a list, if there is only one."""
    arrays: list[Any] = [
        np.array(np.random.standard_normal(shape), default_dtype()) for shape in shapes
    ]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: Shape, low: float = 0.0, high: float = 1.0, dtype: Any = np.float32
) -> list[np.ndarray]:
    """A list with a NumPy array of uniform values for each shape."""
    return [np.array(np.random.uniform(low, high, shape), dtype) for shape in shapes]


def assign_each(the_input: Any, function: Modifier) -> np.ndarray:
    """`function` of each element, as float64."""
    values = np.array(the_input)
    return values if function is None else np.vectorize(function, [np.float64])(values)


def assign_each2(input1: Any, input2: Any, function: Callable[[Any, Any], Any] | None) -> Any:
    """`function` of each pair of elements, as float64."""
    if function is None:
        return np.array(input1)
    return np.vectorize(function, [np.float64])(np.asarray(input1), np.asarray(input2))


def rand_ndarray(
    shape: Shape,
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> Any:
    """A dense NDArray of Gaussian values, or the array of `rand_sparse_ndarray`."""
    if stype == "default":
        return nd.array(assign_each(random_arrays(shape), modifier_func), ctx, dtype)
    options = (None, None, modifier_func, shuffle_csr_indices, ctx)
    return rand_sparse_ndarray(shape, stype, density, dtype, distribution, *options)[0]


def rand_sparse_ndarray(
    shape: Shape,
    stype: str,
    density: float | None = None,
    dtype: Any = None,
    distribution: str | None = None,
    data_init: float | None = None,
    rsp_indices: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
    ctx: Context | None = None,
) -> tuple[Any, tuple[Any, ...]]:
    """A sparse array and its parts: `(data, indices)`, or for csr `(indptr, indices, data)`.

    A share `density` (random by default) of the rows or values is stored, unless `rsp_indices`
    names the rows. They hold `data_init`, or values between 0 and 1, passed through
    `modifier_func`. With the `distribution` 'powerlaw', each csr row has twice the last one's.
    """
    density = np.random.rand() if density is None else density
    dtype = dtype or default_dtype()
    if not 0 <= density <= 1:
        raise ArgumentError(f"density must be from 0 to 1, not {density}.")
    if distribution not in (None, "uniform", *["powerlaw"] * (stype == "csr")):
        raise ArgumentError(f"A {stype} array cannot have the distribution {distribution!r}.")

    def values(*sizes: int) -> np.ndarray:
        drawn = np.random.rand(*sizes) if data_init is None else np.full(sizes, data_init)
        return assign_each(drawn.astype(dtype), modifier_func).astype(dtype)

    if stype == "row_sparse":
        chosen = np.flatnonzero(np.random.rand(shape[0]) < density)
        rows = chosen if rsp_indices is None else np.array(rsp_indices, np.int64)
        parts = values(len(rows), *shape[1:]), rows
        return nd.sparse.row_sparse_array(parts, shape, ctx, dtype), parts
    if stype != "csr" or len(shape) != 2:
        raise ArgumentError(f"There is no sparse array of type {stype!r} and shape {shape}.")
    count = round(density * shape[0] * shape[1])
    places = (_doubling if distribution == "powerlaw" else _scattered)(count, *shape)
    rows, columns = np.divmod(np.sort(places), max(shape[1], 1))
    starts = np.searchsorted(rows, np.arange(shape[0] + 1))
    result = nd.sparse.csr_matrix((values(len(places)), columns, starts), shape, ctx, dtype)
    if shuffle_csr_indices:
        shuffle_csr_column_indices(result)
    return result, (result.indptr, result.indices, result.data)


def _scattered(count: int, rows: int, columns: int) -> np.ndarray:
    generator = np.random.default_rng(np.random.randint(2**31))
    return generator.choice(rows * columns, count, replace=False)


def _doubling(count: int, rows: int, columns: int) -> np.ndarray:
    if count < 2 * rows:
        raise ArgumentError(f"powerlaw needs two values a row, but {rows} rows get only {count}.")
    places, left = [], count - rows
    for row in range(rows):
        more = min(2 ** min(row + 1, 62), columns, left + 1) - 1
        places.append(row * columns + _scattered(1 + more, 1, columns))
        left -= more
    return np.concatenate(places)


def shuffle_csr_column_indices(csr: Any) -> None:
    """Put the stored values of each row in a random order. The matrix stays the same."""
    data, columns, starts = (part.asnumpy() for part in (csr.data, csr.indices, csr.indptr))
    rows = np.repeat(np.arange(csr.shape[0]), np.diff(starts))
    order = np.lexsort((np.random.rand(len(rows)), rows))
    parts = data[order], columns[order], starts
    csr._array = nd.sparse.csr_matrix(parts, csr.shape, csr.context, csr.dtype)._array


def create_sparse_array(
    shape: Shape,
    stype: str,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    density: float = 0.5,
    shuffle_csr_indices: bool = False,
) -> Any:
    """The array of `rand_sparse_ndarray`, for `rsp_indices` in any order."""
    rows = None if rsp_indices is None else np.sort(rsp_indices)
    options = (data_init, rows, modifier_func, shuffle_csr_indices)
    return rand_sparse_ndarray(shape, stype, density, dtype, None, *options)[0]


def create_sparse_array_zd(
    shape: Shape,
    stype: str,
    density: float,
    data_init: float | None = None,
    rsp_indices: Any = None,
    dtype: Any = None,
    modifier_func: Modifier = None,
    shuffle_csr_indices: bool = False,
) -> Any:
    """`create_sparse_array`, with the density required."""
    options = (dtype, modifier_func, density, shuffle_csr_indices)
    return create_sparse_array(shape, stype, data_init, rsp_indices, *options)


def create_vector(size: int, dtype: Any = np.int64) -> nd.NDArray:
    """The numbers from 0 up to `size`."""
    return nd.arange(size, dtype=dtype)


def create_2d_tensor(rows: int, columns: int, dtype: Any = np.int64) -> nd.NDArray:
    """A matrix in which each item is the number of its row."""
    return create_vector(rows, dtype).reshape(rows, 1).broadcast_to((rows, columns))


def get_identity_mat(size: int) -> nd.NDArray:
    """The `size` by `size` identity matrix."""
    return nd.eye(size)


def get_identity_mat_batch(size: int) -> nd.NDArray:
    """Two identity matrices."""
    return nd.stack(nd.eye(size), nd.eye(size))


def new_orthonormal_matrix_2d(n: int) -> np.ndarray:
    """A random `n` by `n` matrix whose transpose is its inverse."""
    return np.linalg.qr(np.random.standard_normal((n, n)))[0]


def new_sym_matrix_with_real_eigvals_2d(n: int) -> np.ndarray:
    """A symmetric matrix, whose eigenvalues are well apart."""
    basis = new_orthonormal_matrix_2d(n)
    return basis * _spectrum(n) @ basis.T


def new_matrix_with_real_eigvals_2d(n: int) -> np.ndarray:
    """A matrix whose eigenvalues are real and well apart, with well-conditioned eigenvectors."""
    basis = new_orthonormal_matrix_2d(n) * np.random.uniform(1, 2, n) @ new_orthonormal_matrix_2d(n)
    return basis * _spectrum(n) @ np.linalg.inv(basis)


def _spectrum(n: int) -> np.ndarray:
    return np.random.permutation(np.random.uniform(0.5, 1.5, n).cumsum())


def _batch_of(matrix: Callable[[int], np.ndarray], shape: Shape) -> np.ndarray:
    return np.array([matrix(shape[-1]) for _ in np.ndindex(*shape[:-2])]).reshape(shape)


def new_sym_matrix_with_real_eigvals_nd(shape: Shape) -> np.ndarray:
    """`new_sym_matrix_with_real_eigvals_2d` in the last two axes of `shape`."""
    return _batch_of(new_sym_matrix_with_real_eigvals_2d, shape)


def new_matrix_with_real_eigvals_nd(shape: Shape) -> np.ndarray:
    """`new_matrix_with_real_eigvals_2d` in the last two axes of `shape`."""
    return _batch_of(new_matrix_with_real_eigvals_2d, shape)
