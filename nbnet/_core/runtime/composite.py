"""Calling a Composite imperatively: each operator of its expansion is a call of its own."""

from collections.abc import Sequence
from typing import Any

from ..ir.errors import DTypeError, InferenceError, ShapeError
from ..ir.op import Op, make
from ..ir.site import Site
from ..ir.spec import Device, Spec
from ..ops.composite import Composite, Expander, Misfit
from ..ops.terms import Term
from ..passes.infer import infer, single_node_graph
from . import history
from .array import Handle
from .invoke import H, invoke

_COPY = make("_copy")


class _Calls(Expander):
    """A Term's value is a Handle."""

    def __init__(self, kind: type[Handle], device: Device, site: Site) -> None:
        self.kind, self.device, self.site = kind, device, site

    def of(self, handle: Any) -> Term:
        return Term(self, handle, Spec(*handle._array.spec))

    def run(self, op: Op, *inputs: Term) -> list[Term]:
        handles: list[Any] = [term.value for term in inputs]
        view_at = 0 if op.is_view() else None
        device = None if inputs else self.device
        return list(map(self.of, invoke(op, handles, self.kind, None, device, view_at, self.site)))


def invoke_composite(
    op: Composite,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None,
    device: Device,
    site: Site,
) -> list[H]:
    """Its results share memory with nothing, whatever views the expansion took on the way."""
    F = _Calls(kind, device, site)
    try:
        terms = op.expanded(F, list(map(F.of, inputs)))
    except (Misfit, InferenceError) as problem:
        raise _as_error(problem, op, inputs, site) from None
    taken, results = [handle._array.storage for handle in inputs], list[H]()
    for index, term in enumerate(terms):
        result: Any = term.value
        if out is not None or result._array.storage in taken:
            [result] = invoke(_COPY, [result], kind, out and [out[index]], site=site)
        taken.append(result._array.storage)
        results.append(result)
    return results


def _as_error(problem: Exception, op: Op, inputs: Sequence[Handle], site: Site) -> Exception:
    """In terms of what the user called, rather than of one of its steps."""
    arrays, graph = [handle._array for handle in inputs], single_node_graph(op, len(inputs))
    try:
        infer(graph, {node: each.spec for node, each in zip(graph.inputs, arrays, strict=True)})
    except InferenceError as error:
        return history.explained(error, op, site, arrays)
    if isinstance(problem, Misfit):
        return (ShapeError if problem.kind == "shape" else DTypeError)(f"{op.name} {problem.rule}.")
    return problem
