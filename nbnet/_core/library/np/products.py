"""Sums of products. All become one matrix product, and so run on its kernels."""

import math
import re
import string
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...ir.promotion import common_type
from ...ir.shapes import broadcast_shapes
from ...ir.size import example_of
from ...ir.spec import Shape
from ...primitives.terms import Builder, Term
from ..defined import operator
from .common import (
    BOOL,
    axes_of,
    count_of,
    padded,
    promoted,
    reduced,
    require,
    stacked,
    with_one_float_type,
    with_rank,
)
from .diagonals import diagonal
from .shapes import moveaxis


def _as_matrices(term: Term, *groups: Sequence[int]) -> tuple[Term, bool]:
    """With one axis for each group, and whether the last two were left swapped to spare a copy."""
    swapped = (*groups[:-2], groups[-1], groups[-2])
    is_swapped = [axis for group in swapped for axis in group] == list(range(term.ndim))
    is_swapped &= bool(groups[-1] and groups[-2])
    groups = swapped if is_swapped else groups
    moved = term.transpose(*(axis for group in groups for axis in group))
    return moved.reshape(count_of(term, group) for group in groups), is_swapped


def _times(a: Term, b: Term) -> Term:
    a, b = with_one_float_type(a, b)
    return a * b


def contracted(
    F: Builder,
    a: Term,
    b: Term,
    summed: tuple[Shape, Shape],
    shared: tuple[Shape, Shape] = ((), ()),
) -> Term:
    """Its axes are the shared ones, then the rest of those of `a`, then the rest of `b`'s."""
    for i, j in zip(*summed, strict=True):
        rule = f"sums over axis {i} of its first input and axis {j} of its second, which differ"
        require(a.shape[i] == b.shape[j], rule, (a, i), (b, j))
    a, b = with_one_float_type(a, b)
    rows = [axis for axis in range(a.ndim) if axis not in summed[0] + shared[0]]
    columns = [axis for axis in range(b.ndim) if axis not in summed[1] + shared[1]]
    batched = bool(shared[0])
    left, flip_a = _as_matrices(a, *[shared[0]] * batched, rows, summed[0])
    right, flip_b = _as_matrices(b, *[shared[1]] * batched, summed[1], columns)
    product = F._matmul(left, right, transpose_a=flip_a, transpose_b=flip_b)
    shape = [a.shape[axis] for axis in (*shared[0], *rows)] + [b.shape[axis] for axis in columns]
    return product.reshape(shape).astype(common_type(a.dtype, b.dtype))


@operator("_npi_tensordot")
def tensordot(F: Builder, a: Term, b: Term, *, a_axes_summed: Shape, b_axes_summed: Shape) -> Term:
    require(len(a_axes_summed) == len(b_axes_summed), "needs as many axes of `a` as of `b`")
    return contracted(F, a, b, (axes_of(a, a_axes_summed), axes_of(b, b_axes_summed)))


@operator("_npi_tensordot_int_axes")
def tensordot_ends(F: Builder, a: Term, b: Term, *, axes: int) -> Term:
    require(0 <= axes <= min(a.ndim, b.ndim), f"cannot sum over {axes} axes of each input")
    return contracted(F, a, b, (tuple(range(a.ndim - axes, a.ndim)), tuple(range(axes))))


@operator("_np_dot")
def dot(F: Builder, a: Term, b: Term) -> Term:
    if not (a.ndim and b.ndim):
        return _times(a, b)
    return contracted(F, a, b, ((a.ndim - 1,), (max(b.ndim - 2, 0),)))


@operator("_npi_matmul")
def matmul(F: Builder, a: Term, b: Term) -> Term:
    require(a.ndim and b.ndim, "needs inputs with at least one axis")
    if a.ndim == 1 or b.ndim <= 2:
        return dot(F, a, b)
    rule = "needs as many columns in its first input as rows in its second"
    require(a.shape[-1] == b.shape[-2], rule, (a, a.ndim - 1), (b, b.ndim - 2))
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (each.broadcast_to(batch + each.shape[-2:]) for each in (a, b))
    shared = tuple(range(len(batch)))
    return contracted(F, a, b, ((a.ndim - 1,), (b.ndim - 2,)), (shared, shared))


@operator("_npx_kron")
def kron(F: Builder, a: Term, b: Term) -> Term:
    pairs = list(zip(with_rank(a, b.ndim).shape, with_rank(b, a.ndim).shape, strict=True))
    a = a.reshape(n for size, _ in pairs for n in (size, 1))
    b = b.reshape(n for _, size in pairs for n in (1, size))
    return _times(a, b).reshape(map(math.prod, pairs))


