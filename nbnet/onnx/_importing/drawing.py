"""A model's own nodes as a Graph to look at. It needs no weights, and none of them has to run."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..._core import (
    ArgumentError,
    FormatError,
    Label,
    PartialSpec,
    Scope,
    ShapeError,
    Site,
    UnsupportedError,
    as_dtype,
)
from ..._core.formats import interop_package
from ..._core.graphs import Graph, Node, Value
from ..._core.operators import Op
from .._proto import parsed
from .model import STANDARD, is_expandable, schema_of
from .reading import opset_of
from .registry import RULES
from .scopes import Scopes, name_of, path_of
from .values import type_with_code

_MOST_SHOWN = 8  # numbers of a constant that is listed among a node's attributes
_LARGEST_READ = 1024  # elements of an initializer on which a shape may depend


class Drawing(NamedTuple):
    graph: Graph
    specs: dict[Value, PartialSpec]
    notes: list[str]


class Pictured(Op):
    """Stands for a node in the picture."""

    def __init__(
        self, inputs: Sequence[str], outputs: Sequence[str], texts: dict[str, str]
    ) -> None:
        super().__init__()
        self._inputs, self._outputs, self._texts = tuple(inputs), tuple(outputs), texts

    def input_names(self) -> tuple[str, ...]:
        return self._inputs

    def output_names(self) -> tuple[str, ...]:
        return self._outputs

    def to_strings(self) -> dict[str, str]:
        return self._texts


@functools.lru_cache(512)
def _pictured(kind: str) -> type[Pictured]:
    return type("Pictured", (Pictured,), {"name": kind})


def drawing_of(contents: bytes, source: str, shapes: Mapping[str, Sequence[int]]) -> Drawing:
    model = parsed(contents, source)
    opset, weights = opset_of(model, source), {each.name for each in model.graph.initializer}
    inputs = {each.name: each for each in model.graph.input if each.name not in weights}
    _give_shapes(model.graph, inputs, shapes)
    constants = _small_constants(model.graph)
    specs, scopes = (
        _specs_of(model, source),
        Scopes(Scope("model", "", "", None, None, lambda: None)),
    )
    values = {name: Value(Node(None, name, label=Label(name))) for name in inputs}
    values |= {name: Value(Node(None, name, label=Label(name, "parameter"))) for name in weights}
    ends, unknown = [each.name for each in model.graph.output], set()
    for node in model.graph.node:
        if node.op_type == "Constant" and all(
            x in constants and x not in ends for x in node.output
        ):
            continue
        schema = schema_of(node.op_type, opset) if node.domain in STANDARD else None
        if not ((schema and node.op_type in RULES) or is_expandable(schema)):
            unknown.add((node.domain, node.op_type))
        reads = dict(zip(_roles(schema and schema.inputs, "input"), node.input, strict=False))
        reads |= {name: name for name in _read_inside(node) if name in values}
        texts = {each.name: _text_of(each) for each in node.attribute}
        texts |= {role: constants[name] for role, name in reads.items() if name in constants}
        reads = {role: name for role, name in reads.items() if name and name not in constants}
        gives = dict(zip(_roles(schema and schema.outputs, "output"), node.output, strict=False))
        op = _pictured(node.op_type)(list(reads), list(gives), texts)
        site = Site(None, scopes.of_node(path_of(node), node.op_type))
        made = Node(op, name_of(node), _found(values, list(reads.values()), source), site)
        values.update(zip(node.output, made.outputs, strict=True))
    unknown -= {(each.domain, each.name) for each in model.functions}
    listed = ", ".join(sorted(".".join(filter(None, each)) for each in unknown))
    notes = [f"nbnet cannot run {listed}."] if unknown else []
    if free := [name for name in inputs if not specs.get(name, PartialSpec()).shape_known]:
        notes.append(f"Give the shape of {', '.join(free)} to see every size.")
    known = {value: specs[name] for name, value in values.items() if name in specs}
    return Drawing(Graph(_found(values, ends, source)), known, notes)


def _found(values: Mapping[str, Value], names: Sequence[str], source: str) -> tuple[Value, ...]:
    if missing := [name for name in names if name not in values]:
        raise FormatError(f"{source} is damaged: nothing gives `{missing[0]}` before it is read.")
    return tuple(values[name] for name in names)


def _give_shapes(
    graph: Any, inputs: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]
) -> None:
    for name, shape in shapes.items():
        name = next(iter(inputs)) if name == "data" and len(inputs) == 1 else name
        if name not in inputs:
            raise ArgumentError(f"The model has no input `{name}`. It takes {', '.join(inputs)}.")
        declared = inputs[name].type.tensor_type.shape.dim
        fixed = [dim.dim_value if dim.dim_value > 0 else "?" for dim in declared] or ["?"] * len(
            shape
        )
        if len(fixed) != len(shape) or any(
            a not in ("?", b) for a, b in zip(fixed, shape, strict=True)
        ):
            wanted = ", ".join(map(str, fixed))
            raise ShapeError(f"The model's input `{name}` has the shape ({wanted}), not {shape}.")
        del declared[:]
        for size in shape:
            declared.add(dim_value=size)
    if shapes:  # or the names of sizes would stay
        del graph.value_info[:]
        for each in graph.output:
            each.type.tensor_type.ClearField("shape")


def _specs_of(model: Any, source: str) -> dict[str, PartialSpec]:
    """As far as ONNX's own rules tell them. It empties the large initializers."""
    onnx = interop_package("onnx")
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > _LARGEST_READ:
            tensor.CopyFrom(
                onnx.TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type)
            )
    try:
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        raise FormatError(f"{source} is damaged. {error}") from None
    specs = {x.name: PartialSpec(tuple(x.dims), _type(x.data_type)) for x in graph.initializer}
    for each in (*graph.input, *graph.value_info, *graph.output):
        tensor = each.type.tensor_type
        sizes = (
            d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None
            for d in tensor.shape.dim
        )
        shape = tuple(sizes) if tensor.HasField("shape") else None
        specs.setdefault(each.name, PartialSpec(shape, _type(tensor.elem_type)))
    return specs


