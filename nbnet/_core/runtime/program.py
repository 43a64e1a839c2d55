"""A Program: a graph with a memory plan and kernels, pushed to the engine in segments."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..backends.kernel import Kernel, Part, Place, Task, aligned
from ..backends.link import link
from ..backends.lower import can_overwrite_input, is_worth_compiling, lower
from ..ir.graph import Graph, Node, Value
from ..ir.site import Site
from ..ir.spec import Device, Req, Spec
from ..passes.memory import Instruction, plan_memory
from .array import Array
from .describe import describe_segment
from .launch import launch, run_python
from .optimize import with_fusion
from .scopes import thread
from .seeds import draw_seed
from .storage import Storage

_SEGMENT_WORK = 1 << 26  # some tens of milliseconds, so that results and Ctrl-C come promptly


class Program:
    """Computes a graph's outputs into arrays that the caller provides.

    It holds only offsets. Each call has a frame of its own: the arguments, the results, and
    storage for the temporaries. Those share one arena, unless the Program is `stepwise`: then
    every buffer is a storage and every operator a segment, so that each can be watched.
    """

    def __init__(
        self,
        graph: Graph,
        specs: Mapping[Value, Spec],
        reqs: Sequence[Req],
        device: Device,
        stepwise: bool = False,
        in_place: bool = True,
        active: Collection[Node] = (),
    ) -> None:
        self.active = active  # in a backward pass: the forward nodes that want a gradient
        if not stepwise:
            graph, specs = with_fusion(graph, specs, device)
        self.graph, self.device, self.stepwise = graph, device, stepwise
        self.plan = plan = plan_memory(
            graph, specs, reqs, lambda op: in_place and can_overwrite_input(op)
        )
        self.frame_specs = [specs[Value(node)] for node in graph.inputs]
        self.frame_specs += [specs[value] for value in graph.outputs]
        self._homes = [(base, 0) for base in range(len(self.frame_specs))]
        arena = None
        for nbytes, private in plan.temporaries:
            if stepwise or private or arena is None:
                self.frame_specs.append(Spec.of_bytes(0))
            base = len(self.frame_specs) - 1
            if not (stepwise or private):
                base = arena = base if arena is None else arena
            offset = aligned(self.frame_specs[base].nbytes)
            self._homes.append((base, offset))
            self.frame_specs[base] = Spec.of_bytes(offset + nbytes)
        self._frame_bytes = [spec.nbytes for spec in self.frame_specs]
        self._temporaries = self.frame_specs[len(graph.inputs) + len(graph.outputs) :]
        tasks = [self.task(each) for each in plan.instructions if each.computes]
        self.compiled = is_worth_compiling(tasks)
        self._kernels: dict[tuple, Kernel] = {}
        self._segments = [_Segment(self, run) for run in self._cut(plan.instructions)]

    def place(self, value: Value) -> Place:
        """Where `value` is in the frame."""
        base, offset = self._homes[self.plan.buffer_of[value]]
        spec = self.plan.specs[value]
        return Place(base, offset, None if spec == self.frame_specs[base] else spec)

    def task(self, instruction: Instruction) -> Task:
        specs = self.plan.specs
        inputs = tuple(specs[value] for value in instruction.reads)
        outputs = tuple(specs[write.value] for write in instruction.writes)
        return Task(instruction.op, inputs, outputs, device=self.device)

    def kernel(self, instruction: Instruction) -> Kernel:
        """An unrolled loop asks for the same few again and again."""
        task, reqs = self.task(instruction), [write.req for write in instruction.writes]
        key = (task.op.key, task.inputs, task.outputs, *reqs)
        if key not in self._kernels:
            self._kernels[key] = lower(task, reqs, compiled=self.compiled)
        return self._kernels[key]

    def _cut(self, instructions: Sequence[Instruction]) -> Iterator[list[Instruction]]:
        def step(instruction: Instruction) -> object:
            node = instruction.node
            return self.stepwise and (
                (node.forward, node.recomputes) if node.forward or node.recomputes else node
            )

        if not self.stepwise:
            instructions = [each for each in instructions if each.computes]
        for (_, python), run in itertools.groupby(
            instructions, lambda each: (step(each), each.op.runs_python and each.node)
        ):
            segment, work = list[Instruction](), 0
            for instruction in run:
                if work > _SEGMENT_WORK and not (self.stepwise or python):
                    yield segment
                    segment, work = [], 0
                segment.append(instruction)
                work += self.task(instruction).work
            yield segment

    def __call__(
        self,
        arguments: Sequence[Array],
        results: Sequence[Array],
        kept: Collection[Storage],
        call: int,
        site: Site,
    ) -> None:
        """Push the work. No result may overlap an argument or another result.

        If something fails, the results in `kept` keep their values, and the others have none.
        """
        frame = [*arguments, *results]
        for spec in self._temporaries:
            frame.append(Array.empty(spec, self.device))
        arrays = _ValueArrays(self, frame) if thread.scopes.observer else None
        for segment in self._segments:
            operation = None
            if arrays is not None:
                operation = describe_segment(self, segment.instructions, arrays, call, site)
            if segment.kernel is None:
                [each] = segment.instructions
                find = (_ValueArrays(self, frame) if arrays is None else arrays).__getitem__
                outputs = [find(write.value) for write in each.writes]
                run_python(each.op, list(map(find, each.reads)), outputs, operation)
                continue
            reads, writes = [frame[base].storage for base in segment.reads], []
            for base in segment.writes:
                writes.append(storage := frame[base].storage)
                if self._frame_bytes[base] < storage.nbytes:
                    reads.append(storage)
            held = kept
            if segment.mutates:
                held = [*kept, *(frame[base].storage for base in segment.mutates)]
            operands = [frame[base] for base in segment.bases]
            scalars = segment.scalars_for_call() if segment.seeds else segment.scalars
            launch(segment.kernel, operands, scalars, reads, writes, held, site, operation)


class _Segment:
    """Instructions that run as one job. It refers to the frame's arrays by position (base)."""

    def __init__(self, program: Program, instructions: list[Instruction]) -> None:
        self.instructions = instructions
        self.scalars: list[Any] = []
        self.seeds: list[int] = []  # positions in `scalars`
        self.bases: dict[int, int] = {}  # the operand that each base is
        self.reads: set[int] = set()
        self.writes: set[int] = set()
        self.mutates: set[int] = set()
        self.kernel: Kernel | None = None  # None for user code
        if not instructions[0].op.runs_python:
            parts = [self._add(program, instruction) for instruction in instructions]
            self.kernel = link([part for part in parts if part is not None], len(self.bases))

    def _add(self, program: Program, instruction: Instruction) -> Part | None:
        op = instruction.op
        inputs = [program.place(value) for value in instruction.reads]
        outputs = [program.place(write.value) for write in instruction.writes]
        self.reads.update(place.base for place in inputs)
        if not instruction.computes:
            self.writes.update(p.base for p in outputs if p.base >= len(program.graph.inputs))
            return None
        for place, write in zip(outputs, instruction.writes, strict=True):
            self.writes.add(place.base)
            if write.req is Req.ADD:
                self.reads.add(place.base)
        for index in op.mutated_inputs():
            self.mutates.add(inputs[index].base)
            self.writes.add(inputs[index].base)
        self.scalars += op.scalars
        if op.is_seeded():
            self.seeds.append(len(self.scalars))
            self.scalars.append(0)
        kernel = program.kernel(instruction)
        places = [
            place._replace(base=self.bases.setdefault(place.base, len(self.bases)))
            for place in (*inputs, *outputs)
        ]
        return Part(kernel, tuple(places))

    def scalars_for_call(self) -> list[Any]:
        scalars = list(self.scalars)
        for position in self.seeds:
            scalars[position] = draw_seed()
        return scalars


class _ValueArrays(dict[Value, Array]):
    """An Array for each value of one call. A sum of shares is one Array from first to last."""

    def __init__(self, program: Program, frame: Sequence[Array]) -> None:
        self.program, self.frame = program, frame
        self.update({value: frame[buffer] for value, buffer in program.plan.external.items()})

    def __missing__(self, value: Value) -> Array:
        plan = self.program.plan
        if value in plan.first_share:
            return self[plan.first_share[value]]
        base, offset, _ = self.program.place(value)
        holder = self.frame[base]
        array = Array(holder.storage, holder.offset + offset, plan.specs[value])
        return self.setdefault(value, array)
