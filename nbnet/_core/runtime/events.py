"""What the runtime tells an observer, such as the debugger. With none set, nothing here runs."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from ..ir.graph import Node
from ..ir.op import Op
from ..ir.site import Site
from ..ir.spec import Req, Shape
from ..passes.memory import Why
from .array import Array
from .scopes import thread
from .storage import Storage

COMMUNICATION = -1  # as an operation's `worker`: exchanges with other ranks have their own lane
FIRST_STREAM = -2  # and so has the stream of each GPU, counting down from here


class Access(NamedTuple):
    """An operation's read or write of one array.

    Each value has an Array object of its own, even where buffers are shared or reused, so a read
    belongs to the last write of the same object, or else of the same bytes.
    """

    array: Array | None  # None under a null request
    name: str  # what the operator calls it
    req: Req | None = None  # None for a read
    why: Why | None = None
    gradient_of: int | None = None  # which input of the forward operator, or of an exchange


class Hazard(Enum):
    READS_ITS_RESULT = auto()
    FOLLOWS_ITS_WRITE = auto()
    OVERWRITES_WHAT_IT_READS = auto()


class Dependency(NamedTuple):
    """An operation that had not finished when another, which must follow it, was pushed."""

    operation: "Operation"
    storage: Storage
    hazard: Hazard


class Launched(NamedTuple):
    """One of the kernels that ran as one operation."""

    node: Node
    op: Op
    shape: Shape  # of its first output


@dataclass(eq=False)
class Operation:
    """One push to the engine. Times are `time.perf_counter()` readings.

    The backward of an operator is one operation, however many kernels it takes. It has the
    `call`, `node`, `op` and `site` of the forward one.
    """

    phase: str  # "forward", "backward" or "update"
    op: Op | None  # None for several operators run as one (see `nodes`), and for `support`
    name: str
    site: Site
    call: int  # the serial number of the imperative call, or of the call of a whole graph
    node: Node | None  # which node of that graph
    reads: list[Access]
    writes: list[Access]
    support: bool = False  # the runtime's own filling or copying, for no operator of the user's
    recomputed: bool = False  # a forward operator repeated during backward
    nodes: tuple[Node, ...] = ()  # as the user wrote them, before any pass
    kernels: tuple[Launched, ...] = ()
    scratch: list[Storage] = field(default_factory=list)  # all that it writes, listed or not

    pushed: float = 0.0
    started: float = 0.0
    ended: float = 0.0
    worker: int | None = None  # None on the caller's thread
    through_host: tuple[str, ...] = ()  # its operators that had no GPU kernel
    waited_for: list[Dependency] = field(default_factory=list)
    error: BaseException | None = None  # its own, or the one for which it was skipped

    def forget_arrays(self) -> None:
        """Once it is over. Later operations refer to it, and would keep all its memory alive."""
        self.reads, self.writes, self.scratch, self.waited_for = [], [], [], []


class Observer(Protocol):
    """Set as `scopes.observer`. Holding an Operation keeps its arrays' memory from being reused."""

    # Queue every operator by itself, unfused, rather than run as if nobody were watching.
    stepwise: bool

    def pushed(self, operation: Operation) -> None:
        """On the caller's thread, in program order, before it can start."""

    def starting(self, operation: Operation) -> None:
        """On the thread that runs it. What it reads is ready, and what it writes is untouched."""

    def finished(self, operation: Operation) -> None:
        """On the same thread, before anything else may touch what it read or wrote."""

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        """The caller waited for `storage`, or for everything."""

    def noticed(self, kind: str, site: Site, **facts: Any) -> None:
        """Something happened that raises no error but may well be a mistake."""


class Silent:
    """An observer that hears nothing, for those that want only some of the events."""

    stepwise = False

    def pushed(self, operation: Operation) -> None:
        pass

    def starting(self, operation: Operation) -> None:
        pass

    def finished(self, operation: Operation) -> None:
        operation.forget_arrays()

    def blocked(self, site: Site, storage: Storage | None, started: float, ended: float) -> None:
        pass

    def noticed(self, kind: str, site: Site, **facts: Any) -> None:
        pass


def notice(kind: str, site: Site, **facts: Any) -> None:
    observer = thread.scopes.observer
    if observer is not None:
        observer.noticed(kind, site, **facts)
