"""Which rows of a batch are to blame for a spike or a NaN, and where that first shows."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._core import MXNetError, Spec
from .._nonfinite import bad_write, describe
from .._run import Run
from .._step import Read, Step
from ._archive import Archive
from ._exhibits import exhibits
from ._log import Call, Given

_FAR_OUT = 20  # times what is usual for an input
_STANDS_OUT = 8  # times the other rows


class Batch(NamedTuple):
    """The data that an iteration was given. Several parts, as of an accumulation, are joined."""

    arrays: list[np.ndarray]  # with a row for each sample; the model's input first
    indices: list[int]

    @property
    def size(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0

    def blame(self, rows: list[int]) -> dict[str, Any]:
        """The fields of a finding."""
        inside = [row for row in rows if row < len(self.indices)]
        indices = [self.indices[row] for row in inside]
        shown = exhibits(self.arrays, [row for row in rows if row < self.size], self.indices)
        return {"samples": rows, "indices": indices, "_exhibits": shown}


def batch_of(archive: Archive, iteration: int, loss_rows: int) -> Batch:
    """`loss_rows` are those of the first head, which tell if time is the first axis."""
    if (stretch := archive.shelf.holding(iteration)) is None:
        return Batch([], [])
    contents, given = archive.shelf.contents(stretch), dict[int, int]()
    parts: dict[tuple, dict[tuple[int, int], np.ndarray]] = {}  # by what reads them
    for index in range(iteration - stretch.first + 1):
        page, parts, seen = contents.page(index), {}, set[tuple[int, int]]()
        for record in page.records:
            if isinstance(record, Call) and (form := stretch.forms[record.form]).phase == "forward":
                links = record.links or [None] * len(record.inputs)
                for n, (slot, view) in enumerate(zip(record.inputs, form.inputs, strict=True)):
                    ref = slot, view.offset
                    is_model = view.label is not None or links[n] or slot in record.changed
                    if slot in given and ref not in seen and not is_model and view.spec.shape:
                        seen.add(ref)
                        reader = (form.site.source, form.site.block, form.callee.name, n)
                        values = _values(contents.values[given[slot]], view.offset, view.spec)
                        parts.setdefault((*reader, view.spec.shape[1:]), {})[ref] = values
            for slot in record.writes:
                given.pop(slot, None)
            if isinstance(record, Given):
                given[record.slot] = record.value
    groups = [[_batch_first(x, loss_rows) for x in group.values()] for group in parts.values()]
    arrays = [np.concatenate(group) for group in groups if len({x.shape[1:] for x in group}) == 1]
    arrays = [each for each in arrays if len(each) == len(arrays[0]) and each.size]
    return Batch(arrays, [index for part in page.indices for index in part])


def _values(content: np.ndarray, offset: int, spec: Spec) -> np.ndarray:
    return content[offset : offset + spec.nbytes].view(spec.dtype).reshape(spec.shape)


def _batch_first(values: np.ndarray, rows: int) -> np.ndarray:
    is_second = values.ndim > 1 and len(values) != rows == values.shape[1] > 1
    return values.swapaxes(0, 1) if is_second else values


def _sizes(values: np.ndarray) -> np.ndarray:
    """The largest magnitude in each row."""
    return np.abs(values.reshape(len(values), -1).astype(np.float64)).max(axis=1)


def far_out(batch: Batch, before: Batch) -> tuple[list[int], float]:
    """The rows whose data are far larger than is usual, and how many times the largest is."""
    factors = np.zeros(batch.size)
    earlier = (
        before.arrays if len(before.arrays) == len(batch.arrays) else [None] * len(batch.arrays)
    )
    for values, old in zip(batch.arrays, earlier, strict=True):
        sizes = _sizes(values)
        with np.errstate(all="ignore"):
            usual = np.median(sizes) if old is None else np.quantile(_sizes(old), 0.9)
        if usual > 0:
            factors = np.fmax(factors, sizes / usual)
    return np.flatnonzero(factors > _FAR_OUT).tolist(), float(factors.max(initial=0))


def by_sample(terms: np.ndarray, size: int) -> np.ndarray | None:
    """The mean of `terms` for each of `size` samples, if they have rows for those."""
    if len(terms) < 2 or (size and len(terms) % size):
        return None
    return terms.reshape(size or len(terms), -1).mean(axis=1)


def last_rows(run: Run, size: int) -> np.ndarray | None:
    """For a loss that is one number: the last value of each forward pass that has rows."""
    passes: list[list[Read]] = [[]]
    for step in run.steps:
        if step.phase == "forward":
            passes[-1] += [each for each in step.writes[:1] if each.shape[:1] > (1,)]
        elif passes[-1]:
            passes.append([])
    found = [values for writes in passes if writes and (values := _kept(writes[-1])) is not None]
    if not found:
        return None
    rows = [np.abs(each.astype(np.float64)).reshape(len(each), -1).mean(axis=1) for each in found]
    return by_sample(np.concatenate(rows), size)


def _kept(access: Read) -> np.ndarray | None:
    try:
        return access.asnumpy()
    except MXNetError:  # it was over the budget of snapshots
        return None


def dominant(losses: np.ndarray, usual: float) -> list[int]:
    """The few rows that make up most of a rise above the `usual` loss, if it is few."""
    typical = float(np.median(losses))
    excess = np.maximum(losses - typical, 0)
    order = np.argsort(-excess, kind="stable")
    count = int(np.searchsorted(np.cumsum(excess[order]), 0.9 * excess.sum())) + 1
    are_others_well = typical - usual < max(float(losses.mean()) - usual, 0) / 10
    if count > max(len(losses) // 4, 1) or not are_others_well:
        return []
    return sorted(order[:count].tolist())


def block_of(archive: Archive, step: Step) -> str | None:
    site = step._vertex.site if step._vertex else None
    if site is not None and site.scope is not None and site.scope.kind != "SymbolBlock":
        return archive.names.blocks(site.scope)[-1]
    return step.name if step._operator is not None and step.name != step._operator.name else None


def first_to_stand_out(archive: Archive, run: Run | None, rows: list[int], size: int) -> str | None:
    """The first block in whose output these rows are far larger than the others."""
    others = np.setdiff1d(np.arange(size), rows)
    for step in run.steps if run and others.size else ():
        if step.phase == "forward" and step.writes and step.writes[0].shape[:1] == (size,):
            block, values = block_of(archive, step), _kept(step.writes[0])
            if block and values is not None and values.size:
                sizes = _sizes(values)
                if sizes[rows].max() > _STANDS_OUT * np.median(sizes[others]) > 0:
                    return block
    return None


class Origin(NamedTuple):
    """Of a NaN or an infinity."""

    at: int
    block: str | None
    text: str
    rows: list[int]
    step: Step


def origin_of_nonfinite(archive: Archive, iteration: int, size: int) -> Origin | None:
    """One that a backward pass or an update made shows only in the next iteration's loss."""
    for at in (iteration - 1, iteration):
        if at >= 0 and archive.can_rewind(at):
            run = archive.rewind(at)
            step = run.first_nonfinite()
            if step is not None and (at == iteration or _harms_parameters(run)):
                write = bad_write(step)
                rows = nonfinite_rows(_kept(write), size) if write else []
                return Origin(at, block_of(archive, step), describe(step), rows, step)
    return None


def _harms_parameters(run: Run) -> bool:
    """Loss scaling overflows on purpose, and then skips the update."""
    after = [step for step in run.steps if step.phase != "backward"]
    last_backward = max((s.number for s in run.steps if s.phase == "backward"), default=math.inf)
    return any(bad_write(step) for step in after[-64:] if step.number > last_backward) or any(
        bad_write(step) for step in after if step.phase == "update"
    )


def nonfinite_rows(values: np.ndarray | None, size: int) -> list[int]:
    """Unless all of several are, which says nothing."""
    if values is None or not values.ndim or not size or len(values) % size or not values.size:
        return []
    bad = ~np.isfinite(values.reshape(size, -1)).all(axis=1)
    return [] if bad.all() and size > 1 else np.flatnonzero(bad).tolist()
