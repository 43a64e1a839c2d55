"""The memory plan: which buffer holds each value, and under which request it is written."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..ir.graph import Graph, Node, Value, stand_in
from ..ir.op import Op, make
from ..ir.size import example_of
from ..ir.spec import Req
from ..primitives.plumbing import Accumulate

_new = tuple.__new__  # a named tuple's own constructor is Python, and takes twice as long


class Why(Enum):
    """The reason for a write's request."""

    NEW = auto()  # a buffer of its own, or one whose last value is dead
    OVERWRITES_INPUT = auto()  # nothing reads that input again
    SAME_BYTES = auto()  # only the shape changes, so nothing runs
    LATER_SHARE = auto()  # another operator has already written part of this gradient
    REQUESTED = auto()  # the caller chose the destination and the request
    MUTATES = auto()  # an input that the operator updates
    NOT_WANTED = auto()  # no gradient is asked for
    FLAT = auto()  # the output does not vary with this input


class Write(NamedTuple):
    value: Value
    req: Req
    why: Why


class Instruction(NamedTuple):
    """One operator to run for `node`. It is a copy where the plan needs one."""

    node: Node
    op: Op
    reads: tuple[Value, ...]
    writes: tuple[Write, ...]

    @property
    def computes(self) -> bool:
        return not self.writes or self.writes[0].why is not Why.SAME_BYTES


class Temporary(NamedTuple):
    needs: set[int]  # the bytes of each value that it holds, which may be symbolic
    private: bool  # user code sees it and may keep it, so it holds one value only

    @property
    def nbytes(self) -> int:
        """For the example's sizes."""
        return max(map(example_of, self.needs))


@dataclass
class MemoryPlan:
    """Buffers are numbered: the graph's inputs, then its outputs, then the temporaries."""

    graph: Graph
    instructions: list[Instruction]
    buffer_of: dict[Value, int]
    temporaries: list[Temporary]
    first_share: dict[Value, Value]  # for each sum made under `add`, the value that it began as
    external: dict[Value, int]  # the buffers that are the caller's arrays, by their first value
    deliveries: set[Node]  # the copies and sums that were added to hand outputs over


@dataclass(eq=False, slots=True)
class _Chain:
    """Values that live in the same bytes, as views or one overwriting the other."""

    nbytes: int
    buffer: int | None = None  # known from the start for inputs and outputs
    unread: int = 0  # reads still to come
    frozen: bool = False  # may not be overwritten
    private: bool = False
    last_use: int = -1  # the position of an instruction


def plan_memory(
    graph: Graph,
    reqs: Sequence[Req],
    can_overwrite_input: Callable[[Op], bool],
) -> MemoryPlan:
    """Plan `graph`, whose outputs go to the caller's arrays under `reqs` (write or add).

    The graph's inputs are never overwritten, except by an operator that mutates them.
    """
    planner = _Planner(graph, can_overwrite_input)
    planner.place(planner.with_deliveries(reqs))
    return _assign_buffers(planner, len(graph.inputs) + len(graph.outputs))


