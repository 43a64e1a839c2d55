# Written by python -m tools.write_interface
"""Imperative arrays and every operator on them, as `nbnet.nd`."""
from typing import Any
from .op import *
from nbnet import numpy as numpy, numpy_extension as numpy_extension
from nbnet.ndarray import _internal as _internal, contrib as contrib, image as image, linalg as linalg, ndarray as ndarray, op as op, random as random, sparse as sparse, utils as utils
from nbnet.ndarray._arithmetic import power as power
from nbnet.ndarray._arranging import concatenate as concatenate, histogram as histogram, moveaxis as moveaxis, onehot_encode as onehot_encode
from nbnet.ndarray._borrowing import from_dlpack as from_dlpack, from_numpy as from_numpy
from nbnet.ndarray._cached import CachedOp as CachedOp
from nbnet.ndarray._creation import arange as arange, empty as empty, eye as eye, full as full, linspace as linspace, ones as ones, zeros as zeros
from nbnet.ndarray._files import load as load, load_frombuffer as load_frombuffer, save as save
from nbnet.ndarray._lending import to_dlpack_for_read as to_dlpack_for_read, to_dlpack_for_write as to_dlpack_for_write
from nbnet.ndarray.ndarray import NDArray as NDArray
from nbnet.ndarray.utils import array as array
def add(lhs: Any, rhs: Any) -> Any:
    """`lhs + rhs`, for arrays that broadcast, or numbers."""
def divide(lhs: Any, rhs: Any) -> Any:
    """`lhs / rhs`, for arrays that broadcast, or numbers."""
def equal(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs == rhs` and 0 elsewhere, for arrays that broadcast, or numbers."""
def greater(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs > rhs` and 0 elsewhere, for arrays that broadcast, or numbers."""
def greater_equal(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs >= rhs` and 0 elsewhere, for arrays that broadcast, or numbers."""
def lesser(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs < rhs` and 0 elsewhere, for arrays that broadcast, or numbers."""
def lesser_equal(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs <= rhs` and 0 elsewhere, for arrays that broadcast, or numbers."""
def logical_and(lhs: Any, rhs: Any) -> Any:
    """1 where neither is zero and 0 elsewhere, for arrays that broadcast, or numbers."""
def logical_or(lhs: Any, rhs: Any) -> Any:
    """1 where either is not zero and 0 elsewhere, for arrays that broadcast, or numbers."""
def logical_xor(lhs: Any, rhs: Any) -> Any:
    """1 where exactly one is zero and 0 elsewhere, for arrays that broadcast, or numbers."""
def maximum(lhs: Any, rhs: Any) -> Any:
    """The larger of `lhs` and `rhs`, for arrays that broadcast, or numbers."""
def minimum(lhs: Any, rhs: Any) -> Any:
    """The smaller of `lhs` and `rhs`, for arrays that broadcast, or numbers."""
def modulo(lhs: Any, rhs: Any) -> Any:
    """`lhs % rhs`, for arrays that broadcast, or numbers."""
def multiply(lhs: Any, rhs: Any) -> Any:
    """`lhs * rhs`, for arrays that broadcast, or numbers."""
def not_equal(lhs: Any, rhs: Any) -> Any:
    """1 where `lhs != rhs` and 0 elsewhere, for arrays that broadcast, or numbers."""
def split_v2(ary: Any, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any:
    """Parts along `axis`: a number of equal ones, or those between a tuple of places to cut."""
def subtract(lhs: Any, rhs: Any) -> Any:
    """`lhs - rhs`, for arrays that broadcast, or numbers."""
def waitall() -> None:
    """Wait for all queued work, and raise the first error in it that has not been seen yet."""
true_divide = divide
np = numpy
npx = numpy_extension
