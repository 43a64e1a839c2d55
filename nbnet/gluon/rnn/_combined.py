"""Cells that are made of other cells."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ..._core import ArgumentError, UnsupportedError
from ..parameter import ParameterDict
from ._cell import Composite, RecurrentCell, StateInfo, WrappedCellError, masked
from ._recurrence import as_merged, as_steps, dealt, is_merged, time_axis, zone_out

Unrolled = tuple[Any, list[Any]]


class _OfChildren(RecurrentCell):
    """Its states are those of its children, one after another."""

    def _cells(self) -> list[Any]:
        return list(self._children.values())

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> list[Any]:
        if self._modified:
            raise WrappedCellError(f"{self._title} is inside a modifier. Use that in its place.")
        settings = {**kwargs, "batch_size": batch_size, **({"func": func} if func else {})}
        return [state for cell in self._cells() for state in cell.begin_state(**settings)]

    def _with_states(self, states: Any) -> Iterator[tuple[Any, list[Any]]]:
        counts = [len(cell.state_info()) for cell in self._cells()]
        return zip(self._cells(), dealt(states, counts), strict=True)


class _Stack(_OfChildren):
    def add(self, cell: RecurrentCell) -> None:
        """Put `cell` on top."""
        if not isinstance(cell, RecurrentCell):
            raise ArgumentError(f"Only cells can be stacked, not {type(cell).__name__}.")
        self.register_child(cell)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, index: int) -> Any:
        return self._cells()[index]

    def _step(self, inputs: Any, states: Any) -> Unrolled:
        new_states = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def _unrolled(
        self, F: Any, length: int, inputs: Any, states: list[Any], layout: str, lengths: Any
    ) -> Unrolled:
        new_states = []
        for cell, own in self._with_states(states):
            inputs, own = cell.unroll(length, inputs, own, layout, None, lengths)
            new_states += own
        return inputs, new_states


class SequentialRNNCell(_Stack):
    """A stack of cells, in which each one's output is the input of the next. Fill it with `add`."""

    def forward(self, inputs: Any, states: Any) -> Unrolled:
        return self._step(inputs, states)


class HybridSequentialRNNCell(_Stack, Composite):
    """A SequentialRNNCell that can be part of a HybridBlock."""

    _is_stateless = True

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Unrolled:
        return self._step(inputs, states)


class BidirectionalCell(_OfChildren, Composite):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their outputs. It only unrolls."""

    def __init__(self, l_cell: Any, r_cell: Any, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        return "{}(forward={}, backward={})".format(type(self).__name__, *self._cells())

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Any:
        raise UnsupportedError("A BidirectionalCell needs the whole sequence. Use unroll.")

    def _unrolled(
        self, F: Any, length: int, inputs: Any, states: list[Any], layout: str, lengths: Any
    ) -> Unrolled:
        def backwards(steps: list[Any]) -> list[Any]:
            if lengths is None:
                return steps[::-1]
            turned = F.SequenceReverse(as_merged(steps, 0), lengths, use_sequence_length=True)
            return as_steps(turned, length, 0)

        (forward, first), (backward, second) = self._with_states(states)
        steps = as_steps(inputs, length, time_axis(layout))
        left, first = forward.unroll(length, steps, first, layout, False, lengths)
        right, second = backward.unroll(length, backwards(steps), second, layout, False, lengths)
        outputs = [
            F.concat(*pair, dim=1, name=f"{self._output_prefix}t{step}")
            for step, pair in enumerate(zip(left, backwards(right), strict=True))
        ]
        return masked(F, outputs, lengths, time_axis(layout)), [*first, *second]


class DropoutCell(Composite):
    """Dropout as a cell without states, for between the cells of a stack."""

    _is_stateless = True

    def __init__(
        self,
        rate: float,
        axes: tuple[int, ...] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        if not 0 <= rate <= 1:
            raise ArgumentError(f"DropoutCell: rate must be between 0 and 1, not {rate}.")
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Unrolled:
        if self._rate > 0:
            name = f"t{self._counter}_fwd"
            inputs = F.Dropout(inputs, p=self._rate, axes=self._axes, name=name)
        return inputs, states

    def _unrolled(
        self, F: Any, length: int, inputs: Any, states: list[Any], layout: str, lengths: Any
    ) -> Unrolled:
        if is_merged(inputs):
            return self(inputs, states)
        return super()._unrolled(F, length, inputs, states, layout, None)


class ModifierCell(Composite):
    """Changes how `base_cell` behaves, and has its parameters. Use it in that cell's place."""

    def __init__(self, base_cell: Any) -> None:
        if base_cell._modified:
            raise WrappedCellError(f"{base_cell._title} is inside another modifier already.")
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell
        base_cell._modified = True

    @property
    def params(self) -> ParameterDict:
        return self.base_cell.params

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return self.base_cell.state_info(batch_size)

    def begin_state(self, batch_size: int = 0, func: Any = None, **kwargs: Any) -> list[Any]:
        if self._modified:
            raise WrappedCellError(f"{self._title} is inside a modifier. Use that in its place.")
        with self._released():
            settings = {**kwargs, **({"func": func} if func else {})}
            return self.base_cell.begin_state(batch_size=batch_size, **settings)

    @contextlib.contextmanager
    def _released(self) -> Iterator[None]:
        self.base_cell._modified = False
        try:
            yield
        finally:
            self.base_cell._modified = True


class ZoneoutCell(ModifierCell):
    """In training, each element of the outputs and states may keep its value of the step before."""

    def __init__(
        self, base_cell: Any, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if isinstance(base_cell, BidirectionalCell):
            raise ArgumentError("Zoneout goes step by step: put it on each direction's own cell.")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell})"

    def reset(self) -> None:
        super().reset()
        self._earlier: list[Any] = [None]  # the last output

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Unrolled:
        output, new_states = self.base_cell(inputs, states)
        output = self._earlier[0] = zone_out(F, self.zoneout_outputs, output, self._earlier[0])
        pairs = zip(new_states, states, strict=True)
        return output, [zone_out(F, self.zoneout_states, new, old) for new, old in pairs]


class ResidualCell(ModifierCell):
    """Adds each input to the output of `base_cell`, which must have the same size."""

    _is_stateless = True

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Unrolled:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def _unrolled(
        self, F: Any, length: int, inputs: Any, states: list[Any], layout: str, lengths: Any
    ) -> Unrolled:
        axis = time_axis(layout)
        outputs, states = self.base_cell.unroll(length, inputs, states, layout, None, lengths)
        if is_merged(outputs):
            inputs = as_merged(masked(F, inputs, lengths, axis), axis)
            return F.elemwise_add(outputs, inputs), states
        pairs = zip(outputs, as_steps(inputs, length, axis), strict=True)
        return [F.elemwise_add(*pair) for pair in pairs], states
