"""A Schedule: a memory plan as tasks and segments, which are the same for any sizes."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..backends.kernel import WEIGHT, Kernel, Part, Place
from ..backends.link import link
from ..ir.graph import Node
from ..ir.op import Op
from ..ir.spec import Device, Req, Spec
from ..passes.memory import Instruction, MemoryPlan

_SEGMENT_WORK = 1 << 28  # some tens of milliseconds, so that results and Ctrl-C come promptly
_ADD = Req.ADD  # looking a member up costs as much as a call
_new = tuple.__new__  # a named tuple's own constructor is Python, and takes twice as long

Spot = tuple[int, int]  # where a value is: its buffer, and the number of its spec


class Form(NamedTuple):
    """A task, with numbers for its specs, and the requests of its outputs."""

    op: Op
    inputs: Sequence[int]
    outputs: Sequence[int]
    reqs: Sequence[Req]
    steady: bool


class Schedule:
    """All of a Program that is the same for any sizes.

    Each call has a frame: the arguments, the results, and storage for the temporaries. Those
    share one arena, unless it is `stepwise`: then every buffer is a storage and every operator a
    segment, so that each can be watched. If it `predicts`, the frame ends with each layer's weight
    again, which may be packed.

    Layers repeat, so there are few different `specs` and `forms`. All else refers to them by
    number, and new sizes have to be put into those alone.
    """

    def __init__(
        self,
        plan: MemoryPlan,
        device: Device,
        stepwise: bool,
        active: Collection[Node] = (),
        predicts: bool = False,
    ) -> None:
        self.plan, self.device, self.stepwise = plan, device, stepwise
        self.active = active  # in a backward pass: the forward nodes that want a gradient
        graph, numbers = plan.graph, dict[Spec, int]()
        given = [node.specs[0] for node in graph.inputs] + [v.spec for v in graph.outputs]
        self.given = [numbers.setdefault(spec, len(numbers)) for spec in given]
        self._spot_of = {
            value: (buffer, numbers.setdefault(value.spec, len(numbers)))
            for value, buffer in plan.buffer_of.items()
        }
        self.specs = list(numbers)
        self.whole = set(enumerate(self.given))  # the spots that are all of an array in the frame
        self.bases = list(range(len(given)))  # for each buffer, its array in the frame
        arena, self.frame_size = None, len(given)
        for temporary in plan.temporaries:
            is_apart = stepwise or temporary.private
            if is_apart or arena is None:
                arena = arena if is_apart else self.frame_size
                self.frame_size += 1
            self.bases.append(self.frame_size - 1 if is_apart or arena is None else arena)
        self.instructions = [each for each in plan.instructions if stepwise or each.computes]
        self._steady = self._unchanged_arguments() if predicts and not stepwise else set()
        self.weights: list[tuple[int, int]] = []  # each an argument, and the form that reads it
        self.forms: list[Form] = []
        self._form_numbers: dict[tuple, int] = {}
        # For each instruction: its form if it has a kernel, and the spots that it reads and writes.
        self.steps = list(map(self._step, self.instructions))
        self._cuts: dict[int, list[Segment]] = {}

    def _unchanged_arguments(self) -> set[Spot]:
        graph, buffer_of = self.plan.graph, self.plan.buffer_of
        changed = {buffer_of.get(value) for value in graph.mutated()}
        return {(i, self.given[i]) for i in range(len(graph.inputs)) if i not in changed}

    def _step(self, instruction: Instruction) -> tuple[int | None, list[Spot], list[Spot]]:
        _, op, values, written = instruction
        reads, inputs, writes, outputs, reqs = [], [], [], [], []
        for value in values:
            reads.append(spot := self._spot_of[value])
            inputs.append(spot[1])
        for value, req, _ in written:
            writes.append(spot := self._spot_of[value])
            outputs.append(spot[1])
            reqs.append(req)
        if op.runs_python or (self.stepwise and not instruction.computes):
            return None, reads, writes
        steady = op.has_weight and reads[WEIGHT] in self._steady
        key = (op.key, steady, *inputs, *reqs, *outputs)
        if (number := self._form_numbers.setdefault(key, len(self.forms))) == len(self.forms):
            self.forms.append(Form(op, inputs, outputs, reqs, steady))
        if steady:  # it gets a buffer of its own, for the packed copy
            argument, spec = reads[WEIGHT]
            reads[WEIGHT] = len(self.bases), spec
            self.whole.add(reads[WEIGHT])
            self.bases.append(self.frame_size + len(self.weights))
            self.weights.append((argument, number))
        return number, reads, writes

    def segments(self, kernels: Sequence[Kernel]) -> list["Segment"]:
        """They are cut again only when the work has doubled or halved."""
        works = [0 if n is None else kernels[n].work for n, _, _ in self.steps]
        scale = (sum(works) // _SEGMENT_WORK).bit_length()
        if scale not in self._cuts:
            self._cuts[scale] = [Segment(self, run) for run in self._cut(works)]
        return self._cuts[scale]

    def _cut(self, works: Sequence[int]) -> Iterator[list[int]]:
        def step(index: int) -> tuple[object, object]:
            node, op = self.instructions[index][:2]
            whole = (node.forward, node.recomputes) if node.forward or node.recomputes else node
            return self.stepwise and whole, op.runs_python and node

        for (_, python), run in itertools.groupby(range(len(works)), step):
            segment, work = list[int](), 0
            for index in run:
                if work > _SEGMENT_WORK and not (self.stepwise or python):
                    yield segment
                    segment, work = [], 0
                segment.append(index)
                work += works[index]
            yield segment


class Segment:
    """Instructions that run as one job. It refers to the frame's arrays by position (base)."""

    def __init__(self, schedule: Schedule, run: Sequence[int]) -> None:
        self.instructions = [schedule.instructions[index] for index in run]
        self.runs_python = self.instructions[0].op.runs_python
        self.scalars: list[Any] = []
        self.seeds: list[int] = []  # positions in `scalars`
        self._steps: list[tuple[int, list[Spot]]] = []  # a form, and its operands
        read, written, mutated = set[Spot](), set[Spot](), set[Spot]()
        for index in () if self.runs_python else run:
            op, (form, reads, writes) = schedule.instructions[index].op, schedule.steps[index]
            read.update(reads)
            if form is None:
                written.update(x for x in writes if x[0] >= len(schedule.plan.graph.inputs))
                continue
            written.update(writes)
            for position in op.mutated_inputs():
                mutated.add(reads[position])
            if _ADD in (reqs := schedule.forms[form].reqs):
                read.update(x for x, req in zip(writes, reqs, strict=True) if req is _ADD)
            self.scalars += op.scalars
            if op.is_seeded():
                self.seeds.append(len(self.scalars))
                self.scalars.append(0)
            self._steps.append((form, reads + writes))
        self.reads, self.writes, self.mutates = (
            {schedule.bases[buffer] for buffer, _ in spots}
            for spots in (read, written | mutated, mutated)
        )
        # A weight that has failed must not go unnoticed behind its packed copy.
        packed = (base - schedule.frame_size for base in self.reads if base >= schedule.frame_size)
        self.reads |= {schedule.weights[index][0] for index in packed}
        self._find_places(schedule)

    def _find_places(self, schedule: Schedule) -> None:
        self.bases: dict[int, int] = {}  # the operand that each base is
        self._whole: dict[Spot, Place] = {}
        self._moving: list[tuple[Spot, int]] = []  # what depends on sizes, and its operand
        for spot in dict.fromkeys([spot for _, spots in self._steps for spot in spots]):
            operand = self.bases.setdefault(schedule.bases[spot[0]], len(self.bases))
            if spot in schedule.whole:
                self._whole[spot] = _new(Place, (operand, 0, None))
            else:
                self._moving.append((spot, operand))

    def kernel(
        self, kernels: Sequence[Kernel], offsets: Sequence[int], specs: Sequence[Spec]
    ) -> Kernel:
        """Given the kernel of each form, the offset of each buffer, and the specs with sizes."""
        places = self._whole.copy()
        for spot, operand in self._moving:
            places[spot] = _new(Place, (operand, offsets[spot[0]], specs[spot[1]]))
        place = places.__getitem__
        parts = [
            _new(Part, (kernels[form], tuple(map(place, spots)))) for form, spots in self._steps
        ]
        return link(parts, len(self.bases))
