"""Arguments that were given to a block by name."""

import inspect
from collections.abc import Mapping
from typing import Any

from ..._core import ArgumentError


def by_position(block: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
    """All the arguments in order, with their defaults for those that are passed over."""
    is_hybrid = hasattr(block, "hybrid_forward")
    parameters = list(
        inspect.signature(block.hybrid_forward if is_hybrid else block.forward).parameters.values()
    )
    own = block._reg_params if is_hybrid else ()
    named = [
        p for p in parameters[is_hybrid:] if p.kind is p.POSITIONAL_OR_KEYWORD and p.name not in own
    ]
    names = [each.name for each in named]
    for name in kwargs:
        if name not in names[len(args) :]:
            problem = "got two values for" if name in names else "has no argument"
            raise ArgumentError(
                f"{type(block).__name__} {problem} `{name}`. It takes: {', '.join(names)}."
            )
    rest = named[len(args) : max(map(names.index, kwargs)) + 1]
    for each in rest:
        if each.name not in kwargs and each.default is each.empty:
            raise ArgumentError(f"{type(block).__name__} needs the argument `{each.name}`.")
    return (*args, *(kwargs.get(each.name, each.default) for each in rest))
