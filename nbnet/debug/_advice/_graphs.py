"""A graph with its shapes, as advice looks at it. Most contact with the core is here."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..._core import Cause, PartialSpec, Shape, make
from ..._core.graphs import Conflict, Graph, Node, Value, ancestors, infer, is_layer
from .._captions import short_name

FIRST_CALL = "the first call"
INPUT_SIZES = ("in_units", "in_channels", "input_size")

# What operators are to advice, by their short names. Any other is of a kind of its own.
_KINDS = {
    name: kind
    for kind, names in {
        "arithmetic": "add sub subtract mul multiply div true_divide power maximum minimum equal "
        "not_equal greater lesser less greater_equal lesser_equal less_equal add_n "
        "where where_lscalar where_rscalar",
        "concat": "concat concatenate",
        "norm": "batchnorm layernorm instancenorm groupnorm",
        "product": "dot batch_dot matmul linalg_gemm2",
        "reduce": "sum mean max min prod norm std var argmax argmin",
        "sequence": "sequencemask sequencelast sequencereverse",
        "softmax": "softmax log_softmax",
        "split": "split split_v2",
        "swapaxes": "swapaxis swapaxes",
    }.items()
    for name in names.split()
}
WINDOWS = ("conv", "deconv", "pool")
LEARNT = ("conv", "deconv", "dense", "embedding", "rnn")

Change = Callable[[tuple[Value, ...]], Sequence[Value]]  # a node's outputs, given its new inputs


def kind(node: Node) -> str:
    if node.op is None or node.op_name.endswith("_scalar"):
        return ""
    return _KINDS.get(name := short_name(node.op), name)


def attribute(node: Node, name: str, default: Any = None) -> Any:
    found = getattr(node.op, name, None)
    return default if found is None else found


def axis_attribute(node: Node) -> str:
    return "dim" if hasattr(node.op, "dim") else "axis"


def layer_of(node: Node) -> Any:
    """The built-in layer or loss that `node` is the work of, or None."""
    block = node.site.scope.owner() if node.site.scope and is_layer(node) else None
    return None if block is None or type(block).__name__.endswith("Lambda") else block


def is_parameter(node: Node) -> bool:
    return node.label is not None and node.label.role in ("parameter", "state")


def causes(node: Node) -> Mapping[int, Cause]:
    return node.label.causes if node.label else {}


def argument_of(cause: Cause) -> str:
    return cause.text.partition("=")[0]


def apply(name: str, *inputs: Value, **attributes: Any) -> Value:
    return Value(Node(make(name, **attributes), name, inputs))


def open_variable() -> Value:
    return Value(Node(None, "open"))


def with_attributes(node: Node, **attributes: Any) -> Change:
    return lambda inputs: node.derive(op=node.operator.replace(**attributes), inputs=inputs).outputs


def unchanged(node: Node) -> Change:
    return lambda inputs: node.derive(inputs=inputs).outputs


class Shaped:
    """A graph, what is known of its values, and the node that all questions are about."""

    def __init__(self, graph: Graph, specs: Mapping[Value, PartialSpec], node: Node) -> None:
        self.graph, self.specs, self.node = graph, specs, node
        self.readers = graph.consumers()

    def shape(self, value: Value) -> Shape:
        """Empty if any of it is unknown."""
        spec = self.specs.get(value)
        return spec.shape if spec and spec.shape_known else ()  # type: ignore[return-value]

    def dtype(self, value: Value) -> Any:
        return self.specs[value].dtype

    def behind(self, *values: Value) -> list[Node]:
        """The operators that lead to `values`, the latest first."""
        found = (node for node in ancestors(values) if node.inputs)
        return sorted(found, key=lambda node: -node.serial)

    @functools.cached_property
    def upstream(self) -> list[Node]:
        """`node`, and then the operators that lead to it."""
        return self.behind(Value(self.node))

    def among(self, *kinds: str) -> list[Node]:
        return [node for node in self.upstream if kind(node) in kinds]

    def only_behind(self, value: Value, others: Iterable[Value]) -> list[Node]:
        """The branch that ends in `value`, back to where it left those of `others`."""
        shared = set(self.behind(*others))
        return [node for node in self.behind(value) if node not in shared]

    @functools.cached_property
    def _learnt(self) -> set[Node]:
        found: set[Node] = set()
        for node in self.graph.nodes:
            if kind(node) in LEARNT or any(value.node in found for value in node.inputs):
                found.add(node)
        return found

    def is_raw(self, value: Value) -> bool:
        """Whether it is data that no layer with weights has worked on."""
        return value.node not in self._learnt and not is_parameter(value.node)

    def entry(self, node: Node, index: int = 0) -> Value:
        """What the user passed in that became this input, perhaps by way of a layer's own steps."""
        value, layer = node.inputs[index], layer_of(node)
        while layer is not None and value.node.inputs and layer_of(value.node) is layer:
            if kind(value.node) in LEARNT:  # an earlier call of it
                break
            value = value.node.inputs[0]
        return value


