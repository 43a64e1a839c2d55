"""`run["block1"]`: a value of the graph by name, with its gradient."""

import itertools
import re
from collections.abc import Sequence

from .._core.ir.errors import MXNetError
from .._core.ir.op import suggestion
from .._core.runtime.array import Array
from ..ndarray import NDArray
from ..util import _array_type
from ._captions import times
from ._diagram import Port, Vertex
from ._ledger import Tensor
from ._step import Step
from ._transcript import Transcript


class UnknownNameError(MXNetError, KeyError):
    """A name that nothing in the run has."""

    __str__ = MXNetError.__str__  # a KeyError would quote it


class Watch:
    """The output of an operator or block, or a parameter or input, as of one step of a run."""

    def __init__(self, port: Port, transcript: Transcript, steps_done: int) -> None:
        self._port, self._transcript, self._steps_done = port, transcript, steps_done

    @property
    def name(self) -> str:
        return self._port.name

    @property
    def value(self) -> NDArray:
        """A copy of its values."""
        tensors = self._tensors(gradients=False)
        done = [each for each in tensors if self._is_done(each)]
        if not done:
            raise _pending(tensors[0], self._reached_by(tensors[0]))
        return _as_array(done[-1])

    @property
    def grad(self) -> NDArray:
        """A copy of its gradient, once every share of it has been summed."""
        tensors = self._tensors(gradients=True)
        done = [each for each in tensors if self._is_done(each)]
        for tensor in tensors[len(done) :][::-1]:
            step = self._reached_by(tensor)
            if step._sweep == self._reached_by(done[-1] if done else tensors[0])._sweep:
                raise _pending(tensor, step)
        if not done:
            raise MXNetError(f"No step so far gives {self.name} a gradient.")
        return _as_array(done[-1])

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
        return self._reached_by(tensor).number <= self._steps_done


def _pending(tensor: Tensor, step: Step) -> MXNetError:
    verb = "write" if tensor.writer else "first read"
    what = tensor.phrase[0].upper() + tensor.phrase[1:] if tensor.is_gradient else tensor.phrase
    return MXNetError(
        f"{what} is pending: step {step.number}, the {step.phase} of {step._title}, will {verb} it."
    )


def _as_array(tensor: Tensor) -> NDArray:
    array = Array.copy_of(tensor.values(), tensor.spec.dtype, tensor.buffer.device)
    return _array_type()._wrap(array)


def is_inside(vertex: Vertex, name: str) -> bool:
    """Whether it is the block `name` or in it. Both `net[0].conv` and `0.conv` name a block."""
    scope, wanted = vertex.site.scope, _dotted(name) + "."
    paths = [_dotted(vertex.title)]
    paths += [scope.path, f"{vertex.root}.{scope.path}"] if scope else []
    return any(f"{path}.".startswith(wanted) for path in paths)


def _dotted(name: str) -> str:
    return re.sub(r"\[(\d+)\]", r".\1", name)


def watch(name: str, transcript: Transcript, steps_done: int) -> Watch:
    """Of several calls of a block, it is the latest that has begun."""
    vertices = transcript.diagram.vertices
    variables = [v for v in vertices if v.role and name in (v.title, v.name)]
    if variables:
        begun = {read._tensor.port for s in transcript.steps[:steps_done] for read in s.reads}
        reached = [each for each in variables if each.outputs[0] in begun]
        return Watch((reached[-1] if reached else variables[0]).outputs[0], transcript, steps_done)
    calls = list(_calls(str(name), [step for step in transcript.steps if step.phase == "forward"]))
    if not calls:
        titles = [vertex.title for vertex in vertices]
        raise UnknownNameError(
            f"Nothing in the run is called {name!r}.{suggestion(str(name), titles)}"
        )
    last = next((call for call in calls[::-1] if call[0].number <= steps_done), calls[0])[-1]
    assert last._vertex is not None
    return Watch(last._vertex.outputs[0], transcript, steps_done)


def _calls(name: str, steps: Sequence[Step]) -> list[list[Step]]:
    def belongs(step: Step) -> bool:
        vertex = step._vertex
        return bool(vertex and vertex.outputs and (step.name == name or is_inside(vertex, name)))

    return [list(call) for inside, call in itertools.groupby(steps, belongs) if inside]
