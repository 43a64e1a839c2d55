"""The functions that users call, and the reading of their arguments."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .. import symbol
from .._core import ArgumentError, PartialShape, PartialSpec, Spec, as_dtype
from .._core.formats import interop_package, path_of, reading, replacing
from .._core.graphs import (
    Graph,
    Node,
    Value,
    infer_sizes,
    inline_subgraphs,
    postorder,
    typed,
    unfold,
)
from .._core.operators import OPERATORS, Op
from .._frontend.warnings import warn
from . import _proto
from ._elementwise import is_never_printable
from ._layers import LOSS_LAYERS
from ._registry import converter_of
from ._translate import Translation


def export_model(
    sym: Any,
    params: Any,
    in_shapes: Any = None,
    in_types: Any = np.float32,
    onnx_file_path: Any = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Any = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
) -> str:
    """Write a model, as it predicts, in ONNX's opset 17. Returns the file's name.

    Its inputs are the variables that `params` lacks, other than the labels of loss layers.

    Args:
        sym: a Symbol, or the name of a `-symbol.json` file.
        params: arrays by name, a list of such dicts, or the name of a file of them.
        in_shapes: a shape for each input, as a list in the Symbol's order or as a dict by name.
        in_types: one type for all the inputs, or a list or dict of them.
        verbose: print the inputs and outputs, and how many nodes were written.
        dynamic: leave open the sizes that are None in `dynamic_input_shapes`.
        run_shape_inference: also store the shape of each inner value.
        input_type, input_shape: older names of `in_types` and `in_shapes`.
    """
    interop_package("onnx")
    path = path_of(onnx_file_path)
    in_shapes = in_shapes if input_shape is None else input_shape
    in_types = in_types if input_type is None else input_type
    if dynamic != (dynamic_input_shapes is not None):
        raise ArgumentError("`dynamic=True` and `dynamic_input_shapes` have to be given together.")
    sym = _symbol(sym)
    graph = _with_one_variable_a_name(inline_subgraphs(sym._graph()))
    needed, saved = _needed_variables(graph), _named_arrays(params)
    parameters = {node: saved[node.name] for node in graph.inputs if node.name in saved}
    inputs = [node for node in graph.inputs if node in needed and node not in parameters]

    single_type = not isinstance(in_types, list | tuple | Mapping)
    types = _one_each([in_types] * len(inputs) if single_type else in_types, inputs, "in_types")

    def given(shapes: Any, argument: str) -> dict[Node, PartialSpec]:
        specs = {
            node: PartialSpec(each.shape, as_dtype(each.dtype)) for node, each in parameters.items()
        }
        for node, shape in _one_each(shapes, inputs, argument).items():
            specs[node] = PartialSpec(_shape(shape, argument), as_dtype(types[node]))
        return specs

    known = {}
    if in_shapes is not None or not dynamic:
        specs = given(in_shapes, "in_shapes")
        known = infer_sizes(graph, specs)
        whole = {value: spec for value, each in known.items() if (spec := each.spec().complete())}
        if not dynamic and len(whole) == len(known):  # definitions need every shape
            graph = _in_operators_with_converters(graph, [whole[Value(n)] for n in graph.inputs])
            known = infer_sizes(graph, specs)
    if dynamic:
        ranks = {value: len(each.dims) for value, each in known.items() if each.dims is not None}
        specs = given(dynamic_input_shapes, "dynamic_input_shapes")
        known = infer_sizes(graph, specs, ranks)

    model = Translation(graph, known, parameters, _output_names(sym))
    ends = [tensor for tensor in model.inputs if tensor.name in {node.name for node in inputs}]
    for node, tensor in zip(inputs, ends, strict=True):
        for axis, (asked, size) in enumerate(zip(specs[node].shape or (), tensor.shape)):  # noqa: B905
            if asked is None and size is not None:
                warn(f"Axis {axis} of `{node.name}` cannot be dynamic: the model needs {size}.")
    contents = _proto.serialized(model.writer, ends, model.outputs, run_shape_inference)
    with replacing(path) as file:
        file.write(contents)
    if verbose:
        for role, tensors in (("input", ends), ("output", model.outputs)):
            for tensor in tensors:
                print(f"{role} {tensor.name}: {tensor.shape} {tensor.dtype}")
        print(f"Wrote {len(graph.nodes)} operators to {path} ({len(contents):,} bytes).")
    return path


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """The names of the operators that can be exported, though some not with every attribute."""
    if opset_version not in (None, _proto.OPSET):
        return []
    kinds = {name: kind for name, kind in OPERATORS.items() if converter_of(kind)}
    return sorted(name for name, kind in kinds.items() if not is_never_printable(kind))


def get_model_metadata(model_file: Any) -> dict[str, list[tuple[str, tuple[int, ...]]]]:
    """The name and shape of each input and output of an ONNX file. A dynamic size reads as 0."""
    with reading(model_file) as file:
        inputs, outputs = _proto.ends_of(file.read(), path_of(model_file))
    return {"input_tensor_data": inputs, "output_tensor_data": outputs}


def _symbol(sym: Any) -> symbol.Symbol:
    if isinstance(sym, str | os.PathLike):
        return symbol.load(sym)
    if not isinstance(sym, symbol.Symbol):
        raise ArgumentError(
            f"export_model needs a Symbol or the name of its file, not a {type(sym).__name__}. "
            "For a hybridized block, pass the two names that its `export` returns."
        )
    return sym


def _named_arrays(params: Any) -> dict[str, np.ndarray]:
    if isinstance(params, str | os.PathLike):
        params = nd.load(params)
    arrays = {}
    for part in params if isinstance(params, list | tuple) else [params]:
        if not isinstance(part, Mapping):
            raise ArgumentError(f"`params` must hold arrays by name, not a {type(part).__name__}.")
        for name, array in part.items():
            if not isinstance(array, nd.NDArray | np.ndarray):
                kind = type(array).__name__
                raise ArgumentError(f"`params` must hold arrays, but `{name}` is a {kind}.")
            values = array.asnumpy() if isinstance(array, nd.NDArray) else array
            arrays[name.removeprefix("arg:").removeprefix("aux:")] = values
    return arrays


def _with_one_variable_a_name(graph: Graph) -> Graph:
    kept = {node.name: Value(node) for node in reversed(graph.inputs)}
    return Graph(graph.applied({node: kept[node.name] for node in graph.inputs}))


def _needed_variables(graph: Graph) -> set[Node]:
    def read_by(node: Node) -> list[Node]:
        inputs: Sequence[Value] = node.inputs[:1] if node.op_name in LOSS_LAYERS else node.inputs
        return [value.node for value in inputs]

    reached = postorder((value.node for value in graph.outputs), read_by)
    return {node for node in reached if node.is_variable}


def _output_names(sym: symbol.Symbol) -> list[str]:
    return [name.removesuffix("_output") for name in sym.list_outputs()]


def _one_each(given: Any, inputs: Sequence[Node], argument: str) -> dict[Node, Any]:
    names = [node.name for node in inputs]
    if isinstance(given, Mapping) and given.keys() == set(names):
        return {node: given[node.name] for node in inputs}
    if isinstance(given, list | tuple) and len(given) == len(names):
        return dict(zip(inputs, given, strict=True))
    listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
    raise ArgumentError(
        f"`{argument}` needs a list with an entry for each variable that is not in `params` "
        f"({listed or 'there are none'}), but is {given!r:.80}."
    )


def _shape(given: Any, argument: str) -> PartialShape:
    try:
        shape = tuple(None if size is None else operator.index(size) for size in given)
    except TypeError:
        shape = (-1,)
    if any(size < 0 if size is not None else argument == "in_shapes" for size in shape):
        raise ArgumentError(
            f"`{argument}` must hold shapes such as (1, 3, 224, 224), not {given!r:.60}. "
            "A size may be None only in `dynamic_input_shapes`."
        )
    return shape


def _in_operators_with_converters(graph: Graph, inputs: Sequence[Spec]) -> Graph:
    def lacks_converter(op: Op) -> bool:
        is_pure = not (op.mutated_inputs() or op.is_seeded() or op.dynamic_shape)
        return is_pure and op.define is not None and converter_of(type(op)) is None

    if not any(lacks_converter(node.operator) for node in graph.nodes):
        return graph
    new = typed(graph, inputs)
    while (unfolded := unfold(new, lacks_converter)) is not new:
        new = unfolded
    variables = dict(zip(new.inputs, map(Value, graph.inputs), strict=True))
    return Graph(new.applied(variables), graph.inputs)
