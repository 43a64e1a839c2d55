"""Making the calls of a stretch again, on arrays of its own. No code of the user's runs."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from ..._core import (
    BYTE,
    CPU,
    NOWHERE,
    Array,
    Device,
    FormatError,
    Handle,
    Leaf,
    Link,
    Req,
    Site,
    Spec,
    Storage,
    backward,
    changed,
    invoke,
    thread,
)
from ..._core.events import (
    FREED,
    UNATTACHED,
    BackwardPass,
    Invocation,
    deliver,
    new_storage,
    notice,
)
from ..._core.graphs import GraphFunction, Node, node_by_node, single_node_graph, sized
from ..._core.operators import Op, Together
from ._log import FREED_LINK, Backward, Call, Contents, Form, Given, Record, Stretch, View


def apart() -> changed:
    """For calls that are none of the user's, whatever is in force on the thread."""
    modes = {"recording": False, "phase": "forward", "np_array": False, "np_shape": False}
    listeners = {"observer": None, "journal": None, "block": None, "dry_run": None}
    return changed(**modes, **listeners, history=deque(maxlen=8))


class Probe(Protocol):
    """Sees each operator of a replay, also those of graphs."""

    def taking(self, link: tuple[int, int], parameter: Array) -> None: ...

    def computed(
        self, op: Op, site: Site, name: str | None, inputs: Sequence[Handle], output: Handle
    ) -> None: ...

    def sweeping(self, heads: Sequence[Handle]) -> dict[Leaf, tuple[Array, Req]]:
        """More gradients to compute."""

    def swept(self, gradients: dict[tuple[int, int], Array]) -> None: ...


