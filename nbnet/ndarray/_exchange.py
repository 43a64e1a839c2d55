"""Sharing memory with other libraries, through NumPy and DLPack."""

from typing import Any

import numpy as np

from .._core.backends import gpus
from .._core.ir.errors import ArgumentError, UnsupportedError
from .._core.ir.spec import CPU, Device, Spec, as_dtype
from .._core.runtime.array import Array
from .._core.runtime.engine import engine
from .._core.runtime.storage import on_borrowed_memory
from .ndarray import NDArray

DLPACK_CPU, DLPACK_CUDA = (1, 0), 2
_DEFAULT_STREAM = 1  # in the CUDA array interface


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


def to_dlpack_for_read(data: NDArray) -> Any:
    """A DLPack capsule of the array's memory, once everything that writes it is done."""
    data.wait_to_read()
    return exported(data).__dlpack__()


def to_dlpack_for_write(data: NDArray) -> Any:
    """A DLPack capsule of the array's memory, once everything that uses it is done."""
    engine.wait_to_write(data._array.storage)
    data._array.storage.before_write()
    return exported(data).__dlpack__()


def _from_gpu(dlpack: Any) -> NDArray:
    device = Device("gpu", dlpack.__dlpack_device__()[1])
    with gpus.gpu_for(device):
        values = _cupy().asarray(_cupy().from_dlpack(dlpack), order="C")
    storage = on_borrowed_memory(values, values.data.ptr, values.nbytes, device)
    return NDArray._wrap(Array(storage, 0, Spec(values.shape, as_dtype(values.dtype))))


def _cupy() -> Any:
    if gpus.SIMULATED:
        raise UnsupportedError("The simulator's memory cannot be shared with other libraries.")
    import cupy

    return cupy


def cuda_interface(data: NDArray) -> dict[str, Any]:
    """It waits for the engine but not for the device, since it names the stream."""
    array = data._array
    if array.is_sparse or not array.storage.on_gpu:
        raise AttributeError("Only a dense array on a GPU has a __cuda_array_interface__.")
    engine.wait_until_queued(array.storage)
    layout = {"shape": array.spec.shape, "typestr": array.spec.dtype.str, "strides": None}
    return {**layout, "data": (array.address, False), "stream": _DEFAULT_STREAM, "version": 3}


def exported(data: NDArray) -> Any:
    """A NumPy or CuPy array on the same memory, which keeps that memory from being reused."""
    if data._array.is_sparse:
        raise UnsupportedError("Only a dense array can be shared. Use tostype('default').")
    if data._array.storage.on_gpu:
        with gpus.gpu_for(data._device):
            return _cupy().asarray(data)
    data._array.storage.before_export()
    return np.asarray(_Owner(data._array))


def _sharing(values: np.ndarray) -> NDArray:
    return NDArray._wrap(Array.adopt(values, Spec(values.shape, as_dtype(values.dtype)), CPU))


class _Owner:
    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.view().__array_interface__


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
