"""What makes the Symbols in a block's code act as the arrays that they stand for."""

import contextlib
from collections.abc import Mapping, Sequence

from .._core import InferenceError, MXNetError, PartialSpec, Spec, UnsupportedError, thread
from .._core.graphs import Graph, Node, Value, infer, infer_outputs, postorder, single_node_graph
from .._core.operators import Shaped


class Tracing:
    """One run of a block on Symbols, whose arguments are these variables with these specs."""

    def __init__(self, arguments: Mapping[Node, Spec | PartialSpec]) -> None:
        self.training, self.recording = thread.scopes.training, thread.scopes.recording
        self.depends_on_modes = self.reads_sizes = False
        self._arguments = arguments
        self._specs = {Value(node): PartialSpec(*spec) for node, spec in arguments.items()}
        self._owners: dict[Value, Value] = {}  # for a view, the value whose memory it would share
        self._overwritten: set[Value] = set()
        # For each node, whether it comes of an argument, and whether of something of unknown size.
        self._ancestry = dict.fromkeys(arguments, (True, False))

    def note_view(self, view: Value, of: Value) -> None:
        self._owners[view] = self._owners.get(of, of)

    def note_overwritten(self, value: Value) -> None:
        owner = self._owners.get(value, value)
        if owner.node.is_variable:
            raise UnsupportedError(
                "A hybridized block cannot change an input or a parameter in place, as += does. "
                "Make a new value instead (x = x + y)."
            )
        self._overwritten.add(owner)

    def check_current(self, values: Sequence[Value | None]) -> None:
        if self._overwritten and any(
            self._owners.get(v, v) in self._overwritten for v in values if v
        ):
            raise UnsupportedError(
                "This value shares memory with one that was changed in place, as by +=, which a "
                "graph cannot follow. Make a new value there instead (h = h + y)."
            )

    def spec_of(self, value: Value) -> Spec | None:
        """Its shape and type in this call, unless those depend on values or on what follows."""
        self.reads_sizes, specs = True, self._specs
        for node in postorder([value.node], self._parents_without_specs):
            if Value(node) not in specs:
                specs.update(self._inferred(node))
        return specs[value].complete()

    def _parents_without_specs(self, node: Node) -> list[Node]:
        return [] if Value(node) in self._specs else [value.node for value in node.inputs]

    def _inferred(self, node: Node) -> dict[Value, PartialSpec]:
        """The specs of its outputs, and of parameters that get theirs from it."""
        if node.op is None:
            return {Value(node): node.declared}
        known = [self._specs[value] for value in node.inputs]
        if all(inputs := [each.complete() for each in known]):
            with contextlib.suppress(MXNetError):
                outputs = infer_outputs(node.op, inputs)  # type: ignore[arg-type]
                return {
                    v: PartialSpec(*spec) for v, spec in zip(node.outputs, outputs, strict=True)
                }
        alone = single_node_graph(node.op, len(known))
        try:
            found = infer(alone, dict(zip(alone.inputs, known, strict=True)))
        except InferenceError:
            infer(Graph(node.outputs), self._arguments)  # which tells where the sizes came from
            raise
        values = zip((*node.inputs, *node.outputs), (*map(Value, alone.inputs), *alone.outputs))  # noqa: B905
        return {own: found[stand_in] for own, stand_in in values}

    def lacks_size(self, value: Value) -> bool:
        """Whether only what `value` meets can tell its shape, as for a state of unsized zeros."""
        known = self._ancestry
        for node in postorder([value.node], self._unvisited_parents):
            if node not in known:
                parents = [known[each.node] for each in node.inputs]
                has_argument = any(first for first, _ in parents)
                known[node] = has_argument, _is_unsized(node) or any(last for _, last in parents)
        return known[value.node] == (False, True)

    def _unvisited_parents(self, node: Node) -> list[Node]:
        return [] if node in self._ancestry else [value.node for value in node.inputs]


def _is_unsized(node: Node) -> bool:
    if node.is_variable:
        shape = node.declared.shape
        return node.label is not None and (shape is None or None in shape)
    if isinstance(node.op, Shaped):
        shape = node.op.given_shape()
        return shape is None or None in shape
    return getattr(node.op, "infer_range", False)


def current() -> Tracing | None:
    return thread.scopes.tracing