def _type(code: int) -> Any:
    with contextlib.suppress(UnsupportedError):
        return as_dtype(type_with_code(code))


def _small_constants(graph: Any) -> dict[str, str]:
    """The text of each. Floating-point initializers with an axis are taken for weights."""
    settings = [x for x in graph.initializer if not x.dims or x.data_type == x.INT64]
    tensors = {each.name: each for each in settings} | {
        name: attribute.t
        for node in graph.node
        if node.op_type == "Constant"
        for name, attribute in zip(node.output, node.attribute, strict=False)
    }
    ends = {each.name for each in graph.output}
    return {k: text for k, x in tensors.items() if k not in ends and (text := _numbers_in(x))}


def _numbers_in(tensor: Any) -> str | None:
    if math.prod(tensor.dims) <= _MOST_SHOWN and tensor.data_location != tensor.EXTERNAL:
        with contextlib.suppress(ValueError, TypeError, KeyError):
            return str(interop_package("onnx").numpy_helper.to_array(tensor))
    return None


def _text_of(attribute: Any) -> str:
    if attribute.type == attribute.GRAPH:
        return f"a graph of {len(attribute.g.node)} nodes"
    if attribute.type == attribute.TENSOR:
        return _numbers_in(attribute.t) or f"a tensor of shape {tuple(attribute.t.dims)}"
    value = interop_package("onnx").helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else f"{value!s:.120}"


def _roles(formal: Sequence[Any] | None, stem: str) -> Iterator[str]:
    names = [each.name for each in formal or ()]
    yield from names
    yield from (f"{stem}{index}" for index in itertools.count(len(names)))


def _read_inside(node: Any) -> Iterator[str]:
    for graph in (attribute.g for attribute in node.attribute):
        yield from (each.name for each in graph.output)
        for inner in graph.node:
            yield from (*inner.input, *_read_inside(inner))
