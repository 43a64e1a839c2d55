"""RNN: stacked recurrent layers as one operator, with all their weights in one vector."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from ..ir.equations import Equations, Operand
from ..ir.op import Op, register
from ..ir.spec import Shape, Spec
from ..primitives.chain_rule import pullback
from ..primitives.indices import checked_lengths
from ..primitives.matmul import PRODUCT_SPEEDUP
from ..primitives.random_bits import RANDOM_BITS, random_bits
from ..primitives.terms import Builder, Term
from .recurrent_cells import GRU, LSTM, Array, Cell, Clip, Plain
from .recurrent_steps import unrolled
from .recurrent_sweep import Run, Sweep, Weights
from .sequence import reversed_within


@register("RNN")
class RNN(Op):
    """`num_layers` recurrent layers over `data`, which is `(time, batch, features)`.

    `state`, and for an LSTM `state_cell`, are `(layers * directions, batch, size)`. With
    `state_outputs` their last values follow the output. `parameters` holds, for each layer and
    direction in turn, the input, hidden and any projection weights; then, in the same order, the
    input and hidden biases. `p` is the dropout between layers. Past a sequence's length, its output
    is zero and its states stand still.
    """

    state_size: int
    num_layers: int
    bidirectional: bool = False
    mode: Literal["rnn_relu", "rnn_tanh", "lstm", "gru"]
    p: float = 0
    state_outputs: bool = False
    projection_size: int | None = None
    lstm_state_clip_min: float | None = None
    lstm_state_clip_max: float | None = None
    lstm_state_clip_nan: bool = False
    use_sequence_length: bool = False
    mode_dependent = True

    def check(self) -> None:
        self.require(self.state_size > 0, "state_size must be positive")
        self.require(0 < self.num_layers <= 10_000, "num_layers must be 1 to 10,000")
        self.require(0 <= self.p < 1, "the dropout p must be at least 0, and below 1")
        self.require(self._width() > 0, "projection_size must be positive")
        bounds = [self.lstm_state_clip_min, self.lstm_state_clip_max]
        self.require(bounds.count(None) != 1, "clipping the state needs both bounds")
        self.require(
            None not in bounds or not self.lstm_state_clip_nan,
            "lstm_state_clip_nan needs lstm_state_clip_min and lstm_state_clip_max",
        )
        plain = self.projection_size is None and None in bounds
        self.require(plain or self.mode == "lstm", "only an LSTM can project, or clip its state")

    def _width(self) -> int:
        return self.state_size if self.projection_size is None else self.projection_size

    def directions(self) -> int:
        return 1 + self.bidirectional

    def cell(self) -> Cell:
        if self.mode != "lstm":
            return GRU() if self.mode == "gru" else Plain(self.mode == "rnn_relu")
        low, high = self.lstm_state_clip_min, self.lstm_state_clip_max
        unclipped = low is None or high is None
        return LSTM(None if unclipped else Clip(low, high, self.lstm_state_clip_nan))  # type: ignore[arg-type]

    def input_names(self) -> tuple[str, ...]:
        extras = ("state_cell",) * (self.mode == "lstm")
        extras += ("sequence_length",) * self.use_sequence_length
        return ("data", "parameters", "state", *extras)

    def visible_outputs(self) -> int:
        return 1 + self.state_outputs * (1 + (self.mode == "lstm"))

    def output_names(self) -> tuple[str, ...]:
        visible = ("output", "state_output", "statecell_output")[: self.visible_outputs()]
        return (*visible, "seed", "trace")

    @property
    def has_trace(self) -> bool:
        """Whether states and gates are kept for the gradient's kernel. Otherwise there is none."""
        special = self.projection_size or self.use_sequence_length
        return not special and self.lstm_state_clip_min is None

    def is_seeded(self) -> bool:
        return self.training and self.p > 0

    def infer(
        self,
        s: Equations,
        data: Operand,
        parameters: Operand,
        state: Operand,
        state_cell: Operand | None = None,
        sequence_length: Operand | None = None,
    ) -> None:
        named = {x.name: x for x in s.inputs}  # by position, lengths may stand in for the cell
        steps, batch, features = s.axes(data, "steps", "samples", "features")
        count = self.num_layers * self.directions()
        states = [(state, self._width()), (named.get("state_cell"), self.state_size)]
        for each, size in states:
            s.match(each, layers=count, samples=batch, units=size)
        for each, (_, size) in zip(s.outs[1:-2], states, strict=False):
            s.match(each, count, batch, size)
        s.match(named.get("sequence_length"), samples=batch)
        s.match(s.out, steps, batch, self._width() * self.directions())
        s.match(s.outs[-2], 1)
        cell = self.cell()
        frames = steps * (cell.states + cell.keeps) + cell.states if self.has_trace else 0
        s.match(s.outs[-1], count, frames, batch, self.state_size)
        needed = sum(math.prod(shape) for shape in self._shapes(features.known))
        rule = f"needs {needed} parameters for an input with {features} features"
        if s.axes(parameters, "parameters")[0].value not in (None, needed):
            s.fail(rule, (data, 2), (parameters, 0))
        s.match(parameters, needed)

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.set_type(s.outs[-2], np.int64)
        s.same_type(*(x for x in inputs if x.name != "sequence_length"), *s.outs[:-2], s.outs[-1])
        s.floating(inputs[0])

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return math.prod(inputs[0].shape[:2]) * inputs[1].size // PRODUCT_SPEEDUP

    def _shapes(self, features: int) -> Iterator[Shape]:
        """The shape of each piece of `parameters`."""
        gates, width = self.cell().gates * self.state_size, self._width()
        count = self.num_layers * self.directions()
        for index in range(count):
            yield gates, features if index < self.directions() else width * self.directions()
            yield gates, width
            yield self.projection_size or 0, self.state_size
        yield from [(gates,)] * (2 * count)

    def pieces(self, features: int) -> list[list[tuple[int, Shape]]]:
        """For each sweep, where each of its Weights starts in `parameters`, and its shape."""
        shapes = list(self._shapes(features))
        starts = itertools.accumulate(map(math.prod, shapes), initial=0)
        pieces, count = list(zip(starts, shapes, strict=False)), len(shapes) // 5
        biases = pieces[3 * count :]
        return [pieces[3 * i : 3 * i + 3] + biases[2 * i : 2 * i + 2] for i in range(count)]

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        return unrolled(F, self, dict(zip(self.input_names(), inputs, strict=True)))

    def grad(self, F: Builder, g: Any, *inputs: Term) -> list[Term]:
        heads = g if isinstance(g, list) else [g]
        return F._rnn_gradient(*heads, *F.outputs[-2:], *inputs, forward=self)

    def _unpack(self, parameters: Array, features: int) -> list[Weights]:
        return [
            Weights(*(parameters[at : at + math.prod(shape)].reshape(shape) for at, shape in each))
            for each in self.pieces(features)
        ]

    def _run(self, seed: int, x: Array, parameters: Array, h: Array, c: Any, lengths: Any) -> Run:
        wide = np.promote_types(x.dtype, np.float32)
        x, parameters, h = (each.astype(wide, copy=False) for each in (x, parameters, h))
        c = np.zeros((*h.shape[:2], 0), wide) if c is None else c.astype(wide, copy=False)
        live = None
        if lengths is not None:
            lengths = checked_lengths(self, lengths, 0, len(x))
            live = (np.arange(len(x))[:, None] < lengths)[..., None]
        cell, weights = self.cell(), self._unpack(parameters, x.shape[2])
        sweeps, masks = list[Any](), []
        for layer in range(self.num_layers):
            masks.append(self._mask(seed, layer, x))
            x, outputs = x * masks[-1], []
            for backwards in range(self.directions()):
                index = len(sweeps)
                seen = reversed_within(x, lengths) if backwards else x
                sweeps.append(Sweep(cell, weights[index], seen, h[index], c[index], live))
                output = sweeps[-1].output
                outputs.append(reversed_within(output, lengths) if backwards else output)
            x = np.concatenate(outputs, axis=2)
        return Run(x, sweeps, masks, lengths)

    def _mask(self, seed: int, layer: int, x: Array) -> Any:
        if layer == 0 or not self.is_seeded():
            return 1
        kept = random_bits(seed, x.size, layer * x.size) >= int(self.p * 2**RANDOM_BITS)
        return kept.reshape(x.shape).astype(x.dtype) / (1 - self.p)

    def numpy(self, *inputs: Array, seed: int = 0) -> tuple:
        named = dict(zip(self.input_names(), inputs, strict=True))
        extras = named.get("state_cell"), named.get("sequence_length")
        run = self._run(seed, inputs[0], inputs[1], inputs[2], *extras)
        states = np.stack([s.h for s in run.sweeps]), np.stack([s.c for s in run.sweeps])
        sweeps = run.sweeps if self.has_trace else []
        trace = np.array([s.trace(i % self.directions() == 1) for i, s in enumerate(sweeps)])
        return *(run.output, *states)[: self.visible_outputs()], seed, trace

    def numpy_gradients(
        self,
        heads: Sequence[Array],
        seed: Array,
        trace: Array,
        data: Array,
        parameters: Array,
        state: Array,
        state_cell: Array | None = None,
        sequence_length: Array | None = None,
    ) -> tuple:
        """This runs the layers again. Only the kernel reads `trace`."""
        run = self._run(int(seed[0]), data, parameters, state, state_cell, sequence_length)
        wide = run.output.dtype
        g, *of_states = (each.astype(wide) for each in heads)
        dh = of_states[0] if of_states else np.zeros(state.shape, wide)
        no_dc = np.zeros((len(state), *run.sweeps[0].c.shape), wide)
        dc = of_states[1] if len(of_states) == 2 else no_dc
        of_parameters = np.zeros(parameters.shape, wide)
        dw = self._unpack(of_parameters, data.shape[2])
        for layer in reversed(range(self.num_layers)):
            below: Any = 0
            for backwards, head in enumerate(np.split(g, self.directions(), axis=2)):
                i = layer * self.directions() + backwards
                head = reversed_within(head, run.lengths) if backwards else head
                dx, dh[i], dc[i] = run.sweeps[i].backward(head, dh[i], dc[i], dw[i])
                below = below + (reversed_within(dx, run.lengths) if backwards else dx)
            g = below * run.masks[layer]
        return g, of_parameters, dh, dc


