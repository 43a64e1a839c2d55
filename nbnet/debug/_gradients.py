"""`check_gradients`: backward against finite differences, for a function and its operators."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._core import Array, invoke
from .._core.events import Why
from .._core.operators import no_gradient
from ..ndarray import NDArray
from ..ndarray.ndarray import _array_type
from ._captions import counted, short_name
from ._recording import Recording
from ._rehearsal import flattened, is_float, rehearse, require_arrays
from ._run import Run
from ._slopes import Mismatch, first_mismatch
from ._snapshots import SNAPSHOT_BYTES
from ._step import Step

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
    run = Run(Recording(budget=float("inf")))
    rehearse(function, arrays, train_mode, recorder=run._recording)
    run._finish()
    try:
        return _judged(function, arrays, train_mode, run)
    finally:
        run._recorder.album.budget = SNAPSHOT_BYTES  # or no recording would ever make room


def _judged(
    function: Callable[..., Any], arrays: Sequence[NDArray], train_mode: bool, run: Run
) -> GradientCheck:
    pairs = list(_forward_and_backward(run.steps))
    in_python = [pair for pair in pairs if pair[0]._operator and pair[0]._operator.runs_python]
    if (found := _first_wrong(in_python, train_mode, run)) is not None:
        return found
    floats = [index for index, each in enumerate(arrays) if is_float(each)]
    whole = first_mismatch(function, arrays, floats, train_mode)
    if whole is None:
        checked = (
            f"{counted(len(floats), 'input')} and {counted(len(in_python), 'Python operator')}"
        )
        return GradientCheck(True, f"The gradients of {checked} match finite differences.", run)
    built_in = [pair for pair in pairs if pair not in in_python]
    if (found := _first_wrong(built_in, train_mode, run)) is not None:
        return found
    message = (
        f"The gradient of input {whole.input} is wrong: {whole.told_of('input')}. Each operator is "
        "right by itself, so part of the function is off the tape. Look for detach, pause, "
        "attach_grad or asnumpy."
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
        if (mismatch := first_mismatch(call, inputs, wanted, training)) is not None:
            name = short_name(op) if op.runs_python else op.name
            message = _describe(name, forward, mismatch)
            return GradientCheck(False, message, run.goto(backward), name, backward)
    return None


def _describe(name: str, step: Step, mismatch: Mismatch) -> str:
    op = step._operator
    assert op is not None
    block = f" in {step.block}" * bool(step.block)
    line = f", called at {step.source}," * bool(step.source)
    argument = op.input_names()[mismatch.input]
    text = f"`{name}`{block}{line} has a wrong gradient for `{argument}`"
    if type(op).grad is no_gradient or op.name.endswith(_OWN_LOSSES):
        advice = " That is by design: this operator's gradient is not that of its output."
    elif op.name == "Custom" and mismatch.is_zero:
        advice = " Its backward must read `out_grad`, and write into `in_grad`."
    else:
        advice = ""
    return f"{text}: {mismatch.told_of(argument)}.{advice}"
