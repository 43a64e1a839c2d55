"""The loss of a backward pass: its heads, or for a loss layer what that layer minimises."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ndarray as nd
from ..._core import Array, Handle, Storage
from ..._core.events import BackwardPass, Invocation
from ..._core.operators import Op
from ...ndarray import NDArray
from ._log import Form
from ._replay import apart
from ._slots import copy_of

_COPIED_WHOLE = 1 << 16
_TINY = 1e-30
_LAYERS = (
    "SoftmaxOutput",
    "LinearRegressionOutput",
    "MAERegressionOutput",
    "LogisticRegressionOutput",
    "SVMOutput",
)


class Objective:
    def __init__(self) -> None:
        self._labels: weakref.WeakKeyDictionary[Storage, tuple[Op, Array]]
        self._labels = weakref.WeakKeyDictionary()

    def called(self, form: Form, call: Invocation, results: Sequence[Handle]) -> None:
        for output, op, label in form.loss_layers:
            self._labels[results[output]._array.storage] = op, call.inputs[label]

    def terms(self, backward: BackwardPass, scale: float) -> list[Array]:
        """Copies on the host, whose mean is the loss and whose rows are those of the heads."""
        heads = [head._array for head in backward.heads]
        if layers := [head for head in heads if head.storage in self._labels]:
            with apart():
                heads = [_minimised(head, *self._labels[head.storage]) for head in layers]
        heads = list(map(_shortened, heads))
        if scale != 1:
            with apart():
                heads = [(NDArray._wrap(head) / scale)._array for head in heads]
        return list(map(copy_of, heads))


def loss_layers(callee: Any) -> list[tuple[int, Op, int]]:
    """Which outputs are theirs, and which input is each one's label."""
    if isinstance(callee, Op):
        return [(0, callee, 1)] * (callee.name in _LAYERS)
    found = []
    for index, (node, _) in enumerate(callee.graph.outputs):
        if node.op_name in _LAYERS:
            label = node.inputs[1].node
            while label.op is not None and label.op.is_view():
                label = label.inputs[0].node
            if label.is_variable:
                found.append((index, node.operator, callee.graph.inputs.index(label)))
    return found


def _minimised(output: Array, op: Any, given: Array) -> Array:
    y, label = (NDArray._wrap(each).astype("float32", copy=False) for each in (output, given))
    if op.name == "SVMOutput":
        sign = 2 * nd.one_hot(label.reshape((-1,)), y.size // label.size) - 1
        shortfall = nd.relu(op.margin - sign * y.reshape(sign.shape))
        return (shortfall if op.use_linear else shortfall.square()).sum(axis=1)._array
    if op.name == "SoftmaxOutput":
        return _cross_entropy(op, y, label)._array
    label = label.reshape(y.shape)
    if op.name == "LogisticRegressionOutput":
        return (-label * nd.log(y + _TINY) - (1 - label) * nd.log(1 - y + _TINY))._array
    return (nd.abs(y - label) if op.name.startswith("MAE") else nd.square(y - label) / 2)._array


def _cross_entropy(op: Any, y: NDArray, label: NDArray) -> NDArray:
    rows = y.shape[0]
    if label.size == y.size:
        return -(label.reshape(y.shape) * nd.log(y + _TINY)).reshape((rows, -1)).sum(axis=1)
    label = label.reshape((rows, -1))
    if op.multi_output:
        chosen = nd.pick(y.reshape((0, 0, -1)), label, axis=1, mode="clip")
    else:
        chosen = nd.pick(y.reshape((*label.shape, -1)), label, axis=2, mode="clip")
    terms = -nd.log(chosen + _TINY)
    return terms * (label != op.ignore_label) if op.use_ignore else terms


def _shortened(head: Array) -> Array:
    if head.spec.size <= _COPIED_WHOLE or len(head.spec.shape) < 2:
        return head
    with apart():
        rows = NDArray._wrap(head).reshape((0, -1)).astype("float32", copy=False)
        return rows.mean(axis=1)._array


def mean_of(terms: Sequence[np.ndarray]) -> float:
    with np.errstate(all="ignore"):
        total = sum(float(each.sum(dtype=np.float64)) for each in terms)
    return total / max(sum(each.size for each in terms), 1)
