"""The forms of calls as JSON. Operators are stored by name, so a file holds no code."""

import base64
from typing import Any, NamedTuple

import numpy as np

from ..._core import Device, DType, Label, Scope, Site, Source, Spec, as_dtype
from ..._core.graphs import Graph, GraphFunction, Node, Value
from ..._core.operators import LEAVES, OPERATORS, PRIMITIVES, Formula, Op, Together, lookup
from ._log import Form, View
from ._names import Names
from ._stand_ins import Logged

_TABLES = ("labels", "scopes", "graphs")


class UnsavableError(Exception):
    """An operator that no name and numbers can stand for."""


class Writer:
    """Labels, scopes and graphs go into `tables` once, and are referred to by position."""

    def __init__(self, names: Names) -> None:
        self.tables: dict[str, list[Any]] = {name: [] for name in _TABLES}
        self._names, self._numbers = names, dict[object, int]()

    def form(self, form: Form) -> list[Any]:
        callee = form.callee
        if isinstance(callee, GraphFunction):
            callee = {"graph": self._graph(callee, form.site)}
        views = [
            [[_written(spec), self._label(label), *place] for spec, label, *place in each]
            for each in (form.inputs, form.destinations)
        ]
        callee = _written(callee) if isinstance(callee, Op) else callee
        return [
            callee,
            self._site(form.site),
            form.phase,
            form.training,
            form.device,
            form.view_at,
            *views,
        ]

    def _entered(self, table: str, key: object, entry: Any) -> int:
        self._numbers[key] = len(self.tables[table])
        self.tables[table].append(entry)
        return self._numbers[key]

    def _label(self, label: Label | None) -> int | None:
        if label is None or label in self._numbers:
            return self._numbers.get(label)
        return self._entered("labels", label, [label.name, label.role])

    def _site(self, site: Site) -> list[Any]:
        return [_source(site.source), self._scope(site.scope)]

    def _scope(self, scope: Scope | None) -> int | None:
        if scope is None or scope in self._numbers:
            return self._numbers.get(scope)
        block = scope.owner()
        parameters = getattr(block, "_reg_params", {})
        if block is not None and scope.parent is None:
            parameters = block._collect_params_with_prefix()
        held = [[path, self._label(x._label), x.grad_req] for path, x in parameters.items()]
        key = scope.key if scope.parent else self._names.roots.get(scope, scope.key)
        entry = [key, scope.kind, scope.title, _source(scope.source), self._scope(scope.parent)]
        return self._entered("scopes", scope, [*entry, getattr(block, "__module__", ""), held])

    def _graph(self, function: GraphFunction, site: Site) -> int:
        if (key := (function.graph, function.key[1:], site.source)) in self._numbers:
            return self._numbers[key]
        graph = function.written()
        position = {node: index for index, node in enumerate((*graph.inputs, *graph.nodes))}

        def places(values: Any) -> list[tuple[int, int]]:
            return [(position[node], output) for node, output in values]

        nodes = [
            [
                _written(x.op),
                x.name,
                places(x.inputs),
                self._site(x.site.during(site)),
                self._label(x.label),
                x.region,
                x.annotations,
            ]
            for x in position
        ]
        return self._entered("graphs", key, [nodes, places(graph.outputs), function.mirror])


def _source(source: Source | None) -> list[Any] | None:
    return source and [source.file, source.line, str(source), source.text]


def _written(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, DType | np.dtype):
        return {"dtype": value.name}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, Spec):
        return {"spec": [value.shape, value.dtype.name]}
    if isinstance(value, Formula):
        return {"formula": value}
    if isinstance(value, Logged):
        return {"logged": _written(value.arguments)}
    if isinstance(value, Op):
        if OPERATORS.get(value.name) is not type(value) or value.runs_python:
            raise UnsavableError(value.name)
        given = {name: _written(each) for name, each in value.given().items() if name != "ctx"}
        return {"op": [value.name, given, _written(value.scalars), value.training, value.is_pinned]}
    if type(value) in (tuple, list):
        return [_written(each) for each in value]
    raise UnsavableError(getattr(value, "__name__", type(value).__name__))


class _SavedSource(Source):
    """Its file may be gone or be another by now, so the line comes along."""

    place: str
    line_text: str

    @property
    def text(self) -> str:
        return self.line_text

    def __str__(self) -> str:
        return self.place


class _SavedParameter(NamedTuple):
    label: Label
    grad_req: str

    @property
    def _label(self) -> Label:
        return self.label

    @property
    def name(self) -> str:
        return self.label.name


