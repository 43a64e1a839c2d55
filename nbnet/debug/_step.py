"""A step of a run, and its reads and writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._core import MXNetError, Req, Shape, Site, Source, Spec
from .._core.events import Hazard, Launched, Why
from .._core.operators import Op
from ._attention import is_attention, pattern_of
from ._captions import kernel_line, times
from ._diagram import Port, Vertex
from ._ledger import Buffer, Tensor
from ._reasons import explain_request
from ._statistics import Statistics


class Read:
    """An array as one step found it."""

    def __init__(self, tensor: Tensor, argument: str) -> None:
        self._tensor, self._argument = tensor, argument

    @property
    def name(self) -> str:
        """Such as `conv1 output` or `conv1.weight`. A gradient has the name of its value."""
        return self._tensor.name

    @property
    def is_gradient(self) -> bool:
        return self._tensor.is_gradient

    @property
    def shape(self) -> Shape:
        return self._tensor.spec.shape

    @property
    def dtype(self) -> np.dtype:
        return self._tensor.spec.dtype.dtype

    @property
    def buffer(self) -> int | None:
        """A number that is the same for arrays in the same memory. None under a null request."""
        return self._tensor.buffer.number

    @property
    def statistics(self) -> Statistics | None:
        """`min`, `max`, `mean`, `std`, `norm`, `nans` and `infs`; None if nothing was computed."""
        return self._tensor.statistics

    def asnumpy(self) -> np.ndarray:
        """A copy of the values at this step, whatever became of the memory later."""
        return self._tensor.values()

    def __repr__(self) -> str:
        return f"<{self._verb()} {self._tensor.phrase}, {times(self.shape)}>"

    def _verb(self) -> str:
        return "read"


class Write(Read):
    """An array as one step left it.

    Attributes:
        req: `"write"`, `"inplace"`, `"add"`, or `"null"` if nothing was written.
    """

    def __init__(self, tensor: Tensor, argument: str, op: str, req: Req, why: Why) -> None:
        super().__init__(tensor, argument)
        self.req: str = req.value
        self._op, self._why = op, why
        self._replaced: Tensor | None = None  # what the memory held, or what was added to
        self._earlier_share: Step | None = None  # what wrote that, if in the same backward pass

    @classmethod
    def _skipped(cls, port: Port, argument: str, op: str, why: Why) -> "Write":
        spec = Spec(*port.spec)  # type: ignore[arg-type]
        tensor = Tensor(spec, Buffer.none(), 0, None, None, "", port, is_gradient=True)
        tensor.why_unwritten = "Its request is null, so nothing was written."
        return cls(tensor, argument, op, Req.NULL, why)

    @property
    def buffer(self) -> int | None:
        return None if self.req == "null" else self._tensor.buffer.number

    @property
    def reason(self) -> str:
        """Why it has this request, in a sentence or two."""
        return explain_request(self)

    @property
    def before(self) -> Read | None:
        """Under `add`, what was there to add to."""
        added_to = self._replaced if self.req == "add" else None
        return Read(added_to, self._argument) if added_to else None

    def _verb(self) -> str:
        return self.req


class Wait(NamedTuple):
    step: "Step"
    buffer: Buffer | None
    hazard: Hazard


@dataclass(eq=False, repr=False)
class Step:
    """One operator's forward, backward or update, as the engine ran it.

    Attributes:
        number: its place in program order, from 1, as the debugger shows it.
        phase: `"forward"`, `"backward"` or `"update"`.
        op: the operator's registered name; for a backward step, the forward operator's.
        name: the node's name in a graph, and otherwise the operator's.
        recomputed: whether it repeats a forward operator during backward, to save memory.
        subgraph: the name of the subgraph that it belongs to, or None.
        worker: the engine's thread that ran it; None for the caller's, -1 for the network, and
            -2 - i for the stream of `gpu(i)`, where times are the device's.
        through_host: its operators that had no GPU kernel, and so ran on the CPU.
        started, ended: in seconds since the recording began.
        error: what it raised, or the earlier error for which it was skipped.
    """

    number: int
    phase: str
    op: str
    name: str
    _site: Site
    _operator: Op | None
    recomputed: bool = False
    subgraph: str | None = None
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    worker: int | None = None
    through_host: tuple[str, ...] = ()
    started: float = 0.0
    ended: float = 0.0
    error: BaseException | None = None

    _index: int = 0  # among the steps that are kept
    _trains: Sequence[str] = ()  # every name of the parameter that it updates
    _assigns_trained: bool = False  # as `w[:] = w - rate * w.grad` does
    _kernels: tuple[Launched, ...] = ()
    _pushed: float = 0.0
    _done: bool = False
    _waits: list[Wait] = field(default_factory=list)
    _vertex: Vertex | None = None
    _is_chore: bool = False  # the runtime's own filling or copying, which is no step of the user's
    _is_suspect: bool | None = None  # whether it may have a finding, once that has been looked at
    _weighs_values: bool = False  # it is the softmax of an attention that is spelt out
    _sweep: int = 0  # which backward pass it belongs to
    _loss_scale: float = 1  # amp's, from `scale_loss` until the Trainer has checked the gradients

    @property
    def block(self) -> str:
        """The path of the block that it ran in, such as `features.3`."""
        return self._site.block

    @property
    def source(self) -> Source | None:
        """The file and line of the user's code that called it."""
        return self._site.source

    @property
    def waited_for(self) -> list["Step"]:
        """The steps that it had to follow and that had not ended when it was pushed."""
        return list(dict.fromkeys(wait.step for wait in self._waits))

    @property
    def kernels(self) -> list[str]:
        """Under `optimized=True`, a line for each kernel that this segment of a graph ran."""
        root = self._vertex.root if self._vertex else ""
        return [kernel_line(*each, root) for each in self._kernels]

    def pattern(self) -> np.ndarray:
        """The weights of one of `run.attentions`, as `(batch, heads, queries, keys)`.

        They are those before any dropout.
        """
        if not is_attention(self):
            raise MXNetError(f"{self!r} has no attention pattern. Those of `run.attentions` do.")
        pattern = pattern_of(self)
        samples = [list(pattern.heads(sample)) for sample in range(pattern.sizes.samples)]
        return np.array(samples).reshape(pattern.sizes)

    @property
    def _title(self) -> str:
        if self.phase == "update":
            target = next((w.name for w in self.writes if w._tensor.port and w._replaced), None)
            return target or self.name
        return self._vertex.title if self._vertex else self.name

    def __repr__(self) -> str:
        return f"<Step {self.number}: {self.phase} {self._title} ({self.op})>"
