"""Running a block on Symbols, and what the resulting graph is used for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ... import symbol as sym
from ..._core import (
    ArgumentError,
    CallingLine,
    InferenceError,
    MXNetError,
    PartialSpec,
    Spec,
    changed,
    thread,
    user_source,
)
from ..._core.graphs import (
    Binding,
    Graph,
    Node,
    Size,
    Value,
    ancestors,
    collector_paused,
    infer,
    values_of,
)
from ...ndarray import NDArray
from ...symbol import Symbol
from ...symbol._tracing import Tracing
from ..parameter import Parameter
from ..parameter._declaration import node_of
from ..parameter._shapes import open_sizes
from ._block import Block, parameters_in
from ._nesting import Layout, fixed_values, flatten, integers_in, rebuild
from ._snapshot import Snapshot, random_states

if TYPE_CHECKING:
    from ._hybrid import HybridBlock


class Trace:
    """The graph of one call of `block`, whose arguments are laid out as `layout`.

    The graph's inputs are the arguments that it uses, and then its parameters.
    """

    @collector_paused()
    def __init__(
        self,
        block: "HybridBlock",
        layout: Layout,
        specs: Sequence[Spec | PartialSpec],
        required: Sequence[Sequence[int]] = (),
    ) -> None:
        """The graph refuses arguments that lack the `required` sizes, among which 0 is any."""
        self.layout = layout
        self.variables = [sym.var(name) for name in block._input_names(len(specs))]
        arguments = [node_of(each) for each in self.variables]
        tracing, random_before = Tracing(dict(zip(arguments, specs, strict=True))), random_states()
        with changed(tracing=tracing):
            given = [*map(_checked, self.variables, required)] or self.variables
            result = block._forward_symbols(*rebuild(layout, iter(given)))
        self.reads_sizes = tracing.reads_sizes or bool(integers_in(layout))
        # As numbers True, 1 and 1.0 are equal, so only None can be compared quickly.
        self._is_general = not self.reads_sizes and all(x is None for x in fixed_values(layout))
        self.modes = current_modes() if tracing.depends_on_modes else None
        self._is_random = random_states() != random_before
        outputs: list[Any] = []
        self.output_layout = flatten(result, outputs)
        if not outputs or not all(isinstance(each, Symbol) for each in outputs):
            found = "an NDArray" if outputs else f"{result!r:.60}"
            raise ArgumentError(
                f"{type(block).__name__}.hybrid_forward must return what it computes with F, but "
                f"on Symbols it returned {found}."
            )
        self.symbol = sym.Group(outputs)
        tracing.check_current(self.symbol._outputs)
        reached = dict.fromkeys(n for n in ancestors(self.symbol._outputs) if n.op is None)
        self.used = [index for index, node in enumerate(arguments) if node in reached]
        others = [node for node in reached if node not in arguments]
        blocks = [each for _, each in block._walk()]
        self.parameters = _parameters_of(blocks, others)
        self.graph = Graph(self.symbol._outputs, [arguments[i] for i in self.used] + others)
        if (caller := user_source()) is not None:
            for node in self.graph.nodes:
                if node.site.source == caller:  # a built-in layer, under no line of the user's own
                    node.site = node.site._replace(source=CallingLine(*caller))
        self._snapshot = Snapshot(blocks)

    def serves(self, layout: Layout) -> bool:
        """Whether it is the graph for arguments of this layout, whatever their shapes."""
        return self._is_general and layout == self.layout and self.is_current()

    def is_current(self) -> bool:
        """Whether the block's code would make this graph again, given these arguments."""
        if self._is_random or (self.modes is not None and self.modes != current_modes()):
            return False
        return self._snapshot.is_current()

    def computes_as(self, other: "Trace", binding: Binding | None = None) -> bool:
        """Whether the two graphs are the same but for their nodes' names, given these sizes."""
        ends = (self.used, self.parameters, self.output_layout)
        if ends != (other.used, other.parameters, other.output_layout):
            return False
        return self.structure(binding) == other.structure(binding)

    def structure(self, binding: Binding | None) -> list[Any]:
        graph = self.graph
        numbers = {node: index for index, node in enumerate((*graph.inputs, *graph.nodes))}

        def places(values: Sequence[Value]) -> list[tuple[int, int]]:
            return [(numbers[value.node], value.output) for value in values]

        def step(node: Node) -> tuple[Any, ...]:
            op = node.operator if binding is None else binding[node.operator]
            # Symbolic sizes are told apart by identity, which assumes nothing about them.
            scalars = [id(each) if type(each) is Size else each for each in op.scalars]
            kind = op.key if binding is None else (op.name, op.given())
            return kind, scalars, op.is_pinned, node.annotations, places(node.inputs)

        return [*map(step, graph.nodes), places(graph.outputs)]

    def infer(self, arrays: Sequence[NDArray], typed: bool = True) -> dict[Parameter, PartialSpec]:
        """What follows for each parameter from these arguments."""
        used = [arrays[index]._array for index in self.used]
        arguments, others = self.graph.inputs[: len(used)], self.graph.inputs[len(used) :]
        given: dict[Node, Any] = {
            node: PartialSpec(open_sizes(each.shape))
            for node, each in zip(others, self.parameters, strict=True)
        }
        graph = self.graph
        if not typed:
            fresh = [node.derive(declared=PartialSpec(given[node].shape)) for node in others]
            graph = Graph(graph.applied(dict(zip(others, map(Value, fresh), strict=True))))
            others, given = tuple(fresh), {}
        try:
            specs = infer(graph, given | {n: x.spec for n, x in zip(arguments, used, strict=True)})
        except InferenceError:
            # Once more, with the calls that made the arguments, so that it can name their part.
            earlier = dict(zip(arguments, values_of(used), strict=True))
            try:
                infer(Graph(graph.applied(earlier)), given)
            except InferenceError as fuller:
                error = fuller
            raise error.with_traceback(None) from None
        return {p: specs[Value(node)] for p, node in zip(self.parameters, others, strict=True)}


def current_modes() -> tuple[bool, bool]:
    return thread.scopes.training, thread.scopes.recording


def _checked(variable: Symbol, sizes: Sequence[int]) -> Symbol:
    """A reshape that copies all sizes but one fails unless that one is right."""
    for axis, size in enumerate(sizes):
        if size:
            shape = tuple(size if each == axis else 0 for each in range(len(sizes)))
            variable = sym.reshape(variable, shape=shape)
    return variable


def _parameters_of(blocks: Sequence[Block], variables: Sequence[Node]) -> list[Parameter]:
    block, known = blocks[0], parameters_in(blocks)._params
    for node in variables:
        if node.name not in known:
            advice = (
                "Its block is not a child: assign it to an attribute."
                if node.label is not None
                else "Pass it as an argument, or make it with self.params.get."
            )
            raise MXNetError(
                f"{type(block).__name__} uses `{node.name}`, which is neither one of its inputs "
                f"nor one of its parameters. {advice}"
            )
    return [known[node.name] for node in variables]
