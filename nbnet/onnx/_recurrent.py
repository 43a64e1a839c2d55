"""RNN, as one of ONNX's recurrent operators for each layer."""

from typing import Any

import numpy as np

from ._arranging import sliced
from ._registry import converts
from ._writer import NotExportableError, Tensor, Writer, fixed

# ONNX's operator, and which of our gates comes at each of its positions.
_KINDS = {
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru": ("GRU", [1, 0, 2]),
    "rnn_tanh": ("RNN", [0]),
    "rnn_relu": ("RNN", [0]),
}


@converts("RNN")
def recurrent(w: Writer, op: Any, data: Tensor, parameters: Tensor, *rest: Tensor) -> list[Tensor]:
    if op.projection_size or op.lstm_state_clip_min is not None:
        raise NotExportableError("with a projection or clipped states")
    if parameters.values is None:
        raise NotExportableError("unless its weights are in `params`")
    (kind, gate_order), ways = _KINDS[op.mode], op.directions()
    states = rest[: 1 + (op.mode == "lstm")]
    lengths = rest[-1].cast("int32") if op.use_sequence_length else None
    attributes = {"hidden_size": op.state_size}
    attributes["direction"] = "bidirectional" if op.bidirectional else "forward"
    if op.mode == "gru":
        attributes["linear_before_reset"] = 1
    if op.mode == "rnn_relu":
        attributes["activations"] = ["Relu"] * ways

    def reordered(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(gate_order), -1)[gate_order].reshape(values.shape)

    sweeps = op._unpack(parameters.values, fixed(data.shape[2]))
    x, finals = data, []
    for first in range(0, len(sweeps), ways):
        layer = sweeps[first : first + ways]
        y, *final = w.node_with_outputs(
            kind,
            [None] * (1 + len(states)),
            x,
            np.stack([reordered(each.input) for each in layer]),
            np.stack([reordered(each.hidden) for each in layer]),
            np.stack([np.r_[reordered(e.input_bias), reordered(e.hidden_bias)] for e in layer]),
            lengths,
            *(sliced(state, [slice(first, first + ways)]) for state in states),
            **attributes,
        )
        x = y.transpose([0, 2, 1, 3]).reshape([data.size(0), data.size(1), ways * op.state_size])
        finals.append(final)
    last_states = [w.node("Concat", *each, axis=0) for each in zip(*finals, strict=True)]
    return [x, *last_states] if op.state_outputs else [x]
