"""`run["block1"]`: a value of the graph by name, with its gradient."""

import itertools
from collections.abc import Callable
from typing import Any

from .._core import ArgumentError, Array, MXNetError, suggestion
from ..gluon import Block, Parameter
from ..ndarray import NDArray
from ..ndarray.ndarray import _array_type
from ._captions import times
from ._diagram import Port, Vertex
from ._ledger import Tensor
from ._names import blocks_of, dotted, starts_with
from ._overrides import Overrides
from ._step import Step
from ._transcript import Transcript


class UnknownNameError(MXNetError, KeyError):
    """A name that nothing in the run has."""

    __str__ = MXNetError.__str__  # a KeyError would quote it


class Watch:
    """The output of an operator or block, or a parameter or input, as of one step of a run."""

    def __init__(self, port: Port, transcript: Transcript, steps_done: int) -> None:
        self._port, self._transcript, self._steps_done = port, transcript, steps_done
        self._overrides: Overrides | None = None  # of a run that is paused

    @property
    def name(self) -> str:
        return self._port.name

    @property
    def value(self) -> NDArray:
        """A copy of its values. In a paused run they can be set, or written to."""
        return self._read(self._value())

    @value.setter
    def value(self, values: Any) -> None:
        self._set(self._value(), values)

    @property
    def grad(self) -> NDArray:
        """The same for its gradient, once every share of it has been summed."""
        return self._read(self._gradient())

    @grad.setter
    def grad(self, values: Any) -> None:
        self._set(self._gradient(), values)

    def _value(self) -> Tensor:
        tensors = self._tensors(gradients=False)
        done = [each for each in tensors if self._is_done(each)]
        if not done:
            raise _pending(tensors[0], self._reached_by(tensors[0]))
        return done[-1]

    def _gradient(self) -> Tensor:
        tensors = self._tensors(gradients=True)
        done = [each for each in tensors if self._is_done(each)]
        for tensor in tensors[len(done) :][::-1]:
            step = self._reached_by(tensor)
            if step._sweep == self._reached_by(done[-1] if done else tensors[0])._sweep:
                raise _pending(tensor, step)
        if not done:
            raise MXNetError(f"No step so far gives {self.name} a gradient.")
        return done[-1]

    def _read(self, tensor: Tensor) -> NDArray:
        if self._overrides is not None:
            self._overrides.pass_on()
        array = Array.copy_of(tensor.values(), tensor.spec.dtype, tensor.buffer.device)
        if self._overrides is not None:
            self._overrides.lend(tensor, array)
        return _array_type()._wrap(array)

    def _set(self, tensor: Tensor, values: Any) -> None:
        if self._overrides is None:
            raise MXNetError(
                f"This run is over, so {tensor.phrase} cannot be set. Pause one with debug.start, "
                "or run the model under debug.patch."
            )
        self._overrides.set(tensor, values)

    def __repr__(self) -> str:
        return f"<{self.name}, {times(self._port.spec.shape)}: see .value and .grad>"

    def _tensors(self, gradients: bool) -> list[Tensor]:
        port, tensors = self._port, self._transcript.ledger.tensors
        own = [t for t in tensors if t.port is port and t.is_gradient == gradients]
        return [t for t in own if t.spec.shape == port.spec.shape and (t.writer or t.readers)]

    def _reached_by(self, tensor: Tensor) -> Step:
        """The step that writes it; if it was there before, the first that reads it."""
        return tensor.writer or tensor.readers[0]

    def _is_done(self, tensor: Tensor) -> bool:
        return self._reached_by(tensor)._index < self._steps_done


def _pending(tensor: Tensor, step: Step) -> MXNetError:
    verb = "write" if tensor.writer else "first read"
    what = tensor.phrase[0].upper() + tensor.phrase[1:] if tensor.is_gradient else tensor.phrase
    return MXNetError(
        f"{what} is pending: step {step.number}, the {step.phase} of {step._title}, will {verb} it."
    )


def watch(wanted: Any, transcript: Transcript, steps_done: int) -> Watch:
    """Of several calls of a block, it is the latest that has begun."""
    vertices = transcript.diagram.vertices
    if isinstance(wanted, Parameter):
        wanted = wanted.name
    if isinstance(wanted, Block):
        port = _output(lambda vertex: _ran_in(vertex, wanted), transcript, steps_done)
        if port is None:
            raise UnknownNameError(f"No step of the run is in this {type(wanted).__name__}.")
        return Watch(port, transcript, steps_done)
    if not isinstance(wanted, str):
        raise ArgumentError(
            f"A run takes a name, a Block or a Parameter in its brackets, not {wanted!r:.60}. "
            "Its steps are in `steps`."
        )
    name = dotted(wanted.removeprefix("arg:").removeprefix("aux:"))
    port = _variable(name, transcript, steps_done)
    port = port or _output(lambda vertex: _is_called(vertex, name), transcript, steps_done)
    if port is None:
        advice = suggestion(wanted, [vertex.title for vertex in vertices])
        raise UnknownNameError(f"Nothing in the run is called {wanted!r}.{advice}")
    return Watch(port, transcript, steps_done)


def _variable(name: str, transcript: Transcript, steps_done: int) -> Port | None:
    def names(vertex: Vertex) -> list[str]:
        paths = transcript.models.names(vertex.label) if vertex.label else []
        return [vertex.title, vertex.name, *paths]

    variables = (vertex for vertex in transcript.diagram.vertices if vertex.role)
    ports = [each.outputs[0] for each in variables if name in map(dotted, names(each))]
    begun = {read._tensor.port for step in transcript.steps[:steps_done] for read in step.reads}
    return next((port for port in ports[::-1] if port in begun), ports[0] if ports else None)


def _output(
    belongs: Callable[[Vertex], bool], transcript: Transcript, steps_done: int
) -> Port | None:
    def is_inside(step: Step) -> bool:
        return bool(step._vertex and step._vertex.outputs and belongs(step._vertex))

    forward = (step for step in transcript.steps if step.phase == "forward")
    calls = [list(call) for inside, call in itertools.groupby(forward, is_inside) if inside]
    if not calls:
        return None
    last = next((call for call in calls[::-1] if call[0]._index < steps_done), calls[0])[-1]
    assert last._vertex is not None
    return last._vertex.outputs[0]


def _is_called(vertex: Vertex, name: str) -> bool:
    return vertex.name == name or starts_with([dotted(vertex.title), *blocks_of(vertex)], name)


def _ran_in(vertex: Vertex, block: Block) -> bool:
    scope = vertex.site.scope
    return scope is not None and any(each.owner() is block for each in scope.chain)
