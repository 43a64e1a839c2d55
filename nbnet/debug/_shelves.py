"""The memory that snapshots are kept in."""

import numpy as np

from .._core import BYTE, Spec
from .._core.events import aligned

_SHELF, _SHELVED_FROM = 64 << 20, 64 << 10


class Shelves:
    """Large blocks, since NumPy asks for huge pages for those, and small ones are slow to touch."""

    def __init__(self) -> None:
        self._free = np.empty(0, BYTE)

    def take(self, spec: Spec) -> np.ndarray:
        if spec.nbytes < _SHELVED_FROM:
            return np.empty(spec.shape, spec.dtype)
        if spec.nbytes > _SHELF // 4:
            taken = np.empty(spec.nbytes, BYTE)
        else:
            free = self._free if spec.nbytes <= len(self._free) else np.empty(_SHELF, BYTE)
            taken, self._free = free[: spec.nbytes], free[aligned(spec.nbytes) :]
        return taken.view(spec.dtype).reshape(spec.shape)
