"""How a block gets its prefix, and the title by which messages know it."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ... import name as naming
from ..._core import acting, thread
from ..parameter import ParameterDict


class NameScope:
    """Inside `with`, new blocks and symbols are named after one block, if it has a prefix."""

    def __init__(self, prefix: str, params: ParameterDict, transparent: bool) -> None:
        self.prefix, self.params, self.transparent = prefix, params, transparent
        self.children = naming.NameManager()

    def __enter__(self) -> Self:
        if not self.transparent:
            thread.scopes.name_scopes += (self,)
            naming.Prefix(self.prefix).__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        if not self.transparent:
            naming.current().__exit__()
            thread.scopes.name_scopes = thread.scopes.name_scopes[:-1]


def new_scope(prefix: str | None, shared: ParameterDict | None, hint: str) -> NameScope:
    """The names of a block that is being made. Without `prefix` it is numbered, as `dense0_`."""
    entered = thread.scopes.name_scopes
    outer = entered[-1] if entered else None
    own = prefix
    if own is None:
        own = (acting(outer.children) if outer else naming.current()).get(None, hint) + "_"
    if shared is not None:
        params = ParameterDict(shared.prefix, shared)
    elif outer is not None:
        params = ParameterDict(outer.params.prefix + own, outer.params._shared)
    else:
        params = ParameterDict(own)
    return NameScope((outer.prefix if outer else "") + own, params, transparent=prefix == "")


def title_of(kind: type, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    """The call that made a block, such as `Conv2D(32, 3, strides=2)`."""
    named = (f"{k}={_brief(v)}" for k, v in kwargs.items() if k not in ("prefix", "params"))
    return f"{kind.__name__}({', '.join([*map(_brief, args), *named])})"


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = ", ".join([*map(_brief, value[:6]), *["..."] * (len(value) > 6)])
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if value is None or isinstance(value, int | float | str):
        return reprlib.repr(value)
    return getattr(value, "__name__", None) or type(value).__name__
