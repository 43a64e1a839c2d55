"""Labels that are not in the form that their loss was told of."""

import math
from collections.abc import Iterator
from typing import Any

from ..._core import Shape
from ..._core.graphs import Value
from ._axes import Axes
from ._edits import Edit, Step, reshaping, setting, swapping, transposing, wrapping
from ._graphs import Case, Change, apply, attribute, kind, layer_of, with_attributes
from ._operands import orders_that_fit


def _pred_and_label(case: Case) -> tuple[Value, Value]:
    first, second = (case.entry(case.node, index) for index in (0, 1))
    return (first, second) if case.kind == "pick" else (second, first)


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis:][1:]


def swapped_arguments(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """`loss(label, pred)`, as other libraries have it."""
    if case.kind != "pick" or (loss := layer_of(case.node)) is None:
        return
    pred, label = _pred_and_label(case)
    if case.is_raw(pred) and len(case.shape(label)) == len(case.shape(pred)) + 1:
        change = with_attributes(case.node, axis=loss._axis)
        sentence = "Swap the arguments of {}: it takes the prediction first, and then the label."
        yield [swapping(case, lambda inputs: change(inputs[::-1]), sentence)]


def cross_entropy(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """The axis of the classes, and whether labels are class numbers."""
    loss = layer_of(case.node)
    if case.kind not in ("pick", "paired_like") or not hasattr(loss, "_sparse_label"):
        return
    pred, label = map(case.shape, _pred_and_label(case))
    if len(pred) < 2 or not -len(pred) <= loss._axis < len(pred):
        return
    features = axes.features(_pred_and_label(case)[0])
    present = loss._axis % len(pred)
    for axis in dict.fromkeys([present, *range(1, len(pred))] if features is None else [features]):
        numbers = (_without(pred, axis), (*pred[:axis], 1, *pred[axis + 1 :]))
        if label in (pred, *numbers):
            wanted = {"axis": axis, "sparse_label": label != pred}
            now = {"axis": present, "sparse_label": loss._sparse_label}
            arguments = {name: value for name, value in wanted.items() if value != now[name]}
            if arguments:
                yield [setting(case, case.node, _loss_changes(case, axis), **arguments)]
            return


def _loss_changes(case: Case, axis: int) -> dict[Any, Change]:
    """The loss's own steps along `axis`, and labels in the form that those steps take."""
    loss = layer_of(case.node)
    own = [node for node in case.graph.nodes if layer_of(node) is loss]
    turning = [node for node in own if attribute(node, "axis") in (loss._axis, (loss._axis,))]
    changes = {node: with_attributes(node, axis=axis) for node in turning}
    pred, label = map(case.shape, _pred_and_label(case))
    if case.kind == "pick" and label == pred:
        changes[case.node] = lambda x: [apply("sum", x[0], axis=axis, keepdims=True)]
    elif case.kind == "paired_like" and (label == pred or not loss._sparse_label):
        changes[case.node] = lambda x: [apply("_copy", x[1])]
    return changes


def softmax_output(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    if case.kind == "softmaxoutput" and axes.features(case.inputs[0]) == 1:
        yield [setting(case, case.node, multi_output=True)]


def label_form(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """The same labels in another order, with their axes joined, or as one-hot rows."""
    if case.kind not in ("pick", "paired_like"):
        return
    node, index = case.node, int(case.kind == "pick")
    pred, label = _pred_and_label(case)
    wanted, shape = case.shape(pred), case.shape(label)
    if not wanted or not shape:
        return
    if case.kind == "pick":
        wanted = _without(wanted, attribute(node, "axis", -1))
    if not case.is_raw(label):
        return
    for order in orders_that_fit(shape, wanted)[:1]:
        yield [wrapping(case, node, index, transposing(order), "Transpose {}")]
    if len(wanted) == 1 < len(shape) and math.prod(shape) == wanted[0]:
        step, purpose = reshaping(-1), "Flatten {}"
        if _rows_before_joining(case, pred) == shape[::-1] != shape:
            step, purpose = transposing((1, 0)).then(step), "Transpose and flatten {}"
        yield [wrapping(case, node, index, step, purpose)]
    is_whole = case.dtype(label) is not None and case.dtype(label).kind in "iu"
    if case.kind == "paired_like" and is_whole and wanted[:-1] == shape and wanted[-1] > 2:
        yield [wrapping(case, node, index, _one_hot(case, wanted[-1]), "Make one-hot rows of {}")]


def _rows_before_joining(case: Case, pred: Value) -> Shape:
    """The steps and samples that a reshape has made into the rows of `pred`."""
    joins = (node for node in case.behind(pred) if kind(node) == "reshape")
    shapes = (case.shape(node.inputs[0]) for node in joins)
    return next((shape[:2] for shape in shapes if len(shape) == 3), ())


def _one_hot(case: Case, classes: int) -> Step:
    code = f"npx.one_hot({{}}, {classes})" if case.uses_np else f"{{}}.one_hot({classes})"
    return Step(code, lambda value: apply("one_hot", value, depth=classes))
