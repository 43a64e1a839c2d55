"""Walking the tape backwards, into attached gradients or into new arrays."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ..backends.reference import quietly, store
from ..ir.cache import BoundedCache
from ..ir.errors import ArgumentError, AutogradError, DTypeError, ShapeError
from ..ir.graph import Graph, Node, Value, next_serial
from ..ir.op import make
from ..ir.spec import Device, Req, Spec, format_shape
from ..passes.gradient import walk_backward
from .array import Array, Handle
from .engine import engine
from .events import notice
from .invoke import H, interpret, invoke
from .program import Program
from .scopes import changed, here, thread
from .sparse.gradients import Detour, dense_handle, involves_sparse
from .tape import UNATTACHED, Entry, Leaf, live_links

Destinations = Mapping[Leaf, tuple[Array, Req]]
# A gradient so far. Small ones are plain values, which may be shared and so are never changed.
Total = Array | np.ndarray


def backward(
    heads: Sequence[Handle],
    head_grads: Sequence[Handle | None],
    retain_graph: bool,
    training: bool,
    destinations: Destinations | None = None,
) -> None:
    """Deliver the gradient of `heads` to each leaf's own array, or else only to `destinations`."""
    entries, leaves = _reachable(heads, head_grads)
    detour = None
    if involves_sparse(heads, head_grads, leaves):
        heads = [dense_handle(head) for head in heads]
        head_grads = [given if given is None else dense_handle(given) for given in head_grads]
        detour = Detour(leaves, destinations)
        _check_used(destinations or {}, detour.owners)
        destinations = detour.destinations
    if destinations is None:
        destinations = {leaf: (leaf.grad._array, leaf.req) for leaf in leaves}
        for leaf in leaves:
            leaf.fresh = True
    else:
        _check_used(destinations, leaves)
        entries = _leading_to(destinations, entries)
    with changed(recording=False, training=training, phase="backward"):
        sweep = _Sweep(destinations, entries)
        for head, given in zip(heads, head_grads, strict=True):
            sweep.seed(head, given)
        for entry, totals in walk_backward(entries, _outputs_of, sweep.totals):
            sweep.step(entry, totals)
            if not retain_graph:
                entry.release()  # at once, so that later steps can reuse the memory
        sweep.zero_unreached()
        if detour is not None:
            detour.finish()
    for entry in () if retain_graph else entries:
        entry.release()


def _outputs_of(entry: Entry) -> Iterable[Any]:
    numbers = entry.derivative.output_numbers
    return ((entry, 0),) if len(numbers) == 1 else zip(itertools.repeat(entry), numbers)


def _awaited_values(arrays: Sequence[Array]) -> list[np.ndarray] | None:
    """It waits, so that the way that a gradient is computed does not depend on timing."""
    if (values := engine.ready_values(arrays)) is not None:
        return values
    for array in arrays:
        engine.wait_for_writer(array.storage)
    return engine.ready_values(arrays)


def _as_array(total: Total, device: Device) -> Array:
    return total if isinstance(total, Array) else Array.copy_of(total, total.dtype, device)


