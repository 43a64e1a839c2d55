"""One backward pass over the tape: each entry's step, and where its shares of gradients go."""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..backends.lower import Backends
from ..backends.numpy.kernels import quietly, store
from ..ir.cache import BoundedCache
from ..ir.errors import AutogradError
from ..ir.graph import Graph, Node, Value, next_serial
from ..ir.op import make
from ..ir.spec import Device, Req, Spec
from ..passes.pipeline import Options, finish
from .array import Array, Handle
from .derivative import Step
from .engine import engine
from .events import notice
from .job import Failure
from .program import Program
from .schedule import Schedule
from .scopes import here, thread
from .storage import Storage
from .tape import FREED, Entry, Leaf, live_links

Destinations = Mapping[Leaf, tuple[Array, Req]]
# A gradient so far. Small ones are plain values, which may be shared and so are never changed.
Total = Array | np.ndarray

_SMALL = 1 << 12  # elements of a head whose gradient of ones is kept for the next pass
_ndarray, _asarray = np.ndarray, np.asarray  # NumPy's module is slow to look into


@functools.lru_cache(maxsize=16)
def _ones(spec: Spec, device: Device) -> Array:
    return Array.copy_of(np.ones(*spec), spec.dtype, device)


def _awaited(array: Array) -> np.ndarray | None:
    """A copy of its values, if it has any and is on the host."""
    engine.wait_for_writer(array.storage)
    values = engine.ready_values([array])
    return None if values is None else values[0].copy()


def _as_array(total: Total, device: Device) -> Array:
    """Only to be read, since a plain value may be shared."""
    if isinstance(total, Array):
        return total
    adopted = Array.adopt(total, Spec(total.shape, total.dtype), device)
    return Array.copy_of(total, total.dtype, device) if device.kind == "gpu" else adopted


