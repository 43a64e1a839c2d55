"""Running a graph one operator at a time, to show every array to a callback."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .._core import Device, Handle, changed, invoke, make
from .._core.graphs import Graph, Node, next_serial, node_by_node, site_of, sized
from ._creation import zeros
from .ndarray import NDArray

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
        call = functools.partial(self._call, kind, device)
        outputs = node_by_node(invoke, sized(graph, inputs), inputs, kind, call)
        # Copies, since `report` may have kept the arrays that it saw.
        return [invoke(make("_copy"), [each], kind)[0] for each in outputs]

    def _call(self, kind: Any, device: Device, node: Node, arguments: list[Any]) -> Sequence[Any]:
        op = node.operator
        for role, value, array in zip(op.input_names(), node.inputs, arguments, strict=False):
            if self._inputs_too and value.node.is_variable:
                self._show(value.node.name, node, array)
            if self._inputs_too:
                self._show(f"{node.name}_{role}", node, array)
        if self._gradients:
            arguments = [self._probed(node, *each) for each in enumerate(arguments)]
        results = invoke(op, arguments, kind, device=device, site=site_of(node))
        for role, array in zip(op.output_names(), results, strict=False):
            self._show(f"{node.name}_{role}", node, array)
        return results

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
