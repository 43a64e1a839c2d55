"""The cells that have weights. `gluon.rnn` has their formulas."""

import functools
from collections.abc import Sequence
from typing import Any, cast

from .. import initializer
from .. import ndarray as nd
from .. import symbol as sym
from .._core import ArgumentError
from .._frontend.fused_layout import GATE_NAMES, FusedLayout
from ..gluon.rnn._recurrence import (
    activation_of,
    as_merged,
    gru_step,
    is_merged,
    lstm_step,
    plain_step,
    time_axis,
)
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import Arrays, BaseRNNCell, RNNParams, StateInfo, Unrolled, taken
from ._combined import (
    BidirectionalCell,
    DropoutCell,
    ModifierCell,
    ResidualCell,
    SequentialRNNCell,
    ZoneoutCell,
)

__all__ = [
    "BaseConvRNNCell",
    "BaseRNNCell",
    "BidirectionalCell",
    "ConvGRUCell",
    "ConvLSTMCell",
    "ConvRNNCell",
    "DropoutCell",
    "FusedRNNCell",
    "GRUCell",
    "LSTMCell",
    "ModifierCell",
    "RNNCell",
    "RNNParams",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]


class _Weighted(BaseRNNCell):
    """It puts its input through `i2h` and its first state through `h2h`, and then has gates."""

    _activation: Any = "tanh"
    _gate_axis = 1

    def _add_weights(self, num_hidden: int, **initializers: Any) -> None:
        self._num_hidden = num_hidden
        self._weights = {
            role: [
                self.params.get(name, init=initializers.get(name))
                for name in (f"{role}_weight", f"{role}_bias")
            ]
            for role in ("i2h", "h2h")
        }

    @property
    def _is_lstm(self) -> bool:
        return self._gate_names == GATE_NAMES["lstm"]

    @property
    def state_info(self) -> StateInfo:
        return [{"shape": (0, self._num_hidden), "__layout__": "NC"}] * (1 + self._is_lstm)

    def _project(self, x: Symbol, role: str, name: str) -> Symbol:
        units = self._num_hidden * len(self._gate_names)
        weight, bias = self._weights[role]
        return sym.FullyConnected(x, weight, bias, num_hidden=units, name=name)

    def _activate(self, x: Symbol, name: str | None = None) -> Symbol:
        if isinstance(self._activation, str):
            return sym.Activation(x, act_type=cast(Any, self._activation), name=name)
        return self._activation(x, name=name)

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> Unrolled:
        self._counter += 1
        prefix, act, axis = f"{self._prefix}t{self._counter}_", self._activate, self._gate_axis
        i2h = self._project(inputs, "i2h", f"{prefix}i2h")
        h2h = self._project(states[0], "h2h", f"{prefix}h2h")
        if self._is_lstm:
            new = lstm_step(
                sym, i2h, h2h, states[1], act, activation_of(sym, "sigmoid"), prefix, axis
            )
        elif self._gate_names == GATE_NAMES["gru"]:
            new = gru_step(sym, i2h, h2h, states[0], act, prefix, axis)
        else:
            new = plain_step(sym, i2h, h2h, act, prefix)
        return new[0], new