class Sweep:
    """One backward pass. The first share of a gradient is written, and later ones are added."""

    def __init__(self, destinations: Destinations, entries: Sequence[Entry]) -> None:
        self.destinations = destinations
        self.entries = set(entries)
        self.totals: dict[Any, Total] = {}
        self.borrowed: set[Any] = set()  # totals that others have too, and are not ours to change
        self.served: set[Leaf] = set()
        self.kept = {array.storage for array, _ in destinations.values()}
        observer = thread.scopes.observer
        self.quietly = quietly().run
        self.watched = observer is not None
        self.stepwise = observer is not None and observer.stepwise

    def seed(self, head: Handle, given: Handle | None) -> None:
        [link] = live_links([head])
        spec, device = head._array.spec, head._array.storage.device
        if not link or not self._wants(link):
            return
        start = given._array if given is not None else None
        if start is None and spec.size <= _SMALL and device.kind != "gpu" and not self.watched:
            start = _ones(spec, device)
        is_first = type(link) is tuple and link not in self.totals
        storage = head._array.storage
        is_sound = storage.writer is None and storage.failure is None and not self.watched
        if is_sound and is_first and start is not None and start.storage not in self.kept:
            self.totals[link] = start
            self.borrowed.add(link)
        else:  # if the head fails, as for a bad label, no gradient may come of it
            _deliver(start or 1, *self._destination(link, spec, device), self.kept, [storage])

    def walk(self, entries: Sequence[Entry], retain_graph: bool) -> None:
        """Last to first, so that a gradient is complete when its entry comes up."""
        pending, totals = list(entries), self.totals
        while pending:
            # Promises are kept by what this thread pushes next, so until then it must not wait.
            if engine.runs_at_once and not (self.watched or engine.promises):
                self.quietly(self._small_steps, pending, retain_graph)
            if pending:
                entry = pending.pop()
                heads = [totals.pop((entry, i), None) for i in range(entry.derivative.outputs)]
                if [each for each in heads if each is not None]:
                    self._step(entry, heads)
                if not retain_graph:
                    entry.release()  # at once, so that later steps can reuse the memory

    def _small_steps(self, pending: list[Any], retain_graph: bool) -> None:
        """Take entries with NumPy, for as long as they are small and nothing has failed.

        It waits for their values, so that how a gradient is computed does not depend on timing.
        """
        totals: dict[Any, Any] = self.totals
        while pending and not (entry := pending[-1]).taps:
            derivative, keys, values = entry.derivative, [(entry, 0)], []
            present: tuple[bool, ...] = (True,)
            if derivative.outputs > 1:
                keys = [(entry, index) for index in range(derivative.outputs)]
                present = tuple(map(totals.__contains__, keys))
                keys = [*itertools.compress(keys, present)]
            if not keys or keys[0] not in totals:
                return
            route = derivative.steps.get(present) or derivative.step(present)
            if route.direct is None:
                return
            for key in keys:
                if type(head := totals[key]) is not _ndarray and (head := _awaited(head)) is None:
                    return
                values.append(head)
            for index in route.saved:
                array = entry.saved[index]
                storage, view = array.storage, array._view
                if storage.version != entry.versions[index]:
                    entry.check_usable([index], ())
                is_at_hand = view is not None and storage.writer is None is storage.failure
                if not is_at_hand and (view := _awaited(array)) is None:
                    return
                values.append(view)
            shares, position = route.direct(values, ()), 0
            for index in route.reached:  # `zip` would cost more than most steps' arithmetic
                link, share = entry.inputs[index], shares[position]
                position += 1  # noqa: SIM113
                if (before := totals.get(link)) is None:
                    if link is FREED:
                        entry.check_usable((), [index])
                    totals[link] = share
                elif type(before) is _ndarray:
                    totals[link] = _asarray(before + share)
                else:
                    self._receive(link, share, derivative.device)
            for key in keys:
                del totals[key]
            del pending[-1]
            if not retain_graph:
                entry.release()

    def _step(self, entry: Entry, totals: Sequence[Total | None]) -> None:
        assert entry.saved is not None
        if entry.taps and not self._serve_taps(entry, totals):
            return
        derivative = entry.derivative
        present = (True,) if len(totals) == 1 else tuple([each is not None for each in totals])
        route = derivative.steps.get(present) or derivative.step(present)
        entry.check_usable(route.saved, route.reached)
        saved, reached, specs = route.saved, route.reached, route.specs
        arguments = [_as_array(each, derivative.device) for each in totals if each is not None]
        arguments += map(entry.saved.__getitem__, saved)
        if route.only_passes and not self.watched and self._pass_on(entry, route, arguments[0]):
            return
        deliveries: list[Req | int | None] = []
        results: list[Array] = []
        first: dict[Any, int] = {}
        for position, index in enumerate(reached):
            link = entry.inputs[index]
            if link in first:
                deliveries.append(first[link])
            elif self._wants(link):
                first[link] = position
                array, req = self._destination(link, specs[position], derivative.device)
                deliveries.append(req)
                results.append(array)
            else:
                deliveries.append(None)
        if results:
            for index, array in enumerate(arguments):
                if array.storage in self.kept:
                    arguments[index] = _copied(array)
            program = derivative.program(route, tuple(deliveries), self.stepwise)
            program(arguments, results, self.kept, entry.serial, entry.site)

    def _pass_on(self, entry: Entry, route: Step, head: Array) -> bool:
        """Make `head` itself the gradient of the inputs, if none has one yet or is a leaf."""
        links: list[Any] = [entry.inputs[index] for index in route.reached]
        is_first = all(type(x) is tuple and x not in self.totals and self._wants(x) for x in links)
        if not is_first or len(set(links)) < len(links):
            return False
        for link, spec in zip(links, route.specs, strict=True):
            self.totals[link] = Array(head.storage, head.offset, spec)
        self.borrowed.update(links)
        return True

    def _serve_taps(self, entry: Entry, totals: Sequence[Total | None]) -> bool:
        """Deliver the gradients of its outputs that were asked for. Is any input's wanted too?"""
        for index, leaf in entry.taps:
            if (total := totals[index]) is not None and leaf in self.destinations:
                tapped = _as_array(total, entry.derivative.device)
                _deliver(tapped, *self._destination(leaf, tapped.spec, tapped.storage.device))
        return any(link and self._wants(link) for link in entry.inputs)

    def _receive(self, link: Any, share: np.ndarray, device: Device) -> None:
        """Write or add a gradient that has been computed already."""
        array, req = self._destination(link, Spec(share.shape, share.dtype), device)
        with engine.turn:
            if not array.storage.readers and (values := engine.ready_values([array])):
                array.storage.before_write()
                store(values[0], share, req is Req.ADD)
                return
        _deliver(_as_array(share, device), array, req)

    def finish(self) -> None:
        """Hand the leaves what was summed for them as plain values, or zeros if nothing came."""
        for leaf, (array, req) in self.destinations.items():
            total = self.totals.get(leaf)
            if isinstance(total, np.ndarray):
                self._receive(leaf, total, array.storage.device)
            elif leaf not in self.served:
                notice("no_gradient", here(), array=array)
                if req is Req.WRITE:
                    _deliver(0, array, req)

    def withhold_rounded(self) -> None:
        """The gradient of a float need not be whole, so an array of integers cannot hold it."""
        for leaf in self.served:
            array, _ = self.destinations[leaf]
            if array.spec.dtype.kind != "f":
                message = (
                    f"This gradient is {array.spec.dtype}, as its array is, and cannot hold "
                    "fractions. Convert the array to float32 before asking for its gradient."
                )
                engine.wait_for_writer(array.storage)
                array.storage.failure = Failure(AutogradError(message), here())

    def _wants(self, link: Any) -> bool:
        return link[0] in self.entries if type(link) is tuple else link in self.destinations

    def _destination(self, link: Any, spec: Spec, device: Device) -> tuple[Array, Req]:
        array: Total
        if type(link) is Leaf:
            array, req = self.destinations[link]
            if link in self.served:
                return array, Req.ADD
            self.served.add(link)
            return array, req
        if link not in self.totals:
            array = self.totals[link] = Array.empty(spec, device)
            return array, Req.WRITE
        if not isinstance(array := self.totals[link], Array):
            array = Array.copy_of(array, array.dtype, device)
        elif link in self.borrowed:
            self.borrowed.remove(link)
            array = _copied(array)
        self.totals[link] = array
        return array, Req.ADD