@register("_rnn_gradient")
class RNNGradient(Op):
    """The gradients of an RNN's data, parameters and states, from the heads and from `reads`."""

    num_args: int
    forward: RNN

    @property
    def reads(self) -> tuple[str, ...]:
        return ("seed", "trace", *self.forward.input_names())

    def _apart(self, inputs: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        count = len(inputs) - len(self.reads)
        return inputs[:count], dict(zip(self.reads, inputs[count:], strict=True))

    def output_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.forward.input_names() if name != "sequence_length")

    def infer(self, s: Equations, *inputs: Operand) -> list[Any]:
        return [self._apart(inputs)[1][name].shape for name in self.output_names()]

    def infer_type(self, s: Equations, *inputs: Operand) -> None:
        s.same_type(inputs[0], *s.outs)

    def define(self, F: Builder, *inputs: Term) -> list[Term]:
        heads, named = self._apart(inputs)
        own = [named[name] for name in self.forward.input_names()]
        wanted = [name in self.output_names() for name in self.forward.input_names()]
        known = [*(None for _ in heads), named["seed"], None]
        shares = pullback(F, self.forward, heads, own, wanted, known)
        return [share or F.full(spec, 0) for share, spec in zip(shares, F.results, strict=False)]

    def numpy(self, *inputs: Array) -> tuple:
        heads, named = self._apart(inputs)
        return self.forward.numpy_gradients(heads, **named)

    def work(self, inputs: Sequence[Spec], outputs: Sequence[Spec]) -> int:
        return 2 * self.forward.work(outputs, ())
