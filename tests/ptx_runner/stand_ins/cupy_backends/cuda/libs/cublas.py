"""cuBLAS's batched product, by NumPy. It refuses what cuBLAS refuses or leaves undefined."""

import ctypes

import numpy as np
from cupy.cuda import runtime

from nbnet._core.ir.dtype import BFLOAT16
from tests.ptx_runner import contexts, memory

CUBLAS_OP_N, CUBLAS_OP_T = 0, 1
CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F = 68, 70
CUBLAS_GEMM_DEFAULT = -1

_STORED = {runtime.CUDA_R_32F: np.float32, runtime.CUDA_R_64F: np.float64}
_STORED |= {runtime.CUDA_R_16F: np.float16, runtime.CUDA_R_16BF: BFLOAT16}
_SUMMED = {CUBLAS_COMPUTE_32F: ctypes.c_float, CUBLAS_COMPUTE_64F: ctypes.c_double}


def _matrices(batch, rows, columns, address, kind, pitch, step, turn=CUBLAS_OP_N):
    if turn == CUBLAS_OP_T:
        return _matrices(batch, columns, rows, address, kind, pitch, step).mT
    size = np.dtype(_STORED[kind]).itemsize
    assert rows <= pitch < 2**31 and step >= 0 and address % size == 0, "an invalid value"
    count = (batch - 1) * step + (columns - 1) * pitch + rows
    room = memory.bytes_at(address, count * size, contexts.current())
    strides = (step * size, size, pitch * size)
    return np.ndarray((batch, rows, columns), _STORED[kind], room, 0, strides)


def gemmStridedBatchedEx(
    handle, turn_a, turn_b, m, n, k, alpha, a, a_type, a_pitch, a_step, b, b_type, b_pitch, b_step,
    beta, c, c_type, c_pitch, c_step, batch, compute_type, algorithm,
):  # fmt: skip
    assert handle == contexts.current(), "the handle is another device's"
    assert all(0 < size < 2**31 for size in (m, n, k, batch)), "an invalid size"
    assert a_type == b_type and c_type in (a_type, runtime.CUDA_R_32F), "unsupported types"
    is_double = {a_type == runtime.CUDA_R_64F, c_type == runtime.CUDA_R_64F}
    assert is_double == {compute_type == CUBLAS_COMPUTE_64F}, "unsupported types"
    is_recent = contexts.CAPABILITIES[handle] >= (8, 0)
    assert is_recent or a_type != runtime.CUDA_R_16BF, "bfloat16 needs compute capability 8.0"
    left = _matrices(batch, m, k, a, a_type, a_pitch, a_step, turn_a)
    right = _matrices(batch, k, n, b, b_type, b_pitch, b_step, turn_b)
    out = _matrices(batch, m, n, c, c_type, c_pitch, c_step)
    assert not (np.shares_memory(left, out) or np.shares_memory(right, out)), "C overlaps a factor"
    summed = _SUMMED[compute_type]
    alpha, beta = (summed.from_address(each).value for each in (alpha, beta))
    with np.errstate(all="ignore"):
        product = alpha * (left.astype(summed) @ right.astype(summed))
        out[...] = product + beta * out.astype(summed) if beta else product
