"""Running a graph one operator at a time, to show every array to a callback."""

from collections.abc import Callable, Sequence
from typing import Any

from ._core.ir.graph import Graph, Node, Value, next_serial
from ._core.ir.op import make
from ._core.ir.spec import Device, Spec
from ._core.passes.sizes import is_unsized, with_sizes
from ._core.runtime.array import Handle
from ._core.runtime.invoke import invoke
from ._core.runtime.scopes import changed
from ._core.runtime.sparse.array import wrapped
from .ndarray import NDArray, zeros

Report = Callable[[str, Node, NDArray], Any]


class Watch:
    """One pass, which calls `report(name, node, array)` for each output, and if asked each input.

    With `gradients`, zeros are added to every input, and their gradient is that input's.
    """

    def __init__(self, report: Report, inputs_too: bool, gradients: bool = False) -> None:
        self._report, self._inputs_too, self._gradients = report, inputs_too, gradients
        self._probes: dict[Node, dict[int, NDArray]] = {}
        self.serial = next_serial()

    def forward(
        self, graph: Graph, inputs: Sequence[Handle], device: Device, kind: Any = NDArray
    ) -> list[Any]:
        if any(is_unsized(node.operator) for node in graph.nodes if not node.inputs):
            graph = with_sizes(graph, [Spec(*each._array.spec) for each in inputs])
        values = {
            Value(node): wrapped(kind, each._array, each._link)
            for node, each in zip(graph.inputs, inputs, strict=True)
        }
        for node in graph.nodes:
            op, arguments = node.operator, [values[value] for value in node.inputs]
            for role, value, array in zip(op.input_names(), node.inputs, arguments, strict=False):
                if self._inputs_too and value.node.is_variable:
                    self._show(value.node.name, node, array)
                if self._inputs_too:
                    self._show(f"{node.name}_{role}", node, array)
            if self._gradients:
                arguments = [self._probed(node, *each) for each in enumerate(arguments)]
            site = node.site if node.site.source else None
            results = invoke(op, arguments, kind, device=device, site=site)
            values.update(zip(node.outputs, results, strict=False))
            for role, array in zip(op.output_names(), results, strict=False):
                self._show(f"{node.name}_{role}", node, array)
        return [invoke(make("_copy"), [values[value]], kind)[0] for value in graph.outputs]

    def _probed(self, node: Node, index: int, array: NDArray) -> NDArray:
        if array._array.spec.dtype.kind != "f" or index in node.operator.mutated_inputs():
            return array
        probe = zeros(array.shape, array.context, array.dtype)
        probe.attach_grad()
        self._probes.setdefault(node, {})[index] = probe
        return array + probe

    def after_backward(self) -> None:
        for node, probes in reversed(self._probes.items()):
            for index, probe in probes.items():
                self._show(f"{node.name}_backward_output{index}", node, probe.grad)

    def _show(self, name: str, node: Node, array: NDArray) -> None:
        with changed(recording=False):
            self._report(name, node, array.detach())
