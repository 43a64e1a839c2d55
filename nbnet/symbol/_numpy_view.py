"""`sym.np` and `sym.npx`: the same functions, which give Symbols even if they have no inputs."""

import functools
import inspect
from types import ModuleType
from typing import Any

from .._core import changed


class SymbolicView(ModuleType):
    """`module`, with each of its functions and submodules made to give Symbols."""

    def __init__(self, name: str, module: ModuleType) -> None:
        super().__init__(name, module.__doc__)
        self._module = module

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._module) if name[0] != "_"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        member = getattr(self._module, name)
        if isinstance(member, ModuleType):
            member = SymbolicView(f"{self.__name__}.{name}", member)
        elif inspect.isfunction(member):
            member = _making_symbols(member)
        setattr(self, name, member)
        return member


def _making_symbols(function: Any) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with changed(np_symbols=True):
            return function(*args, **kwargs)

    return call
