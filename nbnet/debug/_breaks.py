"""Where a live run pauses: after named steps, and after steps that meet a condition."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._core.ir.errors import ArgumentError
from .._core.ir.spec import Req
from ._findings import is_nonfinite
from ._lookup import is_inside
from ._step import Step, Write

Predicate = Callable[[Step], Any]

_PHASES = ("forward", "backward", "update")


def _is_zero_gradient(write: Write) -> bool:
    statistics = write.statistics if write.is_gradient else None
    return statistics is not None and statistics.min == statistics.max == 0


def _has_request(req: Req) -> Callable[[Write], bool]:
    return lambda write: write.req == req


CONDITIONS: dict[str, Callable[[Write], bool]] = {
    "nonfinite": is_nonfinite,
    "zero_gradient": _is_zero_gradient,
    **{req.value: _has_request(req) for req in Req},
}


class Breaks:
    def __init__(self) -> None:
        self.places: list[str] = []  # such as `block2.conv1:backward`
        self.conditions: list[str | Predicate] = []

    def add_places(self, places: Any) -> None:
        places = _as_list(places)
        for place in places:
            if not isinstance(place, str) or not place:
                raise ArgumentError(
                    f"A breakpoint is a name, such as 'block2.conv1:backward', not {place!r:.60}."
                )
        self.places = list(dict.fromkeys([*self.places, *places]))

    def add_conditions(self, conditions: Any) -> None:
        conditions = _as_list(conditions)
        for each in conditions:
            if not callable(each) and (not isinstance(each, str) or each not in CONDITIONS):
                raise ArgumentError(
                    "A break condition is a function of a Step, or one of "
                    f"{', '.join(CONDITIONS)}; not {each!r:.60}."
                )
        self.conditions = [*self.conditions, *conditions]

    def reason(self, step: Step, following: Step | None) -> str | None:
        """Why to pause after `step`, if there is a reason."""
        for place in self.places:
            if ends_at(place, step, following):
                return place
        for each in self.conditions:
            if isinstance(each, str) and any(map(CONDITIONS[each], step.writes)):
                return each
            if callable(each) and each(step):
                return getattr(each, "__name__", repr(each))
        return None

    def among(self, steps: Sequence[Step]) -> dict[str, list[Step]]:
        """For each place, the steps after which it pauses."""
        pairs = list(zip(steps, [*steps[1:], None], strict=False))
        return {place: [a for a, b in pairs if ends_at(place, a, b)] for place in self.places}


def ends_at(place: str, step: Step, following: Step | None) -> bool:
    """Whether `step` is the named operator, or the last in a row of those in the named block."""
    name, _, phase = place.rpartition(":")
    if phase not in _PHASES:
        name, phase = place, ""
    if phase not in ("", step.phase):
        return False
    if name in (step._title, step.name):
        return True
    if step.phase == "update" or step._vertex is None or not is_inside(step._vertex, name):
        return False
    stays = following is not None and following.phase == step.phase and following._vertex
    return not (stays and is_inside(stays, name))


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
