"""The graph to export of a block that reads sizes, since a file holds only plain numbers."""

import contextlib
from collections.abc import Sequence
from typing import Any

from ..._core import Spec
from ..._core.graphs import Binding, Size, Sizes, example_binding
from ._graphs import numbers_of, trace_with_sizes
from ._nesting import Layout, integers_in
from ._trace import Trace


def trace_to_store(block: Any, layout: Layout, specs: Sequence[Spec]) -> Trace:
    """It refuses inputs for which the sizes that are written into it would be wrong."""
    free = free_sizes(block, layout, specs)
    required = [[0 if size in free else size for size in spec.shape] for spec in specs]
    return Trace(block, layout, specs, required)


def free_sizes(block: Any, layout: Layout, specs: Sequence[Spec]) -> set[int]:
    sizes, integers = Sizes(), integers_in(layout)
    shapes = numbers_of(layout, specs)[len(integers) :]
    symbols = {size: sizes.variable(size) for size in dict.fromkeys(shapes) if size > 1}
    # Code that cannot take symbolic sizes may depend on any of them.
    with contextlib.suppress(Exception):
        numbers = [*integers, *(symbols.get(size, size) for size in shapes)]
        trace = trace_with_sizes(block, layout, specs, numbers, sizes)
        return {size for size, symbol in symbols.items() if _is_unused(symbol, trace)}
    return set()


def _is_unused(symbol: Size, trace: Trace) -> bool:
    sizes, example = symbol.sizes, example_binding(symbol.sizes)
    others = [
        Binding(sizes, example.variables | {symbol.variable: size})
        for size in (2, symbol.example + 1, 2**20 + 7)
    ]
    return all(
        other.is_allowed() and trace.structure(other) == trace.structure(example)
        for other in others
    )
