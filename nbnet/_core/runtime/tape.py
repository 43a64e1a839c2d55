"""The tape: what imperative code leaves behind so that it can be differentiated."""

import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..ir.errors import AutogradError
from ..ir.site import Site
from ..ir.spec import Req, format_shape
from .array import Array, Handle
from .derivative import Derivative

_PARTIAL_WRITES_KEPT = 4096


@dataclass(eq=False, slots=True)
class Leaf:
    """An array whose gradient was asked for."""

    grad: Handle
    req: Req
    fresh: bool = False  # set by backward, and cleared by whoever uses the gradient
    behind: "tuple[Entry, int] | None" = None  # what computed it, until backward frees that


class Entry:
    """One recorded call. It keeps just the arrays that its gradient reads, by reference."""

    __slots__ = (
        *("__weakref__", "derivative", "inputs", "is_outdated", "saved", "serial", "site"),
        *("taps", "versions"),
    )

    def __init__(
        self,
        derivative: Derivative,
        serial: int,
        site: Site,
        inputs: list["Link | None"],
        arrays: list[Array],
        results: list[Array],
    ) -> None:
        self.derivative = derivative
        self.serial = serial
        self.site = site
        self.inputs: Sequence[Link | None] = inputs
        self.taps: tuple[tuple[int, Leaf], ...] = ()  # outputs whose own gradient was asked for
        self.is_outdated = False  # an output was changed afterwards, without being recorded
        self.saved: Sequence[Array] | None = ()  # None once backward has freed it
        self.versions: Sequence[int] = ()
        if derivative.sources:
            self.saved = saved = derivative.pick_saved(arrays + results)
            self.versions = versions = []
            reference = weakref.ref(self)
            for array in saved:
                storage = array.storage
                versions.append(storage.version)
                storage.saved_by = reference

    def release(self) -> None:
        for _, leaf in self.taps:
            leaf.behind = None
        self.saved, self.inputs, self.taps = None, (), ()

    def check_usable(self, saved: Iterable[int], reached: Iterable[int]) -> None:
        """Before a step that reads these saved arrays, and gives these inputs a gradient."""
        assert self.saved is not None
        for index in saved:
            array = self.saved[index]
            if (
                array.storage.version != self.versions[index]
                and index not in self.derivative.routes.own
            ):
                check_unchanged(array, self.versions[index], self.describe())
        for index in reached:
            if self.inputs[index] is FREED:
                raise AutogradError(
                    f"{self.describe()} used the result of a computation that an earlier backward "
                    "has freed, so the gradient cannot go on through it. If it is to count as a "
                    "constant, detach() it. Otherwise pass retain_graph=True to the earlier "
                    "backward."
                )

    def describe(self) -> str:
        source = self.site.source
        return self.derivative.routes.title + (f" (at {source}: {source.text})" if source else "")


class DeadEnd:
    """The link of an array that was made while recording, but leads to no entry."""

    def __bool__(self) -> bool:
        return False


UNATTACHED = DeadEnd()  # nothing that it came from wants a gradient
FREED = DeadEnd()  # something did, but backward has freed the way there
_NULL = Req.NULL  # looking a member up costs as much as a call

# Where an array stands on the tape. A tuple is an entry and the number of one of its outputs.
Link = Leaf | tuple[Entry, int] | DeadEnd


def live_links(handles: Sequence[Handle]) -> list[Link | None]:
    """For each handle, where its gradient would go: a link, FREED (which is false) or None."""
    links: list[Link | None] = []
    for handle in handles:
        link = handle._link
        if type(link) is tuple:
            links.append(FREED if link[0].saved is None else link)
        elif type(link) is Leaf:
            links.append(link.behind or (None if link.req is _NULL else link))
        else:
            links.append(link if link is FREED else None)
    return links


def attach(handle: Handle, grad: Handle, req: Req) -> None:
    """Make `handle` a leaf. What has been recorded before, from it or up to it, still counts."""
    link = handle._link
    if type(link) is Leaf and type(link.grad) is type(grad):
        link.grad, link.req, link.fresh = grad, req, False
        return
    behind = link.behind if type(link) is Leaf else link
    handle._link = leaf = Leaf(grad, req)
    if type(behind) is tuple and behind[0].saved is not None:
        leaf.behind = behind
        behind[0].taps += ((behind[1], leaf),)


def check_overwrite(handle: Handle) -> None:
    """While recording, refuse a write that would change what backward is going to use."""
    reference = handle._array.storage.saved_by
    entry = reference and reference()
    if live_links([handle])[0] or (entry is not None and entry.saved is not None):
        raise AutogradError(
            "An array that is part of the recorded computation cannot be changed in place while "
            "recording. Make a new one instead (h = h + 1 rather than h += 1)."
        )


def note_unrecorded_write(handle: Handle) -> None:
    """`handle` is no longer what the tape computed."""
    link = handle._link
    if link is FREED or (type(link) is tuple and link[0].saved is None):
        handle._link = None
    elif type(link) is tuple:
        link[0].is_outdated = True


def note_partial_write(array: Array) -> None:
    """After a write to part of a storage, which leaves the saved views of other parts good."""
    storage = array.storage
    if storage.saved_by is not None:
        if not hasattr(storage, "partial_writes"):
            storage.partial_writes = deque(maxlen=_PARTIAL_WRITES_KEPT)
        end = array.offset + array.spec.nbytes
        storage.partial_writes.append((storage.version, array.offset, end))


def check_unchanged(array: Array, version: int, reader: str) -> None:
    """`array` still has the values that it had at `version`."""
    first, last = array.offset, array.offset + array.spec.nbytes
    writes = getattr(array.storage, "partial_writes", ())
    elsewhere = {
        at for at, start, end in writes if at > version and (end <= first or start >= last)
    }
    if len(elsewhere) < array.storage.version - version:
        name = array.label and f"`{array.label.name}`"
        raise AutogradError(
            f"The gradient of {reader} needs "
            f"{name or f'an array of shape {format_shape(array.spec.shape)}'} as it was in "
            "forward, but it has been changed in place since. Call backward before changing it "
            "(an optimizer's step changes the weights), or give forward a copy()."
        )
