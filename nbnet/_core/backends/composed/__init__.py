"""Kernels that are written in a Recipe's primitives, and so serve every backend."""

from . import dropout, elementwise, layers, normalization, products, recurrent, slicing, softmax
