"""`invoke`, which every call passes: find the plan, run it, and note it on the tape."""

import sys
from collections.abc import Sequence
from typing import Any

from ..ir.cache import BoundedCache
from ..ir.errors import InferenceError
from ..ir.graph import next_serial
from ..ir.op import Op
from ..ir.site import Site, site_above
from ..ir.spec import CPU, Device, Spec
from ..passes.precision import Precision
from ..primitives.control_flow import ControlFlow
from . import history
from .array import Array, Handle
from .control_flow import through_control_flow
from .function import GraphFunction, GraphPlan
from .journal import Invocation
from .operator_plan import ComputedPlan, OperatorPlan
from .plan import H, InSteps, Links, Plan
from .precision import Setting, in_half
from .scopes import thread
from .sparse.dispatch import with_dense_shapes, with_sparse_arrays
from .steps import piece_by_piece, through_definition
from .tape import FREED, UNATTACHED, Entry, live_links

_plans: BoundedCache[tuple, Plan] = BoundedCache(4096)  # of operators. A graph keeps its own
_new = object.__new__


def invoke(
    callee: Op | GraphFunction,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None = None,
    device: Device | None = None,
    view_at: int | None = None,
    site: Site | None = None,
) -> Sequence[H]:
    """Apply an operator or a graph, and return its visible outputs as handles of `kind`.

    They are written into `out` if that is given. With `view_at`, the caller knows that the one
    output is a run of the first input's bytes from that offset, and gets a view of them.
    """
    scopes = thread.scopes
    site = site or site_above(sys._getframe(2), scopes.block)  # the caller is never the user
    if callee.mode_dependent:
        callee = callee.in_mode(scopes.training)
    # Plain loops cost a third of what a comprehension or `map` does, which counts on this path.
    arrays, specs, mentions = [], [], []
    for handle in inputs:
        array = handle._array
        arrays.append(array)
        specs.append(array.spec)
        mentions.append(array.label or array.origin)
    device = device or (arrays[0].storage.device if arrays else CPU)

    key = (callee.key, device, tuple(specs))
    plans = callee.plans if type(callee) is GraphFunction else _plans
    if (plan := plans.get(key)) is None:
        callee, plan = _make_plan(callee, arrays, plans, key, site)
    steps = plan.steps if out is None else plan.steps or _for_destinations(callee, out)
    if steps is not None:
        return steps(invoke, callee, inputs, kind, out, device, site)

    links = live_links(inputs) if scopes.recording else None
    serial, journal = next_serial(), scopes.journal
    if journal is not None:
        offered = () if out is None or type(callee) is GraphFunction else [x._array for x in out]
        fields = callee, plan, tuple(arrays), links, offered, view_at, device, site, serial
        journal.calling(call := tuple.__new__(Invocation, fields))
    if scopes.dry_run is None:
        results = plan.run(callee, arrays, links, out, view_at, serial, site)
    else:
        results, links = _rehearse(plan, callee, arrays, out, view_at, site), None
    scopes.history.append((serial, callee, site, key[2], mentions))
    handles = _noted(plan, callee, links, arrays, results, kind, out, serial, site)
    if journal is not None:
        journal.called(call, handles)
    return handles


def set_precision(precision: Precision | None) -> None:
    """For all later calls, of operators and of graphs."""
    Setting.precision = precision
    _plans.clear()
    for function in list(GraphFunction.living):
        function.forget_plans()


def _make_plan(
    callee: Any, arrays: Sequence[Array], plans: BoundedCache[tuple, Plan], key: tuple, site: Site
) -> tuple[Any, Plan]:
    _, device, specs = key
    is_sparse = True in [array.is_sparse for array in arrays]
    if isinstance(callee, GraphFunction):
        if is_sparse or not callee.is_plannable:
            return callee, plans.keep(key, InSteps(piece_by_piece, device))
        return callee, plans.keep(key, GraphPlan(callee, device))
    if isinstance(callee, ControlFlow):
        return callee, InSteps(through_control_flow, device)
    if is_sparse or callee.for_dense() is not callee:
        return callee, InSteps(_sparse_steps(), device)
    if callee.numpy is None and callee.define and (callee.dynamic_shape or callee.draws):
        return callee, InSteps(through_definition, device)
    precision = Setting.precision
    if precision and (narrowed := precision.narrowed(callee, [spec.dtype for spec in specs])):
        return callee, plans.keep(key, in_half(precision, narrowed, device))
    op = callee.settled(arrays)
    try:
        if op.dynamic_shape:
            return op, ComputedPlan(op, arrays, device)
        plan = OperatorPlan.of(op, specs, device)
    except InferenceError as error:
        raise history.explained(error, op, site, arrays) from None
    return op, plan if op.runs_python else plans.keep(key, plan)


def _for_destinations(callee: Any, out: Sequence[Handle]) -> Any:
    for handle in out:
        if handle._array.is_sparse and isinstance(callee, Op):
            return _sparse_steps()
    return None


def _sparse_steps() -> Any:
    return with_sparse_arrays if thread.scopes.dry_run is None else with_dense_shapes


def _rehearse(
    plan: Plan,
    callee: Any,
    arrays: Sequence[Array],
    out: Sequence[Handle] | None,
    view_at: int | None,
    site: Site,
) -> list[Array]:
    """The results of a dry run, which have no values unless they were there before."""
    specs: Sequence[Spec] = plan.output_specs(callee, arrays, site)
    if view_at is not None:
        return [Array(arrays[0].storage, arrays[0].offset + view_at, specs[0])]
    results = [handle._array for handle in out or ()]
    return results + [
        history.without_values(Array.empty(x, plan.device)) for x in specs[len(results) :]
    ]


def _noted(
    plan: Plan,
    callee: Any,
    links: Links,
    arrays: list[Array],
    results: list[Array],
    kind: type[H],
    out: Sequence[H] | None,
    serial: int,
    site: Site,
) -> Sequence[H]:
    """The handles of a call's results, with their places on the tape."""
    entry, link = None, None
    if links is not None:
        if any(links):
            entry = Entry(plan.derivative(callee, links), serial, site, links, arrays, results)
        else:
            link = FREED if FREED in links and not plan.is_flat(callee, links) else UNATTACHED
    if out is None and plan.visible == 1:  # as most are
        handle = _new(kind)
        handle._array = array = results[0]
        handle._link = link if entry is None else (entry, 0)
        array.origin = (serial, 0)
        return [handle]
    if out is None or type(callee) is GraphFunction:  # for a graph they only offered their memory
        out = [kind._wrap(array, link) for array in results[: plan.visible]]
    for index, handle in enumerate(out):
        results[index].origin = (serial, index)
        if entry is not None:
            handle._link = (entry, index)
    return out
