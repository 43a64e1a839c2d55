"""`infer_shape` and `infer_type` in MXNet's terms: by argument name, with 0 for unknown."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import ArgumentError, PartialShape, PartialSpec, as_dtype, suggestion
from .._core.graphs import Graph, Node, Value, describe_unknown, infer
from .._core.operators import declare
from ..util import is_np_shape

Triple = tuple[Any, Any, Any]  # of the arguments, the outputs and the auxiliary states

_SHAPE = declare(tuple[int | None, ...])


def partial_shape(shape: Any) -> PartialShape | None:
    """A user's shape, in which 0, -1 and None are unknown sizes, and `()` an unknown rank.

    Under `np_shape`, 0 and `()` mean what they say.
    """
    if shape is None:
        return None
    try:
        sizes = _SHAPE.parse(shape)
    except (TypeError, ValueError):
        raise ArgumentError(f"A shape is a tuple of sizes, not {shape!r:.60}.") from None
    if is_np_shape():
        return tuple(None if size is None or size < 0 else size for size in sizes)
    return tuple(size if size and size > 0 else None for size in sizes) or None


def user_shape(shape: PartialShape | None) -> tuple[int, ...] | None:
    """The inverse of `partial_shape`."""
    if is_np_shape():
        return None if shape is None else tuple(-1 if size is None else size for size in shape)
    return tuple(size or 0 for size in shape or ())


def split_variables(graph: Graph) -> tuple[list[Node], list[Node]]:
    """The arguments and the auxiliary states."""
    states = graph.states()
    return [n for n in graph.inputs if n not in states], [n for n in graph.inputs if n in states]


def by_variable(graph: Graph, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[Node, Any]:
    """What was given for each variable, by the arguments' positions or by name."""
    arguments = split_variables(graph)[0]
    if args and kwargs:
        raise ArgumentError("Give the arguments either all by position or all by name.")
    if len(args) > len(arguments):
        raise ArgumentError(f"Got {len(args)} values for {len(arguments)} arguments.")
    names = dict.fromkeys(node.name for node in graph.inputs)
    for name in kwargs:
        if name not in names:
            listed = ", ".join(list(names)[:12]) + ", ..." * (len(names) > 12)
            raise ArgumentError(f"There is no input `{name}`.{suggestion(name, names)} ({listed})")
    given = dict(zip(arguments, args, strict=False))
    return given | {node: kwargs[node.name] for node in graph.inputs if node.name in kwargs}


def _groups(graph: Graph, specs: Mapping[Value, PartialSpec]) -> list[list[PartialSpec]]:
    arguments, states = split_variables(graph)
    groups = (map(Value, arguments), graph.outputs, map(Value, states))
    return [[specs[value] for value in group] for group in groups]


def shapes(graph: Graph, given: Mapping[Node, Any], partial: bool) -> Triple:
    """See `Symbol.infer_shape`."""
    known = {node: PartialSpec(partial_shape(shape)) for node, shape in given.items()}
    specs = infer(graph, known)
    groups = _groups(graph, specs)
    if not partial and not all(spec.shape_known for group in groups for spec in group):
        warnings.warn(describe_unknown(graph, specs), stacklevel=3)
        return None, None, None
    arguments, outputs, states = ([user_shape(s.shape) for s in group] for group in groups)
    return arguments, outputs, states


def types(graph: Graph, given: Mapping[Node, Any], partial: bool) -> Triple:
    """See `Symbol.infer_type`."""
    known = {
        n: PartialSpec(None, as_dtype(dtype)) for n, dtype in given.items() if dtype is not None
    }
    groups = _groups(graph, infer(graph, known))
    found = [[None if s.dtype is None else s.dtype.type for s in group] for group in groups]
    if not partial and any(dtype is None for group in found for dtype in group):
        unknown = [
            n.name for n, t in zip(split_variables(graph)[0], found[0], strict=True) if not t
        ]
        warnings.warn(f"Not enough is known to infer the types of {unknown[:8]}.", stacklevel=3)
        return None, None, None
    return found[0], found[1], found[2]
