"""The `nd` function of an operator."""

import operator
from collections.abc import Callable
from typing import Any

from .._core import ArgumentError, BoundedCache, Handle, invoke
from .._core.operators import Op, Shaped, SourceOp
from .._frontend.functions import arrange_inputs, documented, split_arguments
from ..context import _device_of
from . import _destinations

_PLAIN = frozenset({bool, int, float, str, tuple, type(None)})


def build(array_type: Any, name: str, kind: type[Op]) -> Callable[..., Any]:
    """The function that runs `kind` on arrays of `array_type`, which is NDArray."""
    function = _plain(array_type, name, kind)
    wrap = _destinations.WRAPPERS.get(kind.name)
    return wrap(function, kind) if wrap else function


def _plain(array_type: Any, name: str, kind: type[Op]) -> Callable[..., Any]:
    is_source = issubclass(kind, SourceOp)

    # For calls seen before: the operator, and how many of the arguments are its inputs.
    known: BoundedCache[tuple, tuple[Op, int]] = BoundedCache(256)

    def function(*args: Any, out: Any = None, name: str | None = None, **kwargs: Any) -> Any:
        key: Any = ()
        for each in args:
            key += (type(each),)
        if kwargs:
            kinds = tuple(map(type, kwargs.values()))
            key = (*key, *kwargs.items(), *kinds) if _PLAIN.issuperset(kinds) else None
        if out is None and key is not None:
            try:
                op, count = known[key]
            except KeyError:
                pass
            except TypeError:  # something unhashable inside a tuple
                key = None
            else:
                outputs = invoke(op, args[:count], array_type)
                return outputs[0] if len(outputs) == 1 else outputs
        else:
            key = None
        positional, named = split_arguments(kind, args, kwargs, array_type)
        ctx = kwargs.pop("ctx", None)
        if is_source:
            _complete(kind, kwargs, out)
        op = kind.create(kwargs)
        inputs = arrange_inputs(op, positional, named)
        for value in inputs:
            if value is None:
                missing = [n for n, x in zip(op.input_names(), inputs, strict=True) if x is None]
                more = op.explain_missing(missing)
                raise ArgumentError(f"{kind.name} needs its input `{missing[0]}`.{more}")
        device = _device_of(ctx) if ctx is not None or not inputs else None
        if out is not None:
            destinations = list(out) if isinstance(out, list | tuple) else [out]
            if not all(isinstance(each, array_type) for each in destinations):
                raise ArgumentError(f"{kind.name}: `out` must be an NDArray or a list of them.")
            _destinations.check_context(kind.name, ctx, out)
            if ctx is None and not inputs:
                device = destinations[0]._device
            invoke(op, inputs, array_type, destinations, device)
            return out
        by_position = all(map(operator.is_, args, [*inputs, *[None] * len(args)]))
        # As keys, 0.0 and -0.0 would be the same.
        if (
            key
            and inputs
            and by_position
            and not (named or ctx or op.runs_python or 0 in op.scalars)
        ):
            known.keep(key, (op, len(inputs)))
        outputs = invoke(op, inputs, array_type, None, device)
        return outputs[0] if len(outputs) == 1 else outputs

    return documented(function, name, kind, ("out", "name"))


def _complete(kind: type[Op], attributes: dict[str, Any], out: Any) -> None:
    """With no graph to infer from, a missing shape or type is that of `out`."""
    spec = out._array.spec if isinstance(out, Handle) else None
    if spec and attributes.get("dtype") is None:
        attributes["dtype"] = spec.dtype
    if issubclass(kind, Shaped):
        attributes["_exact"] = True
        if attributes.get("shape") is None:
            attributes["shape"] = spec.shape if spec else (1,)
