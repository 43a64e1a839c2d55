"""Operators on sparse arrays that never make them dense, written as calls on their parts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...ir.op import Op, make
from ...ir.spec import Device
from ...primitives.indices import checked_indices
from ..array import Array, Handle
from ..plan import Invoke
from ..scopes import thread
from ..tape import Leaf, live_links
from . import rules
from .array import SparseArray, converted, read, storage_type
from .gradients import dense_handle, leaf_for_rows
from .pattern import CSR, DENSE, INDEX, ROW_SPARSE, Pattern


def _call(invoke: Invoke, op: Op, *inputs: Array | Handle, device: Device | None = None) -> Handle:
    handles = [each if isinstance(each, Handle) else Handle._wrap(each) for each in inputs]
    return invoke(op, handles, Handle, device=device)[0]


def _beside(array: Array, values: Any, dtype: Any = None) -> Array:
    return Array.copy_of(np.asarray(values), dtype or array.spec.dtype, array.storage.device)


def wants_gradient(*handles: Handle) -> bool:
    return thread.scopes.recording and any(live_links(handles))


def compute(invoke: Invoke, op: Op, inputs: Sequence[Handle], device: Device) -> Handle | None:
    """The result of `op`, however it is stored, or None if only the dense operator can give it."""
    arrays = [handle._array for handle in inputs]
    if op.name in ("Embedding", "_contrib_SparseEmbedding"):
        return _embedding(invoke, op, *inputs)
    if op.name == "dot" and (product := _dot(invoke, op, *inputs)) is not None:
        return product
    if wants_gradient(*inputs):
        return None  # the tape holds dense values
    stypes, shapes = [storage_type(x) for x in arrays], [x.spec.shape for x in arrays]
    result: Array | None = None
    if rules.is_slotwise(op, stypes, shapes):
        result = _slotwise(invoke, op, arrays, device)
    elif (index := rules.scaled_input(op, stypes, shapes)) is not None:
        result = _scaled(invoke, op, arrays, index)
    elif isinstance(first := arrays[0], SparseArray):
        if op.name in rules.COPIES:
            result = SparseArray(
                first.pattern, _call(invoke, _COPY, first.values, device=device)._array
            )
        elif op.name == "Concat" and rules.result_type(op, stypes, shapes) == stypes[0]:
            result = _concat(invoke, *arrays)  # type: ignore[arg-type]
        elif op.name in _STRUCTURAL and rules.result_type(op, stypes, shapes) == stypes[0]:
            result = _STRUCTURAL[op.name](op, *arrays)
        elif op.name in ("sum", "mean", "_square_sum", "norm", "_contrib_getnnz"):
            result = _reduction(invoke, op, first)
    return None if result is None else Handle._wrap(result)


_COPY = make("_copy")


# ---- Elementwise


def _slotwise(invoke: Invoke, op: Op, arrays: Sequence[Any], device: Device) -> Array:
    if op.name == "zeros_like":
        return SparseArray.zeros(storage_type(arrays[0]), arrays[0].spec, device)
    pattern = arrays[0].pattern.union(*(each.pattern for each in arrays))
    values = _call(invoke, op, *(each.values_in(pattern) for each in arrays), device=device)
    return SparseArray(pattern, values._array)


def _scaled(invoke: Invoke, op: Op, arrays: Sequence[Any], index: int) -> Array:
    pattern = arrays[index].pattern

    def operand(array: Array) -> Array:
        if array is arrays[index]:
            return arrays[index].values
        dense = np.broadcast_to(read(array), pattern.shape)
        columns = (pattern.indices,) if pattern.stype == CSR else ()
        return _beside(array, dense[pattern.rows(), *columns])

    return SparseArray(pattern, _call(invoke, op, *map(operand, arrays))._array)


# ---- Choosing and joining rows


def window(matrix: SparseArray, rows: Any, columns: range) -> SparseArray:
    """Some rows and a run of columns of a csr array."""
    pattern, chosen = matrix.pattern.window(np.asarray(rows, INDEX), columns)
    return SparseArray(pattern, _beside(matrix, read(matrix.values)[chosen]))


def _slice(op: Any, matrix: SparseArray) -> Array:
    parts = [*op.slices(), slice(None), slice(None)]
    return window(matrix, *(range(n)[part] for n, part in zip(matrix.spec.shape, parts)))  # noqa: B905


def _take(op: Any, matrix: SparseArray, indices: Array) -> Array:
    height, width = matrix.spec.shape
    return window(matrix, op.positions(read(indices), height), range(width))


def _concat(invoke: Invoke, *matrices: SparseArray) -> Array:
    starts = np.cumsum([0, *(each.pattern.slots for each in matrices)])
    keys = [each.pattern.keys + start for each, start in zip(matrices, starts, strict=False)]
    shape = sum(each.spec.shape[0] for each in matrices), matrices[0].spec.shape[1]
    values = _call(
        invoke, make("Concat", num_args=len(matrices), dim=0), *(x.values for x in matrices)
    )
    return SparseArray(Pattern.of_keys(CSR, shape, np.concatenate(keys)), values._array)


def _retain(op: Op, table: SparseArray, indices: Array) -> Array | None:
    if table.pattern.stype != ROW_SPARSE:
        return None
    rows = np.unique(checked_indices(op, read(indices), table.spec.shape[0]))
    pattern = Pattern(table.spec.shape, rows if len(table.pattern.indices) else rows[:0])
    return SparseArray(pattern, table.values_in(pattern))


_STRUCTURAL: dict[str, Callable[..., Array | None]] = {
    "slice": _slice,
    "take": _take,
    "_sparse_retain": _retain,
}


# ---- Reductions


def _reduction(invoke: Invoke, op: Any, array: SparseArray) -> Array | None:
    shape, pattern = array.spec.shape, array.pattern
    if op.name == "norm":
        return _call(invoke, op, array.values)._array if not op.axis and not op.keepdims else None
    if op.name == "_contrib_getnnz":
        axes = range(2) if op.axis is None else [op.axis % 2]
        values = np.ones(pattern.values_shape, INDEX)
    else:
        axes, values = op.axes(len(shape)), read(array.values)
    terms = np.square(values, dtype=float) if op.name == "_square_sum" else values
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    totals = np.zeros(kept, float if terms.dtype.kind == "f" else INDEX)
    places = [pattern.rows(), pattern.indices][: 1 + (pattern.stype == CSR)]
    within = tuple(axis - len(places) + 1 for axis in axes if axis >= len(places))
    key = tuple(place * (axis not in axes) for axis, place in enumerate(places))
    np.add.at(totals, key, terms.sum(within, totals.dtype, keepdims=True))
    if op.name == "mean":
        totals = totals / op.count(shape)
    if not getattr(op, "keepdims", False):
        totals = totals.reshape([n for axis, n in enumerate(shape) if axis not in axes] or 1)
    return _beside(array, totals, values.dtype)


# ---- Products and lookups


def rows_of(invoke: Invoke, table: Handle, rows: np.ndarray) -> Handle:
    """The distinct `rows` of a table, as a dense array. Only they will have a gradient."""
    array, link = table._array, table._link
    if not wants_gradient(table):
        link = None
    elif type(link) is not Leaf or storage_type(link.grad._array) != ROW_SPARSE:
        return _call(invoke, make("take"), dense_handle(table), _beside(array, rows, INDEX))
    if isinstance(array, SparseArray) and array.pattern.stype == ROW_SPARSE:
        values = _beside(array, array.values_at(rows))
    else:
        values = _call(
            invoke, make("take"), converted(array, DENSE), _beside(array, rows, INDEX)
        )._array
    return Handle._wrap(values, leaf_for_rows(link, rows, values) if link else None)


def _embedding(invoke: Invoke, op: Any, data: Handle, weight: Handle) -> Handle | None:
    indices = op.positions(read(data._array))
    if not indices.size:
        return None
    rows, renumbered = np.unique(indices, return_inverse=True)
    lookup = make("Embedding", input_dim=len(rows), output_dim=op.output_dim)
    return _call(
        invoke, lookup, _beside(data._array, renumbered, INDEX), rows_of(invoke, weight, rows)
    )


def _dot(invoke: Invoke, op: Any, lhs: Handle, rhs: Handle) -> Handle | None:
    left, right = lhs._array, rhs._array
    if isinstance(left, SparseArray) and storage_type(left) == CSR and not wants_gradient(lhs):
        if op.transpose_b:
            rhs = _call(invoke, make("transpose"), dense_handle(rhs))
        return _product(invoke, left, op.transpose_a, rhs) if len(right.spec.shape) <= 2 else None
    if isinstance(right, SparseArray) and storage_type(right) == CSR and not wants_gradient(rhs):
        lhs = dense_handle(lhs)
        if len(left.spec.shape) == 2:  # as the transpose of a product with csr on the left
            columns = lhs if op.transpose_a else _call(invoke, make("transpose"), lhs)
            product = dense_handle(_product(invoke, right, not op.transpose_b, columns))
            return _call(invoke, make("transpose"), product)
    return None


def _product(invoke: Invoke, matrix: SparseArray, transposed: bool, other: Handle) -> Handle:
    """Leaves out the matrix's empty columns, and so the rows of `other` or the result for them."""
    pattern, width = matrix.pattern.checked(), matrix.spec.shape[1]
    used, columns = np.unique(pattern.indices, return_inverse=True)
    parts = matrix.values, _beside(matrix, columns, INDEX), _beside(matrix, pattern.indptr, INDEX)
    multiply = make("_csr_dot", columns=len(used), transposed=transposed)
    if not transposed:
        return _call(invoke, multiply, *parts, rows_of(invoke, other, used))
    rows = _call(invoke, multiply, *parts, dense_handle(other))
    shape = (width, *other._array.spec.shape[1:])
    result = SparseArray(Pattern(shape, used), rows._array)
    if not wants_gradient(rows):
        return Handle._wrap(result, rows._link)
    whole = _call(invoke, make("_backward_take", shape=shape), rows, _beside(matrix, used, INDEX))
    return Handle._wrap(result, whole._link)


