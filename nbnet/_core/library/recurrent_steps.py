"""The definition of RNN: every step of every layer, in other operators."""

import math
from typing import Any

from ..ir.spec import Spec
from ..primitives.scalar import primitives as p
from ..primitives.terms import Builder, Term
from .dropout import dropped

States = list[Term]  # `h`, and for an LSTM `c`


def unrolled(F: Builder, op: Any, inputs: dict[str, Term]) -> list[Term]:
    x, parameters = inputs["data"].widened(), inputs["parameters"].widened()
    firsts = [inputs[name].widened() for name in ("state", "state_cell") if name in inputs]
    lengths, pieces = inputs.get("sequence_length"), op.pieces(x.shape[2])
    seed = F._seed() if op.is_seeded() else F.full(F.results[-2], 0)
    lasts, trace = list[States](), list[Term]()

    def turned(x: Term, backwards: int) -> Term:
        with_lengths = {"use_sequence_length": lengths is not None}
        return F.SequenceReverse(x, lengths, **with_lengths) if backwards else x

    for layer in range(op.num_layers):
        if layer and op.is_seeded():
            x = dropped(F, x, seed, op.p, skip=layer * x.size)
        outputs = []
        for backwards in range(op.directions()):
            own = pieces[len(lasts)]
            weights = [parameters[at : at + math.prod(shape)].reshape(shape) for at, shape in own]
            first = [each[len(lasts)] for each in firsts]
            y, states, kept = _sweep(F, op, turned(x, backwards), weights, first, lengths)
            outputs.append(turned(y, backwards))
            lasts.append(states[-1])
            for series in states, kept:
                trace += [
                    x for column in zip(*series[:: 1 - 2 * backwards], strict=True) for x in column
                ]
        x = F.Concat(*outputs, dim=2)
    finals = [F.stack(*column) for column in zip(*lasts, strict=True)]
    whole_trace = F.stack(*trace) if op.has_trace else F.full(F.results[-1], 0)
    return [*[x, *finals][: op.visible_outputs()], seed, whole_trace]


def _sweep(
    F: Builder, op: Any, x: Term, weights: list[Term], first: States, lengths: Term | None
) -> tuple[Term, list[States], list[list[Term]]]:
    """The output, the states at each moment, and at each step what the gradient's kernel reads."""
    of_x, of_h, projection, x_bias, h_bias = weights
    steps, batch, _ = x.shape
    from_x = F._matmul(x.reshape((steps * batch, x.shape[2])), of_x, transpose_b=True) + x_bias
    if lengths is not None:
        ones = F.full(Spec((steps, batch, 1), x.dtype), 1)
        live = F.SequenceMask(ones, lengths, use_sequence_length=True)
    outputs, states, kept = list[Term](), [first], list[list[Term]]()
    for step, now in enumerate(_parts(F, from_x, steps, axis=0)):
        from_h = F._matmul(states[-1][0], of_h, transpose_b=True) + h_bias
        new, gates = _step(F, op, now, from_h, states[-1])
        if projection.size:
            new[0] = F._matmul(new[0], projection, transpose_b=True)
        outputs.append(new[0])
        if lengths is not None:
            outputs[-1] = F.pointwise(lambda live, h: p.where(live, h, 0), live[step], new[0])
            new = [F.pointwise(p.where, live[step], *x) for x in zip(new, states[-1], strict=True)]
        states.append(new)
        kept.append(gates)
    empty = Spec((0, *first[0].shape), x.dtype)
    return F.stack(*outputs) if outputs else F.full(empty, 0), states, kept


def _step(
    F: Builder, op: Any, from_x: Term, from_h: Term, old: States
) -> tuple[States, list[Term]]:
    if op.mode == "gru":
        x_parts, h_parts = _parts(F, from_x, 3), _parts(F, from_h, 3)
        reset, update = (F.sigmoid(x_parts[gate] + h_parts[gate]) for gate in (0, 1))
        new = F.tanh(x_parts[2] + reset * h_parts[2])
        return [new + update * (old[0] - new)], [reset, update, new, h_parts[2]]
    if op.mode != "lstm":
        return [(F.relu if op.mode == "rnn_relu" else F.tanh)(from_x + from_h)], []
    parts = _parts(F, from_x + from_h, 4)
    gates = [F.tanh(x) if gate == 2 else F.sigmoid(x) for gate, x in enumerate(parts)]
    enter, forget, candidate, leave = gates
    c, low, high = (
        forget * old[1] + enter * candidate,
        op.lstm_state_clip_min,
        op.lstm_state_clip_max,
    )
    if low is not None:
        if op.lstm_state_clip_nan:
            c = F.pointwise(lambda c, low: p.where(c == c, c, low), c, low=low)
        c = F.pointwise(p.clip, c, low=low, high=high)
    return [leave * F.tanh(c), c], gates


def _parts(F: Builder, x: Term, count: int, axis: int = 1) -> list[Term]:
    return F.split(x, num_outputs=count, axis=axis) if count > 1 else [x] * count