class _Sweep:
    """One backward pass. The first share of a gradient is written, and later ones are added."""

    def __init__(self, destinations: Destinations, entries: Sequence[Entry]) -> None:
        self.destinations = destinations
        self.entries = set(entries)
        self.totals: dict[Any, Total] = {}
        self.borrowed: set[Any] = set()  # totals that are the user's head gradients
        self.served: set[Leaf] = set()
        self.kept = {array.storage for array, _ in destinations.values()}
        observer = thread.scopes.observer
        self.quiet = quietly()
        self.watched = observer is not None
        self.stepwise = observer is not None and observer.stepwise

    def seed(self, head: Handle, given: Handle | None) -> None:
        [link] = live_links([head])
        spec, device = head._array.spec, head._array.storage.device
        if link is None or not self._wants(link):
            return
        is_first = type(link) is tuple and link not in self.totals
        if is_first and given is not None and given._array.storage not in self.kept:
            self.totals[link] = given._array
            self.borrowed.add(link)
            return
        array, req = self._destination(link, spec, device)
        _deliver(given._array if given is not None else 1, array, req)

    def step(self, entry: Entry, totals: Sequence[Total | None]) -> None:
        assert entry.saved is not None
        if self.watched:
            _notice_stale(entry)
        derivative = entry.derivative
        present = (True,) if len(totals) == 1 else tuple(each is not None for each in totals)
        route = derivative.route(present)
        # Promises are kept by what this thread pushes next, so until then it must not wait.
        is_free = route.shortcut and not (self.watched or engine.promises)
        if is_free and self.quiet.run(self._take_shortcut, entry, route, totals):
            return
        backward, saved, reached, _ = route
        arguments = [_as_array(each, derivative.device) for each in totals if each is not None]
        arguments += map(entry.saved.__getitem__, saved)
        deliveries: list[Req | int | None] = []
        results: list[Array] = []
        first: dict[Any, int] = {}
        for position, index in enumerate(reached):
            link = entry.inputs[index]
            if link in first:
                deliveries.append(first[link])
            elif self._wants(link):
                first[link] = position
                spec = backward.specs[backward.graph.outputs[position]]
                array, req = self._destination(link, spec, derivative.device)
                deliveries.append(req)
                results.append(array)
            else:
                deliveries.append(None)
        if results:
            for index, array in enumerate(arguments):
                if array.storage in self.kept:
                    arguments[index] = _copied(array)
            program = derivative.program(present, tuple(deliveries), self.stepwise)
            program(arguments, results, self.kept, entry.serial, entry.site)

    def _take_shortcut(self, entry: Any, route: Any, totals: Sequence[Total | None]) -> bool:
        """Do a small step at once, unless a value that it needs has failed."""
        values = []
        for total in totals:
            if isinstance(total, Array):
                if (found := _awaited_values([total])) is None:
                    return False
                values.append(found[0].copy())
            elif total is not None:
                values.append(total)
        if route.saved:
            if (found := _awaited_values(list(map(entry.saved.__getitem__, route.saved)))) is None:
                return False
            values += found
        sums: dict[Any, Any] = self.totals
        for index, share in zip(route.reached, route.shortcut.run(values)):  # noqa: B905
            link = entry.inputs[index]
            if type(link) is not tuple or type(before := sums.get(link)) is Array:
                self._receive(link, share, entry.derivative.device)
            else:
                sums[link] = (
                    share if before is None else np.add(before, share, np.empty_like(share))
                )
        return True

    def _receive(self, link: Any, share: np.ndarray, device: Device) -> None:
        """Write or add one share of a gradient that has been computed already."""
        if not self._wants(link):
            return
        array, req = self._destination(link, Spec(share.shape, share.dtype), device)
        values = None if array.storage.readers else engine.ready_values([array])
        if values is None:
            _deliver(_as_array(share, device), array, req)
        else:
            array.storage.version += 1
            store(values[0], share, req is Req.ADD)

    def zero_unreached(self) -> None:
        for leaf, (array, req) in self.destinations.items():
            if leaf not in self.served:
                notice("no_gradient", here(), array=array)
                if req is Req.WRITE:
                    _deliver(0, array, req)

    def _wants(self, link: Any) -> bool:
        return link[0] in self.entries if type(link) is tuple else link in self.destinations

    def _destination(self, link: Any, spec: Spec, device: Device) -> tuple[Array, Req]:
        if type(link) is Leaf:
            array, req = self.destinations[link]
            if link in self.served:
                return array, Req.ADD
            self.served.add(link)
            return array, req
        if link not in self.totals:
            array = self.totals[link] = Array.empty(spec, device)
            return array, Req.WRITE
        array = _as_array(self.totals[link], device)
        if link in self.borrowed:
            self.borrowed.remove(link)
            array = _copied(array)
        self.totals[link] = array
        return array, Req.ADD


_deliveries: BoundedCache[tuple, Program] = BoundedCache(256)


def _deliver(source: Array | int, destination: Array, req: Req) -> None:
    """Copy or add an array or a constant, as work of the runtime's own."""
    spec, device = destination.spec, destination.storage.device
    observer = thread.scopes.observer
    stepwise = observer is not None and observer.stepwise
    arguments = [source] if isinstance(source, Array) else []
    key = (spec, device, req, stepwise, None if arguments else source)
    if (program := _deliveries.get(key)) is None:
        node = variable = Node(None, "gradient")
        if not arguments:
            fill = make("_fill", shape=spec.shape, dtype=spec.dtype, value=source)
            node = Node(fill, "ones" if source else "zeros", forward=variable)
        program = Program(Graph([Value(node)]), {Value(node): spec}, [req], device, stepwise)
        _deliveries.keep(key, program)
    program(arguments, [destination], (), next_serial(), here())


def _copied(array: Array) -> Array:
    copy = Array.empty(array.spec, array.storage.device)
    _deliver(array, copy, Req.WRITE)
    return copy


def _notice_stale(entry: Entry) -> None:
    for array, version in zip(entry.saved or (), entry.versions, strict=True):
        if array.storage.version != version:
            notice("stale_value", entry.site, array=array, call=entry.serial)


