# Written by python -m tools.write_interface
"""Sparse arrays, `csr` and `row_sparse`, and the operators that keep them sparse."""
from nbnet._frontend.signatures import Operators
from typing import Any
from .op import *
from nbnet.ndarray._sparse_arrays import BaseSparseNDArray as BaseSparseNDArray, CSRNDArray as CSRNDArray, RowSparseNDArray as RowSparseNDArray
from nbnet.ndarray._sparse_creation import array as array, csr_matrix as csr_matrix, empty as empty, row_sparse_array as row_sparse_array, zeros as zeros
from nbnet.ndarray.ndarray import NDArray as NDArray
_op: Operators[NDArray]
adagrad_update = _op._sparse_adagrad_update
def add(lhs: Any, rhs: Any) -> Any:
    """`lhs + rhs`, for arrays that broadcast, or numbers."""
def divide(lhs: Any, rhs: Any) -> Any:
    """`lhs / rhs`, for arrays that broadcast, or numbers."""
def multiply(lhs: Any, rhs: Any) -> Any:
    """`lhs * rhs`, for arrays that broadcast, or numbers."""
retain = _op._sparse_retain
def subtract(lhs: Any, rhs: Any) -> Any:
    """`lhs - rhs`, for arrays that broadcast, or numbers."""
