"""The one list of passes, from a typed graph to a memory plan, and the events that they send."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..ir.graph import Graph, Node
from ..ir.op import Op
from ..ir.size import Sizes
from ..ir.spec import Req, Shape, Spec
from ..primitives.convolution import Filters
from ..primitives.scalar.formula import Formula
from .constants import fold_constants
from .cross_entropy import cross_entropies_in, join_cross_entropies
from .epilogues import join_epilogues
from .expansions import join_expansions
from .fold import fold_batch_norms
from .fuse import fuse
from .layout import channels_last
from .memory import MemoryPlan, plan_memory
from .mirror import choose_dropped
from .precision import Precision, in_precision
from .routes import Routes
from .simplify import simplify
from .unfold import unfold


class Target(Protocol):
    """What passes ask of the backends of one device."""

    wants_channels_last: bool
    wants_epilogues: bool

    def compiles(self, graph: Graph, sizes: Sizes) -> bool:
        """Whether `graph` runs on compiled kernels, or is so small that NumPy does as well."""

    def fuses(self, formula: Formula, spec: Spec) -> bool: ...

    def can_expand(self, before: Shape, after: Shape, filters: Filters) -> bool: ...

    def can_overwrite_input(self, op: Op) -> bool: ...

    def compute(self, node: Node, inputs: Sequence[np.ndarray]) -> Sequence[np.ndarray]: ...


class Event(NamedTuple):
    """One pass has run."""

    name: str
    before: Graph
    after: Graph
    result: Any = None  # of `gradient`, the Routes and the dropped values; of `memory`, the plan


@dataclass(frozen=True)
class Options:
    target: Target
    sizes: Sizes = field(default_factory=Sizes)
    stepwise: bool = False  # every operator is to be seen, as it was written
    mirror: bool = False
    in_place: bool = True
    listener: Callable[[Event], None] | None = None
    precision: Precision | None = None
    predicts: bool = False  # no gradient is wanted, so a layer's result need not be kept

    def send(self, *event: Any) -> None:
        if self.listener is not None:
            self.listener(Event(*event))


def _expand(graph: Graph, options: Options) -> Graph:
    if options.precision is not None:
        graph = in_precision(graph, options.precision, lambda value: value.spec.dtype)
    if options.stepwise:
        return unfold(graph, lambda op: op.draws)
    return unfold(graph, lambda op: not op.is_whole())


def _constants(graph: Graph, options: Options) -> Graph:
    return graph if options.stepwise else fold_constants(graph, options.target.compute)


def _simplify(graph: Graph, options: Options) -> Graph:
    if options.stepwise:
        return graph
    graph, target = simplify(graph), options.target
    picks = target.wants_epilogues and cross_entropies_in(graph)
    if picks and target.compiles(graph, options.sizes):
        return join_cross_entropies(graph, picks)
    return graph


def _layout(graph: Graph, options: Options) -> Graph:
    if options.stepwise or not options.target.wants_channels_last:
        return graph
    changed = channels_last(graph)
    if changed is graph or not options.target.compiles(graph, options.sizes):
        return graph
    return simplify(changed)  # its conversions may undo the model's own


def _fuse(graph: Graph, options: Options) -> Graph:
    if options.stepwise or not options.target.compiles(graph, options.sizes):
        return graph
    graph = fuse(fold_batch_norms(graph), options.target.fuses)
    if options.predicts and options.target.wants_epilogues:
        return join_expansions(join_epilogues(graph), options.target.can_expand)
    return graph


Pass = Callable[[Graph, Options], Graph]

# In order. The gradient is taken between the two, so that backward has forward's layout.
BEFORE_GRADIENT: dict[str, Pass] = {
    "expand": _expand,
    "constants": _constants,
    "simplify": _simplify,
    "layout": _layout,
}
AFTER_GRADIENT: dict[str, Pass] = {"fuse": _fuse}


def _through(passes: dict[str, Pass], graph: Graph, options: Options) -> Graph:
    for name, run in passes.items():
        before, graph = graph, run(graph, options)
        options.send(name, before, graph)
    return graph


def prepare(
    graph: Graph, wanted: Sequence[bool], options: Options
) -> tuple[MemoryPlan, Routes | None]:
    """The plan of forward for a typed graph, and the routes to the inputs that are `wanted`."""
    options.send("infer", graph, graph)
    graph, routes = _through(BEFORE_GRADIENT, graph, options), None
    if any(wanted):
        dropped = choose_dropped(graph, options.mirror)
        routes = Routes(graph, wanted, len(graph.outputs), dropped)
        before, graph = graph, Graph(routes.outputs, graph.inputs)
        options.send("gradient", before, graph, (routes, dropped))
    options = replace(options, predicts=routes is None)
    return finish(graph, [Req.WRITE] * len(graph.outputs), options), routes


def finish(graph: Graph, reqs: Sequence[Req], options: Options) -> MemoryPlan:
    """The plan of a graph whose gradient is not needed, such as that of a backward pass."""
    graph = _through(AFTER_GRADIENT, graph, options)
    overwrites = options.target.can_overwrite_input if options.in_place else lambda op: False
    plan = plan_memory(graph, reqs, overwrites)
    options.send("memory", graph, graph, plan)
    return plan
