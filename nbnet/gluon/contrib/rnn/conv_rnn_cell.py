"""Recurrent cells whose `i2h` and `h2h` are convolutions, so that their states are images."""

from typing import Any, ClassVar

from ...._core import ArgumentError
from ...nn._layer import checked_layout, count, parameter, per_axis
from ...parameter import ParameterDict
from ...rnn._cell import StateInfo
from ...rnn.rnn_cell import _GRU, _LSTM, _Plain, _Weighted


class _Convolutional(_Weighted):
    """`input_shape` is that of one sample at one step, with its axes as in `conv_layout`.

    `h2h_kernel` must be odd, since that convolution is padded to keep the state's size.
    """

    _axes: ClassVar[int]

    def __init__(
        self,
        input_shape: tuple[int, ...],
        hidden_channels: int,
        i2h_kernel: Any,
        h2h_kernel: Any,
        i2h_pad: Any = 0,
        i2h_dilate: Any = 1,
        h2h_dilate: Any = 1,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str | None = None,
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._activation, self._layout = activation, checked_layout(self, conv_layout, self._axes)
        self._gate_axis = self._layout.index("C")
        self._hidden_size = count(self, "hidden_channels", hidden_channels)
        i2h = self._window("i2h", i2h_kernel, i2h_dilate)
        h2h = self._window("h2h", h2h_kernel, h2h_dilate)
        if any(size % 2 == 0 for size in h2h["kernel"]):
            raise ArgumentError(f"h2h_kernel must be odd, not {h2h_kernel}.")
        i2h["pad"] = per_axis(self, "i2h_pad", i2h_pad, self._axes, least=0)
        h2h["pad"] = tuple(reach // 2 for reach in _reach(h2h))
        self._windows = {"i2h": i2h, "h2h": h2h}

        sizes = list(per_axis(self, "input_shape", input_shape, self._axes + 1, least=0))
        self._in_channels = sizes.pop(self._gate_axis - 1)
        each_axis = zip(sizes, i2h["pad"], _reach(i2h), strict=True)
        self._state_shape = [size and size + 2 * pad - reach for size, pad, reach in each_axis]
        if any(size and left < 1 for size, left in zip(sizes, self._state_shape, strict=True)):
            raise ArgumentError(f"i2h_kernel {i2h_kernel} is larger than inputs of {input_shape}.")
        self._state_shape.insert(self._gate_axis - 1, hidden_channels)

        rows = (self._gates * hidden_channels, "hidden_channels", hidden_channels)
        for role, channels, init in (
            ("i2h", (self._in_channels, "input_shape", input_shape), i2h_weight_initializer),
            ("h2h", (hidden_channels, "hidden_channels", hidden_channels), h2h_weight_initializer),
        ):
            kernel = self._windows[role]["kernel"]
            axes = [rows, *((size, f"{role}_kernel", kernel) for size in kernel)]
            axes.insert(self._gate_axis, channels)
            setattr(self, f"{role}_weight", parameter(self, f"{role}_weight", axes, init=init))
        self.i2h_bias = parameter(self, "i2h_bias", [rows], init=i2h_bias_initializer)
        self.h2h_bias = parameter(self, "h2h_bias", [rows], init=h2h_bias_initializer)

    def _window(self, role: str, kernel: Any, dilate: Any) -> dict[str, tuple[int, ...]]:
        return {
            "kernel": per_axis(self, f"{role}_kernel", kernel, self._axes),
            "dilate": per_axis(self, f"{role}_dilate", dilate, self._axes),
        }

    def _alias(self) -> str:
        return f"conv_{super()._alias()}"

    def __repr__(self) -> str:
        sizes = f"{self._in_channels or None} -> {self._gates * self._hidden_size}"
        return f"{type(self).__name__}({sizes}, {self._activation}, {self._layout})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        shape = (batch_size, *self._state_shape)
        return [{"shape": shape, "__layout__": self._layout} for _ in range(self._state_count)]

    def _project(self, F: Any, x: Any, weight: Any, bias: Any, name: str) -> Any:
        settings = {"num_filter": self._gates * self._hidden_size, "layout": self._layout}
        return F.Convolution(x, weight, bias, **self._windows[name[-3:]], **settings, name=name)


def _reach(window: dict[str, tuple[int, ...]]) -> list[int]:
    """How much shorter each axis gets without padding."""
    return [(size - 1) * gap for size, gap in zip(window["kernel"], window["dilate"], strict=True)]


class Conv1DRNNCell(_Convolutional, _Plain):
    """RNNCell with convolutions. `input_shape` is `(channels, width)`."""

    _axes = 1


class Conv2DRNNCell(_Convolutional, _Plain):
    """RNNCell with convolutions. `input_shape` is `(channels, height, width)`."""

    _axes = 2


class Conv3DRNNCell(_Convolutional, _Plain):
    """RNNCell with convolutions. `input_shape` is `(channels, depth, height, width)`."""

    _axes = 3


class Conv1DLSTMCell(_Convolutional, _LSTM):
    """LSTMCell with convolutions. `input_shape` is `(channels, width)`."""

    _axes = 1


class Conv2DLSTMCell(_Convolutional, _LSTM):
    """LSTMCell with convolutions. `input_shape` is `(channels, height, width)`."""

    _axes = 2


class Conv3DLSTMCell(_Convolutional, _LSTM):
    """LSTMCell with convolutions. `input_shape` is `(channels, depth, height, width)`."""

    _axes = 3


class Conv1DGRUCell(_Convolutional, _GRU):
    """GRUCell with convolutions. `input_shape` is `(channels, width)`."""

    _axes = 1


class Conv2DGRUCell(_Convolutional, _GRU):
    """GRUCell with convolutions. `input_shape` is `(channels, height, width)`."""

    _axes = 2


class Conv3DGRUCell(_Convolutional, _GRU):
    """GRUCell with convolutions. `input_shape` is `(channels, depth, height, width)`."""

    _axes = 3
