"""Calling a Composite imperatively: each operator of its expansion is a call of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..ir.cache import BoundedCache
from ..ir.errors import DTypeError, InferenceError, ShapeError
from ..ir.infer import infer, single_node_graph
from ..ir.op import Op, make
from ..ir.site import Site
from ..ir.spec import Device, Spec
from ..library.defined import Composite, Expander, Misfit
from ..primitives.terms import Term
from . import history
from .array import Handle
from .invoke import H, invoke

_COPY = make("_copy")


class _Step(NamedTuple):
    op: Op
    reads: list[int]  # values are numbered as they come: the inputs, then each step's outputs
    view_at: int | None


# The steps of an expansion and the numbers of its results, by operator and specs.
_known: BoundedCache[tuple, tuple[list[_Step], list[int]]] = BoundedCache(4096)


class _Calls(Expander):
    """Makes each call and notes it. A Term's value is its number."""

    def __init__(self, kind: type[Handle], device: Device, site: Site) -> None:
        self.kind, self.device, self.site = kind, device, site
        self.values: list[Any] = []
        self.steps: list[_Step] = []

    def terms(self, handles: Sequence[Handle]) -> list[Term]:
        numbered: Any = enumerate(handles, len(self.values))
        self.values += handles
        return [Term(self, number, Spec(*each._array.spec)) for number, each in numbered]

    def run(self, op: Op, *inputs: Term) -> list[Term]:
        reads: list[Any] = [term.value for term in inputs]
        self.steps.append(_Step(op, reads, 0 if op.is_view() else None))
        return self.terms(_call(self.steps[-1], self.values, self.kind, self.device, self.site))

    def apart(self, results: Sequence[Term], inputs: Sequence[Handle]) -> list[Any]:
        """The numbers of `results`, or of copies of those that share memory with something."""
        taken, numbers = [handle._array.storage for handle in inputs], list[Any]()
        for term in results:
            if self.values[term.value]._array.storage in taken:  # type: ignore[call-overload]
                self.steps.append(_Step(_COPY, [term.value], None))  # type: ignore[list-item]
                [term] = self.terms(
                    _call(self.steps[-1], self.values, self.kind, self.device, self.site)
                )
            numbers.append(term.value)
            taken.append(self.values[numbers[-1]]._array.storage)
        return numbers


def _call(
    step: _Step, values: Sequence[H], kind: type[H], device: Device, site: Site
) -> Sequence[H]:
    op, reads, view_at = step
    return invoke(
        op, [values[i] for i in reads], kind, None, None if reads else device, view_at, site
    )


def invoke_composite(
    op: Composite,
    inputs: Sequence[Handle],
    kind: type[H],
    out: Sequence[H] | None,
    device: Device,
    site: Site,
) -> Sequence[H]:
    """Its results share memory with nothing, whatever views the expansion took on the way."""
    if out is not None:
        for pair in zip(invoke_composite(op, inputs, kind, None, device, site), out, strict=True):
            invoke(_COPY, pair[:1], kind, pair[1:], site=site)
        return out
    # Scalars go in as text, in which 0.0 and -0.0 differ.
    key = (op.key, op.scalars and repr(op.scalars), *[each._array.spec for each in inputs])
    if (known := _known.get(key)) is not None:
        values: list[Any] = list(inputs)
        for step in known[0]:
            values += _call(step, values, kind, device, site)
        return [values[number] for number in known[1]]
    F = _Calls(kind, device, site)
    try:
        results = F.apart(op.expanded(F, F.terms(inputs)), inputs)
    except (Misfit, InferenceError) as problem:
        raise _as_error(problem, op, inputs, site) from None
    if not op.dynamic_shape:
        _known.keep(key, (F.steps, results))
    return [F.values[number] for number in results]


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
