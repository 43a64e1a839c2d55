"""A graph in prediction mode, turned node by node into ONNX."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from .._core import BFLOAT16, FLOAT32, INT64, Spec, UnsupportedError, as_dtype, compute
from .._core.graphs import Graph, Node, Value, infer_outputs
from .._core.operators import Op, Unknowns
from ._registry import converter_of
from ._writer import NotExportableError, OnnxNode, Tensor, Writer

_MOST_TO_STORE = 1 << 12  # elements, of a constant that the model could compute from fewer
_MOST_TO_LIST = 8


class Translation:
    """`known` has what inference found, and `parameters` the values of some of the variables."""

    def __init__(
        self,
        graph: Graph,
        known: Mapping[Value, Unknowns],
        parameters: Mapping[Node, np.ndarray],
        output_names: Sequence[str],
    ) -> None:
        if any(each.dtype is BFLOAT16 for each in known.values()):
            raise UnsupportedError(
                "nbnet does not export bfloat16 to ONNX. Cast the model to float32 or float16."
            )
        self.writer = writer = Writer()
        self._known = known
        self._tensors: dict[Value, Tensor] = {}
        self._refused: dict[str, list[Node]] = {}
        for node in sorted(graph.inputs, key=lambda node: node in parameters):
            if node in parameters:
                self._tensors[Value(node)] = writer.constant(parameters[node], node.name)
            else:
                self._keep(Value(node), writer.fresh_name(node.name))
        self.inputs = [self._tensors[Value(n)] for n in graph.inputs if n not in parameters]
        output_names = [writer.fresh_name(name) for name in output_names]

        for node in graph.nodes:
            if node.inputs:  # one without may take its sizes from what it is used with
                self._translate(node)
        self.outputs = []
        for value, name in zip(graph.outputs, output_names, strict=True):
            writer.nodes.append(OnnxNode("Identity", [self._tensor(value).name], [name], {}))
            self.outputs.append(self._described(value, name))
        if self._refused:
            raise UnsupportedError(_describe_refusals(self._refused))

    def _tensor(self, value: Value) -> Tensor:
        if value not in self._tensors:
            self._translate(value.node)
        return self._tensors[value]

    def _described(self, value: Value, name: str = "") -> Tensor:
        known = self._known[value]
        return Tensor(self.writer, name, (known.dtype or FLOAT32).dtype, known.dims or ())

    def _keep(self, value: Value, name: str) -> None:
        self._tensors[value] = self._described(value, name)
        self.writer.remember_sizes(self._tensors[value])

    def _translate(self, node: Node) -> None:
        writer, op = self.writer, node.operator
        inputs = [self._tensor(value) for value in node.inputs]
        outputs = node.outputs[: op.visible_outputs()]
        writer.scope, writer.results = node.name, [self._described(value) for value in outputs]
        if (folded := _folded(op, inputs, writer.results)) is not None:
            for value, values in zip(outputs, folded, strict=True):
                self._tensors[value] = writer.constant(values, f"{node.name}/value")
            return
        try:
            names = [result.name for result in self._converted(node, inputs)]
        except NotExportableError as refusal:
            written = node.replaces[0] if node.replaces else node  # before any expansion
            self._refused.setdefault(f"{written.op_name} {refusal}".strip(), []).append(node)
            names = [""] * len(outputs)  # go on, so as to report all that is refused at once
        for value, name in zip(outputs, names, strict=True):
            self._keep(value, name)

    def _converted(self, node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
        op, converter = node.operator, converter_of(type(node.operator))
        if converter is None and op.define is not None:
            raise NotExportableError("unless every size is fixed")
        if converter is None:
            raise NotExportableError
        if any(self._known[value].dims is None for value in node.inputs):
            if self._refused:  # a refused operator's output, most likely
                return self.writer.results
            raise NotExportableError("without `in_shapes`, which tell the ranks of its inputs")
        if (work := _working_type(op, inputs)) is not None:
            typed = op.typed_inputs()
            inputs = [x.cast(work) if i in typed else x for i, x in enumerate(inputs)]
        found = converter(self.writer, op, *inputs)
        results = []
        pairs = zip(found if isinstance(found, list) else [found], self.writer.results, strict=True)
        for result, wanted in pairs:
            result = result.cast(wanted.dtype)
            results.append(result.reshape([1]) if wanted.shape == (1,) else result)
        return results


def _working_type(op: Op, inputs: Sequence[Tensor]) -> np.dtype | None:
    """What the inputs must become first, if there are integers among them."""
    types = [as_dtype(inputs[index].dtype) for index in op.typed_inputs()] if op.promotion else []
    if op.promotion is None or all(each.kind == "f" for each in types):
        return None
    work, result, _ = op.promotion(types)
    has_fractions = any(isinstance(each, float) for each in op.scalars)
    is_whole = all(each.kind != "f" for each in (result, *types)) and not has_fractions
    # The runtime works in float64 so as to notice an overflow, which ONNX could not report.
    return (INT64 if is_whole and work.kind == "f" else work).dtype


def _folded(op: Op, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> list[np.ndarray] | None:
    """The outputs, if they are the same at every run and worth storing."""
    constants = [x.values for x in inputs if x.values is not None]
    shapes = [tuple(size for size in y.shape if size is not None) for y in results]
    if len(constants) < len(inputs) or any(None in y.shape for y in results):
        return None
    if op.is_seeded() or op.runs_python or op.dynamic_shape:
        return None
    most = max(_MOST_TO_STORE, sum(each.size for each in constants))
    if sum(map(math.prod, shapes)) > most and converter_of(type(op)):
        return None
    arguments = [np.array(each, order="C") for each in constants]  # it may mutate them
    given = [Spec(each.shape, each.dtype) for each in arguments]
    hidden = (
        infer_outputs(op, given)[len(results) :] if len(op.output_names()) > len(results) else ()
    )
    visible = [Spec(shape, y.dtype) for shape, y in zip(shapes, results, strict=True)]
    return compute(op, arguments, [*visible, *hidden])[: len(results)]


def _describe_refusals(refused: Mapping[str, Sequence[Node]]) -> str:
    lines = ["This model has operators that cannot be exported to ONNX:"]
    for what, nodes in list(refused.items())[:_MOST_TO_LIST]:
        block = f" in block {nodes[0].site.block}" if nodes[0].site.block else ""
        others = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
        lines.append(f"  {what}: node {nodes[0].name}{block}{others}")
    if len(refused) > _MOST_TO_LIST:
        lines.append(f"  and {len(refused) - _MOST_TO_LIST} other kinds")
    lines.append("Export the part before them, or see onnx.get_operator_support() for others.")
    return "\n".join(lines)
