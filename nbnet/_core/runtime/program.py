"""A Program: a Schedule with its sizes and kernels, pushed to the engine in segments."""

from collections.abc import Collection, Sequence

from ..backends.kernel import Kernel, Task, aligned
from ..backends.lower import is_worth_compiling, lower
from ..ir.binding import NO_SIZES, Binding
from ..ir.graph import Value
from ..ir.site import Site
from ..ir.size import Size
from ..ir.spec import Spec
from .array import Array
from .describe import Watched
from .launch import launch, run_python
from .packed import MOST_BYTES, packed
from .schedule import Schedule
from .scopes import thread
from .seeds import draw_seed
from .storage import Storage


class Program:
    """Computes a graph's outputs into arrays that the caller provides. It holds only offsets."""

    def __init__(self, schedule: Schedule, binding: Binding = NO_SIZES) -> None:
        self.schedule, self.binding = schedule, binding
        specs = [binding[spec] for spec in schedule.specs]
        nbytes, given = [spec.nbytes for spec in specs], schedule.given
        self.results = [(specs[n], nbytes[n]) for n in given[len(schedule.plan.graph.inputs) :]]
        self._frame_bytes = [nbytes[n] for n in given] + [0] * (schedule.frame_size - len(given))
        self._offsets = [0] * len(given)
        for temporary in schedule.plan.temporaries:
            base = schedule.bases[len(self._offsets)]
            self._offsets.append(offset := aligned(self._frame_bytes[base]))
            self._frame_bytes[base] = offset + max([binding[need] for need in temporary.needs])
        self._temporaries = [Spec.of_bytes(count) for count in self._frame_bytes[len(given) :]]
        kernels = self._kernels(specs, packs=True)
        packings = [kernels[form].packing for _, form in schedule.weights]
        if sum(each.scratch for each in packings if each) > MOST_BYTES:
            kernels = self._kernels(specs, packs=False)
        self._weights = [(argument, kernels[form].packing) for argument, form in schedule.weights]
        self._jobs = [
            (
                segment,
                None if segment.runs_python else segment.kernel(kernels, self._offsets, specs),
                [binding[x] if type(x) is Size else x for x in segment.scalars],
            )
            for segment in schedule.segments(kernels)
        ]

    def _kernels(self, specs: Sequence[Spec], packs: bool) -> list[Kernel]:
        """One for each of the schedule's forms."""
        schedule, spec, tasks = self.schedule, specs.__getitem__, []
        for op, inputs, outputs, _, steady in schedule.forms:
            operands = tuple(map(spec, inputs)), tuple(map(spec, outputs))
            tasks.append(
                Task(self.binding[op], *operands, False, schedule.device, steady and packs)
            )
        compiled = is_worth_compiling(tasks[n] for n, _, _ in schedule.steps if n is not None)
        return [
            lower(task, form.reqs, compiled=compiled)
            for task, form in zip(tasks, schedule.forms, strict=True)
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
