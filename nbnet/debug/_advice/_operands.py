"""Operands that do not line up: products, broadcasting, transposes and types."""

import itertools
import math
from collections.abc import Iterator, Sequence

from ..._core import Shape
from ..._core.graphs import Value
from ..._core.operators import is_registered
from ._axes import BATCH, FEATURES, JOINS, Axes, swapped
from ._edits import (
    Edit,
    Step,
    calling,
    expanding,
    flattening,
    setting,
    squeezing,
    swapping,
    transposing,
    wrapping,
)
from ._graphs import Case, Change, apply, attribute, is_parameter, kind, layer_of, unchanged

_NO_BROADCAST = "This operator does not broadcast."
_ARGMAX = Step("{}.argmax(axis=1)", lambda value: apply("argmax", value, axis=1))


def products(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    if case.kind != "product":
        return
    node, (a, b) = case.node, map(case.shape, case.inputs)
    if not (a and b):
        return
    if node.op_name == "dot" and len(a) == len(b) > 2:
        given = node.operator.given()
        yield [
            calling(
                case,
                "batch_dot",
                _as("batch_dot", **given),
                "`dot` does not pair the samples of two batches.",
            )
        ]
    elif node.op_name == "batch_dot" and len(b) == 2 and a[0] != b[0]:
        yield [calling(case, "dot", _as("dot"), "One matrix serves all the samples.")]
    elif len(a) > 2 and len(b) <= 2 and math.prod(a[1:]) == b[0]:
        yield [wrapping(case, node, 0, flattening(case, b[0]), "Flatten {}")]
    elif len(a) == len(b) + 1 == 3 and a[0] == b[0]:
        yield [wrapping(case, node, 1, expanding(case, 2), "Make columns of {}")]
    elif len(b) == len(a) + 1 == 3 and a[0] == b[0]:
        yield [wrapping(case, node, 0, expanding(case, 1), "Make rows of {}")]
    else:
        yield from _transposed_factor(case, axes, (a, b))


def _transposed_factor(case: Case, axes: Axes, shapes: Sequence[Shape]) -> Iterator[list[Edit]]:
    """One reading only: two matrices of one shape fit both ways, and the first keeps the rows."""
    node, (a, b) = case.node, shapes
    if len(a) < 2 or len(b) < 2:
        return
    for index, flag in ((1, "transpose_b"), (0, "transpose_a")):
        if attribute(node, flag):
            yield [setting(case, node, **{flag: False})]
            return
        if (a[-1] == b[-1]) if index else (a[-2] == b[-2]):
            rank = len(shapes[index])
            step = transposing(swapped(rank, -1, -2))
            if hasattr(node.op, flag) and not case.uses_np and _is_called_by_name(case):
                yield [setting(case, node, **{flag: True})]
            else:
                yield [wrapping(case, node, index, step, "Transpose {}")]
            return
    if len(a) == len(b) == 2 and b[1] == a[0]:
        yield [swapping(case, lambda x: unchanged(node)(x[::-1]), "Swap the two inputs of {}.")]


def _is_called_by_name(case: Case) -> bool:
    source = case.node.site.source
    return source is None or "@" not in source.text


def _as(operator: str, **attributes: object) -> Change:
    return lambda inputs: [apply(operator, *inputs, **attributes)]


def _twin(case: Case) -> str | None:
    """The operator that does the same and broadcasts, if this one does not."""
    twin = "broadcast_" + case.node.op_name.removeprefix("elemwise_").lstrip("_")
    return twin if case.kind == "arithmetic" and is_registered(twin) else None


def _spreads(small: Shape, large: Shape) -> bool:
    pairs = zip(small[::-1], large[::-1], strict=False)
    return 0 < len(small) <= len(large) and all(a in (1, b) for a, b in pairs)


def broadcasting(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    if (twin := _twin(case)) and not layer_of(case.node):
        a, b = map(case.shape, case.inputs)
        if _spreads(a, b) or _spreads(b, a):  # and not each over the other, as (N, 1) and (N,)
            yield [calling(case, twin, _as(twin), _NO_BROADCAST)]


def kept_axes(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A sum or mean that meets the array that it came from."""
    for value in case.inputs if case.kind in ("arithmetic", "concat") else ():
        node = value.node
        while len(node.inputs) == 1 and case.shape(node.inputs[0]) == case.shape(value):
            node = node.inputs[0].node
        if kind(node) == "reduce" and not attribute(node, "keepdims") and not layer_of(node):
            edits = [setting(case, node, keepdims=True)]
            if twin := _twin(case):
                edits.append(calling(case, twin, _as(twin), _NO_BROADCAST))
                edits[-1].patches = [*edits[-1].patches] if node.site != case.node.site else []
            yield edits


def missing_axes(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """An operand with fewer axes than the other, which must say where it goes."""
    shapes = [case.shape(value) for value in case.inputs]
    if case.kind not in ("arithmetic", "concat") or layer_of(case.node) or not all(shapes):
        return
    index = min(range(len(shapes)), key=lambda each: len(shapes[each]))
    other = max(range(len(shapes)), key=lambda each: len(shapes[each]))
    small, large = shapes[index], shapes[other]
    if len(small) == len(large):
        return
    if case.kind == "concat":
        yield from _joinable(case, index, other)
        return
    if len(small) == 1 and len(large) == 2 and small[0] == large[0]:
        is_of_scores = axes[case.inputs[other]][1] == FEATURES and case.is_raw(case.inputs[index])
        if "equal" in case.node.op_name:
            yield [wrapping(case, case.node, other, _ARGMAX, "Take the likeliest class of {}")]
        if "equal" in case.node.op_name or (is_of_scores and "sub" in case.node.op_name):
            return  # class numbers, which no layout makes comparable with scores
    places = _placements(case, axes, index, other)
    if places is None:
        return
    step = expanding(case, *(axis for axis in range(len(large)) if axis not in places))
    if twin := _twin(case):
        steps = [step if each == index else None for each in (0, 1)]
        yield [calling(case, twin, _as(twin), _NO_BROADCAST, *steps)]
        return
    if case.node.op_name == "where":
        step = step.then(
            Step(f"{{}}.broadcast_to({large})", lambda x: apply("broadcast_to", x, shape=large))
        )
    yield [wrapping(case, case.node, index, step, "Line up the axes of {}")]


def _placements(case: Case, axes: Axes, index: int, other: int) -> tuple[int, ...] | None:
    """The axes of the larger operand that those of the smaller stand for, if that is clear."""
    small, large = case.shape(case.inputs[index]), case.shape(case.inputs[other])
    mine, theirs = axes[case.inputs[index]], axes[case.inputs[other]]
    found = [
        places
        for places in itertools.combinations(range(len(large)), len(small))
        if all(
            size in (1, large[at]) and (not role or theirs[at] in (None, role))
            for size, role, at in zip(small, mine, places, strict=True)
        )
    ]
    if len(found) > 1 and len(small) > 1 and large[-1] == large[-2] and FEATURES not in theirs:
        # Scores of attention are square, and a mask goes with the keys, which come last.
        found = [each for each in found if each[0] == 0 and each[-1] == len(large) - 1][-1:]
    return found[0] if len(found) == 1 else None


def _joinable(case: Case, index: int, other: int) -> Iterator[list[Edit]]:
    small, large = case.shape(case.inputs[index]), case.shape(case.inputs[other])
    node = case.node
    axis = attribute(node, "dim", attribute(node, "axis", 0))
    if len(small) == 2 and len(large) > 3 and axis == 1:
        step = flattening(case, math.prod(large[1:]))
        yield [wrapping(case, node, other, step, "Flatten {}")]
    elif len(large) == len(small) + 1 and -len(large) <= axis < len(large):
        axis %= len(large)
        if large[:axis] + large[axis + 1 :] == small:
            yield [wrapping(case, node, index, expanding(case, axis), "Give {} the joined axis")]
        elif 1 in large:
            step = squeezing(large.index(1))
            yield [wrapping(case, node, other, step, "Take the spare axis out of {}")]
        elif axis == 2 and small[0] in large[:2]:
            at = 1 - large.index(small[0])
            code, times = f"{{}}.repeat({large[at]}, axis={at})", large[at]
            repeat = Step(code, lambda x: apply("repeat", x, repeats=times, axis=at))
            step = expanding(case, at).then(repeat)
            yield [wrapping(case, node, index, step, "Repeat {} for each step")]


def orders_that_fit(shape: Shape, wanted: Shape) -> list[tuple[int, ...]]:
    """The transposes of `shape` that give `wanted`, those that change the least first."""
    if shape == wanted or sorted(shape) != sorted(wanted) or len(shape) > 5:
        return []
    orders = itertools.permutations(range(len(shape)))
    fitting = [order for order in orders if tuple(shape[axis] for axis in order) == wanted]
    fitting = [order for order in fitting if 0 in order[:2]]  # the batch is first or second
    return sorted(fitting, key=lambda x: sum(a > b for a, b in itertools.combinations(x, 2)))


def transposed_operand(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    if case.kind not in JOINS or len(case.inputs) != 2 or layer_of(case.node):
        return
    shapes = [case.shape(value) for value in case.inputs]
    for index, shape in enumerate(shapes if case.kind == "arithmetic" else ()):
        if len(shape) == 2 and 1 in shape and _spreads(shape[::-1], shapes[1 - index]):
            yield [wrapping(case, case.node, index, transposing((1, 0)), "Transpose {}")]
    # The one that was made last has strayed from the other, unless that has its batch second.
    index = int(case.inputs[1].node.serial > case.inputs[0].node.serial)
    other = axes[case.inputs[1 - index]]
    if other[1:2] == (BATCH,) and axes[case.inputs[index]][:1] == (BATCH,):
        index = 1 - index
    for order in orders_that_fit(shapes[index], shapes[1 - index])[:1]:
        yield [wrapping(case, case.node, index, transposing(order), "Transpose {}")]


def types(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Data takes the type of the parameters, or else float32."""
    sides = [side for side in case.conflict.sides if side.is_input]
    marked = [index for index, side in enumerate(sides) if side.type_origin is not None]
    for index in sorted(marked, key=lambda each: sides[each].spec.dtype == "float32"):
        value = case.inputs[index]
        others = [sides[i].spec.dtype for i in marked if sides[i].spec.dtype != case.dtype(value)]
        dtype = str(others[0]) if others else "float32"
        if not is_parameter(value.node) and dtype.startswith("float"):
            yield [wrapping(case, case.node, index, _converting(dtype), "Convert {}")]
            return


def _converting(dtype: str) -> Step:
    def convert(value: Value) -> Value:
        return apply("Cast", value, dtype=dtype)

    return Step(f"{{}}.astype('{dtype}')", convert)
