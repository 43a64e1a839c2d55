"""Sparse arrays, `csr` and `row_sparse`, and the operators that keep them sparse."""

# ruff: noqa: F401
from .._frontend.functions import sparse_namespace as _namespace
from ._arithmetic import add, divide, multiply, subtract
from ._sparse_arrays import BaseSparseNDArray, CSRNDArray, RowSparseNDArray
from ._sparse_creation import array, csr_matrix, empty, row_sparse_array, zeros
from .ndarray import NDArray, _function_of

__getattr__, __dir__ = _namespace(globals(), _function_of)
