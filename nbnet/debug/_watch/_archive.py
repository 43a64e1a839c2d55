"""All that a history holds, whether it was watched or loaded, and what replays can tell of it."""

import array
import weakref
from collections.abc import Collection, Iterator

from ..._core import MXNetError, Spec
from ..._core.graphs import infer_outputs, typed
from ..._core.operators import Op
from .._run import Run, record
from ._finding import TrainingFinding
from ._gauges import Gauge, Measurement
from ._log import Call, Form, Stretch
from ._names import Names
from ._replay import Replay, apart
from ._shelf import Shelf
from ._table import Table

# Costs are estimated from the operators, so that what gets measured does not depend on the machine.
_AFFORDABLE_SECONDS = 4
_WORK_PER_SECOND = 1e9  # of forward, with its share of backward and of measuring
_SECONDS_PER_OPERATOR = 3e-4
_MEASURING_FACTOR = 3  # against only replaying


class Archive:
    def __init__(self, budget: float) -> None:
        self.shelf, self.table, self.names = Shelf(budget), Table(budget / 8), Names()
        self.losses = array.array("f")
        self.streams = array.array("B")  # for each iteration, which trainers stepped
        self.findings: list[TrainingFinding] = []
        self._filled_in = 0  # how many iterations there were then
        self._seconds: weakref.WeakKeyDictionary[Form, float] = weakref.WeakKeyDictionary()

    @property
    def reserved_bytes(self) -> int:
        return 5 * len(self.losses) + self.table.nbytes

    def can_rewind(self, iteration: int) -> bool:
        return self.shelf.holding(iteration) is not None and iteration not in self.shelf.gaps

    def rewind(self, iteration: int) -> Run:
        stretch = self.shelf.require(iteration)
        if (reason := self.shelf.gaps.get(iteration)) is not None:
            raise MXNetError(f"Iteration {iteration:,} cannot be rewound. {reason}")
        with apart():
            replay = Replay(stretch, self.shelf.contents(stretch), iteration)
            replay.advance_to(iteration)
            with record() as run:
                diagram = run._recorder.transcript.diagram
                for root, name in list(self.names.roots.items()):
                    diagram.name_root(root.owner(), name)
                replay.play()
        return run

    def measure(
        self, stretch: Stretch, wanted: Collection[int]
    ) -> Iterator[tuple[int, Measurement]]:
        """Put these of its iterations into the table."""
        if not (due := sorted(at for at in wanted if at not in self.shelf.gaps)):
            return iter(())
        contents, found = self.shelf.contents(stretch), []
        self.table.owners.update(contents.parameters.values())
        with apart():
            replay = Replay(stretch, contents, due[-1])
            for iteration in due:
                replay.advance_to(iteration)
                replay.play(gauge := Gauge(self.names, contents.parameters, replay.loss_scale))
                found.append((iteration, gauge.result()))
                self.table.add(*found[-1])
        self.table.thin({each.at for each in self.findings})
        return iter(found)

    def fill_in(self) -> None:
        """Measure more iterations if that is quick: all of them, or the first of each stretch."""
        stretches, table = self.shelf.stretches, self.table
        if len(self.losses) == self._filled_in or not stretches or not stretches[-1].count:
            return
        self._filled_in = len(self.losses)
        affordable = _AFFORDABLE_SECONDS / max(self._cost(stretches[-1]), _SECONDS_PER_OPERATOR)
        for most in (None, 1):
            missing = [
                [at for at in x.iterations[:most] if at not in table.rows] for x in stretches
            ]
            if sum(map(len, missing)) <= min(affordable, table.capacity - len(table.rows)):
                for stretch, iterations in zip(stretches, missing, strict=True):
                    self.measure(stretch, iterations)
                return

    def is_quick(self, stretch: Stretch) -> bool:
        """Whether it takes little time to replay it to the end."""
        seconds = (stretch.count / _MEASURING_FACTOR + 1) * self._cost(stretch)
        return seconds < _AFFORDABLE_SECONDS

    def _cost(self, stretch: Stretch) -> float:
        """The seconds that it takes to measure one of its iterations, roughly."""
        page = self.shelf.contents(stretch).page(stretch.count - 1)
        calls = (each for each in page.records if isinstance(each, Call) and each.links is not None)
        forms = [stretch.forms[each.form] for each in calls]
        for form in forms:
            if form not in self._seconds:
                works = _works(form)
                self._seconds[form] = (
                    sum(works) / _WORK_PER_SECOND + len(works) * _SECONDS_PER_OPERATOR
                )
        return sum(map(self._seconds.__getitem__, forms))


def _works(form: Form) -> list[int]:
    specs: list[Spec] = [view.spec for view in form.inputs]
    if isinstance(op := form.callee, Op):
        return [
            max((x.size for x in specs), default=0)
            if op.dynamic_shape
            else op.work(specs, infer_outputs(op, specs))
        ]
    nodes = typed(form.callee.written(), specs).nodes
    return [node.operator.work([x.spec for x in node.inputs], node.specs) for node in nodes]
