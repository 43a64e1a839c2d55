"""The journal of a watched thread, which turns its calls into records.

It is on the path of every call, where plain loops and few functions count.
"""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._core import Array, Handle, Leaf, Link, Req, here, live_links, thread
from ..._core.events import BackwardPass, Invocation, next_seed
from ..._core.graphs import GraphFunction, infer_outputs
from ..._core.operators import NumpyCall, Op
from ._batches import PICKING, follow_batch, mark_batch
from ._forms import Forms, mutated_by
from ._log import FREED_LINK, Backward, Call, Form, LoggedLink
from ._names import Names
from ._objective import Objective
from ._optimizers import Optimizers, Pace
from ._pages import Finished, Pages
from ._slots import DATA_SET_BYTES, Slot, Slots
from ._updates import follow_update
from ._upkeep import Upkeep

_NUMBERS = frozenset((int, float, bool))
_new = tuple.__new__


class Scribe:
    def __init__(self, budget: float, names: Names, finished: Callable[[Finished], None]) -> None:
        self.slots, self.optimizers, self.upkeep = Slots(), Optimizers(), Upkeep()
        self._names, self._forms, self._objective = names, Forms(names), Objective()
        self.pages = Pages(budget, self.slots, self._forms, self.optimizers, finished)
        self.has_sparse_state = self._has_batches = False
        self._loss_scale = 1.0
        # Of the call or the backward pass that is under way:
        self._seeds: tuple[int, ...] = ()
        self._gave: tuple[tuple[int, ...], ...] = ()
        self._form: Form | None = None  # None if it is left out of the log
        self._inputs: list[int] = []
        self._kept: tuple[int, ...] = ()  # the destinations whose old values count
        self._backward: Backward

    # ---- Calls

    def calling(self, call: Invocation) -> None:
        pages, slots, callee = self.pages, self.slots, call.callee
        if pages.progress.has_swept and call.links is not None and self._begins_iteration(call):
            pages.turn()
        if len(slots.draft.records) > pages.most_records or slots.draft.nbytes > pages.most_bytes:
            pages.shorten()
        if self._seeds:  # an operator whose shapes depend on values has drawn by now
            has_drawn = isinstance(callee, Op) and callee.dynamic_shape and callee.is_seeded()
            self._seeds = self._seeds[-1:] * has_drawn
        self._gave, self._form, self._kept = (), None, ()
        if (callee.name in PICKING or isinstance(callee, NumpyCall)) and self._is_left_out(call):
            return
        for array in call.out:
            self._prepare_destination(array)
        numbers, places, epoch = list[int](), list[Any](), slots.epoch
        for array in call.inputs:
            storage = array.storage
            slot = storage.slot
            if (
                slot
                and slot.version == storage.version
                and slot.epoch is epoch
                and not slot.is_bulk
            ):
                number, offset = slot.number, array.offset
            else:
                is_part = array.spec.nbytes < storage.nbytes
                number, offset = slots.read(array, is_part and len(numbers) in mutated_by(callee))
            numbers.append(number)
            places += array.label, offset
        self._inputs, self._form = numbers, self._forms.of_call(call, places)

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
        if call.inputs[0].storage.nbytes <= DATA_SET_BYTES or call.callee.dynamic_shape:
            return False
        part = infer_outputs(call.callee, [array.spec for array in call.inputs])[0]
        return self.slots.is_picked_from(call.inputs[0], part)

    def _prepare_destination(self, array: Array) -> None:
        slot = self.slots.of(array.storage)
        is_model = slot.is_parameter or (array.label is not None and array.label.role != "gradient")
        if is_model or array.spec.nbytes < array.storage.nbytes:
            self._kept += self.slots.read(array, is_changed=True)[:1]

    def called(self, call: Invocation, results: Sequence[Handle]) -> None:
        slots, form = self.slots, self._form
        if self._has_batches:
            follow_batch(slots, call, results)
        if form is None:
            return
        draft, epoch, inputs, changed = slots.draft, slots.epoch, self._inputs, self._kept
        outputs, written = [], []
        for handle in results if form.view_at is None else ():
            storage = handle._array.storage
            if storage.slot is None:
                slot = storage.slot = Slot()
                slot.number, slot.epoch, slot.version = slots.next_number(), epoch, storage.version
                draft.slots[slot.number] = slot
            else:
                slot = slots.of(storage)
                written.append(storage)
            outputs.append(slot.number)
        if form.mutated:
            changed += tuple([inputs[index] for index in form.mutated])
            written += [call.inputs[index].storage for index in form.mutated]
        links = None if call.links is None else self._links(call)
        scalars = () if type(call.callee) is GraphFunction else call.callee.scalars
        if scalars and not _NUMBERS.issuperset(map(type, scalars)):
            scalars = tuple(x.item() if isinstance(x, np.generic) else x for x in scalars)
        draft.forms[form.number] = form
        fields = form.number, call.serial, scalars, self._seeds, tuple(inputs), links
        draft.records.append(_new(Call, (*fields, tuple(outputs), changed, self._gave)))
        for storage in written:  # only now, in case of an interrupt
            slots.know(storage.slot, storage)
        if links is not None and results and type(link := results[0]._link) is tuple:
            draft.entries[call.serial] = weakref.ref(link[0])
            if form.loss_layers:
                self._objective.called(form, call, results)
            for index in form.mutated:  # such as a running mean
                slots.note_state(call.inputs[index].storage, self.pages.iteration)
        else:
            follow_update(self.pages, slots, form, call, results)
        if thread.scopes.observer is not None:
            self.pages.progress.is_exact = False

    def _links(self, call: Invocation) -> tuple[LoggedLink, ...]:
        logged: list[LoggedLink] = []
        watch = self.slots.epoch.watch
        for link in call.links or ():
            if type(link) is tuple:
                logged.append((link[0].serial, link[1]))
            elif type(link) is Leaf:
                array = link.grad._array
                gradient = array.storage.slot
                if not (gradient and gradient.is_gradient and gradient.epoch.watch is watch):
                    self._meet_leaf(call, len(logged), gradient := self.slots.of(array.storage))
                logged.append((-gradient.number, array.offset))
            else:
                logged.append(None if link is None else FREED_LINK)
        return tuple(logged)

    def _logged(self, link: Link | None) -> Any:
        if type(link) is Leaf:
            return -self._gradient(link).number, link.grad._array.offset
        return (link[0].serial, link[1]) if type(link) is tuple else None

    def _meet_leaf(self, call: Invocation, index: int, gradient: Slot) -> None:
        array = call.inputs[index]
        value = self.slots.of(array.storage)
        gradient.is_gradient = gradient.follows_gradient = value.is_parameter = True
        is_symbol = isinstance(call.callee, GraphFunction) and call.site.scope is None
        in_graph = call.callee.graph.inputs[index].name if is_symbol else None
        if (name := self._names.parameter(array, in_graph)) is not None:
            self.slots.draft.parameters[gradient.number] = name
            self.upkeep.open(gradient, value, name, array)

    # ---- Backward

    def sweeping(self, backward: BackwardPass) -> None:
        pages, slots = self.pages, self.slots
        if pages.progress.has_updated:
            pages.turn()
        progress, iteration, self._gave = pages.progress, pages.iteration, ()
        progress.loss_scale = self._loss_scale
        terms = self._objective.terms(backward, self._loss_scale)
        (progress.terms if backward.fills_leaves else progress.other_terms).extend(terms)
        heads = [x._array for x in (*backward.heads, *backward.head_grads) if x is not None]
        inputs, offsets = zip(*map(slots.read, heads), strict=True)
        arrays, outputs, leaves, adds, kept = [], [], [], [], []
        for leaf, (array, req) in backward.destinations.items():
            slot, is_added_to = slots.of(array.storage), req is Req.ADD
            arrays.append(array)
            outputs.append(slot.number)
            leaves.append(
                (-slot.number, array.offset) if array is leaf.grad._array else self._logged(leaf)
            )
            adds.append(is_added_to)
            if slot.account is not None:
                slot.account.filling(array.storage.version, is_added_to, iteration)
            if is_added_to or array.offset or array.spec.nbytes < array.storage.nbytes:
                kept.append(slots.read(array, is_changed=True)[0])
            if is_added_to:
                slots.note_state(array.storage, iteration)
        form = self._forms.of_backward(here(), heads, offsets, arrays)
        slots.draft.forms[form.number] = form
        taps = [
            ((entry.serial, index), self._logged(leaf))
            for entry in backward.entries
            for index, leaf in entry.taps
        ]
        self._backward = Backward(
            form=form.number,
            inputs=inputs,
            links=tuple(map(self._logged, live_links(backward.heads))),
            weighted=tuple([each is not None for each in backward.head_grads]),
            outputs=tuple(outputs),
            leaves=tuple(leaves),
            adds=tuple(adds),
            changed=tuple(kept),
            taps=tuple(taps),
            retains_graph=bool(backward.retains_graph),
            gave=(),
        )

    def swept(self, backward: BackwardPass) -> None:
        slots, draft, progress = self.slots, self.slots.draft, self.pages.progress
        serials = {entry.serial for entry in backward.entries}
        draft.swept |= serials
        if is_whole := self.pages.has_logged(serials):
            draft.records.append(self._backward._replace(gave=self._gave))
        for array, _ in backward.destinations.values():
            storage = array.storage
            slot = storage.slot
            slot.follows_gradient = True
            if slot.account is not None:
                slot.account.version = storage.version
            if is_whole:
                slots.know(slot, storage)
        outputs, adds = self._backward.outputs, self._backward.adds
        progress.overwritten = () if True in adds else outputs
        progress.is_whole &= is_whole
        progress.has_swept, progress.has_read_gradient = True, False
        progress.cut = len(draft.records)

    # ---- The rest of what a journal is told

    def draw_seed(self) -> int:
        self._seeds += (seed := next_seed(),)
        return seed

    def python_ran(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        written = [*outputs, *(inputs[index] for index in op.state_inputs())]
        self._gave += (tuple(map(self.slots.keep, written)),)

    def updating(self, optimizer: Any, updater: Any, weight: Array | None) -> None:
        pages, key = self.pages, id(updater or optimizer)
        if key not in pages.progress.steppers:
            self.optimizers.meet(updater or optimizer)
            pages.has_optimizer, pages.progress.pace = True, Pace.of(optimizer)
            if pages.progress.has_swept:
                pages.progress.has_updated, pages.progress.steppers[key] = True, None
                if weight is None:  # as for a step that amp skips, after which no call may follow
                    pages.progress.reach(len(self.slots.draft.records))
        if weight is not None:
            self.has_sparse_state |= weight.is_sparse
            if (slot := weight.storage.slot) is not None and slot.account is not None:
                slot.account.updated_in = pages.iteration

    def scaling(self, scaler: Any, scale: float) -> None:
        self.optimizers.meet(scaler)
        self._loss_scale = scale

    def fetched(self, batch: Sequence[Array], indices: Sequence[Any]) -> None:
        self._has_batches = True
        mark_batch(self.slots, batch, indices)
