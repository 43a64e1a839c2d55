"""The backward passes of one call's shapes, made ready as the tape asks for them."""

import dataclasses

from ..backends.kernel import task_of
from ..backends.lower import is_worth_compiling
from ..backends.numpy.direct import Direct, direct_graph, picker
from ..ir.binding import NO_SIZES, Binding
from ..ir.collector import collector_paused
from ..ir.graph import Graph, Node
from ..ir.size import Sizes
from ..ir.spec import Device, Req, Spec
from ..passes.gradient import Backward
from ..passes.pipeline import Options, finish
from ..passes.routes import Routes
from ..primitives.plumbing import Copy
from .program import Program
from .schedule import Schedule

# For each input reached: its request, or the position of an earlier one that is the same array,
# or None if its gradient is not wanted after all.
Deliveries = tuple[Req | int | None, ...]


@dataclasses.dataclass(slots=True)
class Step:
    """A Route, for the sizes of one call."""

    backward: Backward
    saved: list[int]
    reached: list[int]
    specs: list[Spec]  # of the gradients
    direct: Direct | None
    only_passes: bool  # each gradient has the very bytes of the one head


class Derivative:
    """An imperative call is a graph of one node, so every tape entry runs through one of these.

    `schedules` is shared with the derivatives of the same routes for other sizes.
    """

    def __init__(
        self,
        routes: Routes,
        device: Device,
        options: Options,
        binding: Binding = NO_SIZES,
        schedules: dict[tuple, Schedule] | None = None,
    ) -> None:
        self.routes, self.device, self._options, self._binding = routes, device, options, binding
        self.sources, self.pick_saved = routes.sources, picker(routes.sources)
        self.outputs = len(routes.outputs)
        self._schedules = {} if schedules is None else schedules
        self.steps: dict[tuple[bool, ...], Step] = {}
        self._programs: dict[tuple, Program] = {}

    def step(self, present: tuple[bool, ...]) -> Step:
        """The backward pass from the outputs marked `present`."""
        if (step := self.steps.get(present)) is None:
            binding, route = self._binding, self.routes.route(present)
            if not binding.is_allowed():  # by what has been assumed since forward ran
                route = self.routes.without_sizes(binding).route(present)
            graph, direct = route.backward.graph, None
            if not is_worth_compiling(binding[task_of(n, self.device)] for n in graph.nodes):
                direct = direct_graph(binding.graph(graph), shareable=sum(present))
            specs = [binding[node.specs[output]] for node, output in graph.outputs]
            only_passes = len(graph.inputs) == sum(present) == 1 and all(
                map(_moves_nothing, graph.nodes)
            )
            step = self.steps[present] = Step(*route, specs, direct, only_passes)
        return step

    def graph(self, step: Step) -> Graph:
        return self._binding.graph(step.backward.graph)

    def program(self, step: Step, deliveries: Deliveries, stepwise: bool) -> Program:
        key = (step.backward, deliveries, stepwise)
        if (program := self._programs.get(key)) is None:
            binding = self._binding
            if key not in self._schedules:
                self._schedules[key] = self._schedule(*key, NO_SIZES, self._options.sizes)
            if binding.is_allowed():
                program = Program(self._schedules[key], binding)
            else:
                program = Program(self._schedule(*key, binding, Sizes()))
            self._programs[key] = program
        return program

    @collector_paused()
    def _schedule(
        self,
        backward: Backward,
        deliveries: Deliveries,
        stepwise: bool,
        binding: Binding,
        sizes: Sizes,
    ) -> Schedule:
        owners = [i if isinstance(each, Req) else each for i, each in enumerate(deliveries)]
        reqs = [each for each in deliveries if isinstance(each, Req)]
        options = dataclasses.replace(self._options, stepwise=stepwise, sizes=sizes)
        plan = finish(binding.graph(backward.merged(owners).graph), reqs, options)
        return Schedule(plan, self.device, stepwise, backward.active)


def _moves_nothing(node: Node) -> bool:
    return node.operator.is_view() or isinstance(node.op, Copy)
