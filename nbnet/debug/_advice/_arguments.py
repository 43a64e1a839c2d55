"""One wrong argument: an axis, the shape of a reshape, or a size of a layer."""

import math
from collections.abc import Iterator, Sequence

from ..._core import Shape
from ..._core.graphs import Node, Value
from ._axes import BATCH, FEATURES, POSITION, Axes, features_axis, reduced_axes, swapped
from ._edits import Edit, replacing, setting, transposing
from ._graphs import (
    LEARNT,
    Case,
    apply,
    argument_of,
    attribute,
    axis_attribute,
    is_parameter,
    kind,
    layer_of,
    open_variable,
    unchanged,
    with_attributes,
)
from ._layouts import has_channels_last
from ._source import operation_of

_NEAREST = 6  # operators of each sort that are tried


def wrong_axis(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    nodes = case.among("concat", "split", "reduce", "sequence", "softmax", "pick", "stack")
    for node in [each for each in nodes if not layer_of(each)][:_NEAREST]:
        rank, name = len(case.shape(node.inputs[0])), axis_attribute(node)
        present = attribute(node, name)
        for axis in _axes_meant(case, axes, node) if rank else ():
            if present not in (axis, axis - rank, (axis,)):
                yield [setting(case, node, **{name: axis})]


def _axes_meant(case: Case, axes: Axes, node: Node) -> list[int]:
    roles, features = axes[node.inputs[0]], axes.features(node.inputs[0])
    what, is_culprit = kind(node), node is case.node
    if what == "sequence":
        return [0, 1]
    if what == "stack":
        return [] if is_culprit else [1] * (roles[0] == BATCH)
    if what == "concat" and is_culprit:
        return list(range(len(roles))) * (len(roles) > 1)  # vectors were meant as columns
    if what == "reduce" and "arg" not in node.op_name:
        gone = reduced_axes(node, len(roles)) if not is_culprit else []
        if len(gone) != 1 or roles[gone[0]] == POSITION:
            return []
        if roles[gone[0]] == BATCH and POSITION not in roles:
            return [1] * (len(roles) == 2)
        return [roles.index(POSITION)] if roles.count(POSITION) == 1 else []
    if what == "softmax" and not is_culprit:
        return []
    if features is None:
        return [len(roles) - 1] * (is_culprit or what == "reduce" or len(roles) == 2)
    return [features]


def wrong_reshape(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A size that was worked out by hand, or the batch size written as a number."""
    for node in [each for each in case.among("reshape") if not layer_of(each)][:_NEAREST]:
        before = case.shape(node.inputs[0])
        target = attribute(node, "shape", attribute(node, "newshape", ()))
        if not before or isinstance(target, int) or len(target) < 2 or min(target) < -1:
            continue
        if 0 in before or 0 in target[len(before) :]:
            continue
        if node is case.node or axes.mixes_samples(node) or _splits_rows(case, node):
            for shape in _shapes_meant(before, target, axes[node.inputs[0]][-1] == FEATURES):
                if shape != target:
                    yield [_reshaping_to(case, node, shape)]


def _splits_rows(case: Case, node: Node) -> bool:
    before, after = case.shape(node.inputs[0]), case.shape(Value(node))
    return bool(after) and after[0] > before[0]


def _shapes_meant(before: Shape, target: Shape, features_last: bool) -> Iterator[Shape]:
    """Each keeps the samples apart, and as much of `target` as can be kept."""
    sample = math.prod(before[1:])
    first = target[0] if target[0] in (0, -1, before[0]) else -1
    if len(target) == 2:
        is_by_step = features_last and len(before) > 2 and target[1] not in (-1, sample)
        yield (-1, before[-1]) if is_by_step and first == -1 else (first, sample)
        return
    rest = [before[axis] if size == 0 else size for axis, size in enumerate(target)][1:]
    if -1 in rest:
        known = -math.prod(rest)
        rest = [sample // known if size == -1 else size for size in rest]
    if math.prod(rest) == sample:
        yield (first, *rest)
        return
    is_image = len(before) == 2 and len(rest) == 3 and rest[1] == rest[2]
    at = 0 if is_image or (len(before) > 2 and rest[0] != before[1]) else len(rest) - 1
    size, left = divmod(sample, math.prod(rest[:at] + rest[at + 1 :]) or sample + 1)
    if not left and (at or is_image or size == before[1]):
        yield (first, *rest[:at], size, *rest[at + 1 :])


def _reshaping_to(case: Case, node: Node, shape: Shape) -> Edit:
    written = operation_of(case, node)
    name = "newshape" if written and "newshape" in written.keywords else "shape"
    patch = written.setting(name, shape, written.arguments[1:]) if written else None

    def change(inputs: tuple[Value, ...]) -> list[Value]:
        return [apply("Reshape", inputs[0], shape=shape)]

    return Edit(f"Give {{}} the shape `{shape}`.", case.name(node), {node: change}, [patch])


def wrong_transpose(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """`.T` turns all axes round, and `transpose` needs them all: neither swaps just two."""
    for node in [each for each in case.among("transpose") if not layer_of(each)][:_NEAREST]:
        rank = len(case.shape(node.inputs[0]))
        given = tuple(attribute(node, "axes", ()))
        if rank > 2 and given in ((), tuple(range(rank))[::-1]):
            yield [replacing(case, node, transposing(swapped(rank, -1, -2)))]
        elif len(given) == 2 < rank and max(map(abs, given)) < rank:
            yield [replacing(case, node, transposing(swapped(rank, *given)))]


def recurrent_size(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A decoder that starts from an encoder's state."""
    node = case.node
    if case.kind != "rnn" or not layer_of(node) or case.is_raw(case.inputs[2]):
        return
    if len(state := case.shape(case.inputs[2])) != 3:
        return
    count, _, units = state
    wanted = {"state_size": units, "num_layers": count // (1 + attribute(node, "bidirectional"))}
    wanted = {name: size for name, size in wanted.items() if size != attribute(node, name)}
    encoder = next(each for each in case.behind(case.inputs[2]) if kind(each) in LEARNT)
    if not wanted or attribute(encoder, "bidirectional") != attribute(node, "bidirectional"):
        return

    def change(inputs: tuple[Value, ...]) -> Sequence[Value]:
        return with_attributes(node, **wanted)((inputs[0], open_variable(), *inputs[2:]))

    arguments = {name.replace("state", "hidden"): size for name, size in wanted.items()}
    yield [setting(case, node, {node: change}, **arguments)]


def input_size(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """`in_units=128` on a layer whose input has 64."""
    node, shape = case.node, case.shape(case.inputs[0])
    declared = case.declared_size(node)
    if declared is None or not shape or (case.kind == "conv" and has_channels_last(case, node)):
        return
    axis = features_axis(node, len(shape))
    size = math.prod(shape[1:]) if axis is None else shape[axis]
    edit = setting(case, node, {node: unchanged(node)}, **{argument_of(declared[2]): size})
    edit.sentence = edit.sentence.removesuffix(".") + ", or leave it out."
    if len(shape) > 1:
        yield [edit]


def output_size(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A layer whose width is not that of what its output meets. Data is never what gives way."""
    yield from list(_output_sizes(case, axes))[:1]


def other_output_size(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Of two branches that each end in a dense layer, either may be the wrong one."""
    ends = [case.only_behind(value, set(case.inputs) - {value}) for value in case.inputs]
    if len(ends) == 2 and all(any(kind(node) == "dense" for node in each) for each in ends):
        yield from list(_output_sizes(case, axes))[1:]


def _output_sizes(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    if case.kind in ("concat", "stack", "pick"):
        return
    found = []
    for index, side in enumerate(each for each in case.conflict.sides if each.is_input):
        for axis, origin in side.marks.items():
            is_width = axes.features(side.value) == axis
            if is_width and origin and kind(origin.node) in ("conv", "deconv", "dense"):
                found += [(origin.node, size) for size in _sizes_needed(case, index, axis)]
    for node, size in sorted(found, key=lambda each: (not _is_skip(each[0]), -each[0].serial)):
        yield [setting(case, node, **{"units" if kind(node) == "dense" else "channels": size})]


def _is_skip(node: Node) -> bool:
    return set(attribute(node, "kernel", ())) == {1}


def _sizes_needed(case: Case, index: int, axis: int) -> list[int]:
    shape = case.shape(case.inputs[index])
    if case.kind == "reshape":
        target = attribute(case.node, "shape", attribute(case.node, "newshape", ()))[1:]
        return [math.prod(target)] * (len(shape) == 2 and min(target, default=0) > 0)
    if len(case.inputs) == 1:  # a rule of the user's own, which says what it needs
        needed = case.conflict.rule.partition("(")[2].partition(")")[0].split(", ")
        return [int(needed[axis])] if len(needed) == len(shape) and needed[axis].isdigit() else []
    sizes = []
    for other, (value, marks) in enumerate(zip(case.inputs, case.marks, strict=True)):
        theirs = case.shape(value)
        if other == index or is_parameter(value.node):
            continue
        if case.kind == "paired_like" and len(shape) == 2:
            sizes += _outputs_for(case, theirs, shape)
        elif len(marks) == 1 and len(theirs) == len(shape):
            sizes.append(theirs[marks[0]])
    return sizes


def _outputs_for(case: Case, label: Shape, pred: Shape) -> list[int]:
    """One label for several outputs may be a class number, and then the classes must stay."""
    kind_of_loss = type(layer_of(case.node)).__name__
    is_binary = pred[1] == 2 and kind_of_loss.startswith(("Sigmoid", "Logistic", "Hinge"))
    return [math.prod(label[1:])] * (math.prod(label[1:]) > 1 or is_binary)