_deliveries: BoundedCache[tuple, Program] = BoundedCache(256)


def _deliver(
    source: Array | int,
    destination: Array,
    req: Req,
    kept: Collection[Storage] = (),
    after: Sequence[Storage] = (),
) -> None:
    """Copy or add an array or a constant, as work of the runtime's own."""
    spec, device = destination.spec, destination.storage.device
    observer = thread.scopes.observer
    stepwise = observer is not None and observer.stepwise
    arguments = [source] if isinstance(source, Array) else []
    key = (spec, device, req, stepwise, None if arguments else source)
    if (program := _deliveries.get(key)) is None:
        node = variable = Node(None, "gradient", specs=(spec,))
        if not arguments:
            fill = make("_fill", shape=spec.shape, dtype=spec.dtype, value=source)
            node = Node(fill, "ones" if source else "zeros", specs=(spec,), forward=variable)
        plan = finish(Graph([Value(node)]), [req], Options(Backends(device), stepwise=stepwise))
        program = Program(Schedule(plan, device, stepwise))
        _deliveries.keep(key, program)
    program(arguments, [destination], kept, next_serial(), here(), after)


def _copied(array: Array) -> Array:
    copy = Array.empty(array.spec, array.storage.device)
    _deliver(array, copy, Req.WRITE)
    return copy
