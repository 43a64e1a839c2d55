"""Kernels that are written in a Recipe's primitives, and so serve every backend."""

from . import (
    dropout,
    elementwise,
    enlarging,
    normalization,
    products,
    recurrent,
    slicing,
    softmax,
)
