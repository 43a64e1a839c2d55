"""An ONNX graph in plain Python, and the bodies of the standard's own functions."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy

from ..._core import FormatError
from ..._core.formats import interop_package
from .scopes import name_of, path_of
from .values import type_of

STANDARD = ("", "ai.onnx")


@dataclass
class Step:
    """One node."""

    kind: str
    name: str
    inputs: list[str]  # "" for one that is left out
    outputs: list[str]
    attributes: dict[str, Any]  # in snake case
    opset: int
    path: Sequence[str] = ()
    proto: bytes = b""  # if its operator may be a function

    def __str__(self) -> str:
        return f"node `{self.name}` ({self.kind})"

    @property
    def bodies(self) -> list["Body"]:
        return [each for each in self.attributes.values() if isinstance(each, Body)]


@dataclass
class Body:
    """A graph, or a function's nodes."""

    inputs: list[str]
    outputs: list[str]
    steps: list[Step] = field(default_factory=list)
    initializers: dict[str, numpy.ndarray] = field(default_factory=dict)

    def walk(self) -> Iterator["Body"]:
        """This, and all the bodies inside it."""
        waiting = [self]
        while waiting:
            yield (body := waiting.pop())
            waiting += [inner for step in body.steps for inner in step.bodies]


def body_of(graph: Any, opset: int) -> Body:
    initializers = {each.name: _array(each) for each in graph.initializer}
    initializers |= {each.values.name: _dense(each) for each in graph.sparse_initializer}
    inputs = [each.name for each in graph.input if each.name not in initializers]
    steps = [_step(node, opset) for node in graph.node]
    return Body(inputs, [each.name for each in graph.output], steps, initializers)


def schema_of(kind: str, opset: int) -> Any:
    defs = interop_package("onnx").defs
    return defs.get_schema(kind, opset) if defs.has(kind, opset) else None


def is_expandable(schema: Any) -> bool:
    return schema is not None and (schema.has_function or schema.has_context_dependent_function)


def function_body(step: Step, inputs: Sequence[Any]) -> Body:
    """What the standard defines the operator as, for these inputs."""
    for size_of in (lambda size: None, int):  # few definitions need more than the ranks
        types = tuple(_type_proto(each, size_of).SerializeToString() for each in inputs)
        if body := _expanded(step.kind, step.opset, step.proto, types):
            return body
    raise FormatError("ONNX does not define it for these inputs and attributes.")


@functools.lru_cache(256)
def _expanded(kind: str, opset: int, node: bytes, types: tuple[bytes, ...]) -> Body | None:
    onnx, schema = interop_package("onnx"), schema_of(kind, opset)
    versions = schema.context_dependent_function_opset_versions or schema.function_opset_versions
    version = max((each for each in versions if each <= opset), default=min(versions))
    if schema.has_context_dependent_function:
        text = schema.get_context_dependent_function_with_opset_version(version, node, types)
    else:
        text = schema.get_function_with_opset_version(version)
    function = onnx.FunctionProto.FromString(text)
    if not function.node:
        return None
    given = {k: v.default_value for k, v in schema.attributes.items() if v.default_value.type}
    given |= {each.name: each for each in onnx.NodeProto.FromString(node).attribute}
    _fill_references(function.node, given)
    opset = next((o.version for o in function.opset_import if o.domain in STANDARD), version)
    steps = [_step(each, opset) for each in function.node]
    return Body(list(function.input), list(function.output), steps)


def _type_proto(value: Any, size_of: Callable[[Any], int | None]) -> Any:
    onnx = interop_package("onnx")
    if value is None:
        return onnx.TypeProto()
    code = onnx.helper.np_dtype_to_tensor_dtype(type_of(value))
    return onnx.helper.make_tensor_type_proto(code, [size_of(size) for size in value.shape])


def _fill_references(nodes: Sequence[Any], given: Mapping[str, Any]) -> None:
    for node in nodes:
        for attribute in list(node.attribute):
            _fill_references(attribute.g.node, given)
            if (name := attribute.name) and attribute.ref_attr_name in given:
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
            elif attribute.ref_attr_name:
                node.attribute.remove(attribute)


def _step(node: Any, opset: int) -> Step:
    kind = node.op_type if node.domain in STANDARD else f"{node.domain}.{node.op_type}"
    attributes = {
        re.sub("(?<=[a-z])(?=[A-Z])", "_", each.name).lower(): _attribute(each, opset)
        for each in node.attribute
    }
    inputs, outputs = _without_trailing_blanks(node.input), _without_trailing_blanks(node.output)
    step = Step(kind, name_of(node), inputs, outputs, attributes, opset, path_of(node))
    if is_expandable(schema_of(kind, opset)):
        step.proto = node.SerializeToString()
    return step


def _without_trailing_blanks(names: Sequence[str]) -> list[str]:
    return list(names[: max((index + 1 for index, name in enumerate(names) if name), default=0)])


def _attribute(attribute: Any, opset: int) -> Any:
    value = interop_package("onnx").helper.get_attribute_value(attribute)
    match attribute.type:
        case attribute.GRAPH:
            return body_of(value, opset)
        case attribute.TENSOR:
            return _array(value)
        case attribute.SPARSE_TENSOR:
            return _dense(value)
        case attribute.STRING:
            return value.decode()
        case attribute.STRINGS:
            return [each.decode() for each in value]
    return value


def _array(tensor: Any) -> numpy.ndarray:
    onnx = interop_package("onnx")
    if onnx.external_data_helper.uses_external_data(tensor):  # or it would look in the cwd
        raise FormatError(f"The external data of `{tensor.name}` cannot be read from here.")
    try:
        if tensor.data_type == tensor.STRING:
            raise ValueError("nbnet has no arrays of strings")
        return onnx.numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError) as error:
        raise FormatError(f"The tensor `{tensor.name}` cannot be read: {error}.") from None


def _dense(sparse: Any) -> numpy.ndarray:
    values, indices = _array(sparse.values), _array(sparse.indices)
    array = numpy.zeros(tuple(sparse.dims), values.dtype)
    array[numpy.unravel_index(indices, array.shape) if indices.ndim == 1 else (*indices.T,)] = (
        values
    )
    return array
