"""The memory that snapshots are kept in."""

import gc
import weakref

import numpy as np

from .._core.backends.kernel import aligned
from .._core.ir.spec import BYTE, Spec

_SHELF, _SHELVED_FROM = 64 << 20, 64 << 10
_WORTH_COLLECTING = 128 << 20

_in_use: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()


class Shelves:
    """Large blocks, since NumPy asks for huge pages for those, and small ones are slow to touch."""

    def __init__(self) -> None:
        # Steps and tensors refer to each other, and Python would leave many dead runs uncollected.
        if sum(block.nbytes for block in list(_in_use.values())) > _WORTH_COLLECTING:
            gc.collect()
        self._free = np.empty(0, BYTE)

    def take(self, spec: Spec) -> np.ndarray:
        if spec.nbytes < _SHELVED_FROM:
            return np.empty(spec.shape, spec.dtype)
        if spec.nbytes > _SHELF // 4:
            taken = _block(spec.nbytes)
        else:
            free = self._free if spec.nbytes <= len(self._free) else _block(_SHELF)
            taken, self._free = free[: spec.nbytes], free[aligned(spec.nbytes) :]
        return taken.view(spec.dtype).reshape(spec.shape)


def _block(nbytes: int) -> np.ndarray:
    block = np.empty(nbytes, BYTE)
    return _in_use.setdefault(id(block), block)
