"""Compiled kernels for the CPU: serial Numba tasks, launched on one pool of threads."""

from . import (
    convolution,
    dropout,
    elementwise,
    gemm,
    lookup,
    normalization,
    pooling,
    rearrange,
    recurrent,
    slicing,
    softmax,
)
from .loops import can_print
from .recipe import kernel_for
