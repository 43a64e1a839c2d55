"""The import hook that answers for `mxnet` and everything under it with nbnet's own modules."""

import importlib
import importlib.util
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import nbnet

from .._core import MXNetError

MXNET_VERSION = "1.9.1"

# A spawned worker inherits `sys.path` but no import hook. This folder's `mxnet.py` installs one.
_FOR_WORKERS = str(Path(__file__).with_name("_for_workers"))


def _counterpart(name: str) -> ModuleType | None:
    """nbnet's module for `mxnet.x.y`. Its parent has been imported already."""
    parent_name, _, last = name.rpartition(".")
    parent = sys.modules[parent_name]
    own_name = f"{parent.__name__}.{last}"
    if own_name in sys.modules or importlib.util.find_spec(own_name):
        return importlib.import_module(own_name)
    member = getattr(parent, last, None)  # such as `contrib.ndarray`, which is `ndarray.contrib`
    return member if isinstance(member, ModuleType) else None


class _Alias(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != "mxnet":
            return None
        module = nbnet if fullname == "mxnet" else _counterpart(fullname)
        return None if module is None else ModuleSpec(fullname, self, loader_state=module)

    def exec_module(self, module: ModuleType) -> None:
        # Swapping it here, not in `create_module`, leaves the real module's own spec as it is.
        assert module.__spec__ is not None
        sys.modules[module.__name__] = module.__spec__.loader_state


_ALIAS = _Alias()


def install() -> None:
    if sys.modules.get("mxnet") not in (None, nbnet):
        raise MXNetError(
            "Another `mxnet` has been imported already. Restart Python, and call "
            "nbnet.compat.install() before anything imports it."
        )
    if _ALIAS not in sys.meta_path:
        sys.meta_path.insert(0, _ALIAS)
    if _FOR_WORKERS not in sys.path:
        sys.path.insert(min(1, len(sys.path)), _FOR_WORKERS)  # the first is the script's folder
    sys.modules["mxnet"] = nbnet
    nbnet.__version__ = MXNET_VERSION
    # gluonts writes this class's full name into its files, and reads back only MXNet's.
    nbnet.Context.__module__ = "mxnet.context"
