"""Running the user's code for a check, and leaving everything as it was."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import (
    ArgumentError,
    Array,
    Handle,
    Leaf,
    Req,
    Spec,
    as_dtype,
    backward,
    changed,
    engine,
    generator,
    leaves_behind,
    live_links,
)
from .._core.events import Observer, Operation, Silent, Why
from .._frontend.nesting import CONTAINERS, leaves, mapped
from ..ndarray import NDArray


class Outcome(NamedTuple):
    """As float64. `weights` are the head gradients, and an input with no gradient has zeros."""

    outputs: list[np.ndarray]
    weights: list[np.ndarray]
    gradients: list[np.ndarray]  # of the inputs
    parameters: dict[str, np.ndarray]  # the gradients of those that were reached, by name


class _Undo(Silent):
    """Keeps what each write into an existing array replaces, and tells `recorder` all it hears."""

    def __init__(self, recorder: Observer | None) -> None:
        self.recorder, self.stepwise = recorder, recorder is not None
        self.replaced: list[tuple[Array, np.ndarray]] = []

    def pushed(self, operation: Operation) -> None:
        for array, _, _, why, _ in operation.writes:
            if array is not None and why in (Why.MUTATES, Why.REQUESTED):
                with contextlib.suppress(Exception):  # one with no value has nothing to lose
                    engine.wait_to_read(array.storage)
                    self.replaced.append((array, array.view().copy()))
        if self.recorder:
            self.recorder.pushed(operation)

    def starting(self, operation: Operation) -> None:
        if self.recorder:
            self.recorder.starting(operation)

    def finished(self, operation: Operation) -> None:
        if self.recorder:
            self.recorder.finished(operation)
        super().finished(operation)

    def restore(self) -> None:
        engine.drain()
        for array, values in reversed(self.replaced):
            array.storage.before_write()
            array.assign(values)


@contextlib.contextmanager
def undone(training: bool, recorder: Observer | None = None) -> Iterator[None]:
    """Afterwards, auxiliary states and every stream of random numbers are as they were."""
    undo = _Undo(recorder)
    ours, numpys, pythons = generator.getstate(), np.random.get_state(), random.getstate()
    try:
        with changed(observer=undo, journal=None, recording=True, training=training):
            yield
    finally:
        undo.restore()
        generator.setstate(ours)
        np.random.set_state(numpys)
        random.setstate(pythons)


def rehearse(
    function: Callable[..., Any],
    inputs: Sequence[NDArray],
    training: bool,
    differentiate: bool = True,
    recorder: Observer | None = None,
    head_gradients: Sequence[np.ndarray] | None = None,
) -> Outcome:
    """Call `function` on copies of `inputs`, and go backward: by default, from fixed noise."""
    copies = [_copy_wanting_gradient(each) for each in inputs]
    with undone(training, recorder):
        heads = arrays_in(function(*copies))
        outputs = [_values(head._array) for head in heads]
        if not differentiate:
            return Outcome(outputs, [], [], {})
        stream = np.random.default_rng(0)
        given = head_gradients or [stream.normal(size=head.shape) for head in heads]
        weights = list(map(holding, given, heads))
        found = _gradients(heads, weights, training)
    gradients = [
        found.pop(each._link, np.zeros(each.shape)) if is_float(each) else np.zeros(0)
        for each in copies
    ]
    named = {label.name: each for leaf, each in found.items() if (label := leaf.grad._array.label)}
    return Outcome(outputs, [_values(each._array) for each in weights], gradients, named)


def _gradients(
    heads: Sequence[NDArray], weights: Sequence[NDArray], training: bool
) -> dict[Any, np.ndarray]:
    """For every leaf, in new arrays, so that nobody's `grad` changes."""
    live = [index for index, link in enumerate(live_links(heads)) if link]
    if not live:
        return {}
    heads, weights = [heads[i] for i in live], [weights[i] for i in live]
    # The rows that a sparse lookup took stand on the tape for the array that they came from.
    leaves = [getattr(leaf.grad._array, "owner", leaf) for leaf in leaves_behind(heads)]
    own = {leaf: leaf.grad._array for leaf in leaves}
    destinations = {
        leaf: (Array.empty(Spec(*array.spec), array.storage.device), Req.WRITE)
        for leaf, array in own.items()
    }
    backward(heads, weights, True, training, destinations)
    return {leaf: _values(array) for leaf, (array, _) in destinations.items()}


def _copy_wanting_gradient(value: NDArray) -> NDArray:
    copy = holding(value.asnumpy(), value)
    if is_float(copy):
        copy._link = Leaf(Handle._wrap(Array.empty(copy._array.spec, copy._device)), Req.WRITE)
    return copy


def _values(array: Array) -> np.ndarray:
    engine.wait_to_read(array.storage)
    return array.view().astype(np.float64)


def is_float(value: Any) -> bool:
    return isinstance(value, NDArray) and value._array.spec.dtype.kind == "f"


def holding(values: np.ndarray, like: NDArray, dtype: Any = None) -> NDArray:
    """A new array of `values`, of the class, context and type of `like`."""
    dtype = as_dtype(dtype or like.dtype).dtype
    return like._wrap(Array.copy_of(np.asarray(values), dtype, like._device))


def arrays_in(result: Any) -> list[NDArray]:
    return leaves(result, NDArray, CONTAINERS)


def flattened(
    function: Callable[..., Any], inputs: Sequence[Any]
) -> tuple[Callable[..., Any], list[NDArray]]:
    """The same call as a function of its arrays alone, also of those in lists, such as states."""

    def replaced(nested: Any, arrays: Iterator[NDArray]) -> Any:
        return mapped(lambda x: next(arrays) if isinstance(x, NDArray) else x, nested, CONTAINERS)

    def call(*arrays: NDArray) -> Any:
        given = iter(arrays)
        arguments = [replaced(each, given) if arrays_in(each) else each for each in inputs]
        if not arrays_in(result := function(*arguments)):
            raise ArgumentError(f"{function!r:.60} returned no arrays.")
        return result

    return call, arrays_in(inputs)


def require_arrays(caller: str, function: Any, inputs: Sequence[Any]) -> None:
    if not callable(function):
        raise ArgumentError(f"{caller} needs a Block or a function, not {function!r:.60}.")
    if any(isinstance(each, np.ndarray) for each in inputs) or not arrays_in(inputs):
        raise ArgumentError(f"{caller} needs example inputs as NDArrays. Make them with nd.array.")
