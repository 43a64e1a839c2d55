"""Branches that meet with other heights, widths or channels: padding, strides and skip paths."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..._core.graphs import Node, Value
from ._axes import JOINS, POSITION, Axes
from ._edits import Edit, Step, setting, wrapping
from ._graphs import WINDOWS, Case, apply, attribute, kind, layer_of, open_variable, unchanged
from ._source import Patch, making_of, operand_of

_NEAREST = 8  # windows that are tried one at a time


def _per_axis(node: Node, name: str, default: int) -> tuple[int, ...]:
    return attribute(node, name) or (default,) * len(attribute(node, "kernel"))


def _strides(node: Node) -> tuple[int, ...]:
    return _per_axis(node, "stride", 1)


def _reach(node: Node) -> list[int]:
    pairs = zip(attribute(node, "kernel"), _per_axis(node, "dilate", 1), strict=True)
    return [(size - 1) * gap + 1 for size, gap in pairs]


def _even_padding(node: Node, strides: Sequence[int]) -> dict[str, Any]:
    """The arguments that it lacks to change sizes by its strides alone."""
    spare = [max(reach - stride, 0) for reach, stride in zip(_reach(node), strides, strict=True)]
    wanted = {"padding": tuple((each + 1) // 2 for each in spare)}
    if kind(node) == "deconv":
        wanted["output_padding"] = tuple(each % 2 for each in spare)
    present = {"padding": _per_axis(node, "pad", 0), "output_padding": _per_axis(node, "adj", 0)}
    return {name: value for name, value in wanted.items() if value != present[name]}


def _branches(case: Case) -> list[list[Node]]:
    """For each input of the operator at fault, the windows that only it has been through."""
    if case.kind not in (*JOINS, "pick"):
        return []
    branches = (case.only_behind(v, set(case.inputs) - {v}) for v in case.inputs)
    return [[node for node in branch if _is_window(node)] for branch in branches]


def _is_window(node: Node) -> bool:
    return kind(node) in WINDOWS and not attribute(node, "global_pool")


def _sizes(case: Case, axes: Axes) -> list[int]:
    """The size of each input of a join on the first position axis where they differ."""
    shapes = [case.shape(value)[::-1] for value in case.inputs]
    for value in case.inputs:
        for role, *sizes in zip(axes[value][::-1], *shapes, strict=False):
            if role == POSITION and len(set(sizes)) > 1 and min(sizes) > 0:
                return sizes
    return []


def padding(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    windows = sorted(sum(_branches(case), []), key=lambda node: node.serial)
    if case.kind == "conv" and "window" in case.conflict.rule:
        windows = [case.node]
    lacking = {node: _even_padding(node, _strides(node)) for node in windows}
    edits = {node: setting(case, node, **wanted) for node, wanted in lacking.items() if wanted}
    groups = [
        tuple(edits),
        tuple(node for node in edits if kind(node) != "pool"),
        tuple(node for node in edits if kind(node) == "deconv"),
        *((node,) for node in list(edits)[::-1][:_NEAREST]),
    ]
    for group in filter(None, dict.fromkeys(groups)):
        yield [edits[node] for node in group]


def whole_pooling(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A last pooling that was sized for larger images."""
    shape = case.shape(case.inputs[0])
    is_mean = case.kind == "pool" and attribute(case.node, "pool_type") == "avg"
    if is_mean and len(shape) > 2 and min(attribute(case.node, "kernel") or (0,)) > 3:
        yield [setting(case, case.node, pool_size=shape[2:])]


