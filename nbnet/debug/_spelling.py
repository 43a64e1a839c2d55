"""Whether a breakpoint names anything, which must be known before the run has trained."""

from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

from .. import ndarray as nd
from .._core import ArgumentError, suggestion
from .._core.operators import is_registered
from ..gluon import Block
from ._breaks import Breaks, Place
from ._captions import SHORT_NAMES
from ._names import blocks_of, parameter_names
from ._step import Step
from ._variables import users_variables


def check(breaks: Breaks, steps: Sequence[Step], frame: FrameType | None) -> ArgumentError | None:
    """Remove the new breakpoints that name nothing, and give the error for the first.

    `frame` is where the run's Python is, or None if `steps` are all that there will be.
    """
    new, breaks.unchecked = [each for each in breaks.unchecked if each in breaks.unreached], []
    if frame is None:
        wrong = [each for each in new if not any(map(each.covers, steps))]
    else:
        wrong = [each for each in new if not _could_come(each, steps, frame)]
    breaks.remove(wrong)
    return _refusal(wrong[0], steps) if wrong else None


def _could_come(place: Place, steps: Sequence[Step], frame: FrameType) -> bool:
    """Whether it names one of `steps`, an operator, or a part of a model that is within reach."""
    if any(map(place.names, steps)):
        return True
    name, paths = place.name.partition("#")[0], set(_paths_in_reach(frame))
    block, _, last = name.rpartition(".")
    return name in paths or (_is_operator(last) and (not block or block in paths))


def _refusal(place: Place, steps: Sequence[Step]) -> ArgumentError:
    if phases := dict.fromkeys(step.phase for step in steps if place.names(step)):
        return ArgumentError(
            f"The breakpoint {place.text!r} would never be reached: this run has only the "
            f"{' and '.join(phases)} of {place.name}."
        )
    names = {name for step in steps for name in _names(step) if name}
    phases_meant = ["", ":forward", ":backward", ":update"] if ":" in place.text else [""]
    advice = suggestion(place.text, [name + phase for name in names for phase in phases_meant])
    if not advice and (outermost := sorted({name.partition(".")[0] for name in names})):
        advice = f" It has {', '.join(outermost[:20])}{', ...' * (len(outermost) > 20)}."
    return ArgumentError(f"Nothing in this run is called {place.text!r}.{advice}")


def _names(step: Step) -> Iterator[str]:
    if step.phase == "update":
        yield from parameter_names(step)[:1]
        return
    yield from (step.name, step._title.partition("#")[0])
    for path in blocks_of(step._vertex) if step._vertex else ():
        parts = path.split(".")
        yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _paths_in_reach(frame: FrameType) -> Iterator[str]:
    variables = {(name, id(value)): value for name, value in users_variables(frame)}
    for (variable, _), value in variables.items():
        for block in _blocks_in(value):
            paths = [path.rstrip(".") for path, _ in block._walk()]
            yield from block.collect_params()
            for path in (*paths, *block._collect_params_with_prefix()):
                yield path
                yield from (f"{root}.{path}".rstrip(".") for root in (variable, block.name))


def _blocks_in(value: Any) -> list[Block]:
    """The value itself, or what it holds, as `self` may hold a generator and a critic."""
    if issubclass(type(value), Block):
        return [value]
    if type(value) is dict:
        parts = list(value.values())
    elif type(value) in (list, tuple):
        parts = list(value)
    else:
        parts = list(vars(value).values()) if type(value).__dictoffset__ else []
    return [each for each in parts if issubclass(type(each), Block)]


def _is_operator(name: str) -> bool:
    is_function = callable(getattr(nd, name, None))
    spellings = name, f"broadcast_{name}"
    return is_function or name in SHORT_NAMES.values() or any(map(is_registered, spellings))