class RNNCell(_Weighted):
    """`h = activation(i2h(x) + h2h(h))`. `activation` is a name or an operator of `sym`."""

    _gate_names = GATE_NAMES["rnn_tanh"]

    def __init__(
        self,
        num_hidden: int,
        activation: Any = "tanh",
        prefix: str = "rnn_",
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._activation = activation
        self._add_weights(num_hidden)


class LSTMCell(_Weighted):
    """Long short-term memory, with the states `[h, c]`. Its forget gate starts at `forget_bias`."""

    _gate_names = GATE_NAMES["lstm"]

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(prefix, params)
        self._add_weights(num_hidden, i2h_bias=initializer.LSTMBias(forget_bias))


class GRUCell(_Weighted):
    """A gated recurrent unit."""

    _gate_names = GATE_NAMES["gru"]

    def __init__(
        self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self._add_weights(num_hidden)


class FusedRNNCell(BaseRNNCell):
    """Layers that unroll as a single `RNN` operator, with all their weights in one vector.

    `mode` is `'rnn_relu'`, `'rnn_tanh'`, `'lstm'` or `'gru'`. `unroll` gives the last states only
    with `get_next_state`.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        if mode not in GATE_NAMES:
            raise ArgumentError(f"mode is one of {list(GATE_NAMES)}, not {mode!r}.")
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._layout = FusedLayout(mode, num_hidden, num_layers, 1 + bool(bidirectional))
        self._dropout, self._get_next_state = dropout, get_next_state
        start = initializer.FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=start)

    @property
    def state_info(self) -> StateInfo:
        mode, size, layers, directions = self._layout
        info = {"shape": (layers * directions, 0, size), "__layout__": "LNC"}
        return [info] * (1 + (mode == "lstm"))

    def unpack_weights(self, args: Arrays) -> dict[str, NDArray]:
        found = dict(args)
        pieces = self._layout.pieces(taken(found, str(self._parameter.name)))
        return found | {self._prefix + name: piece.copy() for name, piece in pieces.items()}

    def pack_weights(self, args: Arrays) -> dict[str, NDArray]:
        found = dict(args)
        pieces = [taken(found, self._prefix + name).reshape(-1) for name in self._layout.shapes(0)]
        return found | {str(self._parameter.name): nd.concat(*pieces, dim=0)}

    def _unrolled(self, length: int, inputs: Any, states: list[Any], layout: str) -> Unrolled:
        def time_major(x: Symbol) -> Symbol:
            return sym.swapaxes(x, dim1=0, dim2=1) if time_axis(layout) else x

        mode, size, layers, directions = self._layout
        output, *last = sym.RNN(
            time_major(inputs) if is_merged(inputs) else as_merged(inputs, 0),
            self._parameter,
            states[0],
            states[1] if len(states) > 1 else None,
            state_size=size,
            num_layers=layers,
            bidirectional=directions == 2,
            p=self._dropout,
            state_outputs=self._get_next_state,
            mode=cast(Any, mode),
            name=f"{self._prefix}rnn",
        )
        return time_major(output), last

    def unfuse(self) -> SequentialRNNCell:
        """A stack of cells that computes the same. Move weights with `unpack_weights` and back."""
        mode, size, layers, directions = self._layout
        plain = functools.partial(RNNCell, activation=mode.removeprefix("rnn_"))
        kind: Any = {"lstm": LSTMCell, "gru": GRUCell}.get(mode, plain)
        stack = SequentialRNNCell()
        for layer in range(layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout, f"{self._prefix}_dropout{layer - 1}_"))
            cells = [kind(size, prefix=f"{self._prefix}{d}{layer}_") for d in "lr"[:directions]]
            joined = f"{self._prefix}bi_l{layer}_"
            stack.add(
                BidirectionalCell(cells[0], cells[1], None, joined) if cells[1:] else cells[0]
            )
        return stack


def _leaky_relu(x: Symbol, name: str | None = None) -> Symbol:
    return sym.LeakyReLU(x, act_type="leaky", slope=0.2, name=name)


class BaseConvRNNCell(_Weighted):
    """A cell whose `i2h` and `h2h` are convolutions, so that its states are images.

    `input_shape` is that of one step, batch included. `h2h_kernel` must be odd. The default
    activation is a leaky ReLU of slope 0.2.
    """

    _default_prefix = ""

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _leaky_relu,
        prefix: str | None = None,
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        if any(size % 2 == 0 for size in h2h_kernel):
            raise ArgumentError(f"h2h_kernel must be odd, not {h2h_kernel}.")
        super().__init__(self._default_prefix if prefix is None else prefix, params)
        self._activation, self._conv_layout = activation, conv_layout
        self._gate_axis = conv_layout.index("C")
        same = [gap * (size // 2) for size, gap in zip(h2h_kernel, h2h_dilate, strict=True)]
        self._windows = {
            "i2h": {
                "kernel": i2h_kernel,
                "stride": i2h_stride,
                "pad": i2h_pad,
                "dilate": i2h_dilate,
            },
            "h2h": {"kernel": h2h_kernel, "pad": same, "dilate": h2h_dilate},
        }
        self._add_weights(
            num_hidden,
            i2h_weight=i2h_weight_initializer,
            h2h_weight=h2h_weight_initializer,
            i2h_bias=i2h_bias_initializer,
            h2h_bias=h2h_bias_initializer,
        )
        settings: Any = {**self._windows["i2h"], "num_filter": num_hidden, "layout": conv_layout}
        example = sym.Convolution(sym.var("data"), **settings, name="example")
        self._state_shape = (0, *example.infer_shape(data=input_shape)[1][0][1:])

    @property
    def state_info(self) -> StateInfo:
        return [{"shape": self._state_shape, "__layout__": self._conv_layout}] * (1 + self._is_lstm)

    def _project(self, x: Symbol, role: str, name: str) -> Symbol:
        settings: Any = {**self._windows[role], "layout": self._conv_layout, "name": name}
        channels = self._num_hidden * len(self._gate_names)
        weight, bias = self._weights[role]
        return sym.Convolution(x, weight, bias, num_filter=channels, **settings)


class ConvRNNCell(BaseConvRNNCell):
    """RNNCell with convolutions."""

    _gate_names, _default_prefix = RNNCell._gate_names, "ConvRNN_"


class ConvLSTMCell(BaseConvRNNCell):
    """LSTMCell with convolutions."""

    _gate_names, _default_prefix = LSTMCell._gate_names, "ConvLSTM_"


class ConvGRUCell(BaseConvRNNCell):
    """GRUCell with convolutions."""

    _gate_names, _default_prefix = GRUCell._gate_names, "ConvGRU_"
