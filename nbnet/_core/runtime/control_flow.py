"""Stepping through loops and branches. Each run of a body is a Program, and an entry on the tape.

So their gradients, of any order, are the tape's own.
"""

from collections.abc import Sequence
from typing import Any

from ..ir.dtype import FLOAT32
from ..ir.errors import ShapeError
from ..ir.graph import Value
from ..ir.infer import infer
from ..ir.op import make
from ..ir.site import Site
from ..ir.spec import Device, Spec, format_shape
from ..primitives.control_flow import Cond, ControlFlow, Foreach, WhileLoop
from .array import Handle
from .engine import engine
from .function import GraphFunction
from .history import has_values
from .plan import H, Invoke


def through_control_flow(
    invoke: Invoke,
    op: ControlFlow,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Any,
    device: Device,
    site: Site,
) -> list[H]:
    if isinstance(op, Foreach):
        return _foreach(invoke, op, inputs, kind, device)
    if isinstance(op, WhileLoop):
        return _while_loop(invoke, op, inputs, kind, device)
    assert isinstance(op, Cond)
    [answer] = _run(invoke, op, 0, [inputs[index] for index in op.cond_input_locs], kind, device)
    branch = 1 if is_true(answer) else 2
    return _run(invoke, op, branch, [inputs[index] for index in op.places()[branch]], kind, device)


def is_true(condition: Handle) -> bool:
    """Wait for a condition. One that has no values holds."""
    array = condition._array
    if array.spec.size != 1:
        shape = format_shape(array.spec.shape)
        raise ShapeError(f"A condition must be one number, not an array of shape {shape}.")
    if not has_values(array):
        return True
    engine.wait_to_read(array.storage)
    return bool(array.view().item())


def rows_of(invoke: Invoke, data: Sequence[Handle], kind: type[H]) -> list[tuple[H, ...]]:
    """For each step, a row of each array. One split has a cheaper gradient than many slices."""
    shapes = [each._array.spec.shape for each in data]
    if len({shape[:1] for shape in shapes}) != 1 or shapes[0][:1] in ((), (0,)):
        found = ", ".join(map(format_shape, shapes)) or "none"
        raise ShapeError(f"foreach needs arrays with the same number of rows, not {found}.")
    cuts = [
        make("SliceChannel", num_outputs=shape[0], axis=0, squeeze_axis=len(shape) > 1)
        for shape in shapes
    ]
    return list(
        zip(*(invoke(op, [x], kind) for op, x in zip(cuts, data, strict=True)), strict=True)
    )


def stacked(
    invoke: Invoke, steps: Sequence[Sequence[Handle]], length: int, kind: type[H]
) -> list[H]:
    """Each output of all the steps as one array, filled with zeros up to `length` rows."""
    results = []
    for column in zip(*steps, strict=True):
        [result] = invoke(make("stack", num_args=len(column), axis=0), column, kind)
        if len(column) < length:
            first = column[0]._array
            rest = _zeros(invoke, length - len(column), first.spec, kind, first.storage.device)
            [result] = invoke(make("Concat", num_args=2, dim=0), [result, rest], kind)
        results.append(result)
    return results


def _zeros(invoke: Invoke, rows: int, row: Spec, kind: type[H], device: Device) -> H:
    fill = make("_fill", shape=(rows, *row.shape), dtype=row.dtype, value=0)
    return invoke(fill, [], kind, device=device)[0]


def _run(
    invoke: Invoke,
    op: ControlFlow,
    index: int,
    inputs: Sequence[Handle],
    kind: type[H],
    device: Device,
) -> list[H]:
    if index not in op.functions:
        op.functions[index] = GraphFunction(op.graphs[index])
    return list(invoke(op.functions[index], inputs, kind, None, device))


def _foreach(
    invoke: Invoke, op: Foreach, inputs: Sequence[Handle], kind: type[H], device: Device
) -> list[H]:
    first = len(op.in_data_locs)
    last = first + len(op.in_state_locs)
    states: Sequence[Handle] = inputs[first:last]
    steps = []
    for rows in rows_of(invoke, inputs[:first], kind):
        results = _run(invoke, op, 0, op.for_body([*rows, *states, *inputs[last:]]), kind, device)
        steps.append(results[: op.num_out_data])
        states = results[op.num_out_data :]
    return stacked(invoke, steps, len(steps), kind) + results[op.num_out_data :]


def _while_loop(
    invoke: Invoke, op: WhileLoop, inputs: Sequence[Handle], kind: type[H], device: Device
) -> list[H]:
    values, variables = list(inputs), op.variables()
    steps: list[list[H]] = []
    for _ in range(op.max_iterations):
        condition = _run(invoke, op, 0, [values[i] for i in op.cond_input_locs], kind, device)[0]
        # Without values, one step shows all that there is to see.
        if not is_true(condition) or (steps and not has_values(condition._array)):
            break
        results = _run(invoke, op, 1, [values[i] for i in op.func_input_locs], kind, device)
        steps.append(results[: op.num_out_data])
        for index, result in zip(variables, results[op.num_out_data :], strict=True):
            values[index] = result
    if steps:
        return stacked(invoke, steps, op.max_iterations, kind) + results[op.num_out_data :]
    body = op.graphs[1]
    specs = (values[index]._array.spec for index in op.func_input_locs)
    known = infer(body, dict(zip(body.inputs, specs, strict=True)))

    def unfilled(output: Value) -> H:
        row = known[output].complete() or Spec((1,), FLOAT32)
        return _zeros(invoke, op.max_iterations, row, kind, device)

    unchanged = [invoke(make("_copy"), [values[index]], kind)[0] for index in variables]
    return [*map(unfilled, body.outputs[: op.num_out_data]), *unchanged]
