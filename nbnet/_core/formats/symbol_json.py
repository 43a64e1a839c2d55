"""Graphs as MXNet's symbol JSON, old forms included. docs/files.md has the layout."""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..ir.dtype import TYPES_BY_CODE
from ..ir.errors import ArgumentError, FormatError, UnsupportedError
from ..ir.graph import Graph, Node, Value, ancestors
from ..ir.op import OPERATORS, Op, lookup, make
from ..ir.spec import PartialSpec
from ..library.creation import Shaped
from ..primitives.control_flow import ControlFlow
from ..primitives.subgraph import Subgraph
from . import json_shapes

MXNET_VERSION = 10901
_UNVERSIONED = 800
_STATES_LISTED_SINCE = 900
_ARGMAX_AXIS_SINCE = 905

# Keywords that annotate a node, and are stored between double underscores.
ANNOTATION_KEYWORDS = ("lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage")

_OWN_MODE = "__mode__"  # MXNet's pick has no `raise`, and passes over a key like this
_OWN_OPERATOR = "__stands_for__"  # the same, for an operator that is saved as another

Entry = dict[str, Any]


def is_annotation(key: str) -> bool:
    return key in ANNOTATION_KEYWORDS or (key.startswith("__") and key.endswith("__"))


# ---- Operators. One that stores more than its attributes, such as subgraphs, does so here.


def _operator_fields(op: Op, np_shape: bool) -> Entry:
    """The part of a node's entry that `_read_operator` makes `op` from."""
    if op.name not in OPERATORS:
        raise UnsupportedError(f"A graph that holds a {op.name} cannot be saved; use a CustomOp.")
    nested = [write_graph(graph.outputs, np_shape) for graph in _graphs_in(op)]
    attrs = op.to_strings()
    if "is_int" in op.hints and _is_whole(attrs["scalar"]):
        attrs["is_int"] = "False"
    if op.is_pinned and op.training:
        raise UnsupportedError(f"A file cannot say that {op.name} runs under train_mode().")
    if op.name == "pick" and attrs.get("mode") == "raise":
        attrs[_OWN_MODE] = attrs.pop("mode")
    return {"attrs": attrs} | ({"subgraphs": nested} if nested else {})


def _is_whole(number: str) -> bool:
    return number.endswith(".0")


def _graphs_in(op: Op | None) -> tuple[Graph, ...]:
    if isinstance(op, Subgraph):
        return (op.graph,)
    return op.graphs if isinstance(op, ControlFlow) else ()


def _np_counterpart(name: str, settings: dict[str, str]) -> str:
    """MXNet saves a few `np` operators under the names of classic ones, whose rules differ."""
    if name == "_split_v2" and settings.get("squeeze_axis") == "False":
        return "_npi_split"
    return {"_linalg_det": "_npi_det", "_linalg_slogdet": "_npi_slogdet"}.get(name, name)


def _read_operator(entry: Entry, settings: dict[str, str], np_shape: bool) -> Op:
    kind = lookup(_np_counterpart(entry["op"], settings) if np_shape else entry["op"])
    if not issubclass(kind, Subgraph | ControlFlow):
        is_sized = np_shape and issubclass(kind, Shaped)
        return kind.create(json_shapes.read_np_attributes(settings) if is_sized else settings)
    graphs = tuple(Graph(read_graph(each, np_shape)) for each in _field(entry, "subgraphs", list))
    if issubclass(kind, ControlFlow):
        settings.pop("num_args", None)  # it follows from the rest
        return kind(**settings | {"_graphs": graphs})
    if len(graphs) != 1:
        raise _MalformedError("it must have exactly one subgraph")
    return Subgraph(_graph=graphs[0])


# ---- Writing


def dumps(outputs: Sequence[Value], np_shape: bool) -> str:
    """The text of a file, with one line for each node."""
    np_shape = np_shape or _needs_np_shape(outputs)
    document = write_graph(outputs, np_shape)
    document["attrs"] = {"mxnet_version": ["int", MXNET_VERSION]}
    if np_shape:
        document["attrs"]["is_np_shape"] = ["int", 1]
    nodes = ",\n".join(f"    {_text(node)}" for node in document.pop("nodes"))
    rest = ",\n".join(f"  {_text(key)}: {_text(value)}" for key, value in document.items())
    return f'{{\n  "nodes": [\n{nodes}\n  ],\n{rest}\n}}'


def _needs_np_shape(outputs: Sequence[Value]) -> bool:
    return any(
        json_shapes.needs_np_shape(node)
        or any(_needs_np_shape(graph.outputs) for graph in _graphs_in(node.op))
        for node in ancestors(outputs)
    )


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)  # MXNet does not read \u escapes