def odd_sizes(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """Halving has rounded down on one branch."""
    sizes = _sizes(case, axes)
    if not sizes or max(sizes) - min(sizes) != 1 or not (branches := _branches(case)):
        return
    for node in branches[sizes.index(min(sizes))][:_NEAREST]:
        if kind(node) == "deconv":
            wanted = [case.shape(each)[2:] for each in case.inputs]
            gaps = (max(each) - min(each) for each in zip(*wanted, strict=False))
            extra = tuple(map(sum, zip(gaps, _per_axis(node, "adj", 0), strict=False)))
            yield [setting(case, node, output_padding=extra)]
        elif kind(node) == "pool" and layer_of(node):
            yield [setting(case, node, ceil_mode=True)]


def _with_strides(case: Case, node: Node, stride: int) -> list[Edit]:
    strides = (stride,) * len(_strides(node))
    return [setting(case, node, strides=strides, **_even_padding(node, strides))]


def missing_stride(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """One branch changes the size, and a layer of the other is there to follow it."""
    sizes, branches = _sizes(case, axes), _branches(case)
    if not sizes or not branches:
        return
    ratio = round(max(sizes) / min(sizes))
    small, large = (branches[sizes.index(pick(sizes))] for pick in (min, max))
    strided = [node for node in small if max(_strides(node)) > 1]
    for node in small[:_NEAREST]:
        if kind(node) == "deconv" and max(_strides(node)) == 1:
            yield _with_strides(case, node, 2)
        # A pooling's strides are its size, unless they are given.
        is_tiling = kind(node) == "pool" and _strides(node) == attribute(node, "kernel")
        if is_tiling and min(_strides(node)) > 2:
            yield _with_strides(case, node, max([1, *(max(_strides(n)) for n in large)]))
    for node in case.among("upsampling")[:1]:
        scale = attribute(node, "scale")
        yield from ([setting(case, node, scale=n)] for n in (scale * ratio, scale // ratio) if n)
    if len(strided) > 1 and any(max(_strides(node)) > 1 for node in large):
        yield _with_strides(case, strided[0], 1)
    elif strided and large and ratio > 1 and all(max(_strides(node)) == 1 for node in large):
        yield _with_strides(case, large[-1], ratio)


def spare_stride(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    windows = sum(_branches(case), [])
    is_between_branches = case.kind in ("arithmetic", "concat") and not layer_of(case.node)
    if is_between_branches and not case.among("deconv", "upsampling"):
        for node in windows[:_NEAREST]:
            if kind(node) == "conv" and max(_strides(node)) > 1:
                yield _with_strides(case, node, 1)


def projection(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A residual branch that widens or shrinks its input, beside a skip path with no layer."""
    node, branches = case.node, _branches(case)
    if case.kind != "arithmetic" or "add" not in node.op_name or len(branches) != 2:
        return
    index = int(bool(branches[0]))
    skip, main = (case.shape(case.inputs[each]) for each in (index, 1 - index))
    windows, rank = branches[1 - index], len(main) - 2
    if branches[index] or not windows or len(skip) != len(main) or main[1] < skip[1]:
        return
    stride = math.prod(max(_strides(each)) for each in windows)
    sizes = {"kernel": (1,) * rank, "stride": (stride,) * rank, "num_filter": main[1]}

    def change(inputs: tuple[Value, ...]) -> Sequence[Value]:
        projected = apply("Convolution", inputs[index], open_variable(), no_bias=True, **sizes)
        return unchanged(node)((inputs[0], projected) if index else (projected, inputs[1]))

    layer = f"nn.Conv{rank}D({main[1]}, 1{f', strides={stride}' * (stride > 1)})"
    sentence = f"Put a {'×'.join('1' * rank)} convolution, `{layer}`, on the skip path of {{}}."
    yield [Edit(sentence, case.name(node), {node: change}, _added(case, index, windows[0], layer))]


def _added(case: Case, index: int, beside: Node, layer: str) -> list[Patch | None]:
    """A new attribute after the line that made the layer of `beside`, called on an input."""
    made = making_of(case, beside) if layer_of(beside) else None
    found, scope = operand_of(case, case.node, index), case.node.site.scope
    if not (made and found and scope) or hasattr(scope.owner(), "skip"):
        return []
    written, operand = found
    is_in_class = "self." in made.text(made.statement) and "self" in written.text(written.statement)
    is_target = isinstance(getattr(operand, "ctx", None), ast.Store)
    if is_target or not (is_in_class or made.text(made.statement).startswith("self.")):
        return []
    return [
        made.after(made.statement, f"{made.new_line}self.skip = {layer}"),
        written.replacing(operand, f"self.skip({written.text(operand)})"),
    ]


def cropping(case: Case, axes: Axes) -> Iterator[list[Edit]]:
    """A table of positions that is longer than the sequence, or a skip path with an odd size."""
    shapes = [case.shape(value) for value in case.inputs]
    if case.kind not in ("arithmetic", "concat") or len(shapes) != 2 or layer_of(case.node):
        return
    marks = case.marks
    if not marks[0] or len(marks[0]) != len(marks[1]):
        return
    index = int(shapes[1][marks[1][0]] > shapes[0][marks[0][0]])
    value, other = case.inputs[index], case.inputs[1 - index]
    pairs = dict(zip(marks[index], marks[1 - index], strict=True))
    ends = {axis: shapes[1 - index][at] for axis, at in pairs.items()}
    is_table = not case.behind(value) and shapes[index][0] == 1 or len(shapes[index]) == 2
    is_table = is_table and len(shapes[1 - index]) == 3 and list(pairs.values()) == [1]
    is_odd = all(shapes[index][axis] == end + 1 for axis, end in ends.items())
    is_odd = is_odd and all(axes[other][at] == POSITION for at in pairs.values())
    if not (is_table or is_odd):
        return
    stop = tuple(ends.get(axis) for axis in range(max(ends) + 1))
    begin = (None,) * len(stop)
    code = f"{{}}[{', '.join(f':{end or str()}' for end in stop)}]"
    if case.is_symbolic(case.node):
        code = f"{{}}.slice(begin={begin}, end={stop})"
    step = Step(code, lambda x: apply("slice", x, begin=begin, end=stop))
    yield [wrapping(case, case.node, index, step, "Cut {} to the size of the other")]
