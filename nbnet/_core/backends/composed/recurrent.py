"""RNN and its gradient: one large product for the inputs, then a small one and a map each step."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...library.recurrent import RNN, RNNGradient
from ...primitives.scalar import primitives as p
from ..layouts import Axis, Left, Ref, Result, Right, whole
from ..recipe import NoKernel, Recipe, implements

# A step takes the states, then each gate's input from x, then from h. It gives the new states and
# the values that it keeps. Its gradient takes those of the new states, the old states, the new ones
# and the kept values. It gives those of the old states, leaving out what went through the hidden
# weights, and those of the gates' inputs: from x, and then from h if they differ.


def _lstm(h: Any, c: Any, *halves: Any) -> tuple:
    totals = [a + b for a, b in zip(halves[:4], halves[4:], strict=True)]
    enter, forget, leave = (p.sigmoid(totals[gate]) for gate in (0, 1, 3))
    candidate = p.tanh(totals[2])
    c = forget * c + enter * candidate
    return leave * p.tanh(c), c, enter, forget, candidate, leave


def _lstm_gradient(dh: Any, dc: Any, _: Any, c: Any, __: Any, new_c: Any, *gates: Any) -> tuple:
    (enter, forget, candidate, leave), squashed = gates, p.tanh(new_c)
    dc = dc + dh * leave * (1 - squashed * squashed)
    return (
        *(0, dc * forget),
        dc * candidate * enter * (1 - enter),
        dc * c * forget * (1 - forget),
        dc * enter * (1 - candidate * candidate),
        dh * squashed * leave * (1 - leave),
    )


def _gru(h: Any, *halves: Any) -> tuple:
    reset, update = (p.sigmoid(halves[gate] + halves[3 + gate]) for gate in (0, 1))
    new = p.tanh(halves[2] + reset * halves[5])
    return new + update * (h - new), reset, update, new, halves[5]


def _gru_gradient(dh: Any, h: Any, _: Any, reset: Any, update: Any, new: Any, recalled: Any) -> Any:
    d_new = dh * (1 - update) * (1 - new * new)
    both = d_new * recalled * reset * (1 - reset), dh * (h - new) * update * (1 - update)
    return dh * update, *both, d_new, *both, d_new * reset


_CELLS: dict[str, tuple[Any, Any]] = {
    "lstm": (_lstm, _lstm_gradient),
    "gru": (_gru, _gru_gradient),
    "rnn_tanh": (lambda h, a, b: p.tanh(a + b), lambda dh, _, h: (0, dh * (1 - h * h))),
    "rnn_relu": (lambda h, a, b: p.maximum(a + b, 0), lambda dh, _, h: (0, p.where(h > 0, dh, 0))),
}


def _item(ref: Ref, index: int) -> Ref:
    """`ref[index]`."""
    return ref.at(index * ref.size // ref.shape[0]).reshape(*ref.shape[1:])


def _items(ref: Ref) -> list[Ref]:
    return [_item(ref, index) for index in range(ref.shape[0])]


def _same(x: Any) -> Any:
    return x


class _Sweep(NamedTuple):
    """One direction of one layer: its part of the trace."""

    number: int
    backwards: int
    states: list[Ref]  # each (steps + 1, batch, size), in the order of time
    kept: Ref  # (values, steps, batch, size)

    def before(self, time: int) -> list[Ref]:
        return [_item(state, time + self.backwards) for state in self.states]

    def after(self, time: int) -> list[Ref]:
        return [_item(state, time + 1 - self.backwards) for state in self.states]

    def time(self, step: int) -> int:
        steps = self.kept.shape[1]
        return (steps - 1 - step % steps) if self.backwards else step % steps


def _at_time(gates: Ref, time: int) -> list[Ref]:
    return [_item(gate, time) for gate in _items(gates)]


class _Stack:
    def __init__(self, recipe: Recipe, op: RNN, data: Ref, seed: Ref, trace: Ref) -> None:
        recipe.require_floats(data)
        if not op.has_trace:
            raise NoKernel
        self.recipe, self.op, self.data, self.seed, self.trace = recipe, op, data, seed, trace
        self.steps, self.batch, _ = data.shape
        self.size, self.gates, self.directions = op.state_size, op.cell().gates, op.directions()
        self.rows = self.steps * self.batch
        self.joined = (self.steps, self.batch, self.directions * self.size)

    def sweeps(self, layer: int) -> Iterator[_Sweep]:
        cell, frame = self.op.cell(), (self.batch, self.size)
        for backwards in range(self.directions):
            number = layer * self.directions + backwards
            own = _item(self.trace, number)
            states = own.reshape(cell.states, self.steps + 1, *frame)
            kept = own.at(states.size).reshape(cell.keeps, self.steps, *frame)
            yield _Sweep(number, backwards, _items(states), kept)

    def weights(self, parameters: Ref, sweep: _Sweep) -> list[Ref]:
        """The input and hidden weights, and the input and hidden biases."""
        pieces = self.op.pieces(self.data.shape[2])[sweep.number]
        return [parameters.at(start).reshape(*shape) for start, shape in pieces[:2] + pieces[3:]]

    def half(self, joined: Ref, sweep: _Sweep) -> Any:
        """The features of a layer's output that come from one direction."""
        return whole(joined).part(2, sweep.backwards * self.size, (sweep.backwards + 1) * self.size)

    def join(self, layer: int, out: Ref) -> None:
        for sweep in self.sweeps(layer):
            outputs = sweep.after(0)[0].reshape(self.steps, self.batch, self.size)
            self.recipe.copy(whole(outputs), self.half(out, sweep))

    def input_of(self, layer: int, room: Ref) -> Ref:
        if layer == 0:
            return self.data
        self.join(layer - 1, room)
        self.drop_between(layer, room)
        return room

    def drop_between(self, layer: int, values: Ref) -> None:
        if self.op.is_seeded():
            self.recipe.drop(self.op.p, values, self.seed, values, layer * values.size)

    def by_gate(self, x: Ref, w: Right, bias: Ref, out: Ref) -> None:
        """`out[gate] = x @ w[gate] + bias[gate]`."""
        rows, depth = x.size // x.shape[-1], x.shape[-1]
        left = Left(x, Axis((rows, depth)), Axis((depth, 1)), Axis((self.gates, 0)))
        result = Result(out, Axis((rows, self.size)), Axis((self.gates, rows * self.size)))
        self.recipe.multiply(left, w, result, bias)

    def transposed(self, w: Ref) -> Right:
        depth = w.shape[1]
        return Right(w, Axis((depth, 1)), self.size, depth, Axis((self.gates, self.size * depth)))

    def from_gates(self, shares: Ref, rows: int, w: Right, out: Ref, accumulate: bool) -> None:
        """`out = sum(shares[gate] @ w[gate])`, over the first `rows` of each gate's shares."""
        depth = Axis((self.gates, self.rows * self.size), (self.size, 1))
        left, result = Left(shares, Axis((rows, self.size)), depth), Axis((rows, w.columns))
        self.recipe.multiply(left, w, Result(out, result), accumulate=accumulate)

    def weight_gradient(self, shares: Ref, x: Ref, weight: Ref) -> None:
        gates, size, features = self.gates, self.size, weight.shape[1]
        gate = Axis((gates, self.rows * size))
        self.recipe.multiply(
            Left(shares, Axis((size, 1)), Axis((self.rows, size)), gate),
            Right(x, Axis((self.rows, features)), features, 1, Axis((gates, 0))),
            Result(weight, Axis((size, features)), Axis((gates, size * features))),
        )

    def bias_gradient(self, shares: Ref, bias: Ref) -> None:
        by_gate = shares.reshape(self.gates, self.rows, self.size)
        self.recipe.sum(by_gate, bias.reshape(self.gates, 1, self.size))


