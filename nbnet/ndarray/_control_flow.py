"""Loops and branches on arrays, in the form that also works on Symbols."""

from collections.abc import Callable
from typing import Any

from .._core import ArgumentError, invoke
from .._core.graphs import is_true, rows_of, stacked
from .._frontend.loops import checked_leaves, iteration_limit, outputs_and_states
from .._frontend.nesting import shaped_like
from .ndarray import NDArray


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Call `outputs, states = body(row, states)` for each row of `data`.

    It returns the outputs stacked along a new first axis, and the last states. The data, the
    outputs and the states may each be an array or nested lists of them.
    """
    arrays = checked_leaves(data, NDArray, "The data of foreach")
    checked_leaves(init_states, NDArray, "The states of foreach")
    states, steps = init_states, []
    for rows in rows_of(invoke, arrays, _kind(arrays)):
        returned = body(shaped_like(data, rows), states)
        outputs, states = outputs_and_states(returned, "foreach")
        steps.append(checked_leaves(outputs, NDArray, "The outputs of foreach's body"))
    return _gathered(outputs, steps, len(steps)), states


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
) -> tuple[Any, Any]:
    """While `cond(*loop_vars)` holds, call `outputs, loop_vars = func(*loop_vars)`.

    It returns the outputs stacked into `max_iterations` rows, of which those after the last step
    are zeros, and the last loop variables. If no step is taken, the outputs are `[]`.
    """
    limit = iteration_limit(max_iterations)
    count = len(checked_leaves(loop_vars, NDArray, "The loop variables"))
    if count == 0:
        raise ArgumentError("while_loop needs at least one loop variable.")
    outputs: Any = []
    steps: list[list[NDArray]] = []
    while len(steps) < limit and _holds(cond(*_spread(loop_vars))):
        outputs, new = outputs_and_states(func(*_spread(loop_vars)), "while_loop")
        steps.append(checked_leaves(outputs, NDArray, "The outputs of while_loop's body"))
        variables = checked_leaves(new, NDArray, "The loop variables")
        if len(variables) != count:
            raise ArgumentError(
                f"There are {count} loop variables, but func gave {len(variables)}."
            )
        loop_vars = shaped_like(new, variables)
    return _gathered(outputs, steps, limit), loop_vars


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """`then_func()` if the one number in `pred` is not zero, and otherwise `else_func()`."""
    return then_func() if _holds(pred) else else_func()


def _holds(condition: Any) -> bool:
    if not isinstance(condition, NDArray):
        return bool(condition)
    return is_true(condition if condition.stype == "default" else condition.tostype("default"))


def _spread(loop_vars: Any) -> list[Any]:
    return list(loop_vars) if isinstance(loop_vars, list | tuple) else [loop_vars]


def _kind(arrays: list[NDArray]) -> type[NDArray]:
    return next((type(each) for each in arrays if each.stype == "default"), NDArray)


def _gathered(layout: Any, steps: list[list[NDArray]], length: int) -> Any:
    if len({len(step) for step in steps}) > 1:
        raise ArgumentError("The body of a loop must give the same number of outputs at each step.")
    return shaped_like(layout, stacked(invoke, steps, length, _kind(steps[0] if steps else [])))
