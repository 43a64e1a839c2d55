"""`show`: the graph of a Symbol, a Block or a function, from shapes alone."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._core import (
    CPU,
    FLOAT32,
    ArgumentError,
    Array,
    Device,
    Handle,
    InferenceError,
    Label,
    PartialSpec,
    Spec,
    thread,
)
from .._core.graphs import (
    Graph,
    GraphFunction,
    Node,
    Value,
    describe_unknown,
    infer,
    infer_fully,
    inline_subgraphs,
    values_of,
    without_values,
)
from ..ndarray.ndarray import _array_type
from ..symbol import Symbol
from ..symbol._inference import by_variable, partial_shape
from ._captions import counted
from ._diagram import Diagram
from ._document import Document, GraphWriter
from ._dry_run import dry_run
from ._outline import outline
from ._passes import stages
from ._rehearsal import arrays_in
from ._viewable import Viewable


class GraphView(Viewable):
    """A graph with its inferred shapes. As the last line of a cell, it draws itself.

    Attributes:
        shapes: the shape of each value by its name in the picture, with None for what is unknown.
        passes: under `passes=True`, a GraphView for the graph after each pass, by the pass's name.
    """

    def __init__(self, diagram: Diagram, notes: Sequence[str] = ()) -> None:
        super().__init__()
        self._vertices, self._notes = diagram.vertices, notes
        self._outline = outline(diagram.vertices)
        self.shapes = {port.name: port.spec.shape for v in self._vertices for port in v.outputs}
        self.passes: dict[str, GraphView] = {}

    def save(self, path: str | os.PathLike) -> None:
        """Write the viewer as one `.html` file, or the picture as `.svg`."""
        self._save_picture(path, self._document(), ".html or .svg")

    def __repr__(self) -> str:
        operators = sum(vertex.role is None for vertex in self._vertices)
        specs = [v.outputs[0].spec for v in self._vertices if v.role == "parameter"]
        sizes = [int(np.prod(spec.shape)) for spec in specs if spec.shape_known]  # type: ignore[arg-type]
        known = specs and len(sizes) == len(specs)
        parameters = f", {counted(sum(sizes), 'parameter')}" if known else ""
        return f"<Graph of {counted(operators, 'operator')}{parameters}>"

    def _document(self) -> Document:
        writer = GraphWriter(self._vertices)
        document = writer.document("graph", repr(self), self._outline, self._notes)
        passes = [view._document() | {"name": name} for name, view in self.passes.items()]
        return document | {"passes": passes} if passes else document


def show(model: Any, /, *examples: Any, passes: bool = False, **shapes: Any) -> GraphView:
    """The graph of a Symbol, a Block or a function of arrays, with every shape inferred.

    Give example arrays by position, or shapes by name, as in `show(net, data=(1, 3, 224, 224))`.
    A Block or function takes the shapes in the order given. Nothing is computed or initialised.
    Shapes that do not fit raise ShapeError.

    With `passes`, it steps through what becomes of the graph when it is hybridized or bound.
    Inside `autograd.record()` these are the passes of training, and otherwise of prediction.
    They are those of the CPU, unless an example array is on a GPU.
    """
    if examples and shapes:
        raise ArgumentError("Give example arrays by position or shapes by name, not both.")
    if isinstance(model, Symbol):
        graph, given = _with_specs(model, examples, shapes)
    elif callable(model):
        graph, given = _trace(model, examples, shapes), {}
    else:
        raise ArgumentError(f"show needs a Symbol, a Block or a function, not {model!r:.60}.")
    if passes:
        device = next((each._device for each in arrays_in([examples, shapes])), CPU)
        return _view_of_passes(GraphFunction(graph, getattr(model, "_mirror", None)), given, device)
    return _view_of(graph, given)


def show_shaped(symbol: Symbol, shapes: Mapping[str, Any]) -> GraphView:
    """As `show`, where an input may have any name, even `passes`."""
    return _view_of(*_with_specs(symbol, (), shapes))


def show_symbol(symbol: Symbol) -> GraphView:
    """As `show` with no shapes, but one whose declared shapes conflict is drawn without any."""
    try:
        return show(symbol)
    except InferenceError as error:
        diagram = Diagram()
        diagram.add_graph(symbol._graph(), {})
        return GraphView(diagram, [str(error).partition("\n")[0]])


def _with_specs(
    symbol: Symbol, examples: Sequence[Any], shapes: Mapping[str, Any]
) -> tuple[Graph, dict[Node, PartialSpec]]:
    graph = symbol._graph()
    specs = by_variable(graph, examples, shapes)
    return graph, {node: _partial_spec(each) for node, each in specs.items()}


def _view_of(graph: Graph, given: Mapping[Node, PartialSpec]) -> GraphView:
    graph = inline_subgraphs(graph)
    specs, diagram = infer(graph, given, FLOAT32), Diagram()
    diagram.add_graph(graph, specs)
    unknown = any(not specs[Value(node)].shape_known for node in graph.inputs)
    advice = describe_unknown(graph, specs).partition(" Still unknown")[0] if unknown else None
    return GraphView(diagram, [advice] if advice else [])


def _view_of_passes(
    function: GraphFunction, given: Mapping[Node, PartialSpec], device: Device
) -> GraphView:
    graph = function.graph
    if any(node.operator.dynamic_shape for node in graph.nodes):
        raise ArgumentError(
            "A shape here depends on values, so the passes run only when it is called."
        )
    specs = infer_fully(graph, given)
    inputs = [specs[Value(node)] for node in graph.inputs]
    ports = Diagram().add_graph(graph, {})
    trained = {value.node for value, port in ports.items() if port.vertex.role == "parameter"}
    views: dict[str, GraphView] = {}
    for stage in stages(function, inputs, trained if thread.scopes.recording else set(), device):
        diagram = Diagram()
        values = [v for n in (*stage.graph.inputs, *stage.graph.nodes) for v in n.outputs]
        ports = diagram.add_graph(stage.graph, {v: PartialSpec(*v.spec) for v in values})
        for node in stage.graph.nodes:
            vertex, mark = ports[Value(node)].vertex, stage.changed.get(node)
            vertex.is_changed, vertex.marks = mark is not None, [mark] if mark else []
            vertex.region = vertex.region if stage.name == "partition" else None
        views[stage.name] = GraphView(diagram, [stage.note])
    view = copy.copy(views["fuse"])  # the picture for those who cannot step
    view.passes, view._viewers = views, []
    return view


def _partial_spec(example: Any) -> PartialSpec:
    if isinstance(example, Handle):
        return PartialSpec(*example._array.spec)
    if isinstance(example, np.ndarray):
        return PartialSpec(example.shape)
    return PartialSpec(partial_shape(example))


def _trace(model: Any, examples: Sequence[Any], shapes: Mapping[str, Any]) -> Graph:
    if not examples and not shapes:
        raise ArgumentError("show needs an input's shape, as in show(net, data=(1, 3, 224, 224)).")
    names = list(shapes) or [
        f"data{i}" * (len(examples) > 1) or "data" for i in range(len(examples))
    ]
    given = list(shapes.values()) or examples
    arguments = [_stand_in(*each, by_name=bool(shapes)) for each in zip(given, names, strict=True)]
    with dry_run():
        outputs = [handle._array for handle in arrays_in(model(*arguments))]
        if not outputs:
            raise ArgumentError(f"{model!r:.60} returned no arrays, so it has no graph to show.")
        return Graph(values_of(outputs))


def _stand_in(example: Any, name: str, by_name: bool) -> Any:
    """An array with no values, in the place of an example or a shape."""
    is_array = isinstance(example, Handle | np.ndarray)
    if not is_array and not by_name:
        if not isinstance(example, list | tuple):
            return example
        if not all(isinstance(each, int) for each in example):
            return [_stand_in(each, f"{name}_{i}", False) for i, each in enumerate(example)]
    shape, dtype = _partial_spec(example)
    if (spec := PartialSpec(shape, dtype or FLOAT32).complete()) is None:
        raise ArgumentError(f"Every size of `{name}` is needed to trace a Block, not {example!r}.")
    return _shape_only(example, spec, name)


def _shape_only(example: Any, spec: Spec, name: str) -> Handle:
    is_handle = isinstance(example, Handle)
    array = Array.empty(spec, example._array.storage.device if is_handle else CPU)
    array.label = Label(name)
    return (type(example) if is_handle else _array_type())._wrap(without_values(array))
