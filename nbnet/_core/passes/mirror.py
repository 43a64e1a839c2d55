"""Mirroring: drop activations after forward, and compute them again during backward.

The graph is cut into about √n stretches (Chen et al. 2016, arXiv 1604.06174). Only what crosses a
cut is kept, and backward holds the activations of one stretch at a time.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..ir.graph import Graph, Node, Value, ancestors, postorder
from ..ir.size import example_of
from ..primitives.terms import Builder
from .gradient import Backward


def choose_dropped(graph: Graph, automatic: bool) -> set[Value]:
    """The values to recompute: those of nodes marked `force_mirroring`, and more if `automatic`."""
    if not automatic and not any(node.annotations for node in graph.nodes):
        return set()
    mutators = {n.inputs[i]: n for n in graph.nodes for i in n.operator.mutated_inputs()}
    repeatable = [node for node in graph.nodes if _is_repeatable(node, mutators)]
    dropped = {value for node in repeatable if _is_forced(node) for value in _visible(node)}
    if automatic and repeatable:
        stretch = _stretches(graph)
        readers = graph.consumers()
        dropped |= {
            value
            for node in repeatable
            for value in _visible(node)
            # The last stretch too, since what is saved is held until backward ends.
            if all(stretch[n] == stretch[node] for n in readers.get(value, ()))
        }
    return dropped - set(graph.outputs)


def _is_forced(node: Node) -> bool:
    return node.annotations.get("__force_mirroring__", "").lower() in ("1", "true")


def _visible(node: Node) -> list[Value]:
    """What running it again gives. An operator's own `recompute` reads its other outputs."""
    return node.outputs[:1] if node.operator.recompute else node.outputs


def _is_repeatable(node: Node, mutators: Mapping[Value, Node]) -> bool:
    op = node.operator
    if any(mutators.get(value, node) is not node for value in node.inputs):
        return False
    return bool(op.recompute) or not (op.runs_python or op.is_seeded() or op.mutated_inputs())


def _stretches(graph: Graph) -> dict[Node, int]:
    """Number the stretches. Each ends near its share of the bytes, where the least crosses."""
    nodes, position = graph.nodes, {node: i for i, node in enumerate(graph.nodes)}
    sizes = [0 if n.operator.is_view() else sum(_bytes(v) for v in n.outputs) for n in nodes]
    change = [0] * len(nodes)
    for value, readers in graph.consumers().items():
        if value.node in position:
            change[position[value.node]] += _bytes(value)
            change[position[readers[-1]]] -= _bytes(value)
    crossing, made = list(itertools.accumulate(change)), list(itertools.accumulate(sizes))
    share = made[-1] / math.sqrt(len(nodes) / 2)  # gradients read about every other value
    cuts, start, candidates = set[int](), 0, list[int]()
    for index in range(len(nodes) - 1):
        if made[index] - start >= 0.75 * share:
            candidates.append(index)
        if candidates and made[index] - start >= 1.25 * share:
            # An activation function's output is what both of its neighbours' gradients read.
            distance = {i: abs(made[i] - start - share) for i in candidates}
            cut = min(distance, key=lambda i: (crossing[i], len(nodes[i].inputs) > 1, distance[i]))
            cuts.add(cut)
            start, candidates = made[cut], []
    numbers = itertools.accumulate((index in cuts for index in range(len(nodes))), initial=0)
    return dict(zip(nodes, numbers, strict=False))


def _bytes(value: Value) -> int:
    return example_of(value.spec.nbytes)


def mirror(backward: Backward, dropped: set[Value]) -> Backward:
    """`backward`, computing the `dropped` values just before it first needs them."""
    if dropped.isdisjoint(backward.saved):
        return backward
    heads = backward.graph.inputs[: len(backward.graph.inputs) - len(backward.saved)]
    meaning = dict(
        zip(map(Value, backward.graph.inputs[len(heads) :]), backward.saved, strict=True)
    )
    again = _Recomputation(dropped)
    new: dict[Value, Value] = {}
    for forward, group in itertools.groupby(backward.graph.nodes, lambda node: node.forward):
        nodes = list(group)
        needed = [value for node in nodes for value in node.inputs if value in meaning]
        provided = again.provide([meaning[value] for value in needed], forward)
        new.update(zip(needed, provided, strict=True))
        for node in nodes:
            copy = node.derive(inputs=tuple(new.get(value, value) for value in node.inputs))
            new.update(zip(node.outputs, copy.outputs, strict=True))
    outputs = [new.get(value, value) for value in backward.graph.outputs]
    used = set(ancestors(outputs))
    saved = {value: node for value, node in again.saved.items() if node in used}
    graph = Graph(outputs, [*heads, *saved.values()])
    return replace(backward, graph=graph, saved=list(saved))


class _Recomputation:
    def __init__(self, dropped: set[Value]) -> None:
        self.dropped = dropped
        self.saved: dict[Value, Node] = {}
        self.repeated: dict[Value, Value] = {}

    def provide(self, values: Sequence[Value], reader: Node | None) -> list[Value]:
        """Each forward value as the gradient of `reader` gets it: saved, or computed again."""
        self._catch_up(values)
        found = {value: self._find(value) for value in values}
        if reader is not None and self._mixes(reader, values):
            self._catch_up(reader.inputs)
            self._repeat(reader)
            found |= {value: self.repeated[value] for value in reader.outputs}
        return [found[value] for value in values]

    def _mixes(self, node: Node, values: Sequence[Value]) -> bool:
        """Whether its gradient would see a saved output beside an input that was computed again.

        That input may differ in its last bits, and a maximum is then no longer found in it.
        """
        has_output = Value(node) in values and Value(node) not in self.dropped
        is_pure = not node.operator.recompute and _is_repeatable(node, {})
        return has_output and is_pure and not self.dropped.isdisjoint(values)

    def _catch_up(self, values: Sequence[Value]) -> None:
        def missing(among: Sequence[Value]) -> list[Node]:
            return [v.node for v in among if v in self.dropped and v not in self.repeated]

        pending = postorder(missing(values), lambda node: missing(node.inputs))
        for node in sorted(pending, key=lambda node: node.serial):
            self._repeat(node)

    def _find(self, value: Value) -> Value:
        if value in self.dropped:
            return self.repeated[value]
        if value not in self.saved:
            self.saved[value] = Node(None, value.node.name, specs=(value.spec,))
        return Value(self.saved[value])

    def _repeat(self, node: Node) -> None:
        F = Builder(Node(None, node.name, site=node.site, region=node.region, recomputes=node))
        op = node.operator
        inputs = [F.term(self._find(value)) for value in node.inputs]
        if op.recompute is None:
            results = F.run(op, inputs, node.specs)
        else:
            results = [op.recompute(F, [F.term(self._find(v)) for v in node.outputs[1:]], *inputs)]
        self.repeated.update(zip(node.outputs, (term.value for term in results), strict=False))
