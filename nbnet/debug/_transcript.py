"""From the runtime's operations, in program order, to steps and the graph that they trace."""

from collections import Counter
from typing import NamedTuple

from .._core import Array, Handle, Label, PartialSpec, Req
from .._core.events import Access, Operation, Why
from .._core.graphs import Node
from .._core.operators import is_channels_last
from ._captions import fused_operators, place_of
from ._diagram import Diagram, Port, Vertex
from ._ledger import Ledger, Tensor
from ._models import Models
from ._outline import Group, outline
from ._step import Read, Step, Write
from ._variables import users_variables


class Capture(NamedTuple):
    tensor: Tensor
    array: Array
    version: int | None  # of its storage, if the array is likely to outlive the step unchanged


class Captures(NamedTuple):
    """The snapshots that one operation calls for."""

    before: list[Capture]
    after: list[Capture]


class Transcript:
    def __init__(self, previous: "Transcript | None" = None) -> None:
        """It goes on from `previous`, of which it knows only the names."""
        self.skipped: int = previous.skipped + len(previous.steps) if previous else 0
        self.steps: list[Step] = []
        self.chores: list[Step] = []
        self.diagram: Diagram = Diagram(previous.diagram if previous else None)
        self.models: Models = previous.models if previous else Models()
        self.loss_scale: float = previous.loss_scale if previous else 1
        self.ledger = Ledger()
        self._vertex_of: dict[tuple[int, Node | None], Vertex] = {}
        self._labelled: dict[Label, Port] = {}
        self._by_name: dict[str, Port] = {}
        self._first_reader: dict[Port, Vertex] = {}
        self._gradient: dict[Port, Tensor] = {}  # as far as it has been summed
        self._shares_due = Counter[Port]()  # of each parameter's gradient
        self._sweep, self._swept = 0, set[Vertex]()
        self._captures = Captures([], [])
        self._outline, self._outlined, self._named = Group("", ""), 0, 0

    @property
    def pushes(self) -> int:
        """Until this grows, steps only finish: the graph, and who reads and writes what, stay."""
        return len(self.steps) + len(self.chores)

    def outline(self) -> Group:
        """The blocks of the graph so far. This is also what gives the vertices their names."""
        if self._outlined != len(self.diagram.vertices):
            self._outlined = self._named = len(self.diagram.vertices)
            self._outline = outline(self.diagram.vertices[: self._outlined])
        return self._outline

    def name_latest(self) -> None:
        """Name the new vertices as if there were no others, at a cost that does not grow."""
        if self._named != len(self.diagram.vertices):
            outline(self.diagram.vertices[self._named :])
            self._named = len(self.diagram.vertices)

    def add(self, operation: Operation) -> tuple[Step, Captures]:
        op, node = operation.op, operation.node
        number = self.skipped + len(self.steps) + 1
        kind = op.name if op else "segment"
        step = Step(number, operation.phase, kind, operation.name, operation.site, op)
        step._index = len(self.steps)
        step.recomputed, step._is_chore = operation.recomputed, operation.support
        step.subgraph, step._kernels = node.region if node else None, operation.kernels
        step.reads = [Read(self._read(a, step), a.name) for a in operation.reads]
        for storage in operation.scratch:
            self.ledger.buffer(storage, is_new=True).used_by.append(step)
        if operation.support:
            self._chore(operation, step)
        elif operation.recomputed:
            self._recomputed(operation, step)
        elif operation.phase == "backward":
            self._backward(operation, step)
        elif operation.phase == "update":
            self._update(operation, step)
        else:
            self._forward(operation, step)
        step._sweep, step._loss_scale = self._sweep, self.loss_scale
        (self.chores if operation.support else self.steps).append(step)
        captures, self._captures = self._captures, Captures([], [])
        written = {each.array.storage for each in captures.after}.union(operation.scratch)
        for index, capture in enumerate(captures.before):
            if capture.array.storage in written:  # its version counts this write already
                captures.before[index] = capture._replace(version=None)
        return step, captures

    # ---- Reads and writes

    def _find(self, array: Array, name: str) -> Tensor:
        tensor = self.ledger.find(array)
        if tensor is None:
            around = self.ledger.overlapping(array)
            name = array.label.name if array.label else name
            tensor = self.ledger.add(array, name, None, overwrites=False)
            if around is not None and around.writer is not None:  # a view, or partly rewritten
                tensor.port, tensor.is_gradient = around.port, around.is_gradient
            self._captures.before.append(Capture(tensor, array, array.storage.version))
        return tensor

    def _read(self, access: Access, step: Step) -> Tensor:
        assert access.array is not None
        tensor = self._find(access.array, access.name)
        tensor.readers.append(step)
        return tensor

    def _write(self, access: Access, step: Step) -> Write:
        array, why = access.array, access.why
        assert array is not None and access.req is not None and why is not None
        if access.req is Req.ADD and why is Why.REQUESTED:
            replaced: Tensor | None = self._find(array, access.name)
        else:
            replaced = self.ledger.find(array) or self.ledger.overlapping(array)
        name = array.label.name if array.label else access.name
        tensor = self.ledger.add(array, name, step, overwrites=why is not Why.SAME_BYTES)
        lasts = why is Why.MUTATES or array.label is not None or not tensor.buffer.is_new
        self._captures.after.append(
            Capture(tensor, array, array.storage.version if lasts else None)
        )
        write = Write(tensor, access.name, step.op, access.req, why)
        self._set_replaced(write, replaced)
        step.writes.append(write)
        return write

    def _set_replaced(self, write: Write, replaced: Tensor | None) -> None:
        earlier = replaced.writer if replaced and write.req == "add" else None
        is_share = earlier is not None and not earlier._is_chore and earlier._sweep == self._sweep
        write._replaced, write._earlier_share = replaced, earlier if is_share else None

    # ---- Each kind of operation

    def _forward(self, operation: Operation, step: Step) -> None:
        self._swept.clear()
        if (scope := operation.site.scope) is not None:
            self.models.meet(self.diagram.root_name(scope.chain[0]), scope)
        inputs = [
            (access.name, self._port(operation, index, read._tensor))
            for index, (access, read) in enumerate(zip(operation.reads, step.reads, strict=True))
        ]
        vertex = self.diagram.add_operator(operation.name, operation.op, operation.site, inputs)
        step._vertex, vertex.region = vertex, step.subgraph
        vertex.marks, vertex.parts = _optimizations(operation), operation.nodes
        places = {node.name: place_of(node, "") for node in operation.nodes if node.site.block}
        for node in (operation.node, *operation.nodes):
            self._vertex_of[operation.call, node] = vertex
        for _, port in inputs:
            self._first_reader.setdefault(port, vertex)
        if self.steps and self.steps[-1].phase != "forward":
            self._shares_due.clear()
        self._shares_due.update({port for _, port in inputs if port.vertex.role == "parameter"})
        for access in operation.writes:
            write = self._write(access, step)
            kept = write._replaced.port if write._replaced else None
            step._assigns_trained |= access.why is Why.REQUESTED and kept in self._gradient
            if access.why is Why.MUTATES and kept and kept.vertex.role in ("state", "parameter"):
                write._tensor.port = kept
            else:
                name = places.get(access.name, access.name)
                write._tensor.port = vertex.add_output(name, PartialSpec(*write._tensor.spec))

    def _port(self, operation: Operation, index: int, tensor: Tensor) -> Port:
        """The value of the graph that a forward operator reads: a new variable, if none made it."""
        access = operation.reads[index]
        assert access.array is not None
        label = access.array.label
        if label in self._labelled:
            port = self._labelled[label]
        elif tensor.port is not None and label is None and not tensor.is_gradient:
            port = tensor.port
        else:
            name = _variable_name(operation, index, tensor)
            reader = None if operation.nodes else operation.op
            port = self.diagram.add_variable(name, PartialSpec(*tensor.spec), label, reader, index)
            if label is not None:
                self._labelled[label] = self._by_name[label.name] = port
                port.vertex.held_as = self.models.places.get(label, [None])[0]
        if not tensor.is_gradient:
            tensor.port = port
        return port

    def _paired(self, operation: Operation) -> Vertex | None:
        """The vertex of the forward operator, unless that ran before the recording began."""
        keys = ((operation.call, node) for node in (*operation.nodes, operation.node))
        return next((self._vertex_of[key] for key in keys if key in self._vertex_of), None)

    def _recomputed(self, operation: Operation, step: Step) -> None:
        vertex = step._vertex = self._paired(operation)
        writes = [self._write(access, step) for access in operation.writes]
        if vertex is not None:
            vertex.recomputed = True
            for write, port in zip(writes, vertex.outputs, strict=False):
                write._tensor.port = port

    def _backward(self, operation: Operation, step: Step) -> None:
        vertex = self._paired(operation) or self._unseen_forward(operation)
        step._vertex = vertex
        if not self._swept or (vertex in self._swept and not operation.nodes):
            self._sweep, self._swept, self._gradient = self._sweep + 1, set(), {}
        self._swept.add(vertex)
        heads = iter(vertex.outputs)
        for access, read in zip(operation.reads, step.reads, strict=True):
            tensor = read._tensor
            if tensor.port is None and (tensor.is_gradient or access.name.endswith("_grad")):
                tensor.is_gradient, tensor.port = True, next(heads, None)
                if tensor.port is not None:
                    self._gradient[tensor.port] = tensor
        # Shares of one gradient, as of `x * x`, pass through temporaries that nobody else sees.
        shares: dict[object, list[Access]] = {}
        for access in operation.writes:
            index = access.gradient_of
            known = index is not None and index < len(vertex.inputs)
            key = vertex.inputs[index][1] if known and index is not None else index
            shares.setdefault(id(access.array) if key is None else key, []).append(access)
        for owner, accesses in shares.items():
            self._write_gradient(owner if isinstance(owner, Port) else None, accesses, step)

    def _write_gradient(self, port: Port | None, accesses: list[Access], step: Step) -> None:
        real = [access for access in accesses if access.array is not None]
        if not real:
            if port is not None and accesses[0].why is not None:
                step.writes.append(Write._skipped(port, accesses[0].name, step.op, accesses[0].why))
            return
        write = self._write(next(a for a in real if a.array is real[-1].array), step)
        port = port or self._parameter_served(real[-1].array)
        write._tensor.is_gradient, write._tensor.port = True, port
        if port is not None:
            if write._why is Why.LATER_SHARE:  # perhaps added to a copy of it, made in this step
                self._set_replaced(write, self._gradient.get(port))
            self._gradient[port] = write._tensor
            self._shares_due[port] -= 1
            write._tensor.is_partial_sum = self._shares_due[port] > 0

    def _parameter_served(self, gradient: Array | None) -> Port | None:
        """For a step of several operators, which cannot tell whose gradient each write is."""
        name = gradient.label.name if gradient is not None and gradient.label else None
        return self._by_name.get(name) if name else None

    def _unseen_forward(self, operation: Operation) -> Vertex:
        vertex = self.diagram.add_operator(operation.name, operation.op, operation.site, [])
        self._vertex_of[operation.call, operation.node] = vertex
        return vertex

    def _update(self, operation: Operation, step: Step) -> None:
        self._swept.clear()
        for access in operation.writes:
            write = self._write(access, step)
            label = access.array.label if access.array else None
            if label is not None and label.role == "parameter":
                step._trains = [*step._trains, *self.models.names(label)]
            if write._replaced is not None:
                write._tensor.port = port = write._replaced.port
                write._tensor.is_gradient = write._replaced.is_gradient
                write._tensor.known_as = write._replaced.known_as
                if port and port.vertex.role and not (label or write.is_gradient):
                    step._trains = [*step._trains, port.vertex.name]
                if port is not None and step._vertex is None:
                    step._vertex = self._first_reader.get(port)
            elif access.gradient_of is not None:  # the sum over all ranks of what it read
                source = step.reads[access.gradient_of]._tensor
                write._tensor.port, write._tensor.is_gradient = source.port, source.is_gradient

    def _chore(self, operation: Operation, step: Step) -> None:
        for access in operation.writes:
            tensor = self._write(access, step)._tensor
            tensor.is_gradient = operation.phase == "backward"
            for read in step.reads[:1]:
                source = read._tensor
                if source.port is not None:
                    tensor.port, tensor.is_gradient = source.port, source.is_gradient


def _optimizations(operation: Operation) -> list[str]:
    kernels = operation.kernels
    fused = any(fused_operators(each.node) for each in kernels)
    last = any(is_channels_last(getattr(each.op, "layout", None)) for each in kernels)
    return ["fused"] * fused + ["channels-last"] * last


def _variable_name(operation: Operation, index: int, tensor: Tensor) -> str:
    access = operation.reads[index]
    assert access.array is not None
    if tensor.is_gradient and tensor.port is not None:
        return f"{tensor.port.name}.grad"
    if access.array.label is not None:
        return access.array.label.name
    node = operation.node.inputs[index].node if operation.node else None
    in_graph = node.name if node is not None and node.is_variable else None
    if in_graph and operation.site.scope is None:  # a Symbol's names are the user's own
        return in_graph
    return _python_name(access.array) or in_graph or access.name


def _python_name(array: Array) -> str | None:
    """The variable on the call stack that holds `array`; of several, the outermost."""
    found = None
    for name, value in users_variables():
        if issubclass(type(value), Handle) and value._array is array and name[0] != "_":
            found = name
    return found
