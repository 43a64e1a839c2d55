"""Loops and branches as nodes. Each Python function is called once, to trace a body."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._core import ArgumentError, here, make
from .._core.graphs import Graph, Node, Value, next_serial, postorder
from .._core.operators import UNUSED, Cond, Foreach, Op, WhileLoop
from .._frontend.loops import checked_leaves, iteration_limit, outputs_and_states
from .._frontend.nesting import mapped_to_lists, shaped_like
from ..util import is_np_array
from . import _nodes
from .symbol import Symbol, ungrouped


def foreach(
    body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach"
) -> tuple[Any, Any]:
    """A loop that runs `outputs, states = body(row, states)` for each row of `data`.

    It returns the outputs stacked along a new first axis, and the last states. The data, the
    outputs and the states may each be a Symbol or nested lists of them.
    """
    data, sources = _flat(data, "The data of foreach")
    init_states, firsts = _flat(init_states, "The states of foreach")
    rows, carried = _placeholders(sources, f"{name}_data"), _placeholders(firsts, f"{name}_state")
    start = next_serial()
    returned = body(_symbols(data, rows), _symbols(init_states, carried))
    outputs, states, results, count = _body_results(returned, len(firsts), "foreach")
    graph, reads = _cut(results, start)
    rest = [value for value in reads if value not in {*rows, *carried}]

    def places(values: Sequence[Value]) -> tuple[int, ...]:
        return tuple(reads.index(value) if value in reads else UNUSED for value in values)

    op = Foreach(
        _graphs=(graph,),
        num_outputs=len(results),
        num_out_data=count,
        in_data_locs=places(rows),
        in_state_locs=places(carried),
        remain_locs=places(rest),
    )
    values = _apply(op, [*sources, *firsts, *rest], name)
    return _symbols(outputs, values[:count]), _symbols(states, values[count:])


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """A loop that runs `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)` holds.

    It returns the outputs stacked into `max_iterations` rows, of which those after the last step
    are zeros, and the last loop variables.
    """
    limit = iteration_limit(max_iterations)
    loop_vars, firsts = _flat(loop_vars, "The loop variables")
    if not firsts:
        raise ArgumentError("while_loop needs at least one loop variable.")
    variables = _placeholders(firsts, f"{name}_var")
    arguments = _symbols(loop_vars if isinstance(loop_vars, list) else [loop_vars], variables)
    start = next_serial()
    test, test_reads = _cut(_condition(cond(*arguments)), start)
    start = next_serial()
    outputs, _, results, count = _body_results(func(*arguments), len(firsts), "while_loop")
    body, reads = _cut(results, start)
    for index, variable in enumerate(variables):
        if variable not in reads:
            raise ArgumentError(f"The body of while_loop must read loop variable {index}.")
    inputs = list(dict.fromkeys(test_reads + reads))
    op = WhileLoop(
        _graphs=(test, body),
        num_outputs=len(results),
        num_out_data=count,
        max_iterations=limit,
        cond_input_locs=tuple(map(inputs.index, test_reads)),
        func_input_locs=tuple(map(inputs.index, reads)),
        func_var_locs=tuple(map(reads.index, variables)),
    )
    first_of = dict(zip(variables, firsts, strict=True))
    values = _apply(op, [first_of.get(value, value) for value in inputs], name)
    return _symbols(outputs, values[:count]), _symbols(loop_vars, values[count:])


def cond(
    pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond"
) -> Any:
    """What `then_func()` gives if the one number in `pred` is not zero, or else `else_func()`.

    Only the chosen branch runs. Both must give the same number of Symbols.
    """
    parts = [_cut(_condition(pred), next_serial())]
    for function in (then_func, else_func):
        start = next_serial()
        layout, results = _flat(function(), "What a branch of cond gives")
        parts.append(_cut(results, start))
    graphs, reads = zip(*parts, strict=True)
    if len(graphs[1].outputs) != len(results):
        counts = f"{len(graphs[1].outputs)} and {len(results)}"
        raise ArgumentError(f"The branches of cond must give equally many Symbols, not {counts}.")
    inputs = list(dict.fromkeys(itertools.chain(*reads)))
    test, taken, other = (tuple(map(inputs.index, each)) for each in reads)
    op = Cond(
        _graphs=graphs,
        num_outputs=len(results),
        cond_input_locs=test,
        then_input_locs=taken,
        else_input_locs=other,
    )
    return _symbols(layout, _apply(op, inputs, name))


def _apply(op: Op, inputs: Sequence[Value], name: str) -> list[Value]:
    return _nodes.apply(op, inputs, op.name if f"_{name}" == op.name else name)


def _flat(nested: Any, what: str) -> tuple[Any, list[Value]]:
    """`nested` with each Symbol of several outputs as a list, and the values in it."""
    layout = mapped_to_lists(ungrouped, nested)
    return layout, [each._only_output() for each in checked_leaves(layout, Symbol, what)]


def _symbols(layout: Any, values: Iterable[Value]) -> Any:
    symbols = (Symbol([value]) for value in values)
    return shaped_like(layout, (x.as_np_ndarray() if is_np_array() else x for x in symbols))


def _placeholders(values: Sequence[Value], stem: str) -> list[Value]:
    return [Value(Node(None, f"{stem}{index}", (), here())) for index in range(len(values))]


def _condition(symbol: Any) -> list[Value]:
    if not isinstance(symbol, Symbol):
        raise ArgumentError(f"A condition in a graph must be a Symbol, not {symbol!r:.60}.")
    return [symbol._only_output()]


def _body_results(returned: Any, state_count: int, who: str) -> tuple[Any, Any, list[Value], int]:
    """The layouts of a body's outputs and states, all their values, and how many are outputs."""
    given_outputs, given_states = outputs_and_states(returned, who)
    outputs, values = _flat(given_outputs, f"The outputs of {who}'s body")
    states, finals = _flat(given_states, f"The states of {who}'s body")
    if len(finals) != state_count:
        raise ArgumentError(f"{who} has {state_count} states, but its body gave {len(finals)}.")
    if not values + finals:
        raise ArgumentError(f"The body of {who} must give some output or state.")
    return outputs, states, values + finals, len(values)


def _cut(results: Sequence[Value], start: int) -> tuple[Graph, list[Value]]:
    """The operators made since `start` as a graph apart, and the value for each of its inputs."""

    def is_inside(node: Node) -> bool:
        return not node.is_variable and node.serial > start

    def inside(values: Iterable[Value]) -> list[Node]:
        return [value.node for value in values if is_inside(value.node)]

    new: dict[Value, Value] = {}
    outer: dict[Node, Value] = {}
    names: set[str] = set()

    def within(value: Value) -> Value:
        if value not in new:
            name = _nodes.output_name(value)
            while name in names:
                name += "_"
            names.add(name)
            new[value] = Value(Node(None, name, (), value.node.site, label=value.node.label))
            outer[new[value].node] = value
        return new[value]

    nodes = postorder(inside(results), lambda node: inside(node.inputs))
    for node in sorted(nodes, key=lambda node: node.serial):
        copy = node.derive(inputs=tuple(map(within, node.inputs)), replaces=())
        new.update(zip(node.outputs, copy.outputs, strict=True))
    outputs: list[Value] = []
    for value in map(within, results):
        if value.node.is_variable or value in outputs:  # MXNet needs each to be a result of its own
            [value] = _nodes.apply(make("_copy"), [value], "identity")
        outputs.append(value)
    graph = Graph(outputs)
    return graph, [outer[node] for node in graph.inputs]