def write_graph(outputs: Sequence[Value], np_shape: bool) -> Entry:
    nodes = ancestors(outputs)
    position = {node: index for index, node in enumerate(nodes)}
    versions: Counter[Node] = Counter()  # how often each variable has been changed so far

    def reference(value: Value, changed: bool = False) -> list[int]:
        versions[value.node] += changed and value.node.is_variable
        return [position[value.node], value.output, versions[value.node]]

    entries = []
    for node in map(_as_saved, nodes):
        fields = _operator_fields(node.op, np_shape) if node.op else {}
        attrs = fields.pop("attrs", {}) | _annotations_to_write(node)
        attrs = dict(sorted(json_shapes.respelt(node, attrs, np_shape).items()))
        mutated = (node.op.state_inputs() or node.op.mutated_inputs()) if node.op else ()
        inputs = [reference(value, i in mutated) for i, value in enumerate(node.inputs)]
        entry = {"op": node.op_name, "name": node.name, "attrs": attrs, "inputs": inputs, **fields}
        entries.append({key: value for key, value in entry.items() if key != "attrs" or value})
    return {
        "nodes": entries,
        "arg_nodes": [position[node] for node in nodes if node.is_variable],
        "node_row_ptr": [0, *itertools.accumulate(len(node.outputs) for node in nodes)],
        "heads": [reference(value) for value in outputs],
    }


def _as_saved(node: Node) -> Node:
    if node.op is None or node.op.saved_as is None:
        return node
    op = OPERATORS[node.op.saved_as].create({})
    own = {"op": node.op.name, "attrs": node.op.to_strings()}
    return node.derive(op=op, annotations=node.annotations | {_OWN_OPERATOR: _text(own)})


def _annotations_to_write(node: Node) -> dict[str, str]:
    # On an operator with attributes, a bare key would be read back as one of them.
    if node.op is None or not node.op.attributes:
        return node.annotations
    return {k if is_annotation(k) else f"__{k}__": v for k, v in node.annotations.items()}


# ---- Reading


class _MalformedError(Exception):
    """What is wrong, before it is known in which file."""


def loads(text: str | bytes, source: str) -> list[Value]:
    """The outputs of the graph in `text`. `source` is for messages."""
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        settings = _field(document, "attrs", dict, {})
        version = _tagged_integer(settings, "mxnet_version", _UNVERSIONED)
        return read_graph(document, bool(_tagged_integer(settings, "is_np_shape", 0)), version)
    except RecursionError:
        problem = "it is nested too deeply"
    except _MalformedError as error:
        problem = str(error)
    except ValueError as error:
        problem = f"it is not valid JSON ({error})"
    raise FormatError(f"Cannot load a symbol from {source}: {problem.rstrip('.')}.")


def read_graph(document: Any, np_shape: bool, version: int = MXNET_VERSION) -> list[Value]:
    nodes: list[Node] = []
    for index, entry in enumerate(_field(document, "nodes", list)):
        try:
            nodes.append(_read_node(entry, nodes, np_shape, version))
        except (_MalformedError, ArgumentError) as error:
            name = f" (`{entry['name']}`)" if isinstance(entry, dict) and "name" in entry else ""
            raise _MalformedError(f"node {index}{name:.80}: {error}") from None
    heads = [_read_reference(head, nodes) for head in _field(document, "heads", list)]
    if not heads:
        raise _MalformedError("it has no outputs")
    return heads