@operator("_npx_cross")
def cross(
    F: Builder, a: Term, b: Term, *, axisa: int = -1, axisb: int = -1, axisc: int = -1
) -> Term:
    def parts(x: Term, axis: int) -> list[Term]:
        x = moveaxis(F, x, source=(axis,), destination=(0,))
        require(x.shape[0] in (2, 3), "needs vectors of 2 or 3 elements")
        return [padded(x, 0, 0, 3 - x.shape[0])[index] for index in range(3)]

    u, v = parts(a, axisa), parts(b, axisb)
    result = [_times(u[i], v[j]) - _times(u[j], v[i]) for i, j in ((1, 2), (2, 0), (0, 1))]
    if a.shape[axisa] == b.shape[axisb] == 2:
        return result[2]
    return moveaxis(F, stacked(result), source=(0,), destination=(axisc,))


# ---- einsum


class _Labelled(NamedTuple):
    term: Term
    labels: str

    def axes(self, labels: Sequence[str]) -> Shape:
        return tuple(map(self.labels.index, labels))


def _parse(subscripts: str, operands: Sequence[Term]) -> tuple[list[str], str]:
    """A label for each axis of each operand and of the result, with `...` spelt out."""
    text, arrow, result = subscripts.replace(" ", "").partition("->")
    inputs = text.split(",")
    is_legal = all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", each) for each in (*inputs, result))
    require(is_legal, f"cannot read the subscripts {subscripts!r}")
    require(len(inputs) == len(operands), f"has {len(operands)} operands for {subscripts!r}")
    hidden = [
        x.ndim - len(each.replace("...", "")) for x, each in zip(operands, inputs, strict=True)
    ]
    for each, count, x in zip(inputs, hidden, operands, strict=True):
        fits = count >= 0 if "..." in each else count == 0
        require(fits, f"has the subscripts {each!r} for an operand with {x.ndim} axes")
    spare = "".join(c for c in string.ascii_letters if c not in subscripts)[: max(hidden)]
    if not arrow:
        counts = Counter(filter(str.isalpha, text))
        result = "..." + "".join(sorted(label for label in counts if counts[label] == 1))
    result = result.replace("...", spare)
    labels = [
        e.replace("...", spare[len(spare) - n :]) for e, n in zip(inputs, hidden, strict=True)
    ]
    is_sound = len(set(result)) == len(result) and set(spare) <= set(result) <= set("".join(labels))
    require(is_sound, f"cannot make the result that {subscripts!r} asks for")
    return labels, result


def _without_repeats(F: Builder, x: _Labelled) -> _Labelled:
    while label := next((each for each in x.labels if x.labels.count(each) > 1), ""):
        first, last = x.labels.index(label), x.labels.rindex(label)
        require(x.term.shape[first] == x.term.shape[last], f"has two sizes for the label `{label}`")
        rest = "".join(each for axis, each in enumerate(x.labels) if axis not in (first, last))
        x = _Labelled(diagonal(F, x.term, axis1=first, axis2=last), rest + label)
    return x


def _keeping(x: _Labelled, wanted: str) -> _Labelled:
    """Summed over the labels that nothing else needs."""
    total = reduced(x.term, "sum", x.axes([c for c in x.labels if c not in wanted]))
    return _Labelled(total, "".join(label for label in x.labels if label in wanted))


def _pair(F: Builder, a: _Labelled, b: _Labelled, wanted: str) -> _Labelled:
    a, b = _keeping(a, wanted + b.labels), _keeping(b, wanted + a.labels)
    both = [label for label in a.labels if label in b.labels]
    shared, summed = [c for c in both if c in wanted], [c for c in both if c not in wanted]
    term = contracted(
        F, a.term, b.term, (a.axes(summed), b.axes(summed)), (a.axes(shared), b.axes(shared))
    )
    return _Labelled(term, "".join(shared + [c for c in a.labels + b.labels if c not in both]))


@operator("_npi_einsum")
def einsum(F: Builder, *operands: Term, subscripts: str, optimize: int = 0) -> Term:
    labels, result = _parse(subscripts, operands)
    sizes: dict[str, int] = {}
    for x, own in zip(operands, labels, strict=True):
        for axis, (label, size) in enumerate(zip(own, x.shape, strict=True)):
            known = sizes.get(label, 1)
            require(1 in (known, size) or known == size, f"has two sizes for `{label}`", (x, axis))
            sizes[label] = known if size == 1 else size
    pending = []
    for given in map(_Labelled, promoted(*operands), labels):
        term, own = _without_repeats(F, given)
        pending.append(_Labelled(term.broadcast_to(tuple(sizes[label] for label in own)), own))
    path: list[Shape] = [tuple(range(len(pending)))]
    if optimize and len(pending) > 2:
        plain = f"{','.join(x.labels for x in pending)}->{result}"
        shapes = (tuple(map(example_of, x.term.shape)) for x in pending)
        path = np.einsum_path(plain, *(np.broadcast_to(0, each) for each in shapes))[0][1:]
    for step in path:
        total, *others = (pending[index] for index in step)
        pending = [x for index, x in enumerate(pending) if index not in step]
        while others:
            other = others.pop(0)
            total = _pair(F, total, other, result + "".join(x.labels for x in pending + others))
        pending.append(total)
    total = _keeping(pending[0], result)
    term = total.term.transpose(*total.axes(result))
    return term.astype(BOOL) if all(x.dtype == BOOL for x in operands) else term
