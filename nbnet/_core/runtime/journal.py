"""What the runtime tells a journal, which logs calls so that they can be made again.

Unlike an observer, a journal has no effect on how anything runs.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ..ir.op import Op
from ..ir.site import Site
from ..ir.spec import Device, Req
from .array import Array, Handle
from .plan import Plan
from .tape import Entry, Leaf, Link


class Invocation(NamedTuple):
    """A call that has a plan of its own. One made of other calls is told as those."""

    callee: Any  # an Op or a GraphFunction
    plan: Plan
    inputs: Sequence[Array]
    links: list[Link | None] | None  # None unless recording
    out: Sequence[Array]  # where an operator was told to write
    view_at: int | None
    device: Device
    site: Site
    serial: int  # its tape entry has the same


class BackwardPass(NamedTuple):
    heads: Sequence[Handle]
    head_grads: Sequence[Handle | None]
    destinations: Mapping[Leaf, tuple[Array, Req]]
    entries: Sequence[Entry]
    retains_graph: bool
    fills_leaves: bool  # as `backward` does, and `grad` does not


class Journal(Protocol):
    """Set as `scopes.journal`. All of it is called on that thread, in program order."""

    def calling(self, call: Invocation) -> None: ...

    def called(self, call: Invocation, results: Sequence[Handle]) -> None:
        """It has been pushed. This does not follow a call that raised."""

    def sweeping(self, backward: BackwardPass) -> None: ...

    def swept(self, backward: BackwardPass) -> None: ...

    def draw_seed(self) -> int: ...

    def python_ran(self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        """Within the latest call or backward pass. What it did inside was not told."""

    def updating(self, optimizer: Any, updater: Any, weight: Array | None) -> None:
        """An optimizer is about to count an update. With no Updater, the weight is not known."""

    def scaling(self, scaler: Any, scale: float) -> None:
        """From now on, what backward is called on is the loss times `scale`, from `scaler`."""

    def fetched(self, batch: Sequence[Array], indices: Sequence[Any]) -> None:
        """The rows of these arrays are those samples of a data set."""