def _plain(w: Ref) -> Right:
    return Right(w, Axis((w.shape[0], w.shape[1])), w.shape[1], 1)


@implements("RNN", any_type=True)
def rnn(recipe: Recipe, op: RNN, data: Ref, parameters: Ref, *_: Ref) -> None:
    output, *last_states, seed, trace = recipe.outputs
    stack = _Stack(recipe, op, data, seed, trace)
    recipe.keep_seed(recipe.scalars[-1] if op.is_seeded() else 0.0, seed)
    for layer in range(op.num_layers):
        x = stack.input_of(layer, output)
        for sweep in stack.sweeps(layer):
            for given, state in zip(recipe.inputs[2:], sweep.before(sweep.time(0)), strict=True):
                recipe.map(_same, [_item(given, sweep.number)], [state])
            with recipe.temporarily():
                _run(stack, sweep, x, *stack.weights(parameters, sweep))
            for state, last in zip(sweep.after(sweep.time(-1)), last_states, strict=False):
                recipe.map(_same, [state], [_item(last, sweep.number)])
    stack.join(op.num_layers - 1, output)


def _run(stack: _Stack, sweep: _Sweep, x: Ref, w_x: Ref, w_h: Ref, b_x: Ref, b_h: Ref) -> None:
    recipe, shape = stack.recipe, (stack.gates, *sweep.kept.shape[1:])
    # The gates' values replace their inputs, where the cell keeps them.
    from_x = sweep.kept.reshape(*shape) if sweep.kept.size else recipe.scratch(*shape)
    from_h = recipe.scratch(stack.gates, stack.batch, stack.size)
    stack.by_gate(x, stack.transposed(w_x), b_x, from_x)
    hidden = recipe.packed(stack.transposed(w_h))

    def advance(step: int) -> None:
        time = sweep.time(step)
        stack.by_gate(sweep.before(time)[0], hidden, b_h, from_h)
        inputs = [*sweep.before(time), *_at_time(from_x, time), *_items(from_h)]
        outputs = [*sweep.after(time), *_at_time(sweep.kept, time)]
        recipe.map(_CELLS[stack.op.mode][0], inputs, outputs)

    recipe.repeat(stack.steps, advance)


