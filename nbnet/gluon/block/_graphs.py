"""The graphs of one hybridized block: one for each form of its arguments."""

import functools
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._core import BoundedCache, Spec
from ..._core.graphs import Family, GraphFunction, Sizes, Whole, example_binding, partition
from ._nesting import Layout, form_of, integers_in, with_integers
from ._trace import Trace, current_modes

_KEPT = 128


class Compiled(NamedTuple):
    trace: Trace
    function: GraphFunction


class Graphs:
    """A graph serves every shape, unless the block's code reads a size or takes an integer.

    Such code gets symbolic sizes from its second shape on, and runs again only for sizes that
    would take another way through it.
    """

    def __init__(self, backends: Sequence[str], mirror: bool | None) -> None:
        self._backends, self._mirror = backends, mirror
        self._for_any_shape: BoundedCache[tuple, Compiled] = BoundedCache(_KEPT)
        self._for_shapes: BoundedCache[tuple, Compiled] = BoundedCache(_KEPT)
        self._families: BoundedCache[tuple, Family[Compiled]] = BoundedCache(_KEPT)
        self._recent: deque[Compiled] = deque(maxlen=4)

    def copy(self) -> "Graphs":
        """One that starts with the graphs that serve every shape, and adds none to this."""
        other = Graphs(self._backends, self._mirror)
        other._for_any_shape.update(self._for_any_shape)
        return other

    def find(self, block: Any, layout: Layout, specs: Sequence[Spec]) -> Compiled:
        form, modes, integers = form_of(layout), current_modes(), integers_in(layout)
        call = (form, modes, *integers, *specs)
        for known in (
            self._for_any_shape.get((form, modes)),
            self._for_any_shape.get((form, None)),
            self._for_shapes.get(call),
        ):
            if known is not None and known.trace.is_current():
                return known
        compiled = self._by_sizes(block, layout, specs)
        if compiled.trace.reads_sizes:
            return self._for_shapes.keep(call, compiled)
        return self._for_any_shape.keep((form, compiled.trace.modes), compiled)

    def _by_sizes(self, block: Any, layout: Layout, specs: Sequence[Spec]) -> Compiled:
        made: list[Compiled] = []

        def make(numbers: Sequence[Whole], sizes: Sizes) -> Compiled:
            made.append(self._compiled(trace_with_sizes(block, layout, specs, numbers, sizes)))
            return made[-1]

        key = (form_of(layout), current_modes(), *[(len(shape), dtype) for shape, dtype in specs])
        numbers = numbers_of(layout, specs)
        family = self._families.get(key) or self._families.keep(key, Family())
        (trace, function), binding = family.find(numbers, make)
        if not made and not trace.is_current():
            (trace, function), binding = self._families.keep(key, Family()).find(numbers, make)
        return Compiled(trace, function.given(binding))

    def _compiled(self, trace: Trace) -> Compiled:
        same = (each.function for each in self._recent if trace.computes_as(each.trace))
        if (function := next(same, None)) is None:  # otherwise its plans are kept
            graph = functools.reduce(partition, self._backends, trace.graph)
            function = GraphFunction(graph, self._mirror)
        self._recent.append(Compiled(trace, function))
        return self._recent[-1]


class _NotGeneral(Exception):  # noqa: N818
    """The code treats a symbolic size unlike an integer, as `isinstance(n, int)` does."""


def numbers_of(layout: Layout, specs: Sequence[Spec]) -> list[int]:
    return [*integers_in(layout), *(size for spec in specs for size in spec.shape)]


def trace_with_sizes(
    block: Any, layout: Layout, specs: Sequence[Spec], numbers: Sequence[Whole], sizes: Sizes
) -> Trace:
    """The trace for `numbers`, which may be symbolic, in place of the integers and the sizes."""
    plain = Trace(block, layout, specs)
    if not sizes.example.variables:
        return plain
    sizes.is_shown = True
    rest: Any = iter(numbers)
    general_layout = with_integers(layout, rest)
    general_specs = [Spec(tuple([next(rest) for _ in shape]), dtype) for shape, dtype in specs]
    general = Trace(block, general_layout, general_specs)
    if not general.computes_as(plain, example_binding(sizes)):
        raise _NotGeneral
    return general