def _read_node(entry: Any, earlier: Sequence[Node], np_shape: bool, version: int) -> Node:
    kind, name = _field(entry, "op", str), _field(entry, "name", str)
    if kind == "_contrib_BatchNormWithReLU":
        norm = _read_node(entry | {"op": "BatchNorm"}, earlier, np_shape, version)
        return Node(make("relu"), name, (Value(norm),))
    inputs = [_read_reference(each, earlier) for each in _field(entry, "inputs", list, [])]
    settings = _strings(entry, "param") | _strings(entry, "attr") | _strings(entry, "attrs")
    if _OWN_OPERATOR in settings:
        own = json.loads(settings.pop(_OWN_OPERATOR))
        kind = _field(own, "op", str)
        entry, settings = entry | {"op": kind}, settings | _strings(own, "attrs")
    if kind == "pick" and _OWN_MODE in settings:
        settings["mode"] = settings.pop(_OWN_MODE)
    if kind == "RNN" and settings.get("lstm_state_clip_min", "None") == "None":
        settings.pop("lstm_state_clip_nan", None)  # the format gives it no meaning without bounds
    # MXNet writes a bound that `np.clip` lacks as infinite, which must not make integers floats.
    if kind == "clip" and (settings.get("a_min") == "-inf" or settings.get("a_max") == "inf"):
        entry = entry | {"op": "_npi_clip"}
    # MXNet and the first release wrote -x as x * -1.0, which left integers as they were.
    if _is_whole(settings.get("scalar", "")) and settings.get("is_int") not in ("False", "0"):
        settings["scalar"] = settings["scalar"].removesuffix(".0")
    annotations = {
        f"__{key}__" if key in ANNOTATION_KEYWORDS else key: settings.pop(key)
        for key in list(settings)
        if is_annotation(key) or kind == "null" or _is_note(entry, key)
    }
    if kind == "null":
        if inputs:
            raise _MalformedError("a variable cannot have inputs")
        return Node(None, name, annotations=annotations, declared=_declared(annotations, np_shape))

    for_inputs = {
        (key.removesuffix(f"_{keyword}"), f"__{keyword}__"): settings.pop(key)
        for keyword in ANNOTATION_KEYWORDS
        for key in list(settings)
        if key.endswith(f"_{keyword}")
    }
    if version < _ARGMAX_AXIS_SINCE and kind in ("argmax", "argmin"):
        settings = {key: value for key, value in settings.items() if (key, value) != ("axis", "-1")}
    if lookup(kind).is_variadic() and "num_args" in lookup(kind).attributes:
        settings["num_args"] = str(len(inputs))
    op = _read_operator(entry, settings, np_shape)
    roles = op.input_names()
    if version < _STATES_LISTED_SINCE:
        inputs += [Value(Node(None, f"{name}_{role}")) for role in roles[len(inputs) :]]
    if len(inputs) != len(roles):
        raise _MalformedError(f"{op.name} takes {len(roles)} inputs, but has {len(inputs)}")
    for (role, key), text in for_inputs.items():
        if role in roles and (variable := inputs[roles.index(role)].node).is_variable:
            variable.annotations[key] = text
        else:
            annotations[f"__{role}_{key[2:]}"] = text
    return Node(op, name, tuple(inputs), annotations=annotations)


def _is_note(entry: Entry, key: str) -> bool:
    """Whether a bare key on an operator is the user's own note, rather than a setting."""
    if key.endswith(ANNOTATION_KEYWORDS):
        return False
    if "param" in entry:  # the oldest files keep the two apart
        return key not in entry["param"]
    kind = lookup(entry["op"])
    return not kind.attributes and not kind.runs_python and key not in kind.hints


def _declared(annotations: dict[str, str], np_shape: bool) -> PartialSpec:
    try:
        shape = json_shapes.read_shape(annotations.get("__shape__"), np_shape)
        code = int(annotations.get("__dtype__", -1))
        dtype = None if code == -1 else TYPES_BY_CODE[code]
    except (ValueError, TypeError, KeyError, OverflowError):
        raise _MalformedError("its __shape__ or __dtype__ makes no sense") from None
    return PartialSpec(shape, dtype)


def _read_reference(item: Any, nodes: Sequence[Node]) -> Value:
    if type(item) is not list or len(item) not in (2, 3) or any(type(n) is not int for n in item):
        raise _MalformedError(f"{item!r:.40} is not of the form [node, output, version]")
    index, output = item[:2]
    if not 0 <= index < len(nodes):
        raise _MalformedError(f"it refers to node {index}, which does not come before it")
    op = nodes[index].op
    if not 0 <= output < (len(op.output_names()) if op else 1):
        raise _MalformedError(f"node {index} has no output {output}")
    return Value(nodes[index], output)


def _field(entry: Any, key: str, kind: type, default: Any = None) -> Any:
    value = entry.get(key, default) if isinstance(entry, dict) else None
    if not isinstance(value, kind):
        wanted = {"dict": "an object", "list": "a list", "str": "a string"}[kind.__name__]
        raise _MalformedError(f'"{key}" is missing, or is not {wanted}')
    return value


def _strings(entry: Entry, key: str) -> dict[str, str]:
    found = _field(entry, key, dict, {})
    for name, value in found.items():
        if not isinstance(value, str):
            raise _MalformedError(f"the attribute `{name}` must be a string, not {value!r:.40}")
    return found


def _tagged_integer(settings: Entry, key: str, default: int) -> int:
    match settings.get(key, ["int", default]):
        case ["int", int(number)]:
            return number
    raise _MalformedError(f'"{key}" is not of the form ["int", number]')
