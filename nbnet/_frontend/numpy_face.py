"""What the layers below `np` need of it, which `nbnet/__init__.py` hands in.

Classic arrays and Symbols convert to their `np` subclasses, and blocks reach `np` as `F.np`. And
the functions of `np` make those subclasses, whose methods are those functions.
"""

from types import ModuleType
from typing import Any


class NumpyFace:
    __slots__ = ("array", "modules", "symbol")

    def provide(self, np: ModuleType, npx: ModuleType) -> None:
        self.array: Any = np.ndarray
        self.symbol: Any = np._Symbol
        self.modules = {"np": np, "numpy": np, "npx": npx, "numpy_extension": npx}


numpy_face = NumpyFace()
