"""Arrays on the memory of other libraries, through NumPy and DLPack."""

from typing import Any

import numpy as np

from .._core import (
    CPU,
    ArgumentError,
    Array,
    Spec,
    as_dtype,
    device_with,
    gpu_for,
    on_borrowed_memory,
)
from ._lending import DLPACK_CPU, DLPACK_CUDA
from .ndarray import NDArray


def from_numpy(ndarray: np.ndarray, zero_copy: bool = True) -> NDArray:
    """An NDArray of the same type. With `zero_copy` it takes over the memory of `ndarray`.

    That must be C-contiguous, and becomes read-only, since queued work may be using it.
    """
    if not isinstance(ndarray, np.ndarray):
        raise ArgumentError(f"from_numpy needs a NumPy array, not {type(ndarray).__name__}.")
    dtype = as_dtype(ndarray.dtype)
    if not zero_copy or not ndarray.flags.writeable:
        return NDArray._wrap(Array.copy_of(ndarray, dtype, CPU))
    if not ndarray.flags.c_contiguous:
        raise ArgumentError("Only a C-contiguous array can be shared. Pass zero_copy=False.")
    result = _sharing(ndarray.view())
    ndarray.flags.writeable = False
    return result


def from_dlpack(dlpack: Any) -> NDArray:
    """An NDArray on the memory of another library's array, or of a DLPack capsule.

    Memory that is read-only or not C-contiguous is copied.
    """
    if hasattr(dlpack, "__dlpack_device__") and dlpack.__dlpack_device__()[0] == DLPACK_CUDA:
        return _from_gpu(dlpack)
    # A capsule of the first kind has no read-only flag, and NumPy assumes the worst.
    unflagged = not hasattr(dlpack, "__dlpack__") and '"dltensor"' in repr(dlpack)
    values = np.from_dlpack(dlpack if hasattr(dlpack, "__dlpack__") else _Capsule(dlpack))
    if unflagged:
        values = np.asarray(_Writable(values))
    if values.flags.writeable and values.flags.c_contiguous:
        return _sharing(values)
    return NDArray._wrap(Array.copy_of(values, as_dtype(values.dtype), CPU))


def _from_gpu(dlpack: Any) -> NDArray:
    device = device_with(dlpack.__dlpack_device__()[1])
    with gpu_for(device).current():
        import cupy

        values = cupy.asarray(cupy.from_dlpack(dlpack), order="C")
    storage = on_borrowed_memory(values, values.data.ptr, values.nbytes, device)
    storage.before_export()
    return NDArray._wrap(Array(storage, 0, Spec(values.shape, as_dtype(values.dtype))))


def _sharing(values: np.ndarray) -> NDArray:
    array = Array.adopt(values, Spec(values.shape, as_dtype(values.dtype)), CPU)
    array.storage.before_export()
    return NDArray._wrap(array)


class _Writable:
    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.__array_interface__ = values.__array_interface__ | {
            "data": (values.ctypes.data, False)
        }


class _Capsule:
    """NumPy reads a capsule only from an object that gives one."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU
