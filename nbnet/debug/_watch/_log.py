"""The log: records of plain numbers, a page for each iteration, and the forms that they refer to.

A slot is the number of a storage. What no logged call computed is given to its slot as a value.
A stretch of pages starts from no slots at all, which is all that there is to a checkpoint.
"""

import marshal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._core import Device, Label, Site, Spec

# On the tape: (serial, output) of a call, (-slot, offset) of a leaf's gradient, or FREED_LINK.
LoggedLink = tuple[int, int] | None
FREED_LINK = (0, 0)
Gave = tuple[tuple[int, ...], ...]  # the values that each Python operator wrote


class View(NamedTuple):
    """All of an array but its slot."""

    spec: Spec
    label: Label | None
    device: Device
    offset: int


@dataclass(eq=False)
class Form:
    """What a call has in common with the same call of other iterations."""

    number: int
    callee: Any  # an Op, a GraphFunction, or None for a backward pass. It runs no user code
    site: Site
    phase: str
    training: bool
    device: Device
    inputs: tuple[View, ...]
    destinations: tuple[View, ...]
    view_at: int | None
    mutated: tuple[int, ...] = ()  # which inputs it may write to
    loss_layers: Sequence[
        tuple[int, Any, int]
    ] = ()  # an output, its operator and its label's input
    model: Any = None  # the outermost block, which a Run asks for the names of its parts


class Given(NamedTuple):
    slot: int
    value: int
    device_kind: str
    device_number: int

    @property
    def reads(self) -> tuple[int, ...]:
        return ()

    @property
    def writes(self) -> tuple[int, ...]:
        return (self.slot,)


class Call(NamedTuple):
    form: int
    serial: int
    scalars: tuple[Any, ...]
    seeds: tuple[int, ...]
    inputs: tuple[int, ...]
    links: tuple[LoggedLink, ...] | None  # None unless it was recorded
    outputs: tuple[int, ...]  # none for a view
    changed: tuple[int, ...]  # the slots that it wrote to, and whose old values count
    gave: Gave

    @property
    def reads(self) -> tuple[int, ...]:
        return self.inputs + self.changed

    @property
    def writes(self) -> tuple[int, ...]:
        return self.outputs + self.changed


class Backward(NamedTuple):
    form: int
    inputs: tuple[int, ...]  # the heads, and then the gradients of those that are `weighted`
    links: tuple[LoggedLink, ...]
    weighted: tuple[bool, ...]
    outputs: tuple[int, ...]
    leaves: tuple[tuple[int, int], ...]  # whose gradient each output gets
    adds: tuple[bool, ...]
    changed: tuple[int, ...]
    taps: tuple[tuple[tuple[int, int], tuple[int, int]], ...]  # results that became leaves
    retains_graph: bool
    gave: Gave

    @property
    def reads(self) -> tuple[int, ...]:
        return self.inputs + self.changed

    @property
    def writes(self) -> tuple[int, ...]:
        return self.outputs


Record = Given | Call | Backward
_KINDS: dict[int, Any] = {len(kind._fields): kind for kind in (Given, Call, Backward)}  # by length


def values_in(record: Record) -> Iterator[int]:
    if isinstance(record, Given):
        yield record.value
    else:
        for values in record.gave:
            yield from values


class Page(NamedTuple):
    """One iteration, and the state that Python had before it."""

    records: list[Record]
    indices: tuple[tuple[int, ...], ...]  # in the data set, of each batch that it used
    random: tuple[int, int]  # the value that holds the generator's words, and its position
    optimizers: tuple[Any, ...]
    loss_scale: float = 1.0  # amp's factor on the loss, and so on every gradient

    def plain(self) -> tuple[Any, ...]:
        return list(map(tuple, self.records)), *self[1:]

    def packed(self) -> bytes:
        return marshal.dumps(self.plain(), 2)  # later formats look for repeats, which takes longer

    @staticmethod
    def from_plain(plain: Any) -> "Page":
        return Page([_KINDS[len(fields)](*fields) for fields in plain[0]], *plain[1:])


@dataclass
class Contents:
    """All of a stretch that can leave the memory."""

    packed: list[bytes] = field(default_factory=list)
    values: dict[int, np.ndarray] = field(default_factory=dict)  # as bytes
    # By the slot of its gradient, the name of each parameter and of its block.
    parameters: dict[int, tuple[str, str]] = field(default_factory=dict)

    def page(self, index: int) -> Page:
        return Page.from_plain(marshal.loads(self.packed[index]))


@dataclass(eq=False)
class Stretch:
    """Iterations that are replayed from one checkpoint, and are kept or dropped together."""

    first: int
    count: int = 0
    nbytes: int = 0
    forms: dict[int, Form] = field(default_factory=dict)
    contents: Contents | None = field(default_factory=Contents)  # None while it is on disk
    is_dropped: bool = False

    @property
    def iterations(self) -> range:
        return range(self.first, self.first + self.count)
