"""Where a live run pauses: after named or marked steps, and after steps that meet a condition."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .._core import ArgumentError, Req
from ._names import blocks_of, dotted, operator_names, parameter_names, starts_with
from ._nonfinite import bad_write
from ._step import Step, Write
from ._transcript import Transcript

Predicate = Callable[[Step], Any]
Later = Callable[[Step], Iterator[Step]]  # the steps after one, as far as they are known

_PHASES = ("forward", "backward", "update")


def _is_zero_gradient(write: Write) -> bool:
    statistics = write.statistics if write.is_gradient else None
    return statistics is not None and statistics.min == statistics.max == 0


def _has_request(req: Req) -> Predicate:
    return lambda step: any(write.req == req for write in step.writes)


CONDITIONS: dict[str, Predicate] = {
    "nonfinite": bad_write,
    "zero_gradient": lambda step: any(map(_is_zero_gradient, step.writes)),
    **{req.value: _has_request(req) for req in Req},
}


class Place:
    """A breakpoint by name, such as `block2.conv1:backward`."""

    def __init__(self, text: str) -> None:
        name, _, phase = text.rpartition(":")
        self.text = text
        self.name, self.phase = (dotted(name), phase) if phase in _PHASES else (dotted(text), "")

    def names(self, step: Step) -> bool:
        """Whether `step` is of the named operator, block or parameter, in any phase."""
        if step.phase == "update":
            return self.name == step.name or starts_with(parameter_names(step), self.name)
        if "#" in self.name:
            return self.name == dotted(step._title)
        is_titled = self.name == dotted(step._title.partition("#")[0])
        return is_titled or self._contains(step) or self.name in operator_names(step)

    def covers(self, step: Step) -> bool:
        return self.phase in ("", step.phase) and not step.recomputed and self.names(step)

    def pauses_after(self, step: Step, later: Later) -> bool:
        """A block pauses after its last step in a row, and after the last of its updates."""
        if not self.covers(step):
            return False
        rest = itertools.takewhile(lambda each: each.phase == step.phase, later(step))
        if step.phase == "update":
            return self.name == step.name or not any(map(self.names, rest))
        following = next((each for each in rest if not each.recomputed), None)
        return not (following and self._contains(step) and self._contains(following))

    def _contains(self, step: Step) -> bool:
        return step._vertex is not None and starts_with(blocks_of(step._vertex), self.name)


class Mark:
    """A breakpoint that was put on a step. It holds for that operator in every iteration."""

    def __init__(self, step: Step) -> None:
        self.text, self._identity = f"{step._title}:{step.phase}", _identity(step)

    def pauses_after(self, step: Step, later: Later) -> bool:
        return _identity(step) == self._identity


def _identity(step: Step) -> tuple[object, ...]:
    root = step._vertex.root if step._vertex else ""
    return step.phase, step.recomputed, root, step.block, step.source, step.name, step._trains


class Breaks:
    """The one list, for Python and for every viewer."""

    def __init__(self, later: Later) -> None:
        self.points: list[Place | Mark] = []
        self.conditions: list[str | Predicate] = []
        self.unreached: list[Place] = []
        self.unchecked: list[Place] = []  # for spelling
        self._later = later

    def add_places(self, places: Any) -> None:
        places = _as_list(places)
        for place in places:
            if not isinstance(place, str) or not place:
                raise ArgumentError(
                    f"A breakpoint is a name, such as 'block2.conv1:backward', not {place!r:.60}."
                )
        known = {each.text for each in self.points if isinstance(each, Place)}
        new = [Place(text) for text in dict.fromkeys(places) if text not in known]
        self.points += new
        self.unreached += new
        self.unchecked += new

    def add_conditions(self, conditions: Any) -> None:
        conditions = _as_list(conditions)
        for each in conditions:
            if not callable(each) and (not isinstance(each, str) or each not in CONDITIONS):
                raise ArgumentError(
                    "A break condition is a function of a Step, or one of "
                    f"{', '.join(CONDITIONS)}; not {each!r:.60}."
                )
        self.conditions += [each for each in conditions if each not in self.conditions]

    def remove(self, unwanted: Sequence[Any]) -> None:
        lists: list[list[Any]] = [self.points, self.conditions, self.unreached, self.unchecked]
        for listed in lists:
            listed[:] = [each for each in listed if each not in unwanted]

    def set_at(self, step: Step, is_wanted: bool) -> None:
        present = [each for each in self.points if each.pauses_after(step, self._later)]
        if not is_wanted:
            self.remove(present)
        elif not present:
            self.points.append(Mark(step))

    def marks(self, step: Step) -> bool:
        return any(each.pauses_after(step, self._later) for each in self.points)

    def give_names(self, transcript: Transcript) -> None:
        """To its steps, as far as the breaks need them. All at every step would be quadratic."""
        if any("#" in each.name for each in self.unreached):
            transcript.outline()
        elif self.points or any(map(callable, self.conditions)):
            transcript.name_latest()

    def reason(self, step: Step) -> str | None:
        """Why to pause after `step`, which has just run, if there is a reason."""
        if reached := [each for each in self.points if each.pauses_after(step, self._later)]:
            self.unreached = [each for each in self.unreached if each not in reached]
            return reached[0].text
        for each in self.conditions:
            if isinstance(each, str) and CONDITIONS[each](step):
                return each
            if callable(each) and each(step):
                return getattr(each, "__name__", repr(each))
        return None


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
