"""CachedOp: a Symbol as a function of arrays."""

from collections.abc import Iterable
from typing import Any

from .._core import ArgumentError, invoke, suggestion
from .._core.graphs import GraphFunction
from .ndarray import NDArray

_FLAGS = {
    "backward_bulk_size",
    "data_indices",
    "forward_bulk_size",
    "inline_limit",
    "is_dynamic",
    "param_indices",
    "static_alloc",
    "static_shape",
    "subgraph",
}


class CachedOp:
    """Runs `sym` on one array for each of `sym.list_inputs()`, and can be recorded.

    `flags` are MXNet's hints on planning memory, which is always planned here.
    """

    def __init__(self, sym: Any, flags: Iterable[tuple[str, Any]] = ()) -> None:
        for name in dict(flags).keys() - _FLAGS:
            raise ArgumentError(f"CachedOp has no flag `{name}`.{suggestion(name, _FLAGS)}")
        self._function = GraphFunction(sym._graph())

    def __call__(self, *args: NDArray, out: Any = None) -> Any:
        names = [node.name for node in self._function.graph.inputs]
        if len(args) != len(names) or not all(isinstance(each, NDArray) for each in args):
            raise ArgumentError(f"This graph needs one NDArray for each of {', '.join(names)}.")
        results = invoke(self._function, args, NDArray)
        if out is None:
            return results[0] if len(results) == 1 else results
        for result, target in zip(results, [out] if isinstance(out, NDArray) else out, strict=True):
            result.copyto(target)
        return out
