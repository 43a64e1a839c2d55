"""An LSTM with a projection, and dropout whose mask lasts for a whole sequence."""

from typing import Any

from ...._core import ArgumentError
from ...nn._layer import count, parameter
from ...parameter import ParameterDict
from ...rnn._cell import StateInfo, masked
from ...rnn._recurrence import as_merged, namespace_of, time_axis
from ...rnn.rnn_cell import _LSTM, BidirectionalCell, ModifierCell

__all__ = ["LSTMPCell", "VariationalDropoutCell", "dynamic_unroll"]


class LSTMPCell(_LSTM):
    """An LSTMCell whose output, and so its first state, is projected to `projection_size`."""

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        h2r_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._projection_size = count(self, "projection_size", projection_size)
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        self._add_weights(hidden_size, input_size, *weights, *biases)
        axes = [self._state_axis(), super()._state_axis()]
        self.h2r_weight = parameter(self, "h2r_weight", axes, init=h2r_weight_initializer)

    def _alias(self) -> str:
        return "lstmp"

    def _state_axis(self) -> tuple[int, str, Any]:
        return self._projection_size, "projection_size", self._projection_size

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]} -> {self._projection_size})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        sizes = (self._projection_size, self._hidden_size)
        return [{"shape": (batch_size, size), "__layout__": "NC"} for size in sizes]

    def hybrid_forward(  # type: ignore[override]
        self, F: Any, inputs: Any, states: Any, h2r_weight: Any, **params: Any
    ) -> tuple[Any, list[Any]]:
        _, (h, c) = super().hybrid_forward(F, inputs, states, **params)
        name = f"t{self._counter}_out"
        r = F.FullyConnected(
            h, h2r_weight, num_hidden=self._projection_size, no_bias=True, name=name
        )
        return r, [r, c]


class VariationalDropoutCell(ModifierCell):
    """Dropout on the inputs, the first state and the outputs, with one mask for all steps.

    When stepping by hand, call `reset` between sequences to get new masks.
    """

    def __init__(
        self,
        base_cell: Any,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        if drop_states and isinstance(base_cell, BidirectionalCell):
            raise ArgumentError("drop_states goes step by step: put it on each direction's cell.")
        super().__init__(base_cell)
        self.drop_inputs, self.drop_states = drop_inputs, drop_states
        self.drop_outputs = drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self._masks: dict[str, Any] = {}

    def _dropped(self, F: Any, x: Any, which: str, rate: float) -> Any:
        if rate and which not in self._masks:
            self._masks[which] = F.Dropout(F.ones_like(x), p=rate)
        return x * self._masks[which] if rate else x

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        if self.drop_states:
            states = [self._dropped(F, states[0], "state", self.drop_states), *states[1:]]
        output, states = self.base_cell(self._dropped(F, inputs, "input", self.drop_inputs), states)
        return self._dropped(F, output, "output", self.drop_outputs), states

    def _unrolled(
        self, F: Any, length: int, inputs: Any, states: list[Any], layout: str, lengths: Any
    ) -> tuple[Any, list[Any]]:
        if self.drop_states:
            return super()._unrolled(F, length, inputs, states, layout, lengths)
        axis = time_axis(layout)

        def dropped(x: Any, rate: float) -> Any:
            return F.Dropout(as_merged(x, axis), p=rate, axes=(axis,)) if rate else x

        inputs = dropped(inputs, self.drop_inputs)
        outputs, states = self.base_cell.unroll(length, inputs, states, layout, True, lengths)
        return dropped(outputs, self.drop_outputs), states


def dynamic_unroll(
    cell: Any,
    inputs: Any,
    begin_state: Any,
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Any = None,
) -> tuple[Any, list[Any]]:
    """As `cell.unroll`, but with `foreach`, so that one graph serves sequences of any length.

    The inputs and the outputs each get one dropout mask for all steps.
    """
    axis, F = time_axis(layout), namespace_of(inputs)

    def time_major(x: Any) -> Any:
        return F.swapaxes(x, dim1=0, dim2=axis) if axis else x

    def dropped(x: Any, rate: float) -> Any:
        return F.Dropout(x, p=rate, axes=(0,)) if rate else x

    def step_until_end(x: Any, carried: list[Any]) -> tuple[Any, list[Any]]:
        *old, left = carried
        output, new = cell(x, old)
        states = [F.where(left > 0, *pair) for pair in zip(new, old, strict=True)]
        return output, [*states, left - 1]

    sequence, states = dropped(time_major(as_merged(inputs, axis)), drop_inputs), list(begin_state)
    if valid_length is None:
        outputs, states = F.contrib.foreach(cell, sequence, states)
    else:
        outputs, (*states, _) = F.contrib.foreach(step_until_end, sequence, [*states, valid_length])
    return time_major(masked(F, dropped(outputs, drop_outputs), valid_length, 0)), states
