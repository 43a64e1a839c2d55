"""Reading a model's file, and refusing one that is damaged or that nbnet cannot run."""

import collections
import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from ..._core import FormatError, UnsupportedError
from ..._core.formats import interop_package
from .._proto import parsed
from .model import STANDARD, Body, body_of, is_expandable, schema_of
from .registry import RULES
from .values import type_with_code

_HALF_CODES = (10, 16)  # FLOAT16 and BFLOAT16


class Model(NamedTuple):
    body: Body
    inputs: list["Input"]
    half_outputs: dict[str, numpy.dtype]  # by name, for they are computed in float32


class Input(NamedTuple):
    name: str
    shape: tuple[int | str, ...] | None  # a free size is its name, or "?"
    dtype: numpy.dtype


def read(file: str | os.PathLike) -> Model:
    onnx, path = interop_package("onnx"), Path(file).expanduser()
    model = parsed(path.read_bytes(), str(path))
    opset = opset_of(model, str(path))
    _drop_idle_casts(model)
    try:
        # It refuses absolute paths, `..` and links.
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
    except (onnx.checker.ValidationError, ValueError, OSError) as error:
        raise FormatError(
            f"{path} keeps its weights in other files, which must be whole and in its folder, and "
            f"not links. {error}"
        ) from None
    try:
        if model.functions:
            model = interop_package("onnx.inliner").inline_local_functions(model)
        body = body_of(model.graph, opset)
        _check_names(body, ())
    except (onnx.checker.ValidationError, RuntimeError, ValueError, IndexError) as error:
        raise FormatError(f"{path} is damaged. {error}") from None
    _check_operators(body, path)
    codes = {each.name: each.type.tensor_type.elem_type for each in model.graph.output}
    return Model(
        body,
        [_input(each) for each in model.graph.input if each.name in body.inputs],
        {name: type_with_code(code) for name, code in codes.items() if code in _HALF_CODES},
    )


def opset_of(model: Any, source: str) -> int:
    newest = interop_package("onnx").defs.onnx_opset_version()
    versions = (each.version for each in model.opset_import if each.domain in STANDARD)
    if not model.opset_import:
        raise FormatError(f"{source} names no opset. It may be cut short.")
    if (opset := next(versions, newest)) > newest:
        raise UnsupportedError(
            f"{source} is of opset {opset}, and the `onnx` package ends at {newest}. Upgrade it."
        )
    return opset


def _drop_idle_casts(model: Any) -> None:
    """Half types are carried as float32, which a cast to their own type must not round."""
    onnx = interop_package("onnx")
    casts = [
        (node, attribute.i)
        for node in model.graph.node
        for attribute in node.attribute
        if (node.op_type, attribute.name) == ("Cast", "to") and attribute.i in _HALF_CODES
    ]
    if not casts:
        return
    with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
        codes = {(each.name,): each.type.tensor_type.elem_type for each in inferred}
        for node, code in casts:
            if codes.get(tuple(node.input)) == code:
                node.op_type = "Identity"
                del node.attribute[:]


def _check_names(body: Body, outer: Iterable[str]) -> None:
    known = {"", *outer, *body.inputs, *body.initializers}
    for step in body.steps:
        if missing := [name for name in step.inputs if name not in known]:
            raise FormatError(f"Its {step} reads `{missing[0]}`, which nothing before it gives.")
        for inner in step.bodies:
            _check_names(inner, known)
        known.update(step.outputs)
    if missing := [name for name in body.outputs if name not in known]:
        raise FormatError(f"Nothing gives its output `{missing[0]}`.")


def _check_operators(model: Body, path: Path) -> None:
    unknown, misused = collections.defaultdict(list), []
    for step in (step for body in model.walk() for step in body.steps):
        if step.kind in RULES:
            try:
                RULES[step.kind].check(step.inputs, step.attributes)
            except TypeError as error:
                misused.append(f"  {step}: {error}")
        elif not is_expandable(schema_of(step.kind, step.opset)):
            unknown[step.kind].append(step.name)
    lines = [
        f"  {kind}, in node `{names[0]}`" + f" and {len(names) - 1} more" * (len(names) > 1)
        for kind, names in unknown.items()
    ]
    if lines or misused:
        listed = "\n".join(lines + misused[:10])
        raise UnsupportedError(f"{path} has operators that nbnet cannot run:\n{listed}")


def _input(declared: Any) -> Input:
    if not declared.type.HasField("tensor_type"):
        raise UnsupportedError(f"The model's input `{declared.name}` is not a tensor.")
    tensor = declared.type.tensor_type
    sizes = (
        dim.dim_value if dim.dim_value > 0 else dim.dim_param or "?" for dim in tensor.shape.dim
    )
    shape = tuple(sizes) if tensor.HasField("shape") else None
    return Input(declared.name, shape, type_with_code(tensor.elem_type))
