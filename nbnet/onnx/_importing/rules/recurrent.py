"""RNN, GRU and LSTM: nbnet's own `RNN` where that computes the same, and else step by step."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .... import numpy as np
from ....numpy._call import apply
from ..registry import RULES, chosen, rule
from ..values import Tensor

Activation = Callable[[Any], Any]
Cell = Callable[..., list[Any]]

_USUAL = {"rnn_tanh": ["Tanh"], "gru": ["Sigmoid", "Tanh"], "lstm": ["Sigmoid", "Tanh", "Tanh"]}
_GATE_ORDER = {"rnn_tanh": (0,), "gru": (1, 0, 2), "lstm": (0, 2, 3, 1)}  # nbnet's, among ONNX's
_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
_ACTIVATIONS = [
    "Relu",
    "Tanh",
    "Sigmoid",
    "LeakyRelu",
    "HardSigmoid",
    "Elu",
    "Softsign",
    "Softplus",
]


class Weights(NamedTuple):
    """Of one direction, in the order that `RNN` packs them."""

    input: Any
    state: Any
    input_bias: Any
    state_bias: Any


@rule("RNN")
def rnn(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor = None, lengths: Tensor = None, h: Tensor = None,
    **how: Any,
) -> Any:  # fmt: skip
    def cell(side: int, own: Weights, acts: Sequence[Activation], x: Any, h: Any) -> list[Any]:
        return [acts[0](x + h @ own.state.T + own.state_bias)]

    return _layer("rnn_tanh", cell, True, (x, w, r, b, lengths), [h], **how)


@rule("GRU")
def gru(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor = None, lengths: Tensor = None, h: Tensor = None,
    *, linear_before_reset: int = 0, **how: Any,
) -> Any:  # fmt: skip
    def cell(side: int, own: Weights, acts: Sequence[Activation], x: Any, h: Any) -> list[Any]:
        xs, hs = np.split(x, 3, -1), np.split(h @ own.state.T + own.state_bias, 3, -1)
        keep, reset = acts[0](xs[0] + hs[0]), acts[0](xs[1] + hs[1])
        if linear_before_reset:
            recalled = reset * hs[2]
        else:
            recalled = (reset * h) @ np.split(own.state, 3)[2].T + np.split(own.state_bias, 3)[2]
        return [(1 - keep) * acts[1](xs[2] + recalled) + keep * h]

    return _layer("gru", cell, bool(linear_before_reset), (x, w, r, b, lengths), [h], **how)


@rule("LSTM")
def lstm(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor = None, lengths: Tensor = None, h: Tensor = None,
    c: Tensor = None, peepholes: Tensor = None, *, input_forget: int = 0, **how: Any,
) -> Any:  # fmt: skip
    def cell(side: int, own: Weights, acts: Sequence[Activation], x: Any, h: Any, c: Any) -> Any:
        into, out, keep, new = np.split(x + h @ own.state.T + own.state_bias, 4, -1)
        peeps = [0, 0, 0] if peepholes is None else np.split(peepholes[side], 3)
        into = acts[0](into + peeps[0] * c)
        keep = 1 - into if input_forget else acts[0](keep + peeps[2] * c)
        c = keep * c + into * acts[1](new)
        return [acts[0](out + peeps[1] * c) * acts[2](c, is_clipped=False), c]  # type: ignore[call-arg]

    is_plain = peepholes is None and not input_forget
    return _layer("lstm", cell, is_plain, (x, w, r, b, lengths), [h, c], **how)


def _layer(
    mode: str,
    cell: Cell,
    is_plain: bool,
    inputs: tuple[Any, ...],
    states: list[Any],
    *,
    hidden_size: int = 0,
    direction: str = "forward",
    layout: int = 0,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
) -> tuple[Any, ...]:
    (x, w, r, b, lengths), usual, sides = inputs, _USUAL[mode], chosen(_BACKWARDS, direction)
    if layout:
        x, *states = (each if each is None else each.swapaxes(0, 1) for each in (x, *states))
    width, names = hidden_size or r.shape[-1], list(activations or usual * len(sides))
    b = np.zeros((len(sides), 2 * r.shape[1]), x.dtype) if b is None else b
    is_plain &= names[: len(usual) * len(sides)] == usual * len(sides)
    is_plain &= clip is None and lengths is None
    settings = {"alpha": iter(activation_alpha), "beta": iter(activation_beta)}
    functions = [_activation(name, settings, clip) for name in names]
    results = []
    for side, is_backwards in enumerate(sides):
        own = Weights(w[side], r[side], *np.split(b[side], 2))
        zeros = np.zeros((x.shape[1], width), x.dtype)
        firsts = [zeros if each is None else each[side] for each in states]
        if is_plain:
            results.append(_fused(mode, x, own, firsts, is_backwards))
        else:
            step = functools.partial(cell, side, own, functions[side * len(usual) :])
            projected = x @ own.input.T + own.input_bias
            results.append(_stepped(step, projected, firsts, lengths, is_backwards))
    ys, *lasts = zip(*results, strict=True)
    y = np.stack(ys, 1)
    return y.transpose(2, 0, 1, 3) if layout else y, *(np.stack(each, layout) for each in lasts)


def _activation(name: str, settings: dict[str, Iterator[float]], clip: float | None) -> Activation:
    own = chosen({kind: RULES[kind] for kind in _ACTIVATIONS}, name)
    wanted = {
        key: next(left, None) for key, left in settings.items() if key in own.signature.parameters
    }
    given = {key: value for key, value in wanted.items() if value is not None}

    def activate(x: Any, is_clipped: bool = True) -> Any:
        return own.apply([np.clip(x, -clip, clip) if clip and is_clipped else x], given)[0]

    return activate


def _fused(mode: str, x: Any, own: Weights, states: list[Any], is_backwards: bool) -> list[Any]:
    order = _GATE_ORDER[mode]
    gates = [np.split(each.reshape(-1), len(order)) for each in own]
    packed = np.concatenate([each[index] for each in gates for index in order])
    y, *lasts = apply(
        "RNN",
        np.flip(x, 0) if is_backwards else x,
        packed,
        *(np.expand_dims(each, 0) for each in states),
        mode=mode,
        state_size=own.state.shape[1],
        num_layers=1,
        state_outputs=True,
    )
    return [np.flip(y, 0) if is_backwards else y, *(each[0] for each in lasts)]


def _stepped(cell: Cell, x: Any, states: list[Any], lengths: Any, is_backwards: bool) -> list[Any]:
    outputs = {}
    for step in range(x.shape[0])[:: -1 if is_backwards else 1]:
        new = cell(x[step], *states)
        outputs[step] = new[0]
        if lengths is not None:
            is_live = np.expand_dims(lengths > step, 1)
            outputs[step] = np.where(is_live, new[0], 0)
            new = [np.where(is_live, *pair) for pair in zip(new, states, strict=True)]
        states = new
    return [np.stack([outputs[step] for step in sorted(outputs)]), *states]