# ---- Optimizers


def update_rows(
    invoke: Invoke, op: Op, weight: Array, gradient: SparseArray, states: Sequence[Array]
) -> None:
    """One step of `op`, in place, on just the rows that `gradient` stores."""
    rows, operands = gradient.pattern.keys, list[Array]()
    for table in (weight, *states):
        if not isinstance(table, SparseArray):
            operands += [table, _beside(table, rows, INDEX)]
            continue
        if (table.pattern.find(rows) < 0).any():
            wider = table.pattern.union(Pattern(table.spec.shape, rows))
            table.hold(wider, table.values_in(wider))
        operands += [table.values, _beside(table, table.pattern.find(rows), INDEX)]
    update = make("_update_rows", update=op, num_args=1 + len(operands))
    invoke(update, [Handle._wrap(each) for each in (gradient.values, *operands)], Handle)


def is_lazy_update(op: Op, arrays: Sequence[Array]) -> bool:
    """Whether `op` is an optimizer's step that passes over the rows without a gradient."""
    stypes = [storage_type(each) for each in arrays]
    if stypes[1:2] != [ROW_SPARSE] or CSR in stypes:
        return False
    alike = set(stypes[2:]) <= {stypes[0]}
    if op.name in ("sgd_update", "sgd_mom_update", "adam_update"):
        return alike and op.given().get("lazy_update", True)
    if op.name == "ftrl_update":
        return alike and stypes[0] == ROW_SPARSE
    if op.name == "_sparse_adagrad_update":
        return not op.given().get("wd")
    return op.name == "_contrib_group_adagrad_update"
