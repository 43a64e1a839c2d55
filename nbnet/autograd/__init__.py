"""Recording imperative code, and computing its gradients."""

import itertools
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from .._core import (
    ArgumentError,
    Array,
    AutogradError,
    Leaf,
    Req,
    Spec,
    as_grad_req,
    attach,
    changed,
    invoke,
    live_links,
    make,
    thread,
)
from .._core import backward as _backward
from .._core import check_gradient_fits as _check_gradient_fits
from .._core import leaves_behind as _leaves_behind
from .._core import reachable as _reachable
from .._core import recorded_gradients as _recorded_gradients
from .._core.graphs import Node, Value
from ..ndarray import NDArray
from ..symbol import Symbol
from ._function import Function as Function

Arrays = NDArray | Sequence[NDArray]


class _Mode(changed):
    def __enter__(self) -> Any:
        _note_use_of_modes()
        super().__enter__()


def _note_use_of_modes() -> None:
    """Code that reads or sets a mode may make another graph in each."""
    if (tracing := thread.scopes.tracing) is not None:
        tracing.depends_on_modes = True


def record(train_mode: bool = True) -> AbstractContextManager:
    """Inside `with`, operators are recorded so that `backward` can go through them."""
    return _Mode(recording=True, training=bool(train_mode))


def pause(train_mode: bool = False) -> AbstractContextManager:
    """Inside `with`, nothing is recorded."""
    return _Mode(recording=False, training=bool(train_mode))


def train_mode() -> AbstractContextManager:
    """Inside `with`, operators such as Dropout act as in training. Recording is unchanged."""
    return _Mode(training=True)


def predict_mode() -> AbstractContextManager:
    """Inside `with`, operators such as Dropout act as in prediction. Recording is unchanged."""
    return _Mode(training=False)


def is_recording() -> bool:
    _note_use_of_modes()
    return thread.scopes.recording


def is_training() -> bool:
    _note_use_of_modes()
    return thread.scopes.training


def set_recording(is_recording: bool) -> bool:
    """Turn recording on or off for this thread, and return what it was."""
    _note_use_of_modes()
    before, thread.scopes.recording = thread.scopes.recording, bool(is_recording)
    return before


def set_training(train_mode: bool) -> bool:
    """Turn training mode on or off for this thread, and return what it was."""
    _note_use_of_modes()
    before, thread.scopes.training = thread.scopes.training, bool(train_mode)
    return before


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write"
) -> None:
    """As `attach_grad`, with the caller's own arrays for the gradients."""
    variables, gradients = _arrays(variables, "variables"), _arrays(gradients, "gradients")
    reqs = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    if not len(variables) == len(gradients) == len(reqs):
        raise ArgumentError("mark_variables needs one gradient and one request for each variable.")
    requests = [as_grad_req(each) for each in reqs]
    for variable, gradient in zip(variables, gradients, strict=True):
        _check_gradient_fits("A gradient buffer", gradient._array.spec, variable._array.spec)
    for each in zip(variables, gradients, requests, strict=True):
        attach(*each)


def backward(
    heads: Arrays, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Leave the gradient of `heads` in the `grad` of every array that asked for one.

    Each head is weighted by its entry in `head_grads`, or by ones. Going through the same
    computation again needs `retain_graph`. `train_mode` is the mode that Python code sees during
    backward; built-in operators always follow the mode of their forward call.
    """
    _backward(*_heads(heads, head_grads), retain_graph, train_mode)


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[Any]:
    """A list of the gradients of `heads` for `variables`, whose own `grad` is left alone.

    With `create_graph` the gradients are recorded, and so have gradients in turn.
    """
    wanted = _arrays(variables, "variables")
    leaves = [each._link for each in wanted if type(each._link) is Leaf]
    if len(leaves) < len(wanted):
        raise AutogradError("grad needs attach_grad() on each variable before it is recorded.")
    outputs, weights = _heads(heads, head_grads)
    if create_graph:
        with changed(training=train_mode):
            results = _recorded_gradients(outputs, weights, leaves, type(wanted[0]))
        with changed(recording=True):
            results = [_tied(result, wanted) for result in results]
    else:
        destinations = {
            leaf: (Array.empty(Spec(*each._array.spec), each._device), Req.WRITE)
            for leaf, each in zip(leaves, wanted, strict=True)
        }
        _backward(outputs, weights, bool(retain_graph), train_mode, destinations)
        results = [x._wrap(destinations[leaf][0]) for x, leaf in zip(wanted, leaves, strict=True)]
    return results


def _tied(gradient: NDArray, variables: Sequence[NDArray]) -> NDArray:
    """`gradient` as a function of all the variables, so that where it is flat its slope is 0."""
    reached = _leaves_behind([gradient]) if live_links([gradient])[0] else []
    apart = [each for each in variables if each._link not in reached]
    if not apart:
        return gradient
    return invoke(make("_after", num_args=1 + len(apart)), [gradient, *apart], type(gradient))[0]


def get_symbol(x: NDArray) -> Symbol:
    """The recorded computation of `x` as a Symbol, whose variables are `var0`, `var1` and so on."""
    values: dict[Any, Value] = {}
    numbers = itertools.count()

    def value_of(link: Any) -> Value:
        if not link or link not in values:  # an input that wants no gradient has no link
            values[link] = Value(Node(None, f"var{next(numbers)}"))
        return values[link]

    for entry in _reachable([x], [None])[0]:
        graph = entry.derivative.routes.graph
        arguments = dict(zip(graph.inputs, map(value_of, entry.inputs), strict=True))
        values.update(((entry, i), value) for i, value in enumerate(graph.applied(arguments)))
    return Symbol([value_of(live_links([x])[0] or x._link)])


def _arrays(value: Any, what: str) -> list[NDArray]:
    items = list(value) if isinstance(value, list | tuple) else [value]
    if not items or not all(isinstance(item, NDArray) for item in items):
        raise ArgumentError(f"`{what}` must be an NDArray or a list of them, not {value!r:.60}.")
    return items


def _heads(heads: Arrays, head_grads: Any) -> tuple[list[NDArray], list[NDArray | None]]:
    outputs = _arrays(heads, "heads")
    if head_grads is None:
        return outputs, [None] * len(outputs)
    weights = list(head_grads) if isinstance(head_grads, list | tuple) else [head_grads]
    if len(weights) != len(outputs):
        raise ArgumentError(f"There are {len(outputs)} heads, but {len(weights)} head gradients.")
    return outputs, weights
