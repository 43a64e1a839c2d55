"""Blocks made of other blocks, or of a function."""

from collections.abc import Callable, Iterator
from typing import Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._core import ArgumentError
from ..._frontend.warnings import warn
from ...util import is_np_array
from ..block import Block, HybridBlock
from ..block._numpy_mode import as_numpy


class _Stack(Block):
    """Children in order, which index like a list."""

    def add(self, *blocks: Block) -> None:
        """Append `blocks`."""
        for block in blocks:
            self.register_child(block)

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._children.values()))

    def __getitem__(self, key: int | slice) -> Any:
        """One child, or for a slice a container of the same kind that shares those children."""
        chosen = list(self._children.values())[key]
        if not isinstance(chosen, list):
            return chosen
        part = self._empty_like()
        part.add(*chosen)
        return part

    def _empty_like(self) -> "_Stack":
        return type(self)(prefix=self._prefix)


class Sequential(_Stack):
    """Applies its children in turn. Put them in with `add`.

    If a child returns a list or a tuple, its items are the arguments of the next.
    """

    def forward(self, x: Any, *args: Any) -> Any:
        for block in self._children.values():
            x, args = block(x, *args), ()
            if isinstance(x, list | tuple):
                x, *args = x  # type: ignore[assignment]
        return (x, *args) if args else x

    def hybridize(self, active: bool = True, *args: Any, **kwargs: Any) -> None:
        if active and len(self) and all(isinstance(each, HybridBlock) for each in self):
            warn(f"Each block in `{self.name}` gets its own graph. For one, use HybridSequential.")
        super().hybridize(active, *args, **kwargs)


class HybridSequential(_Stack, HybridBlock):
    """A Sequential of HybridBlocks, which can be hybridized as a whole."""

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        return Sequential.forward(self, x, *args)  # type: ignore[arg-type]


def _name_of(function: Any) -> str:
    if isinstance(function, str) and hasattr(nd, function):
        return function
    if not callable(function):
        raise ArgumentError(f"{function!r:.60} is neither a function nor an operator's name.")
    return getattr(function, "__name__", type(function).__name__)


class Lambda(Block):
    """A block that calls `function(*inputs)`, or the `nd` function of that name."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self._function, self._func_name = function, _name_of(function)

    def forward(self, *args: Any) -> Any:
        function = self._function
        if not isinstance(function, str):
            return function(*args)
        result = getattr(nd, function)(*args)
        return as_numpy(result) if is_np_array() else result

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"


class HybridLambda(HybridBlock):
    """A block that calls `function(F, *inputs)`, or the operator of that name."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix=prefix)
        self._function, self._func_name = function, _name_of(function)
        if isinstance(function, str) and not hasattr(sym, function):
            raise ArgumentError(f"`{function}` exists only for arrays. Use Lambda.")

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        if isinstance(self._function, str):
            return getattr(F, self._function)(x, *args)
        return self._function(F, x, *args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"
