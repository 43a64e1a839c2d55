"""Importing ONNX models. Each node is computed by a short rule in `np`, on arrays or Symbols."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ... import symbol as sym
from ..._core import ArgumentError, Spec, UnsupportedError, as_dtype, changed
from ..._core.graphs import Value
from ...gluon.block._fixed_sizes import free_sizes
from ...gluon.block._nesting import ARRAY
from ...gluon.block._trace import Trace
from ...ndarray import NDArray
from . import rules as rules  # registers them
from .block import OnnxBlock
from .reading import Input
from .values import NeedsValuesError

Arrays = dict[str, NDArray]


def import_to_gluon(model_file: str | os.PathLike, ctx: Any = None) -> OnnxBlock:
    """The model in an ONNX file, as a HybridBlock with its weights on `ctx`.

    It takes the inputs in the file's order or by name, and gives an array or a list of them.
    Sizes that the file leaves free stay free. Weights can be trained, and keep their names.
    """
    return OnnxBlock(model_file, ctx)


def import_model(
    model_file: str | os.PathLike, in_shapes: Mapping[str, Sequence[int]] | None = None
) -> tuple[sym.Symbol, Arrays, Arrays]:
    """The model in an ONNX file, as `(symbol, arg_params, aux_params)`.

    A Symbol holds only plain numbers. So if the model computes with a size that the file leaves
    free, give `in_shapes`, a shape for each such input by its name, or use `import_to_gluon`.
    """
    block = OnnxBlock(model_file)
    inputs = _with_shapes(block._inputs, in_shapes or {})
    if not inputs:
        raise UnsupportedError("This model has no inputs. Use import_to_gluon.")
    examples = _examples(inputs)
    shapes = [[examples[n] if isinstance(n, str) else n for n in x.shape or ()] for x in inputs]
    specs = [Spec(tuple(s), as_dtype(x.dtype)) for s, x in zip(shapes, inputs, strict=True)]
    fixed = [[0 if isinstance(n, str) else n for n in each.shape or ()] for each in inputs]
    layout = [ARRAY] * len(inputs)
    with changed(training=False, recording=False):
        try:
            trace = Trace(block, layout, specs, fixed)
        except NeedsValuesError as error:
            raise UnsupportedError(f"{error} Use import_to_gluon.") from None
        free = free_sizes(block, layout, specs) if examples else set()
    if used := [name for name, size in examples.items() if size not in free]:
        raise ArgumentError(
            f"This model computes with the size of {' and '.join(used)}, which a Symbol cannot "
            f"leave free. Use import_to_gluon, or give in_shapes={{{inputs[0].name!r}: (...)}}."
        )
    variables = {node: Value(node) for node in trace.graph.inputs}
    for variable, (name, _, dtype), sizes in zip(trace.variables, inputs, fixed, strict=True):
        declared = sym.var(name, shape=tuple(sizes) or None, dtype=dtype)
        variables[variable._only_output().node] = declared._only_output()
    symbol = sym.Symbol(trace.graph.applied(variables))
    arrays = {each.name: each.data().as_nd_ndarray() for each in trace.parameters}
    states = {name: arrays.pop(name) for name in symbol.list_auxiliary_states()}
    return symbol, arrays, states


def _with_shapes(inputs: Sequence[Input], shapes: Mapping[str, Sequence[int]]) -> list[Input]:
    """With the given shapes, and a name for each size that is still free."""
    names = [each.name for each in inputs]
    if not isinstance(shapes, Mapping) or shapes.keys() - set(names):
        raise ArgumentError(f"in_shapes must be a dict with keys among {names}, not {shapes!r}.")
    known = []
    for name, declared, dtype in inputs:
        if (shape := shapes.get(name, declared)) is None:
            raise ArgumentError(f"The file has no shape for `{name}`. Give it in in_shapes.")
        sizes = (f"axis {axis} of {name}" if n == "?" else n for axis, n in enumerate(shape))
        known.append(Input(name, tuple(sizes), dtype))
    return known


def _examples(inputs: Sequence[Input]) -> dict[Any, int]:
    """A size for each free one, unlike all others. Networks of images take multiples of 32."""
    sizes = dict.fromkeys(size for each in inputs for size in each.shape or ())
    unused = (size for size in itertools.count(96, 64) if size not in sizes)
    return {name: next(unused) for name in sizes if isinstance(name, str)}
