"""Layers that depend on an element's position: masks by length or label, and adaptive pooling."""

from typing import Any

from ...ir.op import make
from ...library.normalization import around
from ...primitives.scalar import primitives as p
from ..composed.softmax import softmax
from ..layouts import Ref
from ..recipe import NoKernel
from .checks import require_indices
from .language import F, cuda, helper
from .recipe import Recipe, implements


def _count_up(count: int, out: Any) -> None:
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        out[i] = i


@implements("_iota", any_type=True)
def iota(recipe: Recipe, op: Any, out: Ref) -> None:
    recipe.launch(_count_up, out.size, out.size, out)


def _positions(recipe: Recipe, *shape: int) -> Ref:
    """0, 1, 2... as floats. Float32 holds them exactly only so far."""
    out = recipe.scratch(*shape)
    if out.size > 1 << 24:
        raise NoKernel
    recipe.launch(_count_up, out.size, out.size, out)
    return out


@implements("softmax", any_type=True)
def softmax_within(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    if not op.use_length:
        raise NoKernel
    recipe.require_floats(data, others[1])
    require_indices(recipe, others[0], 0)
    before, size, after = around(data.shape, op.axis)
    x, y = (ref.reshape(before, size, after) for ref in (data, others[1]))
    where = [_positions(recipe, 1, size, 1), others[0].reshape(before, 1, after)]

    def masked(x: Any, position: Any, length: Any, scale: Any, rest: Any) -> Any:
        return p.where(position < length, x * scale, rest)

    recipe.map(masked, [x, *where], [y], [float(op.scale), float("-inf")])
    softmax(recipe, make("softmax", axis=1), y, y)  # type: ignore[arg-type]
    recipe.map(masked, [y, *where], [y], [1.0, 0.0])


@implements("SequenceMask", any_type=True)
def sequence_mask(recipe: Recipe, op: Any, data: Ref, *others: Ref) -> None:
    recipe.require_floats(data)
    if not op.use_sequence_length:
        return recipe.map(lambda x: x, [data], others)
    require_indices(recipe, others[0], 0)
    shape = (*data.shape[:2], data.size // (data.shape[0] * data.shape[1]))
    lined_up = [[size if axis == own else 1 for axis, size in enumerate(shape)] for own in (0, 1)]
    inputs = [data.reshape(*shape), _positions(recipe, *lined_up[op.axis])]
    return recipe.map(
        lambda x, step, length, value: p.where(step < length, x, value),
        [*inputs, others[0].reshape(*lined_up[1 - op.axis])],
        [others[1].reshape(*shape)],
        [op.value],
    )


def _softmax_output_gradient(recipe: Recipe, op: Any, output: Ref, label: Ref, out: Ref) -> None:
    def scaled(error: Any, y: Any, scale: Any) -> Any:
        return error * scale * y if op.out_grad else error * scale

    if label.shape == output.shape:
        body = lambda y, target, scale: scaled(y - target, y, scale)  # noqa: E731
        return recipe.map(body, [output, label], [out], [float(op.grad_scale)])
    rows, classes, places = layout = op._layout(output.shape)
    alpha, ignored = 0 if op.multi_output else op.smooth_alpha, float(op.ignore_label)
    op.check_label_count(output.shape, label.shape)
    counted = recipe.scratch(*label.shape) if op.use_ignore else label
    if op.use_ignore:
        recipe.map(lambda x, ignored: p.where(x == ignored, 0, x), [label], [counted], [ignored])
    require_indices(recipe, counted, 0, classes - 1)
    divisor = recipe.scratch(1)
    if op.normalization == "valid":
        recipe.reduce(lambda x, ignored: x != ignored, [label], [divisor], [ignored])
    else:
        recipe.fill(divisor, float(label.size if op.normalization == "batch" else places))

    def slope(y: Any, wanted: Any, own: Any, divisor: Any, *numbers: Any) -> Any:
        right, wrong, ignored, scale = numbers
        error = (y - p.where(wanted == own, right, wrong)) / p.maximum(divisor, 1)
        return scaled(error * (wanted != ignored) if op.use_ignore else error, y, scale)

    inputs = [output.reshape(*layout), label.reshape(rows, 1, places)]
    inputs += [_positions(recipe, 1, classes, 1), divisor]
    numbers = [1 - alpha, alpha / max(classes - 1, 1), ignored, op.grad_scale]
    return recipe.map(slope, inputs, [out.reshape(*layout)], numbers)


@helper
def _share(index: int, size: int, parts: int) -> tuple[int, int]:
    """The elements of `size` that one of `parts` touches. It works the other way round too."""
    return index * size // parts, ((index + 1) * size + parts - 1) // parts


def _adapt(
    count: int,
    source: Any,
    height: int,
    width: int,
    target: Any,
    rows: int,
    columns: int,
    back: int,
) -> None:
    """Going `back`, the source has the windows, and each divides by its own area."""
    for i in range(cuda.grid(1), count, cuda.gridsize(1)):
        top, bottom = _share(i // columns % rows, height, rows)
        left, right = _share(i % columns, width, columns)
        total, area = F(0), (bottom - top) * (right - left)
        for h in range(top, bottom):
            for w in range(left, right):
                if back:
                    down, across = _share(h, rows, height), _share(w, columns, width)
                    area = (down[1] - down[0]) * (across[1] - across[0])
                total += source[(i // (rows * columns) * height + h) * width + w] / F(area)
        target[i] = total


@implements("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(recipe: Recipe, op: Any, data: Ref, out: Ref, back: bool = False) -> None:
    recipe.launch(_adapt, out.size, out.size, data, *data.shape[2:], out, *out.shape[2:], back)


@implements("_numpy_gradient")
def gradient(recipe: Recipe, op: Any, *refs: Ref) -> None:
    if op.forward.name == "SoftmaxOutput":
        _softmax_output_gradient(recipe, op.forward, *refs)
    elif op.forward.name == "_contrib_AdaptiveAvgPooling2D":
        adaptive_pooling(recipe, op.forward, refs[0], refs[-1], back=True)
    else:
        raise NoKernel
