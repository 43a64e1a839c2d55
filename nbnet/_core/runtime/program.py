"""A Program: a memory plan with its sizes and kernels, pushed to the engine in segments."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ..backends.kernel import WEIGHT, Kernel, Part, Place, Task, aligned
from ..backends.link import link
from ..backends.lower import is_worth_compiling, lower
from ..ir.binding import NO_SIZES, Binding
from ..ir.graph import Node, Value
from ..ir.site import Site
from ..ir.size import Size
from ..ir.spec import Device, Req, Spec
from ..passes.memory import MemoryPlan
from .array import Array
from .describe import Watched
from .launch import launch, run_python
from .packed import MOST_BYTES, packed
from .scopes import thread
from .seeds import draw_seed
from .storage import Storage

_SEGMENT_WORK = 1 << 26  # some tens of milliseconds, so that results and Ctrl-C come promptly


class Schedule:
    """All of a Program that is the same for any sizes.

    Each call has a frame: the arguments, the results, and storage for the temporaries. Those
    share one arena, unless it is `stepwise`: then every buffer is a storage and every operator a
    segment, so that each can be watched. If it `predicts`, the frame ends with each layer's weight
    again, which may be packed.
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
        graph = plan.graph
        self.given = [node.specs[0] for node in graph.inputs] + [v.spec for v in graph.outputs]
        self.bases = list(range(len(self.given)))  # for each buffer, its array in the frame
        arena, self.frame_size = None, len(self.given)
        for temporary in plan.temporaries:
            is_apart = stepwise or temporary.private
            if is_apart or arena is None:
                arena = arena if is_apart else self.frame_size
                self.frame_size += 1
            self.bases.append(self.frame_size - 1 if is_apart or arena is None else arena)
        # Layers repeat, so there are far fewer tasks than instructions.
        self.tasks: list[tuple[Task, list[Req]]] = []
        self.instructions = [each for each in plan.instructions if stepwise or each.computes]
        self.weights = self._steady_weights() if predicts and not stepwise else {}
        numbers: dict[tuple, int] = {}
        self.task_numbers = [self._number(i, numbers) for i in range(len(self.instructions))]
        self._cuts: dict[int, list[_Segment]] = {}

    def _steady_weights(self) -> dict[int, tuple[int, int]]:
        """For each instruction whose weight is an argument: that argument, and a new base."""
        plan, found = self.plan, dict[int, tuple[int, int]]()
        changed = {plan.buffer_of.get(value) for value in plan.graph.mutated()}
        for index, each in enumerate(self.instructions):
            if not (each.computes and each.op.has_weight):
                continue
            buffer, spec = plan.buffer_of[each.reads[WEIGHT]], each.reads[WEIGHT].spec
            if (
                buffer < len(plan.graph.inputs)
                and buffer not in changed
                and spec == self.given[buffer]
            ):
                found[index] = buffer, self.frame_size + len(found)
        return found

    def _number(self, index: int, numbers: dict[tuple, int]) -> int | None:
        instruction, steady = self.instructions[index], index in self.weights
        if not instruction.computes or instruction.op.runs_python:
            return None
        inputs = tuple([node.specs[output] for node, output in instruction.reads])
        outputs = tuple([write.value.spec for write in instruction.writes])
        reqs = [write.req for write in instruction.writes]
        key = (instruction.op.key, inputs, outputs, steady, *reqs)
        number = numbers.setdefault(key, len(numbers))
        if number == len(self.tasks):
            self.tasks.append(
                (Task(instruction.op, inputs, outputs, False, self.device, steady), reqs)
            )
        return number

    def segments(self, kernels: Sequence[Kernel]) -> list["_Segment"]:
        """They are cut again only when the work has doubled or halved."""
        works = [0 if n is None else kernels[n].work for n in self.task_numbers]
        scale = (sum(works) // _SEGMENT_WORK).bit_length()
        if scale not in self._cuts:
            self._cuts[scale] = [_Segment(self, run) for run in self._cut(works)]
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


class _Segment:
    """Instructions that run as one job. It refers to the frame's arrays by position (base)."""

    def __init__(self, schedule: Schedule, run: Sequence[int]) -> None:
        self.instructions = [schedule.instructions[index] for index in run]
        self.runs_python = self.instructions[0].op.runs_python
        self.scalars: list[Any] = []
        self.seeds: list[int] = []  # positions in `scalars`
        self.bases: dict[int, int] = {}  # the operand that each base is
        self.reads: set[int] = set()
        self.writes: set[int] = set()
        self.mutates: set[int] = set()
        self._steps: list[tuple[int, list[int]]] = []  # a task, and the numbers of its places
        self._places: list[Place] = []
        self._spots: dict[tuple[int, Spec], int] = {}  # by buffer and spec
        self._moving: list[tuple[int, int, Spec]] = []  # the places that depend on sizes
        for index in () if self.runs_python else run:
            self._add(schedule, index)

    def _add(self, schedule: Schedule, index: int) -> None:
        instruction, task = schedule.instructions[index], schedule.task_numbers[index]
        op, buffer_of, bases = instruction.op, schedule.plan.buffer_of, schedule.bases
        written = [write.value for write in instruction.writes]
        inputs = [bases[buffer_of[value]] for value in instruction.reads]
        outputs = [bases[buffer_of[value]] for value in written]
        self.reads.update(inputs)
        if task is None:
            self.writes.update(b for b in outputs if b >= len(schedule.plan.graph.inputs))
            return
        changed = [inputs[each] for each in op.mutated_inputs()]
        self.mutates.update(changed)
        self.writes.update(outputs, changed)
        for base, write in zip(outputs, instruction.writes, strict=True):
            if write.req is Req.ADD:
                self.reads.add(base)
        self.scalars += op.scalars
        if op.is_seeded():
            self.seeds.append(len(self.scalars))
            self.scalars.append(0)
        spots = [self._spot(schedule, value) for value in (*instruction.reads, *written)]
        if index in schedule.weights:
            self.reads.add(base := schedule.weights[index][1])
            spots[WEIGHT] = len(self._places)
            self._places.append(Place(self.bases.setdefault(base, len(self.bases))))
        self._steps.append((task, spots))

    def _spot(self, schedule: Schedule, value: Value) -> int:
        key = buffer, spec = schedule.plan.buffer_of[value], value.spec
        if key not in self._spots:
            self._spots[key] = number = len(self._places)
            self._places.append(
                Place(self.bases.setdefault(schedule.bases[buffer], len(self.bases)))
            )
            if buffer >= len(schedule.given) or spec != schedule.given[buffer]:
                self._moving.append((number, buffer, spec))
        return self._spots[key]

    def kernel(self, kernels: Sequence[Kernel], offsets: Sequence[int], binding: Binding) -> Kernel:
        places, new = list(self._places), tuple.__new__
        for number, buffer, spec in self._moving:
            places[number] = new(Place, (places[number][0], offsets[buffer], binding[spec]))
        place = places.__getitem__
        parts = [
            new(Part, (kernels[task], tuple(map(place, spots)))) for task, spots in self._steps
        ]
        return link(parts, len(self.bases))


class Program:
    """Computes a graph's outputs into arrays that the caller provides. It holds only offsets."""

    def __init__(self, schedule: Schedule, binding: Binding = NO_SIZES) -> None:
        self.schedule, self.binding = schedule, binding
        given = [binding[spec] for spec in schedule.given]
        sizes = {spec: spec.nbytes for spec in set(given)}
        self._frame_bytes = [sizes[spec] for spec in given]
        self._frame_bytes += [0] * (schedule.frame_size - len(given))
        self._offsets = [0] * len(given)
        for temporary in schedule.plan.temporaries:
            base = schedule.bases[len(self._offsets)]
            self._offsets.append(offset := aligned(self._frame_bytes[base]))
            self._frame_bytes[base] = offset + max([binding[need] for need in temporary.needs])
        self.results = [(x, sizes[x]) for x in given[len(schedule.plan.graph.inputs) :]]
        self._temporaries = [Spec.of_bytes(count) for count in self._frame_bytes[len(given) :]]
        tasks = [binding[task] for task, _ in schedule.tasks]
        if sum(sizes[given[buffer]] for buffer, _ in schedule.weights.values()) > MOST_BYTES:
            tasks = [task._replace(steady=False) for task in tasks]
        compiled = is_worth_compiling(tasks[n] for n in schedule.task_numbers if n is not None)
        kernels = [
            lower(task, reqs, compiled=compiled)
            for task, (_, reqs) in zip(tasks, schedule.tasks, strict=True)
        ]
        self._weights = [
            (buffer, kernels[schedule.task_numbers[index] or 0].packing)
            for index, (buffer, _) in schedule.weights.items()
        ]
        self._jobs = [
            (
                segment,
                None if segment.runs_python else segment.kernel(kernels, self._offsets, binding),
                [binding[x] if type(x) is Size else x for x in segment.scalars],
            )
            for segment in schedule.segments(kernels)
        ]

    def __call__(
        self,
        arguments: Sequence[Array],
        results: Sequence[Array],
        kept: Collection[Storage],
        call: int,
        site: Site,
        after: Sequence[Storage] = (),
    ) -> None:
        """Push the work. No result may overlap an argument or another result.

        If something fails, the results in `kept` keep their values, and the others have none.
        It waits for `after` as for an argument, and fails with it.
        """
        schedule, frame = self.schedule, [*arguments, *results]
        for spec in self._temporaries:
            frame.append(Array.empty(spec, schedule.device))
        for base, packing in self._weights:
            frame.append(frame[base] if packing is None else packed(frame[base], packing, site))
        watched = None
        if thread.scopes.observer is not None:
            arrays = _ValueArrays(self, frame)
            watched = Watched(schedule.plan, schedule.stepwise, schedule.active, arrays, call, site)
        for segment, kernel, scalars in self._jobs:
            operation = watched and watched.describe(segment.instructions, self.binding)
            if kernel is None:
                [each] = segment.instructions
                find = (watched.arrays if watched else _ValueArrays(self, frame)).__getitem__
                outputs = [find(write.value) for write in each.writes]
                run_python(self.binding[each.op], list(map(find, each.reads)), outputs, operation)
                continue
            reads, writes = [frame[base].storage for base in segment.reads], []
            reads += after
            for base in segment.writes:
                writes.append(storage := frame[base].storage)
                if self._frame_bytes[base] < storage.nbytes:
                    reads.append(storage)
            held = kept
            if segment.mutates:
                held = [*kept, *(frame[base].storage for base in segment.mutates)]
            if segment.seeds:
                scalars = list(scalars)
                for position in segment.seeds:
                    scalars[position] = draw_seed()
            operands = [frame[base] for base in segment.bases]
            launch(kernel, operands, scalars, reads, writes, held, site, operation)

    def array_of(self, value: Value, frame: Sequence[Array]) -> Array:
        buffer = self.schedule.plan.buffer_of[value]
        holder = frame[self.schedule.bases[buffer]]
        return Array(
            holder.storage, holder.offset + self._offsets[buffer], self.binding[value.spec]
        )


class _ValueArrays(dict[Value, Array]):
    """An Array for each value of one call. A sum of shares is one Array from first to last."""

    def __init__(self, program: Program, frame: Sequence[Array]) -> None:
        self.program, self.frame, self.plan = program, frame, program.schedule.plan
        self.update({value: frame[buffer] for value, buffer in self.plan.external.items()})

    def __missing__(self, value: Value) -> Array:
        if value in self.plan.first_share:
            return self[self.plan.first_share[value]]
        return self.setdefault(value, self.program.array_of(value, self.frame))
