"""A shape or type error as plain data, from which its card is drawn."""

import itertools
import linecache
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._core import DTypeError, InferenceError, Source
from .._core.graphs import Conflict, Node, Side, Value, ancestors, in_users_terms, is_layer
from .._core.operators import Origin, is_channels_last, join_axes
from ._advice import Patch, fixes, remark, variables_around
from ._advice._graphs import layer_of
from ._captions import times
from ._diagram import Diagram, Port, Vertex
from ._document import Document, GraphWriter
from ._outline import Group, outline

_MENDED_LINES = _GUILTY_ROWS = 4


def diagnose(error: InferenceError) -> Document | None:
    """Text has code between backquotes. None with no graph: the error's own text says it all."""
    conflict = error._conflict
    # The operator at fault may be inside a subgraph, which has no picture.
    if conflict is None or not conflict.graph or conflict.node not in conflict.graph.nodes:
        return None
    kind = "Type error" if isinstance(error, DTypeError) else "Shape error"
    return {"kind": kind, **_Diagnosis(error, in_users_terms(conflict)).data()}


def _line(source: Source | None, wrong: Sequence[Patch]) -> dict[str, Any] | None:
    """`parts` are the stretches of its text, of which every second is an argument at fault."""
    if source is None or not source.text:
        return None
    text = linecache.getline(source.file, source.line).rstrip()
    here = (x for x in wrong if (x.file, x.start[0], x.end[0]) == (*source, source.line))
    cuts = sorted(column for x in here for column in (x.start[1], x.end[1]))
    parts = [text[start:end] for start, end in itertools.pairwise([0, *cuts, len(text)])]
    return {"where": str(source), "text": source.text, "parts": [parts[0].lstrip(), *parts[1:]]}


def _mended_lines(patches: Sequence[Patch]) -> Iterator[dict[str, Any]]:
    """The lines as they would be. Every second of their `parts` is new."""
    for (file, number), group in itertools.groupby(sorted(patches), lambda x: (x.file, x.start[0])):
        parts, (line, column) = [], (number, 0)
        for patch in group:
            parts += [linecache.getline(file, line)[column : patch.start[1]], patch.text]
            line, column = patch.end
        parts.append(linecache.getline(file, line)[column:].rstrip())
        indent = " " * (len(first := linecache.getline(file, number)) - len(first.lstrip()))
        parts = [parts[0].lstrip(), *(each.replace(f"\n{indent}", "\n") for each in parts[1:])]
        yield {"where": str(Source(file, number)), "parts": parts}


def _absorb_layer(vertices: list[Vertex], culprit: Vertex) -> set[Vertex]:
    """Let `culprit` stand for the whole call of its built-in layer. Returns the steps that go."""
    operators = (vertex for vertex in vertices if vertex.role is None)
    runs = itertools.groupby(operators, lambda vertex: vertex.site.scope)
    call = next(steps for _, run in runs if culprit in (steps := list(run)))
    if not (absorbed := set(call) - {culprit}):
        return absorbed
    from_outside = (each for step in call for each in step.inputs if each[1].vertex not in call)
    names = {port: name for name, port in from_outside}
    packed = {x: x.vertex.name.rpartition("_")[2] for x in names if x.vertex.role == "parameter"}
    culprit.inputs = [(packed.get(port, name), port) for port, name in names.items()]
    place = vertices.index(call[-1])
    before = [vertex for vertex in vertices[:place] if vertex not in call]
    after = vertices[place + 1 :]
    for vertex in after:
        ports = [(n, culprit.outputs[0] if p.vertex in call else p) for n, p in vertex.inputs]
        vertex.inputs = ports
    vertices[:] = [*before, culprit, *after]
    return absorbed


