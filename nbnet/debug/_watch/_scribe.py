"""The journal of a watched thread, which turns its calls into records."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._core import CPU, Array, Handle, Leaf, Link, Req, SparseArray, here, live_links, thread
from ..._core.events import BackwardPass, Invocation, next_seed
from ..._core.graphs import GraphFunction, infer_outputs
from ..._core.operators import NumpyCall, Op
from ._forms import Forms
from ._log import FREED_LINK, Backward, Call, LoggedLink, Ref
from ._names import Names
from ._objective import Objective
from ._optimizers import Optimizers
from ._pages import Finished, Pages
from ._slots import DATA_SET_BYTES, Draft, Slot, Slots
from ._upkeep import Upkeep

_NUMBERS = frozenset((int, float, bool))
_PICKING = frozenset(("_getitem", "take", "slice", "slice_axis", "gather_nd", "_npi_take"))


class Scribe:
    def __init__(self, budget: float, names: Names, finished: Callable[[Finished], None]) -> None:
        self.slots, self.optimizers, self.upkeep = Slots(), Optimizers(), Upkeep()
        self.pages = Pages(budget, self.slots, self.optimizers, finished)
        self.has_sparse_state = False
        self._names, self._forms, self._objective = names, Forms(names), Objective()
        self._has_batches = False
        # Of the call or the backward pass that is under way:
        self._seeds: list[int] = []
        self._gave: list[tuple[int, ...]] = []
        self._inputs: list[Slot] = []
        self._refs: list[Ref] | None = None  # None if it is left out of the log
        self._versions: list[int] = []
        self._kept: list[int] = []  # the destinations whose old values count
        self._backward: Backward

    def close(self) -> None:
        """Let go of what came after the last iteration."""
        self.slots.draft = Draft()

    # ---- Calls

    def calling(self, call: Invocation) -> None:
        pages, slots, callee = self.pages, self.slots, call.callee
        if call.links is not None and pages.progress.has_swept and self._begins_iteration(call):
            pages.turn()
        pages.keep_short()
        # An operator whose shapes depend on values has run by now.
        has_drawn = isinstance(callee, Op) and callee.dynamic_shape and callee.is_seeded()
        self._seeds, self._gave = self._seeds[-1:] * has_drawn, []
        self._inputs = [slots.of(array.storage) for array in call.inputs]
        self._versions = [array.storage.version for array in call.inputs]
        self._refs = None
        if self._is_left_out(call):
            return
        self._kept = [x.number for array in call.out if (x := self._written_into(array))]
        changed = callee.mutated_inputs() if isinstance(callee, Op) else ()
        for index in changed:
            slots.read(call.inputs[index], self._inputs[index], is_changed=True)
        self._refs = list(map(slots.read, call.inputs, self._inputs))

    def _begins_iteration(self, call: Invocation) -> bool:
        progress = self.pages.progress
        if progress.has_updated or self.pages.has_optimizer:
            return progress.has_updated
        pairs = zip(call.inputs, call.links or (), strict=True)
        return progress.ends_by_hand([(x, self._gradient(y)) for x, y in pairs if type(y) is Leaf])

    def _gradient(self, leaf: Any) -> Slot:
        return self.slots.of(leaf.grad._array.storage)

    def _is_left_out(self, call: Invocation) -> bool:
        """What only picks from a data set is not worth a copy of that. Its result is given."""
        if call.out or (call.links is not None and any(call.links)):
            return False
        if isinstance(call.callee, NumpyCall):  # no file could say which function it calls
            return True
        if call.callee.name not in _PICKING or call.callee.dynamic_shape:
            return False
        source = call.inputs[0]
        if source.label is not None or source.spec.nbytes <= DATA_SET_BYTES:
            return False
        part = infer_outputs(call.callee, [array.spec for array in call.inputs])[0]
        return self.slots.is_picked_from(self._inputs[0], part)

    def _written_into(self, array: Array) -> Slot | None:
        """The slot of a destination, which is in the log now, if its old values count."""
        slot = self.slots.of(array.storage)
        is_model = slot.is_parameter or (array.label is not None and array.label.role != "gradient")
        if array.spec.nbytes == array.storage.nbytes and not is_model:
            return None
        self.slots.read(array, slot, is_changed=True)
        return slot

    def called(self, call: Invocation, results: Sequence[Handle]) -> None:
        slots, draft, arrays = self.slots, self.slots.draft, [each._array for each in results]
        outputs = [slots.of(array.storage) for array in arrays]
        if self._has_batches:
            self._follow_batch(call, arrays, outputs)
        if (refs := self._refs) is None:
            return
        form = self._forms.of(call.callee, call.site, call.device, call.inputs, call.out)
        mutated = [
            (array, slot)
            for array, slot, version, ref in zip(call.inputs, self._inputs, self._versions, refs)  # noqa: B905
            if array.storage.version != version and ref[0] == slot.number
        ]
        links = None if call.links is None else tuple(self._links(call))
        scalars = getattr(call.callee, "scalars", ())
        if not _NUMBERS.issuperset(map(type, scalars)):
            scalars = tuple(x.item() if isinstance(x, np.generic) else x for x in scalars)
        places = tuple([(x.number, array.offset) for x, array in zip(outputs, arrays, strict=True)])
        changed = (*self._kept, *[slot.number for _, slot in mutated])
        draft.forms[form.number] = form
        draft.records.append(
            Call(
                *(form.number, call.serial, scalars, tuple(self._seeds), tuple(refs), links),
                *(places, changed, call.view_at, tuple(self._gave)),
            )
        )
        written = [] if call.view_at is not None else list(zip(arrays, outputs, strict=True))
        for array, slot in (*written, *mutated):
            slots.know(slot, array.storage)
        if links is None:
            self._follow_update(call, form.phase, written, mutated)
        elif results and type(link := results[0]._link) is tuple:
            draft.entries[call.serial] = weakref.ref(link[0])
            self._objective.called(form, call, results)
        for _, slot in mutated if links is not None and not call.out else ():
            slots.note_state(slot, self.pages.iteration)  # such as a running mean
        self.pages.progress.is_exact &= thread.scopes.observer is None

    def _links(self, call: Invocation) -> list[LoggedLink]:
        assert call.links is not None
        for index, link in enumerate(call.links):
            if type(link) is Leaf:
                gradient = self._gradient(link)
                if not gradient.is_gradient:
                    self._meet_leaf(call, index, gradient)
                if gradient.name is not None:
                    self.slots.draft.parameters[gradient.number] = gradient.name
        return list(map(self._logged, call.links))

    def _logged(self, link: Link | None) -> LoggedLink:
        if type(link) is Leaf:
            return -self._gradient(link).number, link.grad._array.offset
        if type(link) is tuple:
            return link[0].serial, link[1]
        return None if link is None else FREED_LINK

    def _meet_leaf(self, call: Invocation, index: int, gradient: Slot) -> None:
        array, value = call.inputs[index], self._inputs[index]
        is_symbol = isinstance(call.callee, GraphFunction) and call.site.scope is None
        in_graph = call.callee.graph.inputs[index].name if is_symbol else None
        gradient.name = self._names.parameter(array, in_graph)
        gradient.is_gradient = gradient.follows_gradient = value.is_parameter = True
        self.upkeep.open(gradient, value, array.label is not None)

    def _follow_update(
        self,
        call: Invocation,
        phase: str,
        written: list[tuple[Array, Slot]],
        mutated: list[tuple[Array, Slot]],
    ) -> None:
        """See what an unrecorded call does to the model, its gradients and its optimizer."""
        pages, progress, follows = self.pages, self.pages.progress, False
        for slot in self._inputs:
            follows |= slot.follows_gradient
            if slot.is_gradient:
                progress.has_read_gradient = True
                self.upkeep.read(slot)
        for _, slot in () if call.out else written:
            slot.follows_gradient = follows
        is_optimizer, moves = phase == "update", False
        for array, slot in (*written, *mutated) if call.out else mutated:
            if slot.is_gradient:
                if slot in self._inputs and 0 not in getattr(call.callee, "scalars", ()):
                    self.upkeep.holds_sum(slot, array.storage.version)  # as when it is clipped
                progress.cut = len(self.slots.draft.records) * progress.has_swept
                continue
            is_by_hand = slot.is_parameter and not pages.has_optimizer
            is_state = not call.out and call.callee.name != "_setitem"
            if is_optimizer or follows or is_by_hand or array.label is not None or is_state:
                self.slots.note_state(slot, pages.iteration)
                moves |= is_optimizer or follows or is_by_hand or array.label is not None
            if slot.is_parameter:
                self.upkeep.updated(array.storage)
                if progress.has_swept and is_by_hand and not progress.has_updated:
                    progress.has_updated, progress.steppers[slot.number] = True, None
        if moves and progress.has_swept:
            progress.reach(len(self.slots.draft.records))

    # ---- Backward

    def sweeping(self, backward: BackwardPass) -> None:
        pages, slots = self.pages, self.slots
        if pages.progress.has_updated:
            pages.turn()
        progress, self._gave = pages.progress, []
        terms = self._objective.terms(backward)
        (progress.terms if backward.fills_leaves else progress.other_terms).extend(terms)
        heads = [x._array for x in (*backward.heads, *backward.head_grads) if x is not None]
        arrays = [array for array, _ in backward.destinations.values()]
        adds = [req is Req.ADD for _, req in backward.destinations.values()]
        places, kept = [], []
        for array, is_added_to in zip(arrays, adds, strict=True):
            slot = slots.of(array.storage)
            places.append((slot.number, array.offset))
            self.upkeep.filling(slot, array.storage.version, is_added_to, pages.iteration)
            if is_added_to or array.spec.nbytes < array.storage.nbytes:
                kept.append(slots.read(array, slot, is_changed=True)[0])
            if is_added_to:
                slots.note_state(slot, pages.iteration)
        form = self._forms.of(None, here(), CPU, heads, arrays)
        slots.draft.forms[form.number] = form
        taps: Any = [
            ((entry.serial, index), self._logged(leaf))
            for entry in backward.entries
            for index, leaf in entry.taps
        ]
        self._backward = Backward(
            form=form.number,
            inputs=tuple([slots.read(array, slots.of(array.storage)) for array in heads]),
            links=tuple(map(self._logged, live_links(backward.heads))),
            weighted=tuple(each is not None for each in backward.head_grads),
            outputs=tuple(places),
            leaves=tuple(map(self._logged, backward.destinations)),  # type: ignore[arg-type]
            adds=tuple(adds),
            changed=tuple(kept),
            taps=tuple(taps),
            retains_graph=bool(backward.retains_graph),
            gave=(),
        )

    def swept(self, backward: BackwardPass) -> None:
        slots, draft, progress = self.slots, self.slots.draft, self.pages.progress
        serials = [entry.serial for entry in backward.entries]
        draft.swept.update(serials)
        if is_whole := self.pages.has_logged(serials):
            draft.records.append(self._backward._replace(gave=tuple(self._gave)))
        progress.overwritten = set()
        for array, req in backward.destinations.values():
            slot = slots.of(array.storage)
            slot.follows_gradient = True
            self.upkeep.holds_sum(slot, array.storage.version)
            if is_whole:
                slots.know(slot, array.storage)
            if req is not Req.ADD:
                progress.overwritten.add(slot)
        progress.is_whole &= is_whole
        progress.has_swept, progress.has_read_gradient = True, False
        progress.reach(len(draft.records))

    # ---- The rest of what a journal is told

    def draw_seed(self) -> int:
        self._seeds.append(seed := next_seed())
        return seed

    def python_ran(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        written = [*outputs, *(inputs[index] for index in op.state_inputs())]
        self._gave.append(tuple(map(self.slots.keep, written)))

    def updating(self, optimizer: Any, updater: Any, weight: Array | None) -> None:
        progress, key = self.pages.progress, self.optimizers.meet(optimizer, updater)
        self.pages.has_optimizer = True
        if weight is not None:
            self.has_sparse_state |= isinstance(weight, SparseArray)
            self.upkeep.updated(weight.storage)
        if progress.has_swept:
            progress.has_updated, progress.steppers[key] = True, None

    def fetched(self, batch: Sequence[Array], indices: Sequence[Any]) -> None:
        if len(indices) and all(isinstance(each, int | np.integer) for each in indices):
            self._has_batches, numbers = True, tuple(map(int, indices))
            for array in batch:
                if array.spec.shape[:1] == (len(numbers),):
                    self.slots.of(array.storage).indices = numbers

    def _follow_batch(self, call: Invocation, arrays: list[Array], outputs: list[Slot]) -> None:
        """Rows keep their indices while they are prepared, up to the first recorded call."""
        for array, slot in zip(call.inputs, self._inputs, strict=True):
            if slot.indices is None:
                continue
            row = max(array.storage.nbytes // len(slot.indices), 1)
            indices = slot.indices[array.offset // row : (array.offset + array.spec.nbytes) // row]
            if call.links is not None:
                self.slots.draft.indices[indices] = None
            elif arrays and call.view_at is None and call.callee.name not in _PICKING:
                is_whole = arrays[0].spec.nbytes == arrays[0].storage.nbytes
                if is_whole and arrays[0].spec.shape[:1] == (len(indices),):
                    outputs[0].indices = indices