class _Planner:
    def __init__(self, graph: Graph, can_overwrite_input: Callable[[Op], bool]) -> None:
        self.graph, self.can_overwrite_input = graph, can_overwrite_input
        self.chain: dict[Value, _Chain] = {}
        self.instructions: list[Instruction] = []
        self.touched: list[list[_Chain]] = []  # by each instruction
        self.results: dict[Value, int] = {}  # the buffer of each value that the caller gets
        self.given: dict[Value, int] = {Value(node): i for i, node in enumerate(graph.inputs)}
        self.reads: Counter[Value] = Counter()
        self.sums: dict[Value, Node] = {}  # the accumulation that alone reads a share
        self.first_share: dict[Value, Value] = {}
        self.deliveries: set[Node] = set()
        self.mutated = graph.mutated()

    def with_deliveries(self, reqs: Sequence[Req]) -> list[Node]:
        """The nodes in order, with a copy or a sum for each output that cannot be made in place."""
        after: dict[Node | None, list[Node]] = {}
        for index, (value, req) in enumerate(zip(self.graph.outputs, reqs, strict=True)):
            buffer = len(self.graph.inputs) + index
            if req is Req.WRITE and not value.node.is_variable and value not in self.results:
                self.results[value] = buffer
                continue
            if req is Req.ADD:
                held = stand_in(value, None)
                self.given[held] = buffer
                delivery = stand_in(value, make("_accumulate"), held, value)
            else:
                delivery = stand_in(value, make("_copy"), value)
                self.results[delivery] = buffer
            self.deliveries.add(delivery.node)
            maker = None if value.node.is_variable else value.node
            after.setdefault(maker, []).append(delivery.node)
        nodes = after.get(None, [])
        for node in self.graph.nodes:
            nodes.append(node)
            nodes += after.get(node, ())
        return nodes

    def place(self, nodes: Sequence[Node]) -> None:
        self.reads.update([value for node in nodes for value in node.inputs])
        for node in nodes:
            if isinstance(node.op, Accumulate) and self.reads[node.inputs[1]] == 1:
                self.sums[node.inputs[1]] = node
        for value, buffer in self.given.items():
            is_input = buffer < len(self.graph.inputs)
            self._join(value, _Chain(value.spec.nbytes, buffer, frozen=is_input))
        for node in nodes:
            if not isinstance(op := node.operator, Accumulate):
                writes: list[Write] = []
                for value in node.outputs:
                    writes.append(self._destination(node, op, value, writes))
                self._emit(node, op, node.inputs, writes)
            elif Value(node) not in self.chain:  # or else the share's own operator did the adding
                self._emit(node, make("_copy"), node.inputs[1:], [self._add_onto(node)])

    def _emit(self, node: Node, op: Op, reads: Sequence[Value], writes: Sequence[Write]) -> None:
        position, chains = len(self.instructions), []
        for value in reads:
            chains.append(chain := self.chain[value])
            chain.unread -= 1
        for write in writes:
            chains.append(self.chain[write.value])
        for chain in chains:
            chain.last_use = position
            if op.runs_python:
                chain.frozen = chain.private = True
        self.instructions.append(_new(Instruction, (node, op, tuple(reads), tuple(writes))))
        self.touched.append(chains)

    def _destination(self, node: Node, op: Op, value: Value, earlier: list[Write]) -> Write:
        """`earlier` are the writes of the node's outputs before this one."""
        if not op.runs_python:
            total = self.sums.get(value)
            if total is not None and value not in self.results and self._precedes(total, node):
                return self._add_onto(total)
            if op.is_view() and self._can_share(node.inputs[0], value):
                self._join(value, self.chain[node.inputs[0]])
                return _new(Write, (value, Req.INPLACE, Why.SAME_BYTES))
            for source in node.inputs if self.can_overwrite_input(op) else ():
                chain = self.chain[source]
                if self._can_take_over(node, source, value) and not any(
                    x.why is Why.OVERWRITES_INPUT and self.chain[x.value] is chain for x in earlier
                ):
                    self._join(value, chain)
                    return Write(value, Req.INPLACE, Why.OVERWRITES_INPUT)
        self._join(value, _Chain(value.spec.nbytes))
        return _new(Write, (value, Req.WRITE, Why.NEW))

    def _precedes(self, total: Node, node: Node) -> bool:
        """Whether the gradient so far, to which `total` adds, is there before `node` runs."""
        return total.inputs[0] in self.chain and total.inputs[0].node is not node

    def _can_share(self, source: Value, value: Value) -> bool:
        spoken_for = value in self.results and self.chain[source].buffer is not None
        return not (spoken_for or source in self.mutated or value in self.mutated)

    def _can_take_over(self, node: Node, source: Value, value: Value) -> bool:
        chain = self.chain[source]
        if source.spec != value.spec or source in self.mutated or chain.frozen:
            return False
        return chain.unread == [self.chain[each] for each in node.inputs].count(chain)

    def _add_onto(self, total: Node) -> Write:
        """The write that adds a share to the gradient so far, first copied if others need it."""
        before = total.inputs[0]
        chain = self.chain[before]
        if chain.frozen or chain.unread > 1:
            copy = stand_in(Value(total), make("_copy"), before)
            copy.node.shares = {}
            chain = self._join(copy, _Chain(chain.nbytes))
            self._emit(copy.node, copy.node.operator, [before], [Write(copy, Req.WRITE, Why.NEW)])
        else:
            chain.unread -= 1
            copy = before
        self.first_share[Value(total)] = self.first_share.get(copy, copy)
        self._join(Value(total), chain)
        requested = self.given.get(before, -1) >= len(self.graph.inputs)
        return Write(Value(total), Req.ADD, Why.REQUESTED if requested else Why.LATER_SHARE)

    def _join(self, value: Value, chain: _Chain) -> _Chain:
        self.chain[value] = chain
        chain.unread += self.reads.get(value, 0)
        if value in self.results:
            chain.buffer, chain.frozen = self.results[value], True
        return chain


def _assign_buffers(planner: _Planner, first: int) -> MemoryPlan:
    """Give each chain the best-fitting buffer that is free when it starts."""
    temporaries: list[Temporary] = []
    free: dict[int, list[int]] = {}  # by size
    for position, chains in enumerate(planner.touched):
        for chain in chains:
            if chain.buffer is None:
                chain.buffer = first + _take(chain, temporaries, free)
        for chain in chains:
            assert chain.buffer is not None
            if chain.last_use == position and chain.buffer >= first and not chain.private:
                index, chain.last_use = chain.buffer - first, -1  # it may be listed twice
                free.setdefault(temporaries[index].nbytes, []).append(index)
    buffer_of = {v: c.buffer for v, c in planner.chain.items() if c.buffer is not None}
    starts = planner.first_share
    external = planner.given | {starts.get(v, v): b for v, b in planner.results.items()}
    graph, instructions, deliveries = planner.graph, planner.instructions, planner.deliveries
    return MemoryPlan(graph, instructions, buffer_of, temporaries, starts, external, deliveries)


def _take(chain: _Chain, temporaries: list[Temporary], free: dict[int, list[int]]) -> int:
    if chain.private or not free:
        temporaries.append(Temporary({chain.nbytes}, chain.private))
        return len(temporaries) - 1
    wanted = example_of(chain.nbytes)
    size = min([each for each in free if each >= wanted], default=max(free))
    index = free[size].pop()  # of equals, the one still in the cache
    if not free[size]:
        del free[size]
    temporaries[index].needs.add(chain.nbytes)
    return index