@implements("_rnn_gradient", any_type=True)
def rnn_gradient(recipe: Recipe, op: RNNGradient, *_: Ref) -> None:
    forward: Any = op.forward
    head, *of_last = recipe.inputs[: -len(op.reads)]
    saved = dict(zip(op.reads, recipe.inputs[-len(op.reads) :], strict=True))
    stack = _Stack(recipe, forward, saved["data"], saved["seed"], saved["trace"])
    of_data, of_parameters, *of_states = recipe.outputs
    room, *between = (recipe.scratch(*stack.joined) for _ in range(min(3, forward.num_layers + 1)))
    for layer in reversed(range(forward.num_layers)):
        x, dx = stack.input_of(layer, room), between[layer % len(between)] if layer else of_data
        for sweep in stack.sweeps(layer):
            carried = [_item(each, sweep.number) for each in of_states]
            for index, each in enumerate(carried):
                if of_last:
                    recipe.map(_same, [_item(of_last[index], sweep.number)], [each])
                else:
                    recipe.fill(each, 0.0)
            w_x, w_h = stack.weights(saved["parameters"], sweep)[:2]
            dw_x, dw_h, db_x, db_h = stack.weights(of_parameters, sweep)
            with recipe.temporarily():
                of_x, of_h = _unwind(stack, sweep, head, carried, w_h)
                stack.bias_gradient(of_x, db_x)
                if of_h is of_x:
                    recipe.map(_same, [db_x], [db_h])
                else:
                    stack.bias_gradient(of_h, db_h)
                stack.weight_gradient(of_x, x, dw_x)
                stack.weight_gradient(of_h, sweep.before(0)[0], dw_h)
                stack.from_gates(of_x, stack.rows, _plain(w_x), dx, bool(sweep.backwards))
        if layer:
            stack.drop_between(layer, dx)
        head = dx


def _unwind(stack: _Stack, sweep: _Sweep, head: Ref, carried: list[Ref], w_h: Ref) -> list[Ref]:
    """The gradients of the gates' inputs, from x and from h. `carried` ends as the states'."""
    recipe, shape = stack.recipe, sweep.kept.shape[1:]
    shares = [recipe.scratch(stack.gates, *shape) for _ in range(1 + (stack.op.mode == "gru"))]
    if stack.directions == 2:
        both, head = head, recipe.scratch(*shape)
        recipe.copy(stack.half(both, sweep), whole(head))
    hidden = recipe.packed(_plain(w_h))

    def body(g: Any, dh: Any, *others: Any) -> Any:
        return _CELLS[stack.op.mode][1](g + dh, *others)

    def retreat(step: int) -> None:
        time = sweep.time(-1 - step)
        saved = [*sweep.before(time), *sweep.after(time), *_at_time(sweep.kept, time)]
        now = [_at_time(each, time) for each in shares]
        outputs = [*carried, *(ref for refs in now for ref in refs)]
        recipe.map(body, [_item(head, time), *carried, *saved], outputs)
        stack.from_gates(now[-1][0], stack.batch, hidden, carried[0], accumulate=True)

    recipe.repeat(stack.steps, retreat)
    return [shares[0], shares[-1]]
