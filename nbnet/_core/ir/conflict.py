"""A failed inference as data. The error's text and the debugger's card are both drawn from it."""

import re
from dataclasses import dataclass, field
from typing import Any

from .dim import Origin
from .graph import Graph, Node, Value
from .site import Source
from .spec import PartialSpec, format_shape


@dataclass
class Side:
    """One input or output of the operator at fault."""

    name: str
    value: Value
    is_input: bool
    spec: PartialSpec
    axis_names: tuple[str, ...] = ()
    # The axes that conflict, each with what set its size.
    marks: dict[int, Origin | None] = field(default_factory=dict)
    type_origin: Node | None = None  # set if its type conflicts


@dataclass
class Conflict:
    node: Node
    kind: str  # "shape" or "type"
    rule: str  # completes a sentence that starts with the operator
    sides: list[Side]
    right_aligned: bool = False  # as broadcasting lines axes up
    advice: str = ""  # the rule's own, for when no change is found that passes
    # The graph around it and what was known when it happened, filled in by the solver.
    graph: Graph | None = None
    given: dict[Node, PartialSpec] = field(default_factory=dict)
    specs: dict[Value, PartialSpec] = field(default_factory=dict)
    fixes: list[Any] | None = None  # kept here by whoever has looked for them

    def origin_names(self) -> list[str]:
        nodes = [o.node for side in self.sides for o in side.marks.values() if o is not None]
        nodes += [side.type_origin for side in self.sides if side.type_origin is not None]
        return list(dict.fromkeys(node.site.block or node.name for node in nodes))

    def headline(self) -> str:
        return f"{subject(self.node)} {self.rule}."

    def describe(self) -> str:
        """The headline, a row for each operand, and the line that called it."""
        rows = []
        for side in self.sides:
            if side.is_input or side.marks or side.type_origin:
                fact = str(side.spec.dtype or "?")
                fact = fact if self.kind == "type" else format_shape(side.spec.shape)
                rows.append((side.name, fact, "; ".join(self._provenance(side))))
        widths = [max((len(row[i]) for row in rows), default=0) for i in (0, 1)]
        lines = [f"  {a:{widths[0]}}  {b:{widths[1]}}  {c}".rstrip() for a, b, c in rows]
        if self.node.site.source:
            lines.append(f"Called at {self.node.site.source}: {self.node.site.source.text}")
        return "\n".join([self.headline(), *lines])

    def _provenance(self, side: Side) -> list[str]:
        if side.type_origin is not None:
            return [f"from {describe_origin(Origin(side.type_origin, -1))}"]
        sizes: dict[str, list[str]] = {}
        for axis, origin in side.marks.items():
            if origin is not None and side.spec.shape is not None:
                sizes.setdefault(describe_origin(origin), []).append(str(side.spec.shape[axis]))
        return [f"{'×'.join(each)} comes from {where}" for where, each in sizes.items()]


def subject(node: Node) -> str:
    """How a message names an operator: `net[2] (Dense)`, `fc1 (FullyConnected)` or `dot`."""
    scope, called = node.site.scope, re.sub(r"^_np[ix]?_|_[lr]scalar$", "", node.op_name)
    if scope is None:
        return called if node.name == node.op_name else f"{node.name} ({node.op_name})"
    block = f"{scope.expression()} ({scope.kind})"
    return block if is_layer(node) else f"{called} in {block}"


def is_layer(node: Node) -> bool:
    """Whether the node is the work of a built-in layer, rather than of a line the user wrote."""
    block = node.site.scope and node.site.scope.owner()
    is_ours = type(block).__module__.startswith("nbnet.")
    return is_ours and not getattr(block, "_is_users_module", False)


def describe_origin(origin: Origin) -> str:
    """Such as `net[1] = Dense(64), cell 3 line 4`."""
    node, scope = origin.node, origin.node.site.scope
    source: Source | None = node.site.source
    if node.label is not None and origin.axis in node.label.causes:
        text, source = node.label.causes[origin.axis]
    elif node.is_variable:
        text = f"`{node.name}`" if node.name else "the array passed in"
    elif scope is not None and is_layer(node):
        text, source = f"{scope.expression()} = {scope.title}", scope.source
    elif scope is None and node.name == node.op_name and not node.inputs:
        text = "a new array"  # `_fill` or `_arange` is no name that the user wrote
    else:
        text = subject(node)
    if origin.formula:
        text += f" as {origin.formula}"
    return f"{text}, {source}" if source else text
