"""Cells that are made of other cells. Those of the same names in `gluon.rnn` do the same."""

from collections.abc import Iterator, Sequence
from typing import Any

from .. import symbol as sym
from .._core import ArgumentError
from ..gluon.rnn._recurrence import as_merged, as_steps, dealt, is_merged, time_axis, zone_out
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import Arrays, BaseRNNCell, RNNParams, StateInfo, Unrolled


class _OfCells(BaseRNNCell):
    """Its states and its weights are those of its cells, one after another."""

    def __init__(self, cells: Sequence[BaseRNNCell], params: RNNParams | None = None) -> None:
        self._cells: list[Any] = []
        super().__init__("", params)
        for cell in cells:
            self._adopt(cell)

    def _adopt(self, cell: BaseRNNCell) -> None:
        if not isinstance(cell, BaseRNNCell):
            raise ArgumentError(f"This needs a cell of nbnet.rnn, not {type(cell).__name__}.")
        self._cells.append(cell)
        self._params._params.update(cell.params._params)

    @property
    def state_info(self) -> StateInfo:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, func: Any = None, **kwargs: Any) -> list[Symbol]:
        self._check_free()
        settings = {**kwargs, **({"func": func} if func else {})}
        return [state for cell in self._cells for state in cell.begin_state(**settings)]

    def _with_states(self, states: Sequence[Symbol]) -> Iterator[tuple[Any, list[Symbol]]]:
        counts = [len(cell.state_info) for cell in self._cells]
        return zip(self._cells, dealt(states, counts), strict=True)

    def unpack_weights(self, args: Arrays) -> dict[str, NDArray]:
        for cell in self._cells:
            args = cell.unpack_weights(args)
        return dict(args)

    def pack_weights(self, args: Arrays) -> dict[str, NDArray]:
        for cell in self._cells:
            args = cell.pack_weights(args)
        return dict(args)


class SequentialRNNCell(_OfCells):
    """A stack of cells, in which each one's output is the input of the next."""

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__((), params)

    def add(self, cell: BaseRNNCell) -> None:
        """Put `cell` on top."""
        self._adopt(cell)

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> Unrolled:
        new_states: list[Any] = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def _unrolled(self, length: int, inputs: Any, states: list[Any], layout: str) -> Unrolled:
        new_states: list[Any] = []
        for cell, own in self._with_states(states):
            inputs, own = cell.unroll(length, inputs, own, layout)
            new_states += own
        return inputs, new_states


class BidirectionalCell(_OfCells):
    """Joins the outputs of a forward and a backward cell. `unroll` gives each one's states."""

    def __init__(
        self, l_cell: Any, r_cell: Any, params: RNNParams | None = None, output_prefix: str = "bi_"
    ) -> None:
        super().__init__((l_cell, r_cell), params)
        self._output_prefix = output_prefix

    def _unrolled(self, length: int, inputs: Any, states: list[Any], layout: str) -> Unrolled:
        (forward, first), (backward, second) = self._with_states(states)
        steps = as_steps(inputs, length, time_axis(layout))
        left, first = forward.unroll(length, steps, first, layout, False)
        right, second = backward.unroll(length, steps[::-1], second, layout, False)
        pairs = enumerate(zip(left, reversed(right), strict=True))
        outputs = [sym.concat(*pair, dim=1, name=f"{self._output_prefix}t{t}") for t, pair in pairs]
        return outputs, [first, second]


class DropoutCell(BaseRNNCell):
    """Dropout as a cell without states, for between the cells of a stack."""

    def __init__(
        self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.dropout = dropout

    @property
    def state_info(self) -> StateInfo:
        return []

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> Unrolled:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout else inputs, list(states)

    def _unrolled(self, length: int, inputs: Any, states: list[Any], layout: str) -> Unrolled:
        if is_merged(inputs):
            return self(inputs, states)
        return super()._unrolled(length, inputs, states, layout)


class ModifierCell(_OfCells):
    """Changes how `base_cell` behaves, and has its weights. Use it in that cell's place."""

    def __init__(self, base_cell: Any) -> None:
        super().__init__([base_cell], base_cell.params)
        self.base_cell, base_cell._modified = base_cell, True

    def begin_state(self, func: Any = None, **kwargs: Any) -> list[Symbol]:
        self.base_cell._modified = False
        try:
            return super().begin_state(kwargs.pop("init_sym", func), **kwargs)
        finally:
            self.base_cell._modified = True


class ZoneoutCell(ModifierCell):
    """In training, each element of the outputs and states may keep its value of the step before."""

    def __init__(
        self, base_cell: Any, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if type(base_cell).__call__ is BaseRNNCell.__call__:
            raise ArgumentError(f"Zoneout goes step by step, as {type(base_cell).__name__} cannot.")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output = None

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> Unrolled:
        output, new_states = self.base_cell(inputs, states)
        self.prev_output = zone_out(sym, self.zoneout_outputs, output, self.prev_output)
        pairs = zip(new_states, states, strict=True)
        return self.prev_output, [zone_out(sym, self.zoneout_states, *pair) for pair in pairs]


class ResidualCell(ModifierCell):
    """Adds each input to the output of `base_cell`, which must have the same size."""

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> Unrolled:
        output, new_states = self.base_cell(inputs, states)
        return _plus(output, inputs), new_states

    def _unrolled(self, length: int, inputs: Any, states: list[Any], layout: str) -> Unrolled:
        outputs, states = self.base_cell.unroll(length, inputs, states, layout)
        if is_merged(outputs):
            return _plus(outputs, as_merged(inputs, time_axis(layout))), states
        return list(map(_plus, outputs, as_steps(inputs, length, time_axis(layout)))), states


def _plus(output: Symbol, inputs: Symbol) -> Symbol:
    return sym.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")
