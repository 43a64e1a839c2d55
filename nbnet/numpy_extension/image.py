"""`npx.image`: the operators of `nd.image` for `np` values, and all of `nbnet.image`."""

from typing import Any as _Any

from ..ndarray import image as _arrays
from ..symbol import image as _symbols
from ._classic import for_np as _for_np


def __dir__() -> list[str]:
    return sorted({*dir(_arrays), *dir(_plain())})


def __getattr__(name: str) -> _Any:
    if name.startswith("_"):
        raise AttributeError(f"npx.image has no `{name}`.")
    if hasattr(_arrays, name):
        return globals().setdefault(name, _for_np(_arrays, _symbols, name))
    return getattr(_plain(), name)


def _plain() -> _Any:
    from .. import image  # on first use, which keeps `import nbnet` quick

    return image
