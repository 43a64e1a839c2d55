"""RecurrentCell: one step of a recurrence, and unrolling it over a sequence."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

from ... import ndarray as nd
from ... import symbol as sym
from ..._core import ArgumentError, MXNetError
from ...ndarray.ndarray import _array_type
from ...util import np_shape
from ..block import Block, HybridBlock
from ..block._numpy_mode import call_as_classic
from ..parameter import ParameterDict
from ._recurrence import (
    activation_of,
    as_merged,
    as_steps,
    in_form,
    is_merged,
    namespace_of,
    time_axis,
)

StateInfo = list[dict[str, Any]]


class WrappedCellError(MXNetError, AssertionError):
    """A cell was used directly, although a modifier has taken it over."""


def make_states(
    func: Callable[..., Any] | None, infos: StateInfo, names: Iterable[str], **kwargs: Any
) -> list[Any]:
    """`func(name=..., shape=...)` for each state. Only symbols can note a layout."""
    func = func or nd.zeros
    makes_symbols = getattr(func, "__module__", "").startswith(sym.__name__)
    states = []
    for info, name in zip(infos, names, strict=False):
        settings = {k: v for k, v in (info or {}).items() if makes_symbols or k != "__layout__"}
        with np_shape(False):  # a batch size of 0 is one that a graph has yet to infer
            state = func(name=name, **{**settings, **kwargs})
        states.append(_array_type()._wrap(state._array) if type(state) is nd.NDArray else state)
    return states


class RecurrentCell(Block):
    """`output, states = cell(inputs, states)` is one step. `unroll` takes many.

    A subclass writes `state_info`, and `forward` or `hybrid_forward`.
    """

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._modified = False
        self._counts = {"steps": -1, "states": -1}  # they number the nodes of unrolled graphs
        self.reset()

    @property
    def _counter(self) -> int:
        return self._counts["steps"]

    @_counter.setter
    def _counter(self, value: int) -> None:
        self._counts["steps"] = value

    def reset(self) -> None:
        """Get ready for a new sequence. `unroll` does this itself."""
        self._counts.update(steps=-1, states=-1)
        for child in self._parts_below():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The `shape` and the `__layout__` of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info.")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> list[Any]:
        """The states before the first step: `func(shape=..., **kwargs)`, by default `nd.zeros`."""
        if self._modified:
            raise WrappedCellError(f"{self._title} is inside a modifier. Use that in its place.")
        infos, first = self.state_info(batch_size), self._counts["states"] + 1
        self._counts["states"] += len(infos)
        names = (f"{self._prefix}begin_state_{first + index}" for index in range(len(infos)))
        return make_states(func, infos, names, **kwargs)

    def forward(self, inputs: Any, states: Any) -> Any:
        self._counter += 1
        if not isinstance(states, list | tuple | sym.Symbol):
            raise ArgumentError(f"{self._title} takes a list of states, as begin_state gives.")
        return super().forward(inputs, states)

    def _get_activation(self, F: Any, inputs: Any, activation: Any, name: Any = None) -> Any:
        return activation_of(F, activation)(inputs, name)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Any] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """The outputs of `length` steps, and the last states.

        Args:
            inputs: one array whose axes are as in `layout`, or a list with an array for each step.
            begin_state: zeros by default.
            merge_outputs: True gives one array, False a list, and None whichever comes cheaper.
            valid_length: the length of each sequence. Outputs beyond it are zero, and the states
                are those at its end.
        """
        arguments = (inputs, begin_state, valid_length)
        axis, F = time_axis(layout), namespace_of(inputs)
        if _array_type() is not nd.NDArray:

            def classic(x: Any, states: Any, lengths: Any) -> Any:
                return self.unroll(length, x, states, layout, merge_outputs, lengths)

            return tuple(call_as_classic(classic, arguments))
        self.reset()
        states = self._starting_states(inputs, layout) if begin_state is None else list(begin_state)
        outputs, states = self._unrolled(F, length, inputs, states, layout, valid_length)
        return in_form(outputs, merge_outputs, length, axis), states

    def _starting_states(self, inputs: Any, layout: str) -> list[Any]:
        if namespace_of(inputs) is sym:
            types = [each.dtype for each in self._all_params().values()]
            return self.begin_state(batch_size=0, func=sym.zeros, dtype=next(iter(types), None))
        step = inputs if is_merged(inputs) else inputs[0]
        size = step.shape[(layout if is_merged(inputs) else layout.replace("T", "")).index("N")]
        return self.begin_state(batch_size=size, func=nd.zeros, ctx=step.context, dtype=step.dtype)

    def _unrolled(
        self, F: Any, length: int, inputs: Any, states: list[Any], layout: str, lengths: Any
    ) -> tuple[Any, list[Any]]:
        axis, outputs, history = time_axis(layout), [], []
        for step in as_steps(inputs, length, axis):
            output, states = self(step, states)
            outputs.append(output)
            history.append(states)
        if lengths is None:
            return outputs, list(states)
        ends = {"sequence_length": lengths, "use_sequence_length": True}
        states = [F.SequenceLast(F.stack(*each), **ends) for each in zip(*history, strict=True)]
        return masked(F, outputs, lengths, axis), states


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A RecurrentCell that can be hybridized. It has `hybrid_forward(F, inputs, states)`."""


class Composite(HybridRecurrentCell):
    """A cell around others. It has a graph of its own only if a step is all in its arguments."""

    _is_stateless: ClassVar[bool] = False  # it remembers nothing of earlier steps

    def hybridize(self, active: bool = True, *args: Any, **kwargs: Any) -> None:
        is_whole = all(getattr(block, "_is_stateless", True) for _, block in self._walk())
        (HybridBlock if is_whole else Block).hybridize(self, active, *args, **kwargs)


def masked(F: Any, sequence: Any, lengths: Any, axis: int) -> Any:
    """The sequence as one array, with zeros beyond `lengths` if those are given."""
    if lengths is None:
        return sequence
    return F.SequenceMask(as_merged(sequence, axis), lengths, use_sequence_length=True, axis=axis)