def recorded_gradients(
    heads: Sequence[H], head_grads: Sequence[H | None], leaves: Sequence[Leaf], kind: type[H]
) -> list[H]:
    """The gradients of `leaves`, computed on the tape so that they have gradients in turn."""
    entries, reachable = _reachable(heads, head_grads)
    _check_used(dict.fromkeys(leaves), reachable)
    totals: dict[Any, H] = {}

    def add(link: Any, share: H) -> None:
        if link in totals:
            [share] = invoke(make("_accumulate"), [totals[link], share], kind)
        totals[link] = share

    def filled(like: Handle, value: int) -> H:
        (shape, dtype), device = like._array.spec, like._array.storage.device
        fill = make("_fill", shape=shape, dtype=dtype, value=value)
        return invoke(fill, [], kind, device=device)[0]

    with changed(recording=True):
        for head, given in zip(heads, head_grads, strict=True):
            add(head._link, filled(head, 1) if given is None else given)
        steps = _leading_to(dict.fromkeys(leaves), entries)
        for entry, gradients in walk_backward(steps, _outputs_of, totals):
            assert entry.saved is not None
            derivative = entry.derivative
            route = derivative.route(tuple(each is not None for each in gradients))
            links = [*entry.inputs, *_outputs_of(entry)]
            inputs = [each for each in gradients if each is not None]
            inputs += [
                kind._wrap(entry.saved[i], links[derivative.sources[i]]) for i in route.saved
            ]
            shares = interpret(route.backward.graph, inputs, kind, derivative.device)
            for index, share in zip(route.reached, shares, strict=True):
                add(entry.inputs[index], share)
        return [totals[leaf] if leaf in totals else filled(leaf.grad, 0) for leaf in leaves]


def leaves_behind(heads: Sequence[Handle]) -> list[Leaf]:
    """The arrays that want a gradient, of those that `heads` were computed from."""
    return _reachable(heads, [None] * len(heads))[1]


def _reachable(
    heads: Sequence[Handle], head_grads: Sequence[Handle | None]
) -> tuple[list[Entry], list[Leaf]]:
    """The entries behind `heads` in the order of recording, and the leaves that they use."""
    for head, given in zip(heads, head_grads, strict=True):
        _check_head(head, given)
    links = [head._link for head in heads]
    if all(link is UNATTACHED or (type(link) is Leaf and link.req is Req.NULL) for link in links):
        raise AutogradError(
            "backward has nothing to do: nothing that this was computed from wants a gradient. "
            "Call attach_grad() on an input before autograd.record()."
        )
    roots = [link[0] for link in links if type(link) is tuple]
    entries = list(dict.fromkeys(roots))
    seen = set(entries)
    for entry in entries:  # which grows meanwhile
        if entry.saved is None:
            raise AutogradError(
                "backward has already been through this computation, and freed what it needs. "
                "Pass retain_graph=True to the first call, or record the computation again."
            )
        for link in entry.inputs:
            if type(link) is tuple and link[0] not in seen:
                seen.add(link[0])
                entries.append(link[0])
    entries.sort(key=attrgetter("serial"))
    used = [*live_links(heads), *(link for entry in entries for link in entry.inputs)]
    return entries, list(dict.fromkeys(link for link in used if type(link) is Leaf))


def _check_head(head: Handle, given: Handle | None) -> None:
    if head._link is None:
        raise AutogradError(
            "backward was called on an array that was computed outside autograd.record(). "
            "Move every step that leads to it, down to a final mean() or reshape(), inside."
        )
    if given is not None and not isinstance(given, Handle):
        raise ArgumentError(f"A head gradient must be an NDArray, not {type(given).__name__}.")
    if given is not None:
        check_gradient_fits("The head gradient", given._array.spec, head._array.spec)


def check_gradient_fits(what: str, gradient: Spec, value: Spec) -> None:
    if gradient.shape != value.shape:
        shapes = format_shape(gradient.shape), format_shape(value.shape)
        raise ShapeError("{} has shape {}, but its array has shape {}.".format(what, *shapes))
    if gradient.dtype != value.dtype:
        raise DTypeError(f"{what} is {gradient.dtype}, but its array is {value.dtype}.")


def _check_used(wanted: Mapping[Leaf, Any], leaves: Sequence[Leaf]) -> None:
    if missing := [index for index, leaf in enumerate(wanted) if leaf not in set(leaves)]:
        raise AutogradError(f"Variable {missing[0]} was not used to compute the heads.")


def _leading_to(wanted: Mapping[Leaf, Any], entries: Sequence[Entry]) -> list[Entry]:
    useful: dict[Entry, None] = {}
    for entry in entries:
        if any(x[0] in useful if type(x) is tuple else x in wanted for x in entry.inputs):
            useful[entry] = None
    return list(useful)
