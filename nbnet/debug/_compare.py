"""`compare`: a block call by call against the same block as a graph."""

import contextlib
import numbers
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import ArgumentError
from ..gluon import Block, HybridBlock
from ._captions import counted, short_name, times
from ._recording import Recording
from ._rehearsal import Outcome, flattened, rehearse, require_arrays
from ._run import Run
from ._step import Step


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It is true if `ok`.

    Attributes:
        op: the first operator whose results differ, if one does.
        step: its Step in `hybridized`.
        imperative, hybridized: the two Runs, to look at in the debugger.
    """

    ok: bool
    message: str
    imperative: Run
    hybridized: Run
    op: str | None = None
    step: Step | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message


def compare(net: Block, /, *inputs: Any, train_mode: bool = True, rtol: float = 1e-3) -> Comparison:
    """Run `net` imperatively and hybridized, and compare its outputs and all gradients.

    Two arrays agree if the norm of their difference is at most `rtol` of their own. A block that
    is hybridized already runs the graph that it has. States, gradients and random numbers are left
    as they were.
    """
    blocks = [b for _, b in net._walk()] if isinstance(net, Block) else []
    blocks = [block for block in dict.fromkeys(blocks) if isinstance(block, HybridBlock)]
    if not blocks:
        raise ArgumentError(f"compare needs a HybridBlock or a Block of them, not {net!r:.60}.")
    require_arrays("compare", net, inputs)
    if not isinstance(rtol, numbers.Real) or not float(rtol) >= 0:
        raise ArgumentError(f"`rtol` must be a number, 0 or more, not {rtol!r:.60}.")
    call, arrays = flattened(net, inputs)
    first, second = Run(Recording()), Run(Recording())
    with _hybridized(blocks, False):
        rehearse(call, arrays, train_mode, differentiate=False)  # ends any deferred initialisation
        expected = rehearse(call, arrays, train_mode, recorder=first._recording)
    with _hybridized(blocks, True):
        found = rehearse(call, arrays, train_mode)  # unwatched, with every optimisation
        rehearse(call, arrays, train_mode, recorder=second._recording)
    first._finish()
    second._finish()
    difference = next(_differences(expected, found, rtol), None)
    if difference is None:
        count = sum(each.size > 0 for each in found.gradients) + len(found.parameters)
        compared = f"{counted(len(found.outputs), 'output')} and {counted(count, 'gradient')}"
        return Comparison(True, f"Imperative and hybridized agree on {compared}.", first, second)
    if (culprit := _first_different(first.steps, second.steps, rtol)) is None:
        message = f"{difference}, but no operator that both modes run differs by itself."
        return Comparison(False, message, first, second)
    step, how = culprit
    where = f", at {step.source}" * bool(step.source)
    message = (
        f"{difference}. The first step that differs is the {step.phase} of {step._title}{where}: "
        f"{how}. Look for code that asks whether it runs on arrays or on Symbols."
    )
    return Comparison(False, message, first, second.goto(step), step.op, step)


@contextlib.contextmanager
def _hybridized(blocks: Sequence[Any], active: bool) -> Iterator[None]:
    before = [(block, block._active, block._compiled) for block in blocks]
    try:
        for block in blocks:
            block._active = active
        yield
    finally:
        for block, was_active, compiled in before:
            block._active, block._compiled = was_active, compiled


def _differences(expected: Outcome, found: Outcome, rtol: float) -> Iterator[str]:
    if len(expected.outputs) != len(found.outputs):
        yield f"There are {len(expected.outputs)} outputs, but {len(found.outputs)} once hybridized"
    for index, pair in enumerate(zip(expected.outputs, found.outputs, strict=False)):
        if how := _how_they_differ(*pair, rtol):
            yield f"Output {index} {how}"
    names = [f"input {index}" for index in range(len(found.gradients))]
    a, b = (dict(zip(names, o.gradients, strict=True)) | o.parameters for o in (expected, found))
    # A gradient that should cancel to zero, as a bias's before BatchNorm does, is all rounding.
    floor = 1e-2 * max((float(np.linalg.norm(np.nan_to_num(x))) for x in a.values()), default=0)
    for name in a | b:
        zeros = np.zeros_like(a[name] if name in a else b[name])
        if how := _how_they_differ(a.get(name, zeros), b.get(name, zeros), rtol, floor):
            yield f"The gradient of {name} {how}"


def _how_they_differ(a: np.ndarray, b: np.ndarray, rtol: float, floor: float = 0) -> str | None:
    if a.shape != b.shape:
        return f"is {times(a.shape)} imperatively and {times(b.shape)} hybridized"
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return "has NaN or Inf in only one mode"
    a, b = a[finite].astype(np.float64), b[finite].astype(np.float64)
    if np.linalg.norm(a - b) <= rtol * np.max([np.linalg.norm(a), np.linalg.norm(b), floor]):
        return None
    return f"differs by up to {np.abs(a - b).max():.3g}"


def _by_place(steps: Sequence[Step]) -> dict[tuple, Step]:
    """Steps by what is the same in both modes: where they were called, and how often before."""
    seen, found = Counter[tuple](), {}
    for step in steps:
        if not step.recomputed and step._operator is not None:
            place = (step.phase, step.block, step.source, short_name(step._operator))
            seen[place] += 1
            found[*place, seen[place]] = step
    return found


def _first_different(
    imperative: Sequence[Step], hybridized: Sequence[Step], rtol: float
) -> tuple[Step, str] | None:
    twins, unmatched = _by_place(imperative), None
    for place, step in _by_place(hybridized).items():
        if place not in twins:
            unmatched = unmatched or (step, "only the hybridized block runs it")
            continue
        for a, b in zip(twins[place].writes, step.writes, strict=False):
            if a._tensor.missing or b._tensor.missing or a._argument != b._argument:
                continue
            if how := _how_they_differ(a.asnumpy(), b.asnumpy(), rtol):
                return unmatched or (step, f"{b._tensor.phrase} {how}")
    return unmatched
