"""A graph as one operator."""

from typing import Any

from ..ir.equations import Equations, Operand
from ..ir.graph import Graph
from ..ir.op import Op, register
from .outputs import plain_outputs


@register("_CachedOp")
class Subgraph(Op):
    """One region of a partitioned graph. Programs put its nodes back in line before they plan."""

    _graph: Graph

    def check(self) -> None:
        self.require(isinstance(self._graph, Graph), "it is made only by partitioning")

    @property
    def graph(self) -> Graph:
        return self._graph

    def to_strings(self) -> dict[str, str]:
        return {}

    def input_names(self) -> tuple[str, ...]:
        return tuple(node.name for node in self.graph.inputs)

    def output_names(self) -> tuple[str, ...]:
        return plain_outputs(len(self.graph.outputs))

    def state_inputs(self) -> tuple[int, ...]:
        states = self.graph.states()
        return tuple(i for i, node in enumerate(self.graph.inputs) if node in states)

    def infer(self, s: Equations, *inputs: Operand) -> None:
        s.subgraph(self.graph, inputs, s.outs)

    def infer_type(self, s: Equations, *inputs: Any) -> None:
        """`infer` has solved the types too."""
