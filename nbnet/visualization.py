"""`mx.viz`: a Symbol as a table or as a Graphviz graph. `debug.show` has the interactive view."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._core import FLOAT32, ArgumentError, PartialSpec, ShapeError, as_dtype
from ._core.graphs import Graph, Node, Value, describe_unknown, infer
from .debug._captions import summary, times
from .symbol import Symbol
from .symbol._inference import by_variable, partial_shape

__all__ = ["plot_network", "print_summary"]

_WEIGHT_ENDINGS = ("weight", "bias", "gamma", "beta", "_mean", "_var", "parameters")
_HEADINGS = ("Layer (type)", "Output Shape", "Param #", "Previous Layer")


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print each operator with its output shape, less the batch axis, and its parameter count.

    Args:
        shape: the shapes of the inputs by name. Without it, sizes are given where they are known.
        positions: where each of the four columns ends, in characters or as a share of the line.
    """
    graph, specs = _inferred(symbol, shape, None)
    if len(positions) != len(_HEADINGS):
        raise ArgumentError(f"`positions` needs {len(_HEADINGS)} numbers, not {positions!r:.60}.")
    ends = [int(each * line_length if positions[-1] <= 1 else each) for each in positions]

    def line(*cells: object) -> str:
        text = ""
        for cell, end in zip(cells, ends, strict=True):
            text = f"{text}{cell}"[: end - 1].ljust(end)
        return text.rstrip()

    states, counted, total = graph.states(), set[Node](), 0
    lines = [line(*_HEADINGS), "=" * line_length]
    for node in (*(each for each in graph.inputs if not _is_weight(each, states)), *graph.nodes):
        sources = dict.fromkeys(value.node for value in node.inputs)
        own = [n for n in sources if _is_weight(n, states) and n not in states and n not in counted]
        counted.update(own)
        count = sum(math.prod(s.shape) for n in own if (s := specs[Value(n)].complete()))
        previous = [each.name for each in sources if not _is_weight(each, states)] or [""]
        sizes = _per_example(specs[Value(node)], "x")
        lines.append(line(f"{node.name}({node.op_name})", sizes, count, previous[0]))
        lines += [line("", "", "", name) for name in previous[1:]]
        total += count
    print("\n".join([*lines, "=" * line_length, f"Total params: {total}"]))


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, Any] | None = None,
    hide_weights: bool = True,
) -> Any:
    """A `graphviz.Digraph` of the Symbol. It draws itself in a notebook, with or without Graphviz.

    Its `render` and `pipe` need either the program `dot` or the package pygraphviz.

    Args:
        title, save_format: the name and the format of the file that `render` writes.
        shape, dtype: those of the inputs by name, to write what follows from them on the edges.
        node_attrs: Graphviz attributes for every node.
        hide_weights: leave out parameters and auxiliary states.
    """
    from .debug._dot import Drawing, literal

    graph, specs = _inferred(symbol, shape, dtype)
    states = graph.states()
    variables = [n for n in graph.inputs if not (hide_weights and _is_weight(n, states))]
    # Numbers, since names need not be unique and may hold anything.
    number = {node: str(index) for index, node in enumerate((*variables, *graph.nodes))}
    drawing = Drawing(literal(title), filename=f"{os.fspath(title)}.gv", format=save_format)
    drawing.stand_for(symbol, shape or {})
    for node, name in number.items():
        lines = [node.name, summary(node.op)] if node.op else [node.name]
        look = {
            "shape": "box" if node.op else "oval",
            "style": "filled,rounded",
            "fillcolor": "#dcecf8" if node.op else "#f3f5f8",
            "color": "#5b6675",
            "fontname": "Helvetica",
            "fontsize": "11",
        }
        look |= {key: str(value) for key, value in (node_attrs or {}).items()}
        drawing.node(name, **{"label": literal(*lines), **look})
        for value in (each for each in node.inputs if each.node in number):
            spec, is_weight = specs[value], _is_weight(value.node, states)
            facts = [times(spec.shape) if is_weight else _per_example(spec, "×")] * bool(shape)
            label = literal(*facts, *[str(spec.dtype)] * bool(dtype))
            drawing.edge(number[value.node], name, label, fontname="Helvetica", fontsize="10")
    return drawing


def _inferred(
    symbol: Symbol, shapes: Mapping[str, Any] | None, types: Mapping[str, Any] | None
) -> tuple[Graph, dict[Value, PartialSpec]]:
    if not isinstance(symbol, Symbol):
        raise ArgumentError(
            f"This needs a Symbol, not {symbol!r:.60}. For a Block, pass net(mx.sym.var('data')), "
            "or use debug.show(net, data=shape)."
        )
    if not isinstance(shapes, Mapping | None) or not isinstance(types, Mapping | None):
        raise ArgumentError("Give shapes and types by name, as in shape={'data': (1, 3, 32, 32)}.")
    graph = symbol._graph()
    shape_of, type_of = (by_variable(graph, (), each or {}) for each in (shapes, types))
    given = {
        node: PartialSpec(
            partial_shape(shape_of.get(node)), as_dtype(type_of[node]) if node in type_of else None
        )
        for node in graph.inputs
    }
    specs = infer(graph, given, FLOAT32)
    if shapes and not all(spec.shape_known for spec in specs.values()):
        raise ShapeError(describe_unknown(graph, specs))
    return graph, specs


def _is_weight(node: Node, states: set[Node]) -> bool:
    is_parameter = node.label is not None and node.label.role != "input"
    return node.is_variable and (
        is_parameter or node in states or node.name.endswith(_WEIGHT_ENDINGS)
    )


def _per_example(spec: PartialSpec, sign: str) -> str:
    return times(spec.shape[1:]).replace("×", sign) if spec.shape and spec.shape[1:] else ""
