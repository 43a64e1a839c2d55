"""Branches, loops and sequences. Loops are unrolled, and a sequence is a Python list."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .... import numpy as np
from ...._core import MXNetError, UnsupportedError, thread
from ....symbol import Symbol, contrib
from ..model import Body
from ..registry import rule
from ..values import Either, Host, NeedsValuesError, Number, Tensor, as_host, as_tensor
from .arranging import along, parts

Run = Callable[..., list[Any]]

_MOST_UNROLLED = 256  # steps in a graph


@rule("If")
def branch(condition: Either, *, then_branch: Body, else_branch: Body, run: Run) -> Any:
    if not isinstance(condition, Symbol):
        return tuple(run(then_branch if as_host(condition).item() else else_branch))
    specs = []

    def traced(body: Body) -> list[Any]:
        results = [as_tensor(each) for each in run(body)]
        specs.append([isinstance(x, Symbol) and (x.shape, x.dtype) for x in results])
        if not all(specs[-1]) or specs[-1] != specs[0]:
            raise NeedsValuesError("The shapes of its results depend on the branch.")
        return results

    try:
        results = contrib.cond(condition, lambda: traced(then_branch), lambda: traced(else_branch))
    except MXNetError as error:  # the branch that is not taken need not fit these inputs
        raise NeedsValuesError(str(error)) from None
    return tuple(each.as_np_ndarray() for each in results)


@rule("Loop")
def loop(
    limit: Number = None, condition: Either = None, *states: Either, body: Body, run: Run
) -> Any:
    goes_on, rows = numpy.array(True) if condition is None else condition, []
    for step in itertools.count() if limit is None else range(limit):
        if not as_host(goes_on).item():
            break
        _check_unrolled(step)
        goes_on, *results = run(body, numpy.array(step, "int64"), goes_on, *states)
        states, row = tuple(results[: len(states)]), results[len(states) :]
        rows.append(row)
    return *states, *_stacked(rows, len(body.outputs) - len(states) - 1)


@rule("Scan")
def scan(
    *inputs: Tensor,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    opset: int,
    run: Run,
) -> Any:
    if opset < 9:
        raise UnsupportedError("Scan is supported from opset 9 on.")
    states, rows = inputs[:-num_scan_inputs], []
    ways = itertools.zip_longest(inputs[len(states) :], scan_input_axes, scan_input_directions)
    data = [
        np.moveaxis(np.flip(x, axis or 0) if back else x, axis or 0, 0) for x, axis, back in ways
    ]
    if len({int(each.shape[0]) for each in data}) > 1:
        raise ValueError("the sequences differ in length")
    _check_unrolled(data[0].shape[0])
    for step in range(data[0].shape[0]):
        results = run(body, *states, *(each[step] for each in data))
        states, row = tuple(results[: len(states)]), results[len(states) :]
        rows.append(row)
    stacks = _stacked(rows, len(body.outputs) - len(states))
    ways = itertools.zip_longest(stacks, scan_output_axes, scan_output_directions)
    return *states, *(
        np.moveaxis(np.flip(y, 0) if back else y, 0, axis or 0) for y, axis, back in ways
    )


def _check_unrolled(steps: int) -> None:
    if steps > _MOST_UNROLLED and thread.scopes.np_symbols:
        raise NeedsValuesError(f"It has more than {_MOST_UNROLLED} steps.")


def _stacked(rows: list[list[Any]], count: int) -> list[Any]:
    if count and not rows:
        raise UnsupportedError("A loop that gathers outputs has to run at least once.")
    return [np.stack([as_tensor(each) for each in column]) for column in zip(*rows, strict=True)]


@rule("SequenceEmpty")
def empty_sequence(*, dtype: int = 1) -> Any:
    """A list needs no type."""
    return []


@rule("SequenceConstruct")
def sequence_of(*items: Either) -> Any:
    return list(items)


@rule("SequenceAt")
def item_of(items: Either, position: Number) -> Any:
    return items[position]


@rule("SequenceLength")
def length_of(items: Either) -> Any:
    return numpy.int64(len(items))


@rule("SequenceInsert")
def with_item(items: Either, item: Either, position: Number = None) -> Any:
    return [*items, item] if position is None else [*items[:position], item, *items[position:]]


@rule("SequenceErase")
def without_item(items: Either, position: Number = -1) -> Any:
    rest = list(items)
    del rest[position]
    return rest


@rule("SplitToSequence")
def split_to_sequence(x: Tensor, split: Host = None, *, axis: int = 0, keepdims: int = 1) -> Any:
    if split is None:
        return [along(x, axis, slice(i, i + 1) if keepdims else i) for i in range(x.shape[axis])]
    sizes = split.tolist() if split.ndim else [split.item()] * -(-x.shape[axis] // split.item())
    return parts(x, axis, sizes)


@rule("ConcatFromSequence")
def joined_sequence(items: Either, *, axis: int, new_axis: int = 0) -> Any:
    return (np.stack if new_axis else np.concatenate)([as_tensor(each) for each in items], axis)