class _Diagnosis:
    def __init__(self, error: InferenceError, conflict: Conflict) -> None:
        assert conflict.graph is not None
        self.conflict, self.diagram = conflict, Diagram()
        self.fixes, self.remark = fixes(error), remark(error)
        self.wrong = [each for fix in self.fixes[:1] for each in fix.patches if each.is_wrong]
        for name, value in variables_around(error):
            self.diagram.name_root(value, name)
        self.ports: Mapping[Value, Port] = self.diagram.add_graph(conflict.graph, conflict.specs)
        self.culprit = self.ports[Value(conflict.node)].vertex
        is_built_in = layer_of(conflict.node) is not None
        self.absorbed = _absorb_layer(self.diagram.vertices, self.culprit) if is_built_in else set()
        outline(self.diagram.vertices)
        if self.absorbed:
            self.culprit.title = self._layer_name(conflict.node)

    def vertex(self, node: Node) -> Vertex | None:
        if (port := self.ports.get(Value(node))) is None:
            return None
        return self.culprit if port.vertex in self.absorbed else port.vertex

    def name(self, node: Node) -> str:
        vertex = self.vertex(node)
        return vertex.title if vertex else node.name

    def _layer_name(self, node: Node) -> str:
        """A layer's own steps are nothing that the user wrote."""
        name, scope = self.name(node), node.site.scope
        is_step = scope and is_layer(node) and not re.search(rf"\b{re.escape(scope.key)}]?$", name)
        return name.rpartition(".")[0] or name if is_step else name

    def data(self) -> dict[str, Any]:
        conflict = self.conflict
        sides = [each for each in conflict.sides if each.marks or each.type_origin]
        if len(sides) < 2:
            sides = [each for each in conflict.sides if each.is_input or each in sides]
        return {
            "headline": f"{self._layer_name(conflict.node)} {conflict.rule}",
            "advice": self.remark,
            "call": _line(conflict.node.site.source, self.wrong),
            "rightAligned": conflict.right_aligned,
            "operands": [self._operand(side) for side in sides],
            "origins": list(self._origins()),
            "fixes": [fix.text for fix in self.fixes],
            "mended": [list(_mended_lines(fix.patches))[:_MENDED_LINES] for fix in self.fixes],
            "graph": self._graph(),
        }

    def _operand(self, side: Side) -> dict[str, Any]:
        maker = side.value.node
        while maker.inputs and self.vertex(maker) is self.culprit:
            maker = maker.inputs[0].node
        return {
            "name": side.name,
            "from": self._layer_name(maker) if side.is_input and maker.inputs else "",
            "shape": side.spec.shape,
            "dtype": str(side.spec.dtype) if self.conflict.kind == "type" else None,
            "axes": self._axis_names(side),
            "marks": sorted(side.marks),
            "typeMarked": side.type_origin is not None,
        }

    def _marks_by_origin(self) -> Iterator[tuple[Side, Node, dict[int, Origin]]]:
        for side in self.conflict.sides:
            by_node: dict[Node, dict[int, Origin]] = {}
            for axis, origin in side.marks.items():
                if origin is not None:
                    by_node.setdefault(origin.node, {})[axis] = origin
            yield from ((side, node, marks) for node, marks in by_node.items())

    def _origins(self) -> Iterator[dict[str, Any]]:
        for side in self.conflict.sides:
            if (node := side.type_origin) is not None:
                verb = "is" if node.is_variable else "gives"
                yield self._origin(node, f"{verb} `{side.spec.dtype}`.", None)
        for side, node, marks in self._marks_by_origin():
            sizes = times(tuple(side.spec.shape[axis] for axis in marks if side.spec.shape))
            first = next(iter(marks.values()))
            cause = node.label.causes.get(first.axis) if node.label else None
            if self._is_before_the_fork(node):
                text = f"still has {sizes}, as {self.name(node)} left it."
                yield {"name": f"The {side.name}", "text": text, "line": None}
            elif cause is not None:
                text = f"`{cause.text}`" if "=" in cause.text else cause.text
                yield self._origin(node, f"has {sizes} from {text}.", cause.source)
            elif node.is_variable:
                yield self._origin(node, f"comes in with {sizes}.", None)
            else:
                size = side.spec.shape[next(iter(marks))] if side.spec.shape else None
                arithmetic = f": `{first.formula} = {size}`" if first.formula else ""
                yield self._origin(node, f"sets the size to {sizes}{arithmetic}.", None)

    def _is_before_the_fork(self, node: Node) -> bool:
        """Whether `node` feeds both sides, so that the other origin is where they diverge."""
        later = [each for _, each, _ in self._marks_by_origin() if each.serial > node.serial]
        return any(node in ancestors([Value(each)]) for each in later)

    def _axis_names(self, side: Side) -> tuple[str, ...]:
        """Those that the rule gave, or else those of the window that set a conflicting size."""
        if side.axis_names or len(side.spec.shape or ()) != 4:
            return side.axis_names
        for _, node, _ in self._marks_by_origin():
            if node.op_name in ("Convolution", "Deconvolution", "Pooling"):
                last = is_channels_last(getattr(node.op, "layout", None))
                return join_axes("batch", "channels", ("height", "width"), last)
        return ()

    def _origin(self, node: Node, text: str, source: Source | None) -> dict[str, Any]:
        scope = node.site.scope
        if source is None and not (node.is_variable and node.label):
            source = scope.source if scope and is_layer(node) else node.site.source
        name = self.name(node) if node.is_variable else self._layer_name(node)
        return {"name": name, "text": text, "line": _line(source, self.wrong)}

    def _graph(self) -> Document:
        """The graph in a few rows: all but the operators that matter are folded into runs."""
        conflict, vertices = self.conflict, self.diagram.vertices
        culprit = self.culprit
        origins = [n for _, n, _ in self._marks_by_origin() if not self._is_before_the_fork(n)]
        origins += [side.type_origin for side in conflict.sides if side.type_origin]
        origins += [node for fix in self.fixes for node in fix.nodes][:_GUILTY_ROWS]
        starts = dict.fromkeys(map(self.vertex, [*origins, *self._strided()[-_GUILTY_ROWS:]]))
        rows = [vertex for vertex in vertices if not vertex.is_chip]
        at = rows.index(culprit)
        joins = [port.vertex for _, port in culprit.inputs if not port.vertex.is_chip]
        kept = {culprit, *starts, *(each for each in joins if each is not rows[at - 1])}
        top = Group("", "", is_open=True)
        for alone, run in itertools.groupby(rows, lambda each: each in kept or bool(each.role)):
            members: list[Any] = list(run)
            if alone or len(members) <= 2:
                top.children += members
            else:
                name = f"{members[0].title} … {members[-1].title}"
                ends = members[0].caption, members[-1].caption
                choices = name, " … ".join(ends), f"{members[0].title} …", "…"
                caption = next(each for each in choices if len(each) <= 18)
                top.children.append(Group(caption, name, children=members))
        for vertex in rows:
            vertex.caption = vertex.title
        writer = GraphWriter(vertices)
        changing = [each for each in starts if each and not each.role and each is not culprit]
        return writer.document("graph", "", top, ()) | {
            "problem": {
                "node": writer.node[culprit],
                "ofTypes": conflict.kind == "type",
                "starts": [writer.node[each] for each in starts if each and each is not culprit],
                "changes": {writer.node[v]: self._change(v) for v in changing},
                "marks": {writer.port[port]: axes for port, axes in self._marked_ports().items()},
            }
        }

    def _strided(self) -> list[Node]:
        """The layers with strides that only one of the operands has been through."""
        marked = [side for side in self.conflict.sides if side.marks and side.is_input]
        paths = [ancestors([side.value]) for side in marked if max(side.marks) > 1]
        nodes = (node for node, count in Counter(itertools.chain(*paths)).items() if count == 1)
        return [node for node in nodes if max(getattr(node.op, "stride", None) or (1,)) > 1]

    def _change(self, vertex: Vertex) -> str:
        """Such as `16 → 8`: what it did to the first size that conflicts."""
        output = vertex.outputs[0]
        before = vertex.inputs[0][1].spec.shape if vertex.inputs else None
        marks = (sorted(side.marks) for side in self.conflict.sides if side.marks)
        after, axes = output.spec.shape, self._marked_ports().get(output) or next(marks, [])
        if not axes or not before or not after or len(before) != len(after):
            return ""
        if axes[0] >= len(after) or before[axes[0]] == after[axes[0]]:
            return ""
        return f"{times(before[axes[0] :][:1])} → {after[axes[0]]}"

    def _marked_ports(self) -> dict[Port, list[int]]:
        """The values through which each conflicting size travels from where it was set."""
        marked: dict[Port, list[int]] = {}
        for side, origin, marks in self._marks_by_origin():
            shape, path = side.spec.shape or (), {origin}
            for node in ancestors([side.value]):
                if node is origin or any(value.node in path for value in node.inputs):
                    path.add(node)
                    port = self.ports.get(side.value if node is side.value.node else Value(node))
                    found = port.spec.shape if port else None
                    is_drawn = port is not None and port.vertex not in self.absorbed
                    if port and is_drawn and found is not None and len(found) == len(shape):
                        marked.setdefault(port, []).extend(a for a in marks if found[a] == shape[a])
        return marked