class Case(Shaped):
    """A graph that fails at `node`."""

    def __init__(self, conflict: Conflict, roots: Mapping[int, str], uses_np: bool) -> None:
        assert conflict.graph is not None
        super().__init__(conflict.graph, conflict.specs, conflict.node)
        self.conflict, self.roots = conflict, roots
        self.uses_np = uses_np or any(each.op_name.startswith("_np") for each in self.upstream)
        self.kind, self.inputs = kind(self.node), self.node.inputs
        self.marks = [sorted(side.marks) for side in conflict.sides if side.is_input]

    def name(self, node: Node) -> str:
        """Such as `net.body[2]`, `fc1` or `the concat in net.up`."""
        scope = node.site.scope
        if scope is None and node.name != node.op_name:
            return node.name
        called = f"the {short_name(node.operator)}"
        if scope is not None:
            root = scope.chain[0]
            start = self.roots.get(id(root.owner())) or root.key
            block = re.sub(r"\.(\d+)\b", r"[\1]", f"{start}.{scope.path}".rstrip("."))
            if layer_of(node) is not None:
                return block
            sites = {each.site for each in self.graph.nodes if each.op_name == node.op_name}
            if sum(site.scope is scope for site in sites) == 1:
                return f"{called} in {block}"
        return f"{called} at {node.site.source}" if node.site.source else called

    def is_symbolic(self, node: Node) -> bool:
        """Whether the line that made it works on classic Symbols, which cannot be indexed."""
        return node.name != node.op_name and not self.uses_np

    def declared_size(self, node: Node) -> tuple[Node, int, Cause] | None:
        """The parameter and axis that hold the size which a layer expects of its input."""
        layer = layer_of(node)
        weights = [v for v in node.inputs[1:] if v.node.is_variable or layer_of(v.node) is layer]
        for variable in filter(is_parameter, ancestors(weights[:1])):
            for axis, cause in causes(variable).items():
                if argument_of(cause) in INPUT_SIZES:
                    return variable, axis, cause
        return None

    def expected_size(self, node: Node) -> int | None:
        """The channels or features that a layer was told of, or has had since an earlier call."""
        if found := self.declared_size(node):
            return int(float(found[2].text.partition("=")[2]))
        if node is self.node and kind(node) in ("conv", "dense") and self.keeps_first_sizes():
            return next(iter(self.shape(node.inputs[1])[1:]), None)
        return None

    def keeps_first_sizes(self) -> bool:
        """Whether the conflict is with a size that an earlier call has settled."""
        marks = (o for side in self.conflict.sides for o in side.marks.values() if o is not None)
        found = [causes(origin.node).get(origin.axis) for origin in marks]
        if self.kind == "rnn" and self.marks[1]:
            found += [
                each for node in ancestors(self.inputs[1:2]) for each in causes(node).values()
            ]
        return any(cause is not None and cause.text == FIRST_CALL for cause in found)

    def changed(
        self, changes: Mapping[Node, Change], freed: Callable[[Node, Cause], bool]
    ) -> tuple[Graph, dict[Value, Value]]:
        """The graph with these changes, as if its layers were made anew. Also each value's copy."""
        fresh = {node: Value(self._remade(node, freed)) for node in self.graph.inputs}

        def rewrite(node: Node, inputs: tuple[Value, ...]) -> Sequence[Value] | None:
            if not inputs and hasattr(layer_of(node), "begin_state"):  # sized by the input
                return [open_variable()]
            return changes[node](inputs) if node in changes else None

        copies = self.graph.copy_nodes(fresh, rewrite)
        return Graph([copies[value] for value in (*self.graph.outputs, Value(self.node))]), copies

    def _remade(self, variable: Node, freed: Callable[[Node, Cause], bool]) -> Node:
        given, declared = self.conflict.given.get(variable, PartialSpec()), variable.declared
        shape = declared.shape if given.shape is None else given.shape
        if shape is not None and is_parameter(variable):
            gone = [axis for axis, cause in causes(variable).items() if freed(variable, cause)]
            shape = tuple(None if axis in gone else size for axis, size in enumerate(shape))
        dtype = declared.dtype if given.dtype is None else given.dtype
        return variable.derive(declared=PartialSpec(shape, dtype))


def shapes_of(graph: Graph) -> Mapping[Value, PartialSpec]:
    return infer(graph, {})
