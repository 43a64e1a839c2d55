"""Mistakes of layout: the right numbers reach a layer along the wrong axes."""

import math
from collections.abc import Iterator

from ..._core import Shape
from ..._core.graphs import Node, Value
from ._axes import BATCH, FEATURES, POSITION, Axes, features_axis, moved
from ._edits import (
    Edit,
    Step,
    expanding,
    replacing,
    reshaping,
    setting,
    squeezing,
    transposing,
    wrapping,
)
from ._graphs import WINDOWS, Case, Change, apply, attribute, kind, layer_of, unchanged
from ._source import operation_of

_COLOURS = (1, 3, 4)
_BATCH_AXIS, _CHANNEL_AXIS = "Give {} a batch axis", "Give {} a channel axis"
_CHANNELS_SECOND = "Transpose {}, so that its channels come second"
_LAST_STEP = "To classify whole sequences, take the last step of {}"
_SEQUENCES = ((POSITION, FEATURES), (FEATURES,))


def data_layout(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Data that is not laid out as its first layer takes it."""
    for node in case.among(*WINDOWS, "dense", "rnn")[::-1]:
        value = case.entry(node)
        if (shape := case.shape(value)) and (case.is_raw(value) or node is case.node):
            propose = _for_window if kind(node) in WINDOWS else _for_features
            for step, purpose in propose(case, axes, node, shape):
                yield [wrapping(case, node, 0, step.relaying(), purpose)]


def has_channels_last(case: Case, node: Node) -> bool:
    shape = case.shape(node.inputs[0])
    is_image = case.is_raw(node.inputs[0]) and len(shape) > 3
    return is_image and shape[-1] in _COLOURS and shape[1] > max(_COLOURS)


def _for_window(case: Case, axes: Axes, node: Node, shape: Shape) -> Iterator[tuple[Step, str]]:
    rank, expected = len(attribute(node, "kernel")) + 2, case.expected_size(node)
    colours = (expected,) if expected else _COLOURS
    if attribute(node, "layout", "").endswith("C"):
        if len(shape) == rank and shape[1] in colours and shape[-1] not in colours:
            yield transposing(moved(rank, 1, rank - 1)), "Transpose {}, to put its channels last"
    elif not case.is_raw(node.inputs[0]):
        if len(shape) == rank - 1 and axes[node.inputs[0]][1:] in _SEQUENCES:
            yield expanding(case, 1), _CHANNEL_AXIS
    elif len(shape) == rank:
        if shape[-1] in colours and shape[1] not in colours:
            yield transposing(moved(rank, rank - 1, 1)), _CHANNELS_SECOND
    elif len(shape) == rank - 1:
        yield from _lacking_an_axis(case, shape, colours)
    elif len(shape) == rank + 1 and 1 in shape:
        yield squeezing(shape.index(1)), "Take the spare axis out of {}"
    elif rank == 4 and len(shape) == 2 and shape[0] == shape[1]:
        yield expanding(case, 0, 1), "Give {} a batch axis and a channel axis"
    elif rank == 4 and len(shape) == 2:
        for channels in colours[:2]:
            if (side := math.isqrt(shape[1] // channels)) ** 2 * channels == shape[1]:
                yield reshaping(-1, channels, side, side), "Make images of the rows of {}"
                break


def _lacking_an_axis(case: Case, shape: Shape, colours: Shape) -> Iterator[tuple[Step, str]]:
    is_picture = len(shape) > 2
    if is_picture and shape[-1] in colours and shape[0] not in colours:
        order = moved(len(shape), len(shape) - 1, 0)
        step = transposing(order).then(expanding(case, 0))
        yield step, "Transpose {}, so that its channels come first, and give it a batch axis"
    elif shape[0] in colours and (len(colours) == 1 or (is_picture and shape[0] != 4)):
        yield expanding(case, 0), _BATCH_AXIS
    elif 1 in colours:
        yield expanding(case, 1), _CHANNEL_AXIS


def _for_features(case: Case, axes: Axes, node: Node, shape: Shape) -> Iterator[tuple[Step, str]]:
    expected = case.expected_size(node)
    if node is not case.node or not case.is_raw(case.entry(node)):
        return
    if kind(node) == "dense" and math.prod(shape) == expected:
        yield expanding(case, 0), _BATCH_AXIS
    elif kind(node) == "dense" and len(shape) == 2 and shape[0] == expected:
        if shape[0] & (shape[0] - 1):  # a power of two is more likely the batch
            yield transposing((1, 0)), "Transpose {}, so that each row is a sample"
    elif kind(node) == "rnn" and len(shape) == 2 and expected == 1:
        yield expanding(case, 2), "Give {} an axis of features"
    elif kind(node) == "rnn" and len(shape) == 2 and expected == shape[1]:
        yield expanding(case, _layout(node).index("N")), _BATCH_AXIS
    elif kind(node) == "rnn" and len(shape) == 3 and expected == shape[1] != shape[2]:
        if _layout(node) == "NTC":
            yield transposing((0, 2, 1)), "Transpose {}, so that its features come last"
    elif kind(node) == "rnn" and len(shape) == 4 and shape[1] == 1:
        yield squeezing(1), "Take the spare axis out of {}"


def _layout(recurrent: Node) -> str:
    return getattr(layer_of(recurrent), "_layout", "TNC")


def misplaced_features(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A layer that looks for features where an earlier one has not put them."""
    for node in case.among(*WINDOWS, "dense", "rnn", "norm")[::-1]:
        value = case.entry(node)
        shape, found = case.shape(value), axes.features(value)
        if not shape or (wanted := features_axis(node, len(shape))) is None:
            continue
        if found is None and kind(node) == "norm" and shape[-1] == case.expected_size(node):
            found = len(shape) - 1
        if found is None or found == wanted:
            continue
        if kind(node) == "norm":
            yield [setting(case, node, axis=-1 if found == len(shape) - 1 else found)]
        elif kind(node) == "dense" and len(shape) > 3:
            yield [setting(case, node, flatten=True)]
        else:
            order = moved(len(shape), found, wanted)
            if kind(node) == "rnn" and _layout(node) == "TNC" and axes[value][0] == BATCH:
                order = [order[1], order[0], *order[2:]]
            purpose = _CHANNELS_SECOND if wanted == 1 else "Transpose {}, to put its features last"
            yield [wrapping(case, node, 0, transposing(order), purpose)]


def batch_first(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A recurrent layer that takes the steps first, because it was not told otherwise."""
    nodes = [node for node in case.among("rnn") if layer_of(node) and _layout(node) == "TNC"]
    nodes = [n for n in nodes if n.site.scope and "TNC" not in n.site.scope.title]
    if nodes:
        yield [setting(case, node, {node: _batch_first(node)}, layout="NTC") for node in nodes]


def _batch_first(node: Node) -> Change:
    def change(inputs: tuple[Value, ...]) -> list[Value]:
        data = apply("SwapAxis", inputs[0], dim1=0, dim2=1)
        output, *rest = unchanged(node)((data, *inputs[1:]))
        return [apply("SwapAxis", output, dim1=0, dim2=1), *rest]

    return change


def state_size(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """`begin_state` for another batch size than the input's."""
    states = [value.node for value in case.inputs if value.node.op and not value.node.inputs]
    if case.kind == "rnn" and len(shape := case.shape(case.inputs[0])) == 3:
        batch, at = shape[1], 1
    elif case.kind == "arithmetic" and layer_of(case.node) and case.marks[0] == [0]:  # a cell
        batch, at = case.shape(case.inputs[0])[0], 0
        states = [v.node for n in case.upstream for v in n.inputs if not v.node.inputs]
    else:
        return
    states = [node for node in states if node.op and node.site.source]
    written = {node: operation_of(case, node) for node in states}
    found = {n: each for n, each in written.items() if each and each.function == "begin_state"}
    if not found:
        return

    def resized(node: Node) -> Value:
        shape = case.shape(Value(node))
        return apply("_zeros", shape=(*shape[:at], batch, *shape[at + 1 :]))

    node, call = next(iter(found.items()))
    patch = call.setting("batch_size", batch, call.tree.args[:1])
    changes = {each: lambda _, each=each: [resized(each)] for each in found}
    sentence = f"Give {{}} the batch size of the input: `batch_size={batch}`."
    yield [Edit(sentence, f"begin_state at {node.site.source}", changes, [patch])]


def dense_on_sequences(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Dense flattens each sample, unless it is told to work on the last axis."""
    layers = [node for node in case.among("dense") if attribute(node, "flatten")][::-1]
    first = [node for node in layers if _is_sequence(case, axes, node.inputs[0])]
    later = [n for n in layers if n not in first and set(first) & set(case.behind(n.inputs[0]))]
    groups = [first + later, first, *([node] for node in first[-4:])]
    for group in dict.fromkeys(map(tuple, groups)) if first else ():
        yield [setting(case, node, flatten=False) for node in group]
    is_by_step = case.kind == "dense" and not attribute(case.node, "flatten")
    if is_by_step and math.prod(case.shape(case.inputs[0])[1:]) == case.expected_size(case.node):
        yield [setting(case, case.node, flatten=True)]


def _is_sequence(case: Case, axes: Axes, value: Value) -> bool:
    roles = axes[value]
    if case.is_raw(value) or FEATURES not in roles:
        return len(roles) == 3
    return len(roles) > 2 and roles[-1] == FEATURES


def one_row_a_sample(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A classifier's head or loss that gets every position, and was made for one vector."""
    index = int(case.kind == "paired_like")
    value = case.entry(case.node, index)
    roles, shape = axes[value], case.shape(value)
    if FEATURES not in roles or POSITION not in roles:
        return
    if case.kind == "dense":
        is_meant = case.expected_size(case.node) == shape[roles.index(FEATURES)]
    else:
        is_loss = case.kind in ("pick", "paired_like")
        is_meant = is_loss and len(case.shape(case.inputs[1 - index])) < len(shape) - 1 + index
    places = tuple(axis for axis, role in enumerate(roles) if role == POSITION)
    if not is_meant:
        return
    if len(shape) == 3 and roles[-1] == FEATURES and case.among("rnn"):
        yield [wrapping(case, case.node, index, _last_step(case, places[0]), _LAST_STEP)]
    elif roles[-1] != FEATURES or case.kind != "dense":
        shown = places if len(places) > 1 else places[0]
        layer = f"nn.GlobalAvgPool{len(places)}D()" if roles[1] == FEATURES else ""
        step = Step(f"{{}}.mean(axis={shown})", lambda x: apply("mean", x, axis=places), layer)
        purpose = "Average {} over its positions"
        if all(shape[axis] == 1 for axis in places):
            step, purpose = reshaping(-1, shape[roles.index(FEATURES)]), "Flatten {}"
        yield [wrapping(case, case.node, index, step, purpose)]


def sequence_summary(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """One label a sample, for a head that was given the steps, or a sample's steps, as its rows."""
    if case.kind not in ("pick", "paired_like") or not case.among("rnn"):
        return
    for node in case.among("dense", "getitem")[:3]:
        roles, value = axes[node.inputs[0]], node.inputs[0]
        if len(roles) != 3 or POSITION not in roles or BATCH in axes[Value(node)]:
            continue
        step = _last_step(case, roles.index(POSITION))
        if kind(node) == "getitem":
            yield [replacing(case, node, step)]
        else:
            purpose = "Take the last layer of {}" if value.output else _LAST_STEP
            yield [wrapping(case, node, 0, step, purpose)]


def _last_step(case: Case, axis: int) -> Step:
    def last(value: Value) -> Value:
        return apply("mean", value, axis=axis)  # which has its shape

    code = "{}[:, -1]" if axis else "{}[-1]"
    if case.is_symbolic(case.node):
        code = f"{{}}.slice_axis({axis}, -1, None).squeeze(axis={axis})"
    return Step(code, last)