class _SavedBlock:
    """As much of a Block as a Run asks about."""

    def __init__(self, module: str, parameters: dict[str, _SavedParameter]) -> None:
        self.__module__, self.parameters = str(module), parameters
        self._reg_params = {path: each for path, each in parameters.items() if "." not in path}

    def _collect_params_with_prefix(self) -> dict[str, _SavedParameter]:
        return self.parameters


class Reader:
    def __init__(self, tables: dict[str, list[Any]], names: Names) -> None:
        self._labels = [Label(str(name), str(role)) for name, role in tables["labels"]]
        self._scopes: list[Scope] = []
        for key, kind, title, source, parent, module, held in tables["scopes"]:
            block = _SavedBlock(
                module, {p: _SavedParameter(self._labels[n], req) for p, n, req in held}
            )
            scope = Scope(
                str(key),
                str(kind),
                str(title),
                _read_source(source),
                self._scope(parent),
                _holder(block),
            )
            self._scopes.append(scope)
            if parent is None:
                names.roots[scope] = scope.key
        self._graphs = [self._graph(*each) for each in tables["graphs"]]

    def form(self, number: int, entry: list[Any]) -> Form:
        callee, site, phase, training, device, view_at, *views = entry
        is_graph = isinstance(callee, dict) and "graph" in callee
        callee = self._graphs[callee["graph"]] if is_graph else _read(callee)
        inputs, destinations = (
            tuple(
                View(_read(spec), self._label(label), Device(*at), offset)
                for spec, label, at, offset in each
            )
            for each in views
        )
        return Form(
            number,
            callee,
            self._site(site),
            phase,
            training,
            Device(*device),
            inputs,
            destinations,
            view_at,
        )

    def _label(self, number: int | None) -> Label | None:
        return None if number is None else self._labels[number]

    def _scope(self, number: int | None) -> Scope | None:
        return None if number is None else self._scopes[number]

    def _site(self, entry: list[Any]) -> Site:
        return Site(_read_source(entry[0]), self._scope(entry[1]))

    def _graph(self, entries: list[Any], outputs: list[Any], mirror: bool) -> GraphFunction:
        nodes: list[Node] = []
        for op, name, inputs, site, label, region, annotations in entries:
            values = tuple(Value(nodes[index], output) for index, output in inputs)
            node = Node(_read(op), str(name), values, self._site(site), dict(annotations))
            node.label, node.region = self._label(label), region
            nodes.append(node)
        heads = [Value(nodes[index], output) for index, output in outputs]
        return GraphFunction(Graph(heads, [x for x in nodes if x.is_variable]), bool(mirror))


def _holder(block: _SavedBlock) -> Any:
    return lambda: block


def _read_source(entry: list[Any] | None) -> Source | None:
    if entry is None:
        return None
    source = _SavedSource(str(entry[0]), int(entry[1]))
    source.place, source.line_text = map(str, entry[2:])
    return source


def _read(value: Any) -> Any:
    match value:
        case list():
            return tuple(map(_read, value))
        case {"dtype": name}:
            return as_dtype(name)
        case {"bytes": text}:
            return base64.b64decode(text, validate=True)
        case {"spec": [shape, name]}:
            return Spec(tuple(map(int, shape)), as_dtype(name))
        case {"formula": [steps, results]}:
            return Formula(tuple(map(_read_step, steps)), tuple(map(int, results)))
        case {"logged": arguments}:
            return Logged(*_read(arguments))
        case {"op": [name, given, scalars, training, is_pinned]}:
            op = _read_operator(name, {k: _read(v) for k, v in given.items()})
            op = op.with_scalars(_read(scalars)) if scalars else op
            return op.pinned(training) if is_pinned else op.in_mode(training)
        case dict():
            raise ValueError(f"{value!r:.40} is no value")
    return value


def _read_operator(name: str, given: dict[str, Any]) -> Op:
    kind = lookup(name)
    if kind.runs_python or "routine" in given:
        raise ValueError(f"{name} would run code")
    if kind is Together:
        return Together.of(given["parts"], given["num_args"])
    return kind.create({k: "None" if v is None else v for k, v in given.items()})


def _read_step(step: list[Any]) -> tuple[Any, ...]:
    """Kernels are generated from these, so each word must be a known one or a number."""
    kind, *arguments = step
    if kind == "const":
        [text] = arguments
        return kind, repr(int(text) if text.lstrip("-").isdecimal() else float(text))
    if kind not in PRIMITIVES and kind not in LEAVES:
        raise ValueError(f"{kind!r:.40} is no step of a formula")
    return kind, *map(int, arguments)
