"""`check_gradients`: backward against finite differences, for a function and its operators."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.ir.errors import ArgumentError, DTypeError, IndexRangeError, UserCodeError
from .._core.ir.op import no_gradient
from .._core.passes.memory import Why
from .._core.runtime.array import Array
from .._core.runtime.invoke import invoke
from ..ndarray import NDArray
from ..util import _array_type
from ._captions import counted, short_name
from ._recorder import Recorder
from ._rehearsal import Outcome, flattened, holding, is_float, rehearse, require_arrays
from ._run import Run
from ._step import Step

# By the bytes of a number: the steps to try, as shares of an input's size, and the tolerance.
_PRECISIONS = {8: ((1e-4, 1e-6), 1e-4), 4: ((2e-2, 3e-3, 5e-4), 3e-2), 2: ((1e-1, 2e-2), 1e-1)}
_ELEMENTWISE_UP_TO = 32  # a larger input is moved as a whole, in a few directions
_OWN_LOSSES = ("Output", "MakeLoss", "make_loss")


@dataclass(frozen=True, repr=False)
class GradientCheck:
    """The result of `check_gradients`. It is true if `ok`.

    Attributes:
        op: the operator whose gradient is wrong, if one is; a CustomOp goes by its `op_type`.
        step: that operator's backward Step.
        run: the Run that `step` is from, to look at in the debugger.
    """

    ok: bool
    message: str
    run: Run
    op: str | None = None
    step: Step | None = None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message


class _Mismatch(NamedTuple):
    input: int
    where: str
    analytic: float
    numeric: float

    def __str__(self) -> str:
        found, measured = f"{self.analytic:.4g}", f"{self.numeric:.4g}"
        return f"{self.where}, backward gives {found} and finite differences give {measured}"


def check_gradients(
    function: Callable[..., Any], /, *inputs: Any, train_mode: bool = True
) -> GradientCheck:
    """Compare what backward gives for `function(*inputs)` with finite differences.

    It checks the gradient of each floating-point array among the inputs, also inside lists, and
    each operator written in Python by itself. If something is wrong, it names the first wrong
    operator that backward meets. States, gradients and random numbers are left as they were.
    """
    require_arrays("check_gradients", function, inputs)
    function, arrays = flattened(function, inputs)
    rehearse(function, arrays, train_mode, differentiate=False)  # ends any deferred initialisation
    run = Run(Recorder(budget=float("inf")))
    rehearse(function, arrays, train_mode, recorder=run._recorder)
    run._finish()
    pairs = list(_forward_and_backward(run.steps))
    in_python = [pair for pair in pairs if pair[0]._operator and pair[0]._operator.runs_python]
    if (found := _first_wrong(in_python, train_mode, run)) is not None:
        return found
    floats = [index for index, each in enumerate(arrays) if is_float(each)]
    whole = _check(function, arrays, floats, train_mode)
    if whole is None:
        checked = (
            f"{counted(len(floats), 'input')} and {counted(len(in_python), 'Python operator')}"
        )
        return GradientCheck(True, f"The gradients of {checked} match finite differences.", run)
    built_in = [pair for pair in pairs if pair not in in_python]
    if (found := _first_wrong(built_in, train_mode, run)) is not None:
        return found
    message = (
        f"The gradient of input {whole.input} is wrong: {whole}. Each operator is right by itself, "
        "so part of the function is off the tape. Look for detach, pause, attach_grad or asnumpy."
    )
    return GradientCheck(False, message, run)


def _forward_and_backward(steps: Sequence[Step]) -> Iterator[tuple[Step, Step]]:
    """The two steps of each operator that backward went through, in backward's order."""
    forward = {step._vertex: step for step in steps if step.phase == "forward"}
    for step in steps:
        if step.phase == "backward" and not step.recomputed and step._vertex in forward:
            yield forward[step._vertex], step
    # Backward has no step for an operator that passes nothing on.
    for step in reversed(forward.values()):
        if step.op in ("BlockGrad", "stop_gradient"):
            yield step, step


def _first_wrong(
    pairs: Sequence[tuple[Step, Step]], training: bool, run: Run
) -> GradientCheck | None:
    """The report on the first operator that is wrong by itself, if there is one."""
    for forward, backward in pairs:
        op, vertex = forward._operator, forward._vertex
        assert op is not None and vertex is not None
        asked = {w._tensor.port for w in backward.writes if w._why is not Why.NOT_WANTED}
        inputs = [
            _array_type()._wrap(
                Array.copy_of(read.asnumpy(), read.dtype, read._tensor.buffer.device)
            )
            for read in forward.reads
        ]
        wanted = [
            index
            for index, (_, port) in enumerate(vertex.inputs)
            if (port in asked or backward is forward) and is_float(inputs[index])
        ]
        call = getattr(op, "function", lambda *arrays, op=op: invoke(op, arrays, NDArray))
        if (mismatch := _check(call, inputs, wanted, training)) is not None:
            name = short_name(op) if op.runs_python else op.name
            message = _describe(name, forward, mismatch)
            return GradientCheck(False, message, run.goto(backward), name, backward)
    return None


