"""Which of a model's arrays are parameters, and which of those can be trained."""

from typing import NamedTuple

import numpy

from ..._core.formats import interop_package
from .model import Body, Step, schema_of
from .registry import RULES
from .values import ON_HOST, is_float

_LARGEST_CONSTANT = 64  # elements. Larger arrays are kept out of the graph
_ARITHMETIC = ("Sub", "Mul", "Div", "Pow", "Max", "Min", "Where", "Clip")


class Weight(NamedTuple):
    values: numpy.ndarray
    is_trained: bool


def take_weights(model: Body) -> dict[str, Weight]:
    """Move them out of the model's bodies, which then read them by name."""
    bodies = list(model.walk())
    steps = [step for body in bodies for step in body.steps]
    on_host = _needed_on_host(steps)
    trained = {name for step in steps for name in _differentiated(step)}
    statistics = {x for s in steps if s.kind == "BatchNormalization" for x in s.inputs[3:]}
    in_layers = {name for step in steps if step.kind not in _ARITHMETIC for name in step.inputs}
    weights: dict[str, Weight] = {}

    def take(body: Body, name: str, weight: Weight) -> None:
        unique = name
        while unique in weights:  # two branches may use one name
            unique += "_"
        weights[unique] = weight
        if unique != name:
            body.steps.insert(0, Step("Identity", name, [unique], [name], {}, steps[0].opset))

    for body in bodies:
        for name, values in list(body.initializers.items()):
            is_number = values.size < 2 and (values.shape != (1,) or name not in in_layers)
            if name in on_host or is_number:
                continue
            is_weight = is_float(values) and name in trained and numpy.isfinite(values).all()
            if is_weight or name in statistics or values.size > _LARGEST_CONSTANT:
                del body.initializers[name]
                take(body, name, Weight(values, bool(is_weight) and name not in statistics))
        for step in [step for step in body.steps if _is_large_constant(step)]:
            if step.outputs[0] not in on_host:
                body.steps = [each for each in body.steps if each is not step]
                take(body, step.outputs[0], Weight(step.attributes["value"], False))
    return weights


def _is_large_constant(step: Step) -> bool:
    return (
        step.kind == "Constant" and numpy.size(step.attributes.get("value", 0)) > _LARGEST_CONSTANT
    )


def _needed_on_host(steps: list[Step]) -> set[str]:
    """The values that say what a step does, such as a shape, and those that they are made of."""
    ruled = [(step, RULES[step.kind]) for step in steps if step.kind in RULES]
    needed = {
        name
        for step, rule in ruled
        for position, name in enumerate(step.inputs)
        if rule.form_of(position) in ON_HOST
    }
    for step, rule in reversed(ruled):
        if rule.works_on_host and needed.intersection(step.outputs):
            needed.update(step.inputs)
    return needed


def _differentiated(step: Step) -> list[str]:
    if (schema := schema_of(step.kind, step.opset)) is None or not schema.inputs:
        return step.inputs
    never = interop_package("onnx").defs.OpSchema.DifferentiationCategory.NonDifferentiable
    formal = [each.differentiation_category for each in schema.inputs]
    return [x for i, x in enumerate(step.inputs) if formal[min(i, len(formal) - 1)] != never]
