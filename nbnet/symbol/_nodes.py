"""Making the nodes of a Symbol: names, annotations, and the variables for missing inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import attribute
from .. import name as naming
from .._core import ArgumentError, here, make, thread
from .._core.formats import ANNOTATION_KEYWORDS as ANNOTATION_KEYWORDS
from .._core.formats import is_annotation as is_annotation
from .._core.graphs import Graph, Node, Value
from .._core.operators import Op, to_text

# How the variables for these inputs start, unless they say so themselves.
_INITIALIZERS = {
    ("BatchNorm", "moving_mean"): '["zero", {}]',
    ("BatchNorm", "moving_var"): '["one", {}]',
    ("UpSampling", "weight"): '["bilinear", {}]',
    ("LeakyReLU", "gamma"): '["Constant", {"value": 0.25}]',
}


def annotations_of(attr: Mapping[str, Any] | None) -> dict[str, str]:
    """`attr` and the AttrScope in force, as a node stores them."""
    if not (attr or thread.scopes.attribute_scopes):
        return {}
    merged = attribute.current().get(attr)
    return {
        f"__{key}__" if key in ANNOTATION_KEYWORDS else key: to_text(value)
        for key, value in merged.items()
        if value is not None
    }


def apply(
    op: Op,
    inputs: Sequence[Value | None],
    hint: str,
    name: str | None = None,
    attr: Mapping[str, Any] | None = None,
) -> list[Value]:
    """The visible outputs of a new node. Each input that is None becomes a new variable."""
    if name is not None and not isinstance(name, str):
        raise ArgumentError(f"A name must be a string, not {name!r}.")
    scopes = thread.scopes
    if (tracing := scopes.tracing) is not None:
        tracing.check_current(inputs)
        if op.mode_dependent and scopes.training != tracing.training:
            op = op.pinned(scopes.training)
    name, annotations, site = naming.current().get(name, hint), annotations_of(attr), here()
    values = []
    for given, role in zip(inputs, op.input_names(), strict=True):
        value = given or Value(Node(None, f"{name}_{role}", (), site, dict(annotations)))
        if (op.name, role) in _INITIALIZERS and value.node.is_variable:
            value.node.annotations.setdefault("__init__", _INITIALIZERS[op.name, role])
        values.append(value)
    outputs = Node(op, name, tuple(values), site, annotations).outputs[: op.visible_outputs()]
    if tracing is not None and tracing.recording and not scopes.recording:
        paused = (Node(make("BlockGrad"), f"{name}_paused", (each,), site) for each in outputs)
        return [Value(node) for node in paused]
    return outputs


def output_name(value: Value) -> str:
    node = value.node
    return f"{node.name}_{node.op.output_names()[value.output]}" if node.op else node.name


def without_amp_casts(outputs: Sequence[Value]) -> Sequence[Value]:
    def bypass(node: Node, inputs: tuple[Value, ...]) -> tuple[Value, ...] | None:
        return inputs if node.op_name in ("amp_cast", "amp_multicast") else None

    return Graph(outputs).applied({}, bypass)
