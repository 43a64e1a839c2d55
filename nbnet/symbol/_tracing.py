"""What makes the Symbols in a block's code act as the arrays that they stand for."""

from collections.abc import Sequence

from .._core.ir.errors import UnsupportedError
from .._core.ir.graph import Node, Value, postorder
from .._core.library.creation import Shaped
from .._core.runtime.scopes import thread


class Tracing:
    """One run of a block on Symbols, whose arguments are the variables `arguments`."""

    def __init__(self, arguments: Sequence[Node]) -> None:
        self.training, self.recording = thread.scopes.training, thread.scopes.recording
        self.depends_on_modes = False
        self._owners: dict[Value, Value] = {}  # for a view, the value whose memory it would share
        self._overwritten: set[Value] = set()
        # For each node, whether it comes of an argument, and whether of something of unknown size.
        self._ancestry = dict.fromkeys(arguments, (True, False))

    def note_view(self, view: Value, of: Value) -> None:
        self._owners[view] = self._owners.get(of, of)

    def note_overwritten(self, value: Value) -> None:
        owner = self._owners.get(value, value)
        if owner.node.is_variable:
            raise UnsupportedError(
                "A hybridized block cannot change an input or a parameter in place, as += does. "
                "Make a new value instead (x = x + y)."
            )
        self._overwritten.add(owner)

    def check_current(self, values: Sequence[Value | None]) -> None:
        if self._overwritten and any(
            self._owners.get(v, v) in self._overwritten for v in values if v
        ):
            raise UnsupportedError(
                "This value shares memory with one that was changed in place, as by +=, which a "
                "graph cannot follow. Make a new value there instead (h = h + y)."
            )

    def lacks_size(self, value: Value) -> bool:
        """Whether only what `value` meets can tell its shape, as for a state of unsized zeros."""
        known = self._ancestry
        for node in postorder([value.node], self._unvisited_parents):
            if node not in known:
                parents = [known[each.node] for each in node.inputs]
                has_argument = any(first for first, _ in parents)
                known[node] = has_argument, _is_unsized(node) or any(last for _, last in parents)
        return known[value.node] == (False, True)

    def _unvisited_parents(self, node: Node) -> list[Node]:
        return [] if node in self._ancestry else [value.node for value in node.inputs]


def _is_unsized(node: Node) -> bool:
    if node.is_variable:
        shape = node.declared.shape
        return node.label is not None and (shape is None or None in shape)
    if isinstance(node.op, Shaped):
        shape = node.op.given_shape()
        return shape is None or None in shape
    return getattr(node.op, "infer_range", False)


def current() -> Tracing | None:
    return thread.scopes.tracing
