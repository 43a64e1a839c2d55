"""Reading and writing ONNX's file format, through the `onnx` package."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import FormatError, UnsupportedError
from .._core.formats import interop_package
from ._writer import OnnxNode, Tensor, Writer

OPSET, _IR_VERSION = 17, 8
_MOST_BYTES = (1 << 31) - (1 << 24)  # protobuf's limit, less room for the nodes


def serialized(
    writer: Writer, inputs: Sequence[Tensor], outputs: Sequence[Tensor], with_shapes: bool
) -> bytes:
    """The checked model, without what its outputs do not need."""
    onnx = interop_package("onnx")
    helper = onnx.helper
    nodes, needed = _live_nodes(writer.nodes, outputs)
    constants = {name: values for name, values in writer.constants.items() if name in needed}
    if (size := sum(each.nbytes for each in constants.values())) > _MOST_BYTES:
        raise UnsupportedError(
            f"An ONNX file holds under 2 GiB, and this model has {size:,} bytes."
        )

    labels: dict[int, str] = {}  # sizes that have to be equal get one name

    def described(tensor: Tensor) -> Any:
        shape = [
            labels.setdefault(id(dim.root), f"{tensor.name}_axis{axis}")
            if dim.value is None
            else dim.value
            for axis, dim in enumerate(tensor.dims)
        ]
        code = helper.np_dtype_to_tensor_dtype(tensor.dtype)
        return helper.make_tensor_value_info(tensor.name, code, shape)

    def written(node: OnnxNode) -> Any:
        attributes = {
            name: helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value
            for name, value in node.attributes.items()
        }
        return helper.make_node(node.kind, node.inputs, node.outputs, node.outputs[0], **attributes)

    model = helper.make_model(
        helper.make_graph(
            [written(node) for node in nodes],
            "model",
            [described(tensor) for tensor in inputs],
            [described(tensor) for tensor in outputs],
        ),
        producer_name="nbnet",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    if with_shapes:
        model = onnx.shape_inference.infer_shapes(model)
    contents = model.SerializeToString()
    try:
        onnx.checker.check_model(contents, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise UnsupportedError(f"This model cannot be written as valid ONNX: {error}") from None
    return contents


def _live_nodes(
    nodes: Sequence[OnnxNode], outputs: Sequence[Tensor]
) -> tuple[list[OnnxNode], set[str]]:
    """The nodes behind `outputs`, and the names that they read."""
    live, needed = [], {tensor.name for tensor in outputs}
    for node in reversed(nodes):
        if needed.intersection(node.outputs):
            live.append(node)
            needed.update(node.inputs)
    return live[::-1], needed


def parsed(contents: bytes, source: str) -> Any:
    """The model in a file's `contents`, without its external data."""
    onnx = interop_package("onnx")
    try:
        model = onnx.load_model_from_string(contents)
    except interop_package("google.protobuf.message").DecodeError:
        model = None
    if model is None or not model.graph.output:
        raise FormatError(f"{source} is not an ONNX model, or is cut short.")
    return model


def ends_of(contents: bytes, source: str) -> list[list[tuple[str, tuple[int, ...]]]]:
    """The names and shapes of a model's inputs, and of its outputs."""
    graph = parsed(contents, source).graph
    constants = {each.name for each in graph.initializer}
    return [
        [
            (each.name, tuple(dim.dim_value for dim in each.type.tensor_type.shape.dim))
            for each in ends
            if each.name not in constants
        ]
        for ends in (graph.input, graph.output)
    ]