class Replay:
    """To be used within `apart`. The slots in `kept` stay to the end, and others while needed."""

    def __init__(
        self, stretch: Stretch, contents: Contents, last: int, kept: Collection[int] = ()
    ) -> None:
        self.iteration = stretch.first  # which is played next
        self.storages: dict[int, Storage] = {}
        self._forms, self._values = stretch.forms, contents.values
        self._pages = deque(map(contents.page, range(last + 1 - stretch.first)))
        self._links: dict[int, list[Link | None]] = {}  # of the outputs of each call
        self._leaves: dict[tuple[int, int], Leaf] = {}
        self._seeds: Iterator[int] = iter(())
        self._gave: Iterator[Sequence[int]] = iter(())
        records = [record for page in self._pages for record in page.records]
        self._position = 0
        self._last_use = {key: at for at, record in enumerate(records) for key in _uses(record)}
        self._last_use.update(dict.fromkeys(kept, len(records)))
        self._highest_output: dict[int, int] = {}  # of each call, that another takes
        for link in (x for each in records if isinstance(each, Call) for x in each.links or ()):
            if link is not None and link[1] > self._highest_output.get(link[0], 0):
                self._highest_output[link[0]] = link[1]

    @property
    def loss_scale(self) -> float:
        """Of the iteration that is played next."""
        return self._pages[0].loss_scale

    def advance_to(self, iteration: int) -> None:
        while self.iteration < iteration:
            self.play()

    def play(self, probe: Probe | None = None) -> None:
        with changed(journal=self, recording=False, training=False, phase="forward"):
            for record in (page := self._pages.popleft()).records:
                if isinstance(record, Given):
                    self.storages[record.slot] = self.value(record.value, Device(*record[2:]))
                elif isinstance(record, Call):
                    self._call(record, self._forms[record.form], probe)
                else:
                    notice("loss_scale", NOWHERE, scale=page.loss_scale)
                    self._backward(record, self._forms[record.form], probe)
                for key in _uses(record):
                    if self._last_use[key] == self._position:
                        self.storages.pop(key, None)
                        self._links.pop(-key, None)
                self._position += 1
        self.iteration += 1

    def value(self, number: int, device: Device) -> Storage:
        return Array.copy_of(self._values[number], BYTE, device).storage

    def _array(self, slot: int, view: View) -> Array:
        offset = view.offset
        if slot not in self.storages:  # it is about to be overwritten
            self.storages[slot] = new_storage(view.spec.nbytes, view.device)
        array = Array(self.storages[slot], offset, view.spec)
        if not 0 <= offset <= array.storage.nbytes - view.spec.nbytes:
            raise FormatError("The log is damaged: an array lies outside its storage.")
        array.label = view.label
        return array

    def _link(self, logged: tuple[int, int] | None) -> Link | None:
        if logged is None or logged == FREED_LINK:
            return logged and FREED
        if (links := self._links.get(logged[0])) is not None:
            is_hidden = logged[1] >= len(links)
            return (links[0][0], logged[1]) if is_hidden else links[logged[1]]  # type: ignore[index]
        return self._leaf(logged)  # also for a call before the checkpoint

    def _leaf(self, logged: tuple[int, int]) -> Leaf:
        if logged not in self._leaves:
            unused = Handle._wrap(Array.empty(Spec.of_bytes(0), CPU))
            self._leaves[logged] = Leaf(unused, Req.WRITE)
        return self._leaves[logged]

    def _call(self, record: Call, form: Form, probe: Probe | None) -> None:
        scopes, callee = thread.scopes, form.callee
        scopes.recording, scopes.training = record.links is not None, form.training
        scopes.phase = form.phase
        self._seeds, self._gave = iter(record.seeds), iter(record.gave)
        arrays = list(map(self._array, record.inputs, form.inputs))
        links = record.links or [None] * len(arrays)
        inputs = list(map(Handle._wrap, arrays, map(self._link, links)))
        out = [Handle._wrap(x) for x in map(self._array, record.outputs, form.destinations)]
        callee = callee.with_scalars(record.scalars) if record.scalars else callee
        if isinstance(callee, Together) and scopes.observer is not None:
            for part, own in callee.calls(inputs):
                invoke(part, own, Handle, own[:1], form.device, None, form.site)
            return
        probe = probe if record.links is not None else None
        for link, array in zip(links, arrays, strict=True):
            if probe is not None and link is not None and link[0] < 0:
                probe.taking(link, array)
        shows_all = self._highest_output.get(record.serial, 0) < len(record.outputs)
        results: Sequence[Handle]
        if probe is not None and isinstance(callee, GraphFunction) and shows_all:
            results = _unfolded(callee, inputs, form, probe)
        else:
            results = invoke(
                callee, inputs, Handle, out or None, form.device, form.view_at, form.site
            )
            if probe is not None and results and isinstance(callee, Op):
                probe.computed(callee, form.site, None, inputs, results[0])
        self._links[record.serial] = [each._link for each in results]
        if not out and form.view_at is None:
            for slot, result in zip(record.outputs, results, strict=True):
                self.storages[slot] = result._array.storage

    def _backward(self, record: Backward, form: Form, probe: Probe | None) -> None:
        thread.scopes.recording, self._gave = False, iter(record.gave)
        arrays = list(map(self._array, record.inputs, form.inputs))
        heads = list(map(Handle._wrap, arrays, map(self._link, record.links)))
        rest = iter(arrays[len(heads) :])
        weights = [Handle._wrap(next(rest)) if each else None for each in record.weighted]
        for head in heads:
            head._link = head._link or UNATTACHED
        for result, logged in record.taps:
            entry, index = self._link(result)  # type: ignore[misc]
            if (tap := (index, self._leaf(logged))) not in entry.taps:
                entry.taps += (tap,)
        gradients = list(map(self._array, record.outputs, form.destinations))
        reqs = [Req.ADD if adds else Req.WRITE for adds in record.adds]
        leaves = map(self._leaf, record.leaves)
        destinations = dict(zip(leaves, zip(gradients, reqs, strict=True), strict=True))
        destinations |= probe.sweeping(heads) if probe else {}
        backward(heads, weights, record.retains_graph, form.training, destinations)
        if probe is not None:
            probe.swept(dict(zip(record.leaves, gradients, strict=True)))

    # ---- As a journal, it has the seeds and the results of Python operators

    def draw_seed(self) -> int:
        return next(self._seeds)

    def python_ran(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        written = [*outputs, *(inputs[index] for index in op.state_inputs())]
        for array, number in zip(written, next(self._gave), strict=True):
            values = np.frombuffer(self._values[number].data, array.spec.dtype)
            deliver(Array.copy_of(values, array.spec.dtype, CPU), array)

    def calling(self, call: Invocation) -> None:
        pass

    def called(self, call: Invocation, results: Sequence[Handle]) -> None:
        pass

    def sweeping(self, backward: BackwardPass) -> None:
        pass

    def swept(self, backward: BackwardPass) -> None:
        pass


def _uses(record: Record) -> list[int]:
    """Its slots, and the negated serials of the calls on the tape that it makes or needs."""
    if isinstance(record, Given):
        return [record.slot]
    own = [record.serial] if isinstance(record, Call) else [tap[0][0] for tap in record.taps]
    serials = [*own, *(link[0] for link in record.links or () if link and link[0] > 0)]
    return [*record.reads, *record.writes, *(-serial for serial in serials)]


def _unfolded(function: GraphFunction, inputs: list[Handle], form: Form, probe: Probe) -> list[Any]:
    def call(node: Node, arguments: list[Handle]) -> Sequence[Handle]:
        op, scope = node.operator, node.site.scope
        site = Site(node.site.during(form.site).source, scope or form.site.scope)
        callee: Any = op
        if not read.isdisjoint(node.outputs[op.visible_outputs() :]):
            callee = GraphFunction(single_node_graph(op, len(arguments)))  # which hides no output
        results = invoke(callee, arguments, Handle, None, form.device, None, site)
        if results:
            is_symbol = scope is None or scope.kind == "SymbolBlock"
            probe.computed(op, site, node.name if is_symbol else None, arguments, results[0])
        return results

    graph = sized(function.written(), inputs)
    read = {*graph.consumers(), *graph.outputs}
    return node_by_node(invoke, graph, inputs, Handle, call)
