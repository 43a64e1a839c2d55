"""Loops and branches whose bodies are graphs. The runtime steps through them.

Each `*_locs` attribute lines up the inputs of a body with those of the operator, as in MXNet's
JSON. A body's inputs are its variables, in the order in which `list_inputs` gives them.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

from ..ir.dim import Dim
from ..ir.equations import Equations, Operand, Unknowns
from ..ir.graph import Graph
from ..ir.op import Op, register
from .outputs import plain_outputs

UNUSED = -1  # the place, among a body's inputs, of something that it does not read

Places = tuple[int, ...]


class ControlFlow(Op):
    """An operator with graphs inside. `sym.contrib` makes these from Python functions."""

    _graphs: Any
    num_outputs: int
    dynamic_shape = True
    graph_count: ClassVar[int]

    def check(self) -> None:
        graphs = self._graphs
        fits = isinstance(graphs, tuple) and all(isinstance(each, Graph) for each in graphs)
        self.require(fits and len(graphs) == self.graph_count, f"it has {self.graph_count} graphs")
        self.functions: dict[int, Any] = {}  # the runtime's compiled form of each graph

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return self._graphs

    def arity(self) -> int:
        raise NotImplementedError

    def to_strings(self) -> dict[str, str]:
        given = {name: value for name, value in self.given().items() if name != "_graphs"}
        texts = {k: str(list(v) if isinstance(v, tuple) else v) for k, v in given.items()}
        return texts | {"num_args": str(self.arity() + self.graph_count)}

    def input_names(self) -> tuple[str, ...]:
        return tuple(f"input{index}" for index in range(self.arity()))

    def output_names(self) -> tuple[str, ...]:
        return plain_outputs(self.num_outputs)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        """`infer` has solved the types too."""

    def _check_graph(self, index: int, places: Sequence[int], outputs: int) -> None:
        graph = self.graphs[index]
        fits = len(places) == len(graph.inputs) and min(places, default=0) >= 0
        self.require(fits, f"its attributes do not fit the inputs of graph {index}")
        self.require(len(graph.outputs) == outputs, f"graph {index} must have {outputs} outputs")


def _inner(like: Operand, dims: tuple[Dim, ...] | None = None) -> Operand:
    """A value inside a body, of which only `dims` are known so far."""
    unknowns = Unknowns()
    unknowns.dims = dims
    return Operand(like.name, like.value, unknowns, like.is_input)


def _solve(s: Equations, graph: Graph, inputs: Sequence[Operand]) -> list[Operand]:
    outs = [_inner(s.outs[0]) for _ in graph.outputs]
    s.subgraph(graph, inputs, outs)
    return outs


def _stacked(s: Equations, out: Operand, step: Operand, length: Any) -> None:
    s.same_type(step, out)
    if step.has_rank:
        s.match(out, length, *step)


def _agreed(s: Equations, out: Operand, a: Operand, b: Operand) -> None:
    """`out` is one of `a` and `b`, so it has the sizes that they share."""
    s.same_type(a, b, out)
    if a.has_rank and b.has_rank and a.ndim == b.ndim:
        pairs = zip(a, b, strict=True)
        s.match(out, *(x if x.value is not None and x.value == y.value else None for x, y in pairs))


@register("_foreach")
class Foreach(ControlFlow):
    """Runs a body on each row of its data. The inputs are the data, the states and the rest."""

    num_out_data: int
    in_data_locs: Places
    in_state_locs: Places = ()
    remain_locs: Places = ()
    graph_count = 1

    def check(self) -> None:
        super().check()
        self.require(bool(self.in_data_locs), "it needs data to loop over")
        used = sorted(place for place in self.places() if place != UNUSED)
        self.require(used == list(range(len(used))), "each input of its body needs one value")
        self._check_graph(0, used, self.num_outputs)
        stacked = self.num_outputs - len(self.in_state_locs)
        self.require(0 <= self.num_out_data == stacked, "its body must give every state")

    def places(self) -> Places:
        return self.in_data_locs + self.in_state_locs + self.remain_locs

    def arity(self) -> int:
        return len(self.places())

    def for_body(self, values: Sequence[Any]) -> list[Any]:
        """One value for each of the operator's inputs, put in the body's order."""
        by_place = dict(zip(self.places(), values, strict=True))
        return [by_place[place] for place in range(len(self.graphs[0].inputs))]

    def infer(self, s: Equations, *inputs: Operand) -> None:
        count = len(self.in_data_locs)
        data, length, rows = inputs[:count], Dim(), []
        for each in data:
            if each.has_rank:
                s.require(each.ndim > 0, "needs data with at least one axis")
                length = s.equal(length, each[0], "needs the same number of rows in all its data")
            rows.append(_inner(each, (each[1:] or (Dim.of(1),)) if each.has_rank else None))
            s.same_type(each, rows[-1])
        steps = _solve(s, self.graphs[0], self.for_body([*rows, *inputs[count:]]))
        for each, row in zip(data, rows, strict=True):
            s.same_type(each, row)
        for out, step in zip(s.outs[: self.num_out_data], steps, strict=False):
            _stacked(s, out, step, length)
        finals = zip(s.outs[self.num_out_data :], steps[self.num_out_data :], strict=True)
        for first, (out, step) in zip(inputs[count:], finals, strict=False):
            s.same_type(first, step, out)
            if first.has_rank or step.has_rank or out.has_rank:
                s.same(first, step, out, advice="A state keeps its shape from step to step.")


@register("_while_loop")
class WhileLoop(ControlFlow):
    """Runs its second graph for as long as the first gives a number other than zero."""

    num_out_data: int
    max_iterations: int
    cond_input_locs: Places = ()
    func_input_locs: Places = ()
    func_var_locs: Places = ()
    graph_count = 2

    def check(self) -> None:
        super().check()
        self.require(self.max_iterations > 0, "max_iterations must be above 0")
        self._check_graph(0, self.cond_input_locs, 1)
        self._check_graph(1, self.func_input_locs, self.num_outputs)
        known = set(self.func_var_locs) <= set(range(len(self.func_input_locs)))
        stacked = self.num_outputs - len(self.func_var_locs)
        fits = known and 0 <= self.num_out_data == stacked
        self.require(fits, "its body must read and give every loop variable")
        _check_all_read(self, self.cond_input_locs + self.func_input_locs)

    def arity(self) -> int:
        return len({*self.cond_input_locs, *self.func_input_locs})

    def variables(self) -> list[int]:
        """Which of the operator's inputs are the loop variables."""
        return [self.func_input_locs[place] for place in self.func_var_locs]

    def infer(self, s: Equations, *inputs: Operand) -> None:
        _solve(s, self.graphs[0], [inputs[index] for index in self.cond_input_locs])
        steps = _solve(s, self.graphs[1], [inputs[index] for index in self.func_input_locs])
        finals = zip(s.outs[self.num_out_data :], steps[self.num_out_data :], strict=True)
        for index, (out, step) in zip(self.variables(), finals, strict=True):
            _agreed(s, out, inputs[index], step)
        for out, step in zip(s.outs[: self.num_out_data], steps, strict=False):
            _stacked(s, out, step, self.max_iterations)


@register("_cond")
class Cond(ControlFlow):
    """Runs its second graph if the first gives a number other than zero, and else its third."""

    cond_input_locs: Places = ()
    then_input_locs: Places = ()
    else_input_locs: Places = ()
    graph_count = 3

    def check(self) -> None:
        super().check()
        self.require(self.num_outputs > 0, "its branches must give something")
        for index, places in enumerate(self.places()):
            self._check_graph(index, places, self.num_outputs if index else 1)
        _check_all_read(self, sum(self.places(), ()))

    def places(self) -> tuple[Places, ...]:
        return self.cond_input_locs, self.then_input_locs, self.else_input_locs

    def arity(self) -> int:
        return len(set(sum(self.places(), ())))

    def infer(self, s: Equations, *inputs: Operand) -> None:
        _, taken, other = (
            _solve(s, graph, [inputs[index] for index in places])
            for graph, places in zip(self.graphs, self.places(), strict=True)
        )
        for out, a, b in zip(s.outs, taken, other, strict=True):
            _agreed(s, out, a, b)


def _check_all_read(op: ControlFlow, places: Places) -> None:
    op.require(set(places) == set(range(op.arity())), "each of its inputs must go to some graph")
