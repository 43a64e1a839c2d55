"""The `sym` function of an operator."""

from collections.abc import Callable
from typing import Any

from .._core.operators import Op, Shaped
from .._frontend.functions import arrange_inputs, documented, split_arguments
from ..util import is_np_shape
from . import _nodes
from ._inference import partial_shape


def build(symbol_type: Any, name: str, kind: type[Op]) -> Callable[..., Any]:
    """The function that makes a node of `kind`. `name` begins the names of its nodes."""
    hint = name.lower()

    def function(*args: Any, name: str | None = None, attr: Any = None, **kwargs: Any) -> Any:
        attr = dict(attr or {})
        attr |= {key: kwargs.pop(key) for key in list(kwargs) if _nodes.is_annotation(key)}
        if len(args) == 1 and kind.is_variadic() and isinstance(args[0], symbol_type):
            args = tuple(args[0]._each_output())
        positional, named = split_arguments(kind, args, kwargs, symbol_type)
        if issubclass(kind, Shaped) and is_np_shape() and kwargs.get("shape") is not None:
            kwargs |= kind.attributes_for(partial_shape(kwargs["shape"]))
        op = kind.create(kwargs)
        inputs = arrange_inputs(op, positional, named)
        values = [None if each is None else each._only_output() for each in inputs]
        return symbol_type(_nodes.apply(op, values, hint, name, attr))

    return documented(function, name, kind, ("name", "attr"))
