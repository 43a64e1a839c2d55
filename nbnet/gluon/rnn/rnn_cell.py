"""The cells that have weights. Those that combine or modify cells are also found here."""

from typing import Any, ClassVar

from ..nn._layer import count, parameter
from ..parameter import ParameterDict
from ._cell import HybridRecurrentCell, RecurrentCell, StateInfo
from ._combined import (
    BidirectionalCell,
    DropoutCell,
    HybridSequentialRNNCell,
    ModifierCell,
    ResidualCell,
    SequentialRNNCell,
    ZoneoutCell,
)
from ._recurrence import activation_of, gru_step, lstm_step, plain_step

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "GRUCell",
    "HybridRecurrentCell",
    "HybridSequentialRNNCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RecurrentCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]


class _Weighted(HybridRecurrentCell):
    """It puts its input through `i2h` and its first state through `h2h`, and then has gates."""

    _gates: ClassVar[int]
    _state_count: ClassVar[int] = 1
    _activation: Any = "tanh"
    _gate_axis = 1

    def _add_weights(self, hidden_size: int, input_size: int, *initializers: Any) -> None:
        self._hidden_size = count(self, "hidden_size", hidden_size)
        self._input_size = count(self, "input_size", input_size, 0)
        rows = (self._gates * hidden_size, "hidden_size", hidden_size)
        inputs, hidden = (input_size, "input_size", input_size), self._state_axis()
        self.i2h_weight = parameter(self, "i2h_weight", [rows, inputs], init=initializers[0])
        self.h2h_weight = parameter(self, "h2h_weight", [rows, hidden], init=initializers[1])
        self.i2h_bias = parameter(self, "i2h_bias", [rows], init=initializers[2])
        self.h2h_bias = parameter(self, "h2h_bias", [rows], init=initializers[3])

    def _state_axis(self) -> tuple[int, str, Any]:
        return self._hidden_size, "hidden_size", self._hidden_size

    def state_info(self, batch_size: int = 0) -> StateInfo:
        shape = (batch_size, self._hidden_size)
        return [{"shape": shape, "__layout__": "NC"} for _ in range(self._state_count)]

    def __repr__(self) -> str:
        rows, inputs = self.i2h_weight.shape
        activation = f", {self._activation}" * (self._gates == 1)
        return f"{type(self).__name__}({inputs or None} -> {rows}{activation})"

    def _project(self, F: Any, x: Any, weight: Any, bias: Any, name: str) -> Any:
        units = self._gates * self._hidden_size
        return F.FullyConnected(x, weight, bias, num_hidden=units, name=name)

    def _next_states(self, F: Any, i2h: Any, h2h: Any, states: Any, prefix: str) -> list[Any]:
        raise NotImplementedError

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> tuple[Any, list[Any]]:
        prefix = f"t{self._counter}_"
        i2h = self._project(F, inputs, i2h_weight, i2h_bias, f"{prefix}i2h")
        h2h = self._project(F, states[0], h2h_weight, h2h_bias, f"{prefix}h2h")
        states = self._next_states(F, i2h, h2h, states, prefix)
        return states[0], states


class _Plain(_Weighted):
    _gates = 1

    def _alias(self) -> str:
        return "rnn"

    def _next_states(self, F: Any, i2h: Any, h2h: Any, states: Any, prefix: str) -> list[Any]:
        return plain_step(F, i2h, h2h, activation_of(F, self._activation), prefix)


class _LSTM(_Weighted):
    _gates, _state_count = 4, 2
    _recurrent_activation: Any = "sigmoid"

    def _alias(self) -> str:
        return "lstm"

    def _next_states(self, F: Any, i2h: Any, h2h: Any, states: Any, prefix: str) -> list[Any]:
        act, gate = (activation_of(F, x) for x in (self._activation, self._recurrent_activation))
        return lstm_step(F, i2h, h2h, states[1], act, gate, prefix, self._gate_axis)


class _GRU(_Weighted):
    _gates = 3

    def _alias(self) -> str:
        return "gru"

    def _next_states(self, F: Any, i2h: Any, h2h: Any, states: Any, prefix: str) -> list[Any]:
        act = activation_of(F, self._activation)
        return gru_step(F, i2h, h2h, states[0], act, prefix, self._gate_axis)


class RNNCell(_Plain):
    """`h = activation(i2h(x) + h2h(h))`, where each of those two is a Dense layer.

    `x` is `(batch, input_size)`, and the one state `(batch, hidden_size)`. If `input_size` is left
    out, the first call sets it.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: Any = "tanh",
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._activation = activation
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        self._add_weights(hidden_size, input_size, *weights, *biases)


class LSTMCell(_LSTM):
    """Long short-term memory. The states are `[h, c]`.

    `i2h(x) + h2h(h)` is cut into i, f, g and o. With s for `recurrent_activation` and a for
    `activation`, `c = s(f) * c + s(i) * a(g)` and `h = s(o) * a(c)`.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        super().__init__(prefix, params)
        self._activation, self._recurrent_activation = activation, recurrent_activation
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        self._add_weights(hidden_size, input_size, *weights, *biases)


class GRUCell(_GRU):
    """A gated recurrent unit.

    `i2h(x)` and `h2h(h)` are each cut into r, z and n. The gates r and z are sigmoids of the two
    parts' sums, `n = tanh(x_n + r * h_n)`, and `h = (1 - z) * n + z * h`.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        self._add_weights(hidden_size, input_size, *weights, *biases)
