"""Recent imperative calls, without their values, and the graph that they add up to.

That graph explains a shape error in imperative code, and is what a dry run produces.
"""

from collections.abc import Sequence
from typing import Protocol

from ..ir.errors import InferenceError, MXNetError
from ..ir.graph import Graph, Node, Value
from ..ir.infer import infer
from ..ir.op import Op
from ..ir.site import NOWHERE, Label, Site
from ..ir.spec import PartialSpec, Spec
from .array import Array
from .job import Failure
from .scopes import thread


class Written(Protocol):
    def written(self) -> Graph: ...


Callee = Op | Written


# An array as the history knows it: by its name, or else by the call that made it, if by anything.
Mention = Label | tuple[int, int] | None
# The serial number, what was called, where, and the inputs.
Call = tuple[int, Callee, Site, Sequence[Spec], list[Mention]]


def remember(
    serial: int, callee: Callee, site: Site, inputs: Sequence[Array], outputs: Sequence[Array]
) -> None:
    """For a call that does not pass `invoke`."""
    specs, mentions = [x.spec for x in inputs], [x.label or x.origin for x in inputs]
    thread.scopes.history.append((serial, callee, site, specs, mentions))
    for index, array in enumerate(outputs):
        array.origin = (serial, index)


def values_of(arrays: Sequence[Array]) -> list[Value]:
    """Graph values that stand for `arrays`, traced back as far as the history goes."""
    calls = {call[0]: call for call in thread.scopes.history}
    wanted = [array.label or array.origin for array in arrays]
    needed, stack = set(), list(wanted)
    while stack:
        origin = stack.pop()
        if type(origin) is tuple and origin[0] in calls and origin[0] not in needed:
            needed.add(origin[0])
            stack += calls[origin[0]][4]
    made: dict[object, Value] = {}

    def value_of(spec: Spec, mention: Mention) -> Value:
        key, label = mention or object(), mention if isinstance(mention, Label) else None
        if key not in made:
            name = label.name if label else ""
            made[key] = Value(Node(None, name, declared=PartialSpec(*spec), label=label))
        return made[key]

    for serial in sorted(needed):
        _, callee, site, specs, mentions = calls[serial]
        outputs = _apply(callee, site, list(map(value_of, specs, mentions)))
        made.update({(serial, index): value for index, value in enumerate(outputs)})
    return list(map(value_of, [array.spec for array in arrays], wanted))


def _apply(callee: Callee, site: Site, inputs: Sequence[Value]) -> list[Value]:
    def in_this_call(node: Node, inputs: tuple[Value, ...]) -> list[Value]:
        return node.derive(inputs=inputs, site=node.site.during(site)).outputs

    if isinstance(callee, Op):
        return Node(callee, callee.name, tuple(inputs), site).outputs
    graph = callee.written()
    return graph.applied(dict(zip(graph.inputs, inputs, strict=True)), in_this_call)


def explained(
    error: InferenceError, callee: Callee, site: Site, inputs: Sequence[Array]
) -> InferenceError:
    """`error` found again with the calls that led up to it, so that it can name their part."""
    try:
        infer(Graph(_apply(callee, site, values_of(inputs))), {})
    except InferenceError as fuller:
        return fuller.with_traceback(None)
    return error


class _NoValues(Failure):
    pass


def without_values(array: Array) -> Array:
    """Mark `array` as having only a spec, so that reading it explains itself."""
    message = "This array has a shape but no values, because only shapes are being worked out."
    array.storage.failure = _NoValues(MXNetError(message), NOWHERE)
    return array


def has_values(array: Array) -> bool:
    return type(array.storage.failure) is not _NoValues
