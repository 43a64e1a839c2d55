"""Recurrent layers, which run whole sequences through the `RNN` operator."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from ... import symbol as sym
from ..._core import ArgumentError, ShapeError, as_dtype, changed, thread
from ...ndarray import NDArray
from ..block import HybridBlock
from ..nn._layer import count, parameter
from ..parameter import Parameter
from ._cell import HybridRecurrentCell, StateInfo, make_states
from .rnn_cell import (
    BidirectionalCell,
    DropoutCell,
    GRUCell,
    HybridSequentialRNNCell,
    LSTMCell,
    RNNCell,
)

__all__ = ["GRU", "LSTM", "RNN"]

_WEIGHTS, _BIASES = ("i2h_weight", "h2h_weight", "h2r_weight"), ("i2h_bias", "h2h_bias")


class _RNNLayer(HybridBlock):
    _gates: ClassVar[int]

    def __init__(
        self,
        mode: str,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        initializers: dict[str, Any],
        dtype: Any,
        projection_size: int | None = None,
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        if layout not in ("TNC", "NTC"):
            raise ArgumentError(f"layout is 'TNC' or 'NTC', not {layout!r}.")
        if not 0 <= dropout < 1:
            raise ArgumentError(f"dropout must be at least 0 and below 1, not {dropout}.")
        super().__init__(**kwargs)
        self._mode, self._layout, self._dropout, self._dtype = mode, layout, dropout, dtype
        self._hidden_size = count(self, "hidden_size", hidden_size)
        self._num_layers = count(self, "num_layers", num_layers)
        self._input_size = count(self, "input_size", input_size, 0)
        self._dir, self._projection_size = 1 + bool(bidirectional), projection_size or None
        self._use_sequence_length = use_sequence_length
        self._clipping: dict[str, Any] = {}
        rows = (self._gates * hidden_size, "hidden_size", hidden_size)
        hidden = state = (hidden_size, "hidden_size", hidden_size)
        if projection_size:
            state = (projection_size, "projection_size", projection_size)
        for layer, part in self._parts():
            above = (state[0] * self._dir, *state[1:])
            inputs = above if layer else (input_size, "input_size", input_size)
            axes = {"i2h_weight": [rows, inputs], "h2h_weight": [rows, state]}
            axes |= {"i2h_bias": [rows], "h2h_bias": [rows]}
            axes |= {"h2r_weight": [state, hidden]} if projection_size else {}
            for role, sizes in axes.items():
                made = parameter(
                    self, f"{part}_{role}", sizes, init=initializers[role], dtype=dtype
                )
                setattr(self, f"{part}_{role}", made)

    def _parts(self) -> Iterator[tuple[int, str]]:
        """Each layer's directions, named as `l0` (left to right) and `r0`."""
        for layer, direction in itertools.product(range(self._num_layers), "lr"[: self._dir]):
            yield layer, f"{direction}{layer}"

    def __repr__(self) -> str:
        parts = {
            f"{self._reg_params['l0_i2h_weight'].shape[1] or None} -> {self._hidden_size}": True,
            self._layout: True,
            f"num_layers={self._num_layers}": self._num_layers > 1,
            f"dropout={self._dropout}": self._dropout > 0,
            "bidirectional": self._dir == 2,
        }
        return f"{type(self).__name__}({', '.join(text for text in parts if parts[text])})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """In files, MXNet names them as the parameters of a stack of cells."""
        found = {}
        for name, each in self._reg_params.items():
            part, _, role = name.partition("_")
            cell = f"{part[1:]}.{part[0]}_cell" if self._dir == 2 else part[1:]
            found[f"{prefix}{'.' * bool(prefix)}_unfused.{cell}.{role}"] = each
        return found

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = as_dtype(dtype).name

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """The `shape`, `(layers * directions, batch, size)`, and the `dtype` of each state."""
        sizes = [self._projection_size or self._hidden_size]
        sizes += [self._hidden_size] * (self._mode == "lstm")
        shapes = [(self._num_layers * self._dir, batch_size, size) for size in sizes]
        return [{"shape": shape, "__layout__": "LNC", "dtype": self._dtype} for shape in shapes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> list[Any]:
        """The states before the first step: `func(shape=..., **kwargs)`, by default `nd.zeros`."""
        names = (f"{self.prefix}h0_{index}" for index in range(2))
        return make_states(func, self.state_info(batch_size), names, **kwargs)

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        """The output for each step; or if `states` is given, that and the list of last states."""
        if (sequence_length is not None) != self._use_sequence_length:
            raise ArgumentError("sequence_length goes with a layer made use_sequence_length=True.")
        if isinstance(inputs, NDArray) and inputs.ndim < 2:
            raise ShapeError(f"{self._title} needs axes {self._layout}, not shape {inputs.shape}.")
        starting = self._zero_states(inputs) if states is None else states
        starting = [starting] if isinstance(starting, NDArray) else list(starting)
        if len(starting) != len(self.state_info()):
            wanted = len(self.state_info())
            raise ArgumentError(f"{self._title} has {wanted} state(s), but got {len(starting)}.")
        lengths = [sequence_length] * self._use_sequence_length
        output, last = super().__call__(inputs, starting, *lengths)
        return output if states is None else (output, last)

    def _zero_states(self, inputs: Any) -> list[Any]:
        caller = thread.scopes.block
        # They are made before the call begins, but the debugger should show them as part of it.
        with changed(block=self._call_scopes.get(caller) or self._scope_below(caller)):
            if not isinstance(inputs, NDArray):
                return self.begin_state(0, sym.zeros)
            size = inputs.shape[self._layout.index("N")]
            return self.begin_state(size, ctx=inputs.context, dtype=inputs.dtype)

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any, sequence_length: Any = None, **params: Any
    ) -> tuple[Any, list[Any]]:
        def time_major(x: Any) -> Any:
            return x if self._layout == "TNC" else F.swapaxes(x, dim1=0, dim2=1)

        parts = [part for _, part in self._parts()]
        names = [f"{p}_{role}" for roles in (_WEIGHTS, _BIASES) for p in parts for role in roles]
        pieces = [params[name].reshape(-1) for name in names if name in params]
        extras = {} if sequence_length is None else {"sequence_length": sequence_length}
        output, *last = F.RNN(
            time_major(inputs),
            F._internal._rnn_param_concat(*pieces, dim=0),
            *states,
            **extras,
            use_sequence_length=self._use_sequence_length,
            state_size=self._hidden_size,
            projection_size=self._projection_size,
            num_layers=self._num_layers,
            bidirectional=self._dir == 2,
            p=self._dropout,
            state_outputs=True,
            mode=self._mode,
            **self._clipping,
        )
        return time_major(output), last

    def _unfuse(self) -> HybridSequentialRNNCell:
        """A stack of cells that shares these parameters, and can be run step by step."""
        if self._projection_size or self._clipping:
            raise ArgumentError("No cell projects or clips its state as this layer does.")

        def cell(part: str) -> HybridRecurrentCell:
            size = self._reg_params[f"{part}_i2h_weight"].shape[1]
            settings: dict[str, Any] = {"input_size": size, "prefix": f"{part}_"}
            if self._mode.startswith("rnn_"):
                return RNNCell(self._hidden_size, self._mode.removeprefix("rnn_"), **settings)
            return (LSTMCell if self._mode == "lstm" else GRUCell)(self._hidden_size, **settings)

        stack = HybridSequentialRNNCell(prefix=self.prefix, params=self.params)
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer and self._dropout:
                    stack.add(DropoutCell(self._dropout))
                cells = [cell(f"{direction}{layer}") for direction in "lr"[: self._dir]]
                stack.add(BidirectionalCell(cells[0], cells[1]) if self._dir == 2 else cells[0])
        return stack


def _by_role(*initializers: Any) -> dict[str, Any]:
    return dict(zip((*_WEIGHTS[:2], *_BIASES, _WEIGHTS[2]), initializers, strict=False))


class RNN(_RNNLayer):
    """Layers of RNNCell, whose `activation` is `'relu'` or `'tanh'`. See LSTM for the rest."""

    _gates = 1

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ArgumentError(f"activation is 'relu' or 'tanh', not {activation!r}.")
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        initializers = _by_role(*weights, i2h_bias_initializer, h2h_bias_initializer)
        sizes = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        super().__init__(f"rnn_{activation}", *sizes, initializers, dtype, **kwargs)


class LSTM(_RNNLayer):
    """Layers of LSTMCell. `layer(x)` gives the outputs, and `layer(x, states)` the states too.

    `x` is `(time, batch, input_size)`, or batch first if `layout` is `'NTC'`. The states `[h, c]`
    are always `(num_layers * directions, batch, size)`.

    Args:
        dropout: the rate between layers, in training.
        bidirectional: also run backwards, which doubles the size of the output.
        projection_size: pass `h` through a further weight, to this size.
        state_clip_min, state_clip_max: bounds on `c`. With `state_clip_nan` they remove NaN too.
        use_sequence_length: calls take a third argument, the length of each sequence.
    """

    _gates = 4

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        biases = (i2h_bias_initializer, h2h_bias_initializer)
        initializers = _by_role(*weights, *biases, h2r_weight_initializer)
        sizes = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        super().__init__("lstm", *sizes, initializers, dtype, projection_size, **kwargs)
        if state_clip_min is not None or state_clip_max is not None:
            self._clipping = {
                "lstm_state_clip_min": state_clip_min,
                "lstm_state_clip_max": state_clip_max,
                "lstm_state_clip_nan": state_clip_nan,
            }
        elif state_clip_nan:
            raise ArgumentError("state_clip_nan needs state_clip_min and state_clip_max.")


class GRU(_RNNLayer):
    """Layers of GRUCell, which have one state. See LSTM for the arguments."""

    _gates = 3

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        weights = (i2h_weight_initializer, h2h_weight_initializer)
        initializers = _by_role(*weights, i2h_bias_initializer, h2h_bias_initializer)
        sizes = (hidden_size, num_layers, layout, dropout, bidirectional, input_size)
        super().__init__("gru", *sizes, initializers, dtype, **kwargs)
