"""The operators of `mx.np`, under the names that MXNet's JSON has for them.

They are registered when the first is looked up.
"""

import importlib
import pkgutil

from ...ir.op import DEFERRED


def load() -> None:
    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")


DEFERRED["_np"] = load
