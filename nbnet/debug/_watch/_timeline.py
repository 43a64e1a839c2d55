"""What the timeline in the browser is sent, and what it may ask."""

import itertools
import math
from typing import Any

import numpy as np

from ..._core import ArgumentError
from ..._frontend import display as _display
from .._captions import counted
from .._document import Document
from .._run import Run
from .._viewable import Viewable
from ._archive import Archive

_MOST_POINTS = 2000
_MOST_COLUMNS = 200
_MOST_ROWS = 40
_MOST_SAMPLES = 16  # as a notebook has little room


class Timeline(Viewable):
    """One history, or two that are overlaid."""

    _holds_values = True

    def __init__(self, archives: list[Archive], names: list[str]) -> None:
        super().__init__()
        self._archives, self._names = archives, names
        self._belongs_to_its_output = len(archives) > 1
        self._opened: tuple[tuple[int, int], Run] | None = None

    @property
    def title(self) -> str:
        parts = []
        for archive in self._archives:
            losses, kinds = archive.losses, [each.kind for each in archive.findings]
            text = counted(len(losses), "iteration")
            text += f", loss {losses[0]:.4g} to {losses[-1]:.4g}" if losses else ""
            parts.append(f"{text}; {', '.join(dict.fromkeys(kinds)) or 'no findings'}")
        return "History of " + " | of ".join(parts)

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return _display.extension().timeline_bundle(self)

    def _document(self) -> Document:
        runs = [_run(*each) for each in zip(self._archives, self._names, strict=True)]
        return {"kind": "history", "title": self.title, "runs": runs}

    def _answer(self, request: dict[str, Any]) -> Any:
        match request:
            case {"ask": "losses", "start": int(start), "stop": int(stop)}:
                return [_curves(archive, start, stop) for archive in self._archives]
            case {"ask": "open", "run": int(which), "at": int(at)}:
                return self._run(which, at)._document()
            case {"ask": "inside", "run": int(which), "at": int(at), "request": dict(inner)}:
                if inner["ask"] == "page":
                    return _display.extension().page(self._run(which, at)._document())
                return None if inner["ask"] == "expression" else self._run(which, at)._answer(inner)
        return super()._answer(request)

    def _run(self, which: int, at: int) -> Run:
        """It opens at the first NaN, or else at the end of backward, from where to step back."""
        if not 0 <= which < len(self._archives):
            raise ArgumentError(f"This timeline has no run {which}.")
        if self._opened is None or self._opened[0] != (which, at):
            self._opened = None  # so that its snapshots make room
            run = self._archives[which].rewind(at)
            backward = [step for step in run.steps if step.phase == "backward"]
            if (step := run.first_nonfinite() or next(reversed(backward), None)) in run.steps:
                run.goto(step)
            self._opened = (which, at), run
        return self._opened[1]


def _run(archive: Archive, name: str) -> dict[str, Any]:
    totals = itertools.accumulate(len(each._exhibits) for each in archive.findings)
    findings = [
        {
            "kind": each.kind,
            "at": each.at,
            "block": each.block,
            "evidence": each.evidence,
            "advice": each.advice,
            "samples": each._exhibits if total <= _MOST_SAMPLES else [],
        }
        for each, total in zip(archive.findings, totals, strict=True)
    ]
    return {
        "name": name,
        "count": len(archive.losses),
        "curves": _curves(archive, 0, len(archive.losses)),
        "findings": findings,
        "rewindable": [[each.start, each.stop] for each in archive.shelf.ranges()],
        "heat": _heat(archive),
    }


def _curves(archive: Archive, start: int, stop: int) -> list[list[list[Any]]]:
    """For each stream, its points. Of many, the least and the most of each few are kept."""
    start = max(start, 0)
    losses, streams = np.array(archive.losses[start:stop]), np.array(archive.streams[start:stop])
    curves, count = [], max(archive.streams, default=0) + 1
    for stream in range(count):
        ats, room = np.flatnonzero(streams == stream), _MOST_POINTS // count
        if len(ats) > room:
            groups = np.array_split(ats, room // 2)
            ats = np.unique([[x[losses[x].argmin()], x[losses[x].argmax()]] for x in groups])
        curves.append([[start + int(at), _rounded(losses[at], 5)] for at in ats])
    return curves


def _rounded(number: float, digits: int) -> float | None:
    return float(f"{number:.{digits}g}") if math.isfinite(number) else None


def _heat(archive: Archive) -> dict[str, Any]:
    table = archive.table
    rows = _shown_blocks(archive)
    ats = sorted(table.rows)
    if len(ats) > _MOST_COLUMNS:
        spread = np.linspace(0, len(ats) - 1, _MOST_COLUMNS).astype(int)
        ats = sorted({ats[n] for n in spread} | ({x.at for x in archive.findings} & set(ats)))
    numbers = np.full((len(ats), len(table.columns) + 1, 4), np.nan)
    for index, at in enumerate(ats):
        numbers[index, : len(table.rows[at])] = table.rows[at]
    lenses: dict[str, list[list[Any]]] = {"activation": [], "gradient": [], "update": []}
    for block in rows:
        own = numbers[:, table.columns.get((False, block), -1)]
        inside = [n for n, owner in table.owners.items() if f"{owner}.".startswith(f"{block}.")]
        columns = [table.columns[True, name] for name in inside if (True, name) in table.columns]
        norms, gradients, ratios, _ = np.moveaxis(numbers[:, columns], 2, 0)
        with np.errstate(all="ignore"):
            counts = ~np.isnan(ratios)
            moved = np.sqrt(np.nansum((norms * ratios) ** 2, 1) / np.nansum(counts * norms**2, 1))
        is_block = (False, block) in table.columns
        gradient = own[:, 3] if is_block else np.fmax.reduce(gradients, 1, initial=np.nan)
        for lens, values in zip(lenses.values(), (own[:, 1], gradient, moved), strict=True):
            lens.append([_rounded(each, 2) for each in values])
    return {"model": archive.names.main, "blocks": rows, "iterations": ats, **lenses}


def _shown_blocks(archive: Archive) -> list[str]:
    """The innermost blocks, or those at the greatest depth at which they fit."""
    table = archive.table
    names = [name for name in table.names(False) if name != archive.names.main]
    names = names or table.names(False) or list(dict.fromkeys(table.owners.values()))
    shown = names
    for depth in range(max((name.count(".") for name in names), default=0), -1, -1):
        within = [name for name in names if name.count(".") <= depth]
        shown = [
            x for x in within if not any(other.startswith(f"{x}.") for other in within)
        ] or shown
        if len(shown) <= _MOST_ROWS:
            return shown
    return [shown[n] for n in np.linspace(0, len(shown) - 1, _MOST_ROWS).astype(int)]