def _describe(name: str, step: Step, mismatch: _Mismatch) -> str:
    op = step._operator
    assert op is not None
    block = f" in {step.block}" * bool(step.block)
    line = f", called at {step.source}," * bool(step.source)
    text = f"`{name}`{block}{line} has a wrong gradient for `{op.input_names()[mismatch.input]}`"
    if type(op).grad is no_gradient or op.name.endswith(_OWN_LOSSES):
        advice = " That is by design: this operator's gradient is not that of its output."
    elif op.name == "Custom" and mismatch.analytic == 0:
        advice = " Its backward must read `out_grad`, and write into `in_grad`."
    else:
        advice = ""
    return f"{text}: {mismatch}.{advice}"


def _check(
    function: Callable[..., Any], inputs: Sequence[Any], wanted: Sequence[int], training: bool
) -> _Mismatch | None:
    """In float64, unless the function refuses it, as one with float32 parameters does."""
    widened = [holding(x.asnumpy(), x, np.float64) if is_float(x) else x for x in inputs]
    try:
        outcome, inputs = rehearse(function, widened, training), widened
    except (DTypeError, UserCodeError):
        outcome = rehearse(function, inputs, training)
    for index in wanted:
        probe = _Probe(function, inputs, index, outcome, training)
        for where, direction in _directions(outcome.gradients[index]):
            if (mismatch := probe.along(direction, where)) is not None:
                return mismatch
    return None


def _directions(gradient: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if gradient.size <= _ELEMENTWISE_UP_TO:
        for position in np.ndindex(gradient.shape):
            direction = np.zeros(gradient.shape)
            direction[position] = 1
            yield f"at element {list(position)}", direction
        return
    # Along the gradient itself a wrong factor shows best, and along the others a missing part.
    yield "along that gradient", np.sign(np.nan_to_num(gradient))
    stream = np.random.default_rng(1)
    for _ in range(3):
        yield "along a random direction", stream.choice([-1.0, 1.0], gradient.shape)


class _Probe:
    """The slope of the weighted sum of a function's outputs, as one of its inputs moves."""

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Any],
        index: int,
        outcome: Outcome,
        training: bool,
    ) -> None:
        self.function, self.inputs, self.index, self.training = function, inputs, index, training
        self.start, self.gradient = inputs[index].asnumpy(), outcome.gradients[index]
        self.weights = np.concatenate([each.ravel() for each in outcome.weights])
        self.centre = self.weights * np.concatenate([each.ravel() for each in outcome.outputs])
        # A float64 function may still work in float32 inside.
        width = min(self.start.itemsize, 8)
        self.precisions = [width, 4] if width == 8 else [width]
        finite = np.abs(self.start[np.isfinite(self.start)], dtype=np.float64)
        self.size = (float(finite.mean()) if finite.size else 0) or 1

    def _terms(self, shift: np.ndarray) -> np.ndarray:
        inputs = list(self.inputs)
        inputs[self.index] = holding(self.start + shift, inputs[self.index])
        try:
            outputs = rehearse(self.function, inputs, self.training, differentiate=False).outputs
        except (ArgumentError, IndexRangeError):  # a label or an index cannot be moved a little
            return np.full(self.weights.shape, np.nan)
        return self.weights * np.concatenate([each.ravel() for each in outputs])

    def along(self, direction: np.ndarray, where: str) -> _Mismatch | None:
        """None if the slope at any step size agrees with the gradient."""
        parts = self.gradient[direction != 0] * direction[direction != 0]
        analytic, measured = float(parts.sum()), []
        for width in self.precisions:
            shares, tolerance = _PRECISIONS[width]
            for share in shares:
                step = share * self.size
                above, below = self._terms(step * direction), self._terms(-step * direction)
                with np.errstate(all="ignore"):
                    numeric = float((above - below).sum()) / (2 * step)
                    rounding = 4 * np.finfo(f"f{width}").eps * np.linalg.norm(above) / step
                    # At a kink or a jump, the slopes on the two sides differ by this much.
                    kink = np.abs(above + below - 2 * self.centre).sum() / (2 * step)
                if not np.isfinite(numeric):  # it stepped out of the function's domain
                    continue
                scale = max(abs(numeric), abs(analytic), float(np.linalg.norm(parts)))
                allowed = tolerance * scale + rounding + kink * (share == shares[-1])
                if abs(numeric - analytic) <= allowed and np.isfinite(analytic):
                    return None
                measured.append(numeric)
        return _Mismatch(self.index, where, analytic, measured[0]) if measured else None
