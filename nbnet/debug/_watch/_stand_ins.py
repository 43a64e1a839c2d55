"""Stand-ins for operators written in Python. In a replay, the log has what they gave."""

from collections.abc import Sequence
from typing import Any

from ..._core import Array, Spec
from ..._core.graphs import GraphFunction, Node, Value, infer_outputs, typed
from ..._core.operators import Builder, Equations, Op, Operand, Term, numbered_outputs


class Logged(Op):
    name = "Function"
    runs_python = True

    def __init__(
        self,
        op_type: str,
        input_titles: Sequence[str],
        specs: Sequence[Spec],
        visible: int,
        changed: Sequence[int],
    ) -> None:
        super().__init__()
        self.op_type, self.input_titles, self.specs = op_type, tuple(input_titles), tuple(specs)
        self.visible, self.changed = visible, tuple(changed)

    @staticmethod
    def like(op: Op, specs: Sequence[Spec]) -> "Logged":
        return Logged(
            title_of(op), op.input_names(), specs, op.visible_outputs(), op.state_inputs()
        )

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.op_type, self.input_titles, self.specs, self.visible, self.changed

    def input_names(self) -> tuple[str, ...]:
        return self.input_titles

    def output_names(self) -> tuple[str, ...]:
        return numbered_outputs(len(self.specs))

    def visible_outputs(self) -> int:
        return self.visible

    def state_inputs(self) -> tuple[int, ...]:
        return self.changed

    def infer(self, s: Equations, *inputs: Operand) -> Any:
        return [spec.shape for spec in self.specs]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        for out, spec in zip(s.outs, self.specs, strict=False):
            s.set_type(out, spec.dtype)

    def call(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """The replay is told next that it ran, and then writes the results."""

    def grad(self, F: Builder, g: Any, *inputs: Term) -> list[Term]:
        heads = g if isinstance(g, list) else [g]
        specs = [term.spec for term in inputs[: len(inputs) - len(self.changed)]]
        titles = [f"output{index}_grad" for index in range(len(heads))]
        return F.apply(Logged(self.op_type, titles, specs, len(specs), ()), *heads)


def title_of(op: Op) -> str:
    return getattr(op, "op_type", op.name)


def without_user_code(callee: Any, specs: Sequence[Spec]) -> Any:
    """An operator or a graph that does the same to these inputs, given the log."""
    if isinstance(callee, Op):
        return Logged.like(callee, infer_outputs(callee, specs)) if callee.runs_python else callee
    if not any(node.operator.in_mode(callee.training).runs_python for node in callee.graph.nodes):
        return callee

    def rewrite(node: Node, inputs: tuple[Value, ...]) -> list[Value] | None:
        if not node.operator.runs_python:
            return None
        return node.derive(op=Logged.like(node.operator, node.specs), inputs=inputs).outputs

    graph = typed(callee.written(), specs, lambda op: op.in_mode(callee.training))
    return GraphFunction(graph.rewritten(rewrite), callee.mirror)
