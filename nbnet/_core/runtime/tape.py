"""The tape: what imperative code leaves behind so that it can be differentiated."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from ..ir.errors import AutogradError
from ..ir.site import Site
from ..ir.spec import Req
from .array import Array, Handle
from .derivative import Derivative
from .events import notice
from .scopes import here


@dataclass(eq=False, slots=True)
class Leaf:
    """An array whose gradient was asked for."""

    grad: Handle
    req: Req
    fresh: bool = False  # set by backward, and cleared by whoever uses the gradient


class Entry:
    """One recorded call. It keeps just the arrays that its gradient reads, by reference."""

    __slots__ = (
        "__weakref__",
        "derivative",
        "inputs",
        "saved",
        "serial",
        "site",
        "versions",
    )

    def __init__(
        self,
        derivative: Derivative,
        serial: int,
        site: Site,
        inputs: list["Link | None"],
        arrays: Sequence[Array],
    ) -> None:
        self.derivative = derivative
        self.serial = serial
        self.site = site
        self.inputs = inputs
        saved, versions = [], []
        for position in derivative.sources:
            array = arrays[position]
            saved.append(array)
            versions.append(array.storage.version)
            array.storage.saved_by = weakref.ref(self)
        self.saved: list[Array] | None = saved  # None once backward has freed it
        self.versions: list[int] = versions

    def release(self) -> None:
        self.saved, self.inputs = None, []


class Unattached:
    """The link of an array that was made while recording, from nothing that wants a gradient."""


UNATTACHED = Unattached()
_NULL = Req.NULL  # looking a member up costs as much as a call

# Where an array stands on the tape. A tuple is an entry and the number of one of its outputs.
Link = Leaf | tuple[Entry, int] | Unattached


def live_links(handles: Sequence[Handle]) -> list[Link | None]:
    """The link of each handle that a gradient can flow to, and None for the others."""
    links: list[Link | None] = []
    for handle in handles:
        link = handle._link
        if type(link) is tuple:
            if link[0].saved is None:
                notice("graph_freed", here(), array=handle._array)
                link = None
            links.append(link)
        else:
            links.append(link if type(link) is Leaf and link.req is not _NULL else None)
    return links


def check_overwrite(handle: Handle) -> None:
    """While recording, refuse a write that would change what backward is going to use."""
    reference = handle._array.storage.saved_by
    entry = reference and reference()
    if live_links([handle])[0] is not None or (entry is not None and entry.saved is not None):
        raise AutogradError(
            "An array that is part of the recorded computation cannot be changed in place while "
            "recording. Make a new one instead (h = h + 1 rather than h += 1)."
        )
