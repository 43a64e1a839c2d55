"""Lending an array's memory to other libraries, through NumPy and DLPack."""

from typing import Any

import numpy as np

from .._core import Array, UnsupportedError, engine, gpu_for, survey

DLPACK_CPU, DLPACK_CUDA = (1, 0), 2
_DEFAULT_STREAM = 1  # in the CUDA array interface


def to_dlpack_for_read(data: Any) -> Any:
    """A DLPack capsule of the array's memory, once everything that writes it is done."""
    data.wait_to_read()
    return exported(data).__dlpack__()


def to_dlpack_for_write(data: Any) -> Any:
    """A DLPack capsule of the array's memory, once everything that uses it is done."""
    engine.wait_to_write(data._array.storage)
    data._array.storage.before_write()
    return exported(data).__dlpack__()


def dlpack_device(data: Any) -> tuple[int, int]:
    kind, number = data._device
    return (DLPACK_CUDA, survey().ordinals[number]) if kind == "gpu" else DLPACK_CPU


def cuda_interface(data: Any) -> dict[str, Any]:
    """It waits for the engine but not for the device, since it names the stream."""
    array = data._array
    if array.is_sparse or not array.storage.on_gpu:
        raise AttributeError("Only a dense array on a GPU has a __cuda_array_interface__.")
    engine.wait_until_queued(array.storage)
    layout = {"shape": array.spec.shape, "typestr": array.spec.dtype.dtype.str, "strides": None}
    return {**layout, "data": (array.address, False), "stream": _DEFAULT_STREAM, "version": 3}


def exported(data: Any) -> Any:
    """A NumPy or CuPy array on the same memory, which keeps that memory from being reused."""
    if data._array.is_sparse:
        raise UnsupportedError("Only a dense array can be shared. Use tostype('default').")
    if data._array.storage.on_gpu:
        with gpu_for(data._device).current():
            import cupy

            return cupy.asarray(data)
    data._array.storage.before_export()
    return np.asarray(_Owner(data._array))


class _Owner:
    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.view().__array_interface__
