"""Changes to a module from PyTorch, in PyTorch's words."""

import math
from collections.abc import Iterator, Sequence

from ..._core.graphs import Node, Value
from . import _windows
from ._axes import Axes, features_axis
from ._edits import Edit
from ._graphs import Case, apply, attribute, layer_of, open_variable, unchanged
from ._layouts import has_channels_last

_INPUT_SIZES = {
    "Linear": "in_features",
    "Conv": "in_channels",
    "BatchNorm": "num_features",
    "InstanceNorm": "num_features",
}


def is_from_pytorch(node: Node) -> bool:
    return hasattr(node.site.scope and node.site.scope.owner(), "_is_users_module")


def input_layout(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Pictures with their channels last, or feature maps that go straight into a Linear."""
    node, rank = case.node, len(case.shape(case.inputs[0]))
    if case.kind == "conv" and has_channels_last(case, node):
        order = (0, rank - 1, *range(1, rank - 1))
        sentence = f"Put the channels second in the input of {{}}: `x.permute{order}`."
        operator, attributes = "transpose", {"axes": order}
    elif case.kind == "dense" and rank > 2:
        sentence, operator, attributes = "Flatten the input of {}: `x.flatten(1)`.", "Flatten", {}
    else:
        return

    def change(inputs: tuple[Value, ...]) -> Sequence[Value]:
        return unchanged(node)((apply(operator, inputs[0], **attributes), *inputs[1:]))

    yield [Edit(sentence, case.name(node), {node: change})]


def padding(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Gluon's layers and PyTorch's have the same name for it."""
    for edits in _windows.padding(case, axes):
        if all(edit.remade and set(edit.arguments) == {"padding"} for edit in edits):
            yield edits


def input_size(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """`Linear(784, 10)` whose input has 400."""
    node, shape = case.node, case.shape(case.inputs[0])
    scope = node.site.scope
    if not scope or not layer_of(node) or len(shape) < 2 or has_channels_last(case, node):
        return
    argument = _INPUT_SIZES.get(scope.kind.rstrip("123d"))
    if argument is None or attribute(node, "num_group", 1) != 1:
        return
    axis = features_axis(node, len(shape))
    size = math.prod(shape[1:]) if axis is None else shape[axis]

    def change(inputs: tuple[Value, ...]) -> Sequence[Value]:
        return unchanged(node)((inputs[0], *(open_variable() for _ in inputs[1:])))

    yield [Edit(f"Set `{argument}={size}` on {{}}.", case.name(node), {node: change})]
