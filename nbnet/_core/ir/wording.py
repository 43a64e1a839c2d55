"""A conflict as the user knows it: about a layer's arguments, and not its operators' inputs."""

import re
from dataclasses import replace

from .conflict import Conflict, Side, is_layer
from .dim import Origin
from .graph import Value, ancestors
from .spec import PartialSpec, format_shape

_NAMES = {
    "data": "input",
    "index": "indices",
    "lhs": "first input",
    "rhs": "second input",
    "a": "first input",
    "b": "second input",
}
_NUMBERED = re.compile(r"\b(?:its )?(lhs|rhs|index|arg\d+)\b")


def in_users_terms(conflict: Conflict) -> Conflict:
    """A copy to be shown. Its sides need not be those of the operator."""
    if conflict.kind == "shape" and is_layer(conflict.node):
        conflict = _BY_OPERATOR.get(conflict.node.op_name, lambda same: same)(conflict)
    is_alone = len(conflict.node.inputs) == 1
    sides = [
        replace(side, name="input" if is_alone and side.is_input else _name(side.name))
        for side in conflict.sides
    ]
    rule = _NUMBERED.sub(lambda found: f"its {_name(found[1])}", conflict.rule)
    return replace(conflict, rule=rule, sides=sides)


def _name(operand: str) -> str:
    if found := re.fullmatch(r"arg(\d+)", operand):
        return f"input {int(found[1]) + 1}"
    return _NAMES.get(operand, operand)


def _class_labels(conflict: Conflict) -> Conflict:
    pred, label = conflict.sides[:2]
    shape, axis = pred.spec.shape, getattr(conflict.node.op, "axis", -1)
    if shape is None or not -len(shape) <= axis < len(shape):
        return conflict
    at = axis % len(shape)
    needed, found = format_shape(shape[:at] + shape[at + 1 :]), format_shape(label.spec.shape)
    rule = f"takes the classes along axis {axis}, so `label` must be {needed}, not {found}"
    names = tuple("classes" * (each == at) for each in range(len(shape)))
    sides = [replace(pred, name="pred", axis_names=names), replace(label, name="label")]
    return replace(conflict, rule=rule, sides=sides)


def _dense(conflict: Conflict) -> Conflict:
    data, weight = (side.spec.shape for side in conflict.sides[:2])
    if not (data and weight and len(data) == 1 and getattr(conflict.node.op, "flatten", False)):
        return conflict
    rule = f"expects {weight[-1]} features, but takes its input for {data[0]} samples of 1"
    return replace(conflict, rule=rule)


def _recurrent(conflict: Conflict) -> Conflict:
    """The layer has packed its weights, and may have put the steps first."""
    data, packed, *states = (side for side in conflict.sides if side.is_input)
    maker, rule = data.value.node, conflict.rule
    if maker.op_name == "SwapAxis" and maker.site.scope is conflict.node.site.scope:
        data = _swapped_back(data, maker.inputs[0])
    if not packed.marks:
        return replace(conflict, sides=[data, *states])
    first = next(node for node in ancestors([packed.value]) if node.is_variable)
    spec = conflict.specs[Value(first)]
    if spec.shape and data.spec.shape:
        rule = f"expects {spec.shape[1]} features, but its input has {data.spec.shape[2]}"
    weight = Side("weight", Value(first), True, spec, ("", "features"), {1: Origin(first, 1)})
    return replace(conflict, rule=rule, sides=[data, weight])


def _cell(conflict: Conflict) -> Conflict:
    """A recurrent cell adds what it has made of its input and of its state."""
    sides = [side for side in conflict.sides if side.is_input]
    makers = [side.value.node for side in sides]
    scope = conflict.node.site.scope
    if not scope or not scope.kind.endswith("Cell") or any(list(x.marks) != [0] for x in sides):
        return conflict
    if any(each.site.scope is not scope or len(each.inputs) < 2 for each in makers):
        return conflict
    sides = [
        replace(side, name=name, value=maker.inputs[0], spec=conflict.specs[maker.inputs[0]])
        for side, maker, name in zip(sides, makers, ("input", "state"), strict=True)
    ]
    return replace(conflict, rule="needs one batch size in its input and its state", sides=sides)


def _swapped_back(side: Side, value: Value) -> Side:
    shape, names = side.spec.shape, side.axis_names
    return replace(
        side,
        value=value,
        spec=PartialSpec(shape and (shape[1], shape[0], *shape[2:]), side.spec.dtype),
        axis_names=names and (names[1], names[0], *names[2:]),
        marks={{0: 1, 1: 0}.get(axis, axis): origin for axis, origin in side.marks.items()},
    )


_BY_OPERATOR = {
    "pick": _class_labels,
    "FullyConnected": _dense,
    "RNN": _recurrent,
    "elemwise_add": _cell,
    "broadcast_add": _cell,
}
