"""Putting numbers in place of symbolic sizes: in specs, operators and whole graphs."""

from collections.abc import Mapping
from typing import Any

from .graph import Graph, Node, Value
from .op import Op
from .size import Evaluation, Factor, Size, Sizes, Whole


class Binding(Evaluation):
    """`binding[x]` is a Size, an operator or a tuple of such, with the sizes of one call."""

    def __init__(self, sizes: Sizes, variables: Mapping[Factor, Whole]) -> None:
        super().__init__(variables)
        self.sizes, self._met = sizes, 0

    def __missing__(self, item: Any) -> Any:
        if type(item) is Size:
            return super().__missing__(item)
        if self.variables and isinstance(item, (Op, tuple)):
            return self.setdefault(item, self._bound(item))
        return item

    def _bound(self, item: Any) -> Any:
        # Only sizes are looked up, since as keys 1 and 1.0 are the same.
        if isinstance(item, Op):
            return item.with_sizes(self._bound)
        if isinstance(item, tuple):
            parts = [each if type(each) is int else self._bound(each) for each in item]
            return tuple.__new__(type(item), parts)
        return self[item] if type(item) is Size else item

    def is_allowed(self) -> bool:
        """Whether it meets all that has been assumed so far."""
        for question, answer in self.sizes.conditions[self._met :]:
            try:
                if question(self) != answer:
                    return False
            except ZeroDivisionError:
                return False
            self._met += 1
        return True

    def copies(self, graph: Graph) -> dict[Value, Value]:
        """For each value of `graph`, that of a copy without symbolic sizes."""

        def copy(node: Node, inputs: tuple[Value, ...]) -> list[Value]:
            return node.copy(op=self[node.op], inputs=inputs, specs=self[node.specs]).outputs

        return graph.copy_nodes({node: copy(node, ())[0] for node in graph.inputs}, copy)

    def graph(self, graph: Graph) -> Graph:
        if not self.variables:
            return graph
        new = self.copies(graph)
        inputs = [new[Value(node)].node for node in graph.inputs]
        return Graph([new[value] for value in graph.outputs], inputs)


def example_binding(sizes: Sizes) -> Binding:
    return Binding(sizes, sizes.example.variables)


NO_SIZES = Binding(Sizes(), {})
