"""Matching arrays to a Symbol's variables, for `bind` and `simple_bind`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core import (
    DENSE,
    STORAGE_CODES,
    ArgumentError,
    PartialSpec,
    Req,
    ShapeError,
    Spec,
    UnsupportedError,
    as_dtype,
    as_grad_req,
    as_storage_type,
    gradient_types,
    suggestion,
)
from .._core.graphs import Graph, Node, Value, infer, infer_fully
from .._frontend.warnings import warn
from ..context import Context
from ..executor import Executor
from ..ndarray import NDArray, zeros
from ._inference import by_variable, partial_shape, split_variables

if TYPE_CHECKING:
    from .symbol import Symbol


class Shared(NamedTuple):
    """Where `simple_bind` looks for an array before it makes one."""

    names: set[str]
    executor: Executor | None
    buffer: dict[str, NDArray] | None


def bind(
    symbol: "Symbol", ctx: Context, args: Any, grads: Any, reqs: Any, states: Any, group2ctx: Any
) -> Executor:
    """See `Symbol.bind`."""
    if group2ctx:
        raise UnsupportedError("group2ctx is not supported: one executor runs on one context.")
    arguments, auxiliary = split_variables(symbol._graph())
    gradients = _arrays("args_grad", {} if grads is None else grads, arguments, optional=True)
    requests = [
        Req.NULL if gradient is None else req
        for gradient, req in zip(gradients, _requests(reqs, arguments), strict=True)
    ]
    states = _arrays("aux_states", {} if states is None else states, auxiliary)
    return Executor(symbol, ctx, _arrays("args", args, arguments), gradients, requests, states)


def _in_order(what: str, given: Any, variables: Sequence[Node]) -> list[Any]:
    if isinstance(given, Mapping):
        return [given.get(node.name) for node in variables]
    if not isinstance(given, list | tuple):
        raise ArgumentError(f"{what} must be a list or a dict, not {type(given).__name__}.")
    if len(given) != len(variables):
        names = ", ".join(node.name for node in variables)
        raise ArgumentError(f"{what} has {len(given)} entries, for {len(variables)} ({names}).")
    return list(given)


def _arrays(what: str, given: Any, variables: Sequence[Node], optional: bool = False) -> list[Any]:
    arrays = _in_order(what, given, variables)
    for node, array in zip(variables, arrays, strict=True):
        if not isinstance(array, NDArray) and not (optional and array is None):
            found = "nothing" if array is None else type(array).__name__
            raise ArgumentError(f"{what} needs an NDArray for `{node.name}`, but has {found}.")
    return arrays


def _requests(given: Any, variables: Sequence[Node]) -> list[Req]:
    if isinstance(given, str):
        return [as_grad_req(given)] * len(variables)
    return [as_grad_req(req or "null") for req in _in_order("grad_req", given, variables)]


def _described(
    graph: Graph, shapes: Mapping[str, Any], types: Mapping[str, Any], stypes: Mapping[str, str]
) -> dict[Node, PartialSpec]:
    for stype in stypes.values():
        as_storage_type(stype)
    shape_of = by_variable(graph, (), shapes)
    return {
        node: PartialSpec(
            partial_shape(shape_of.get(node)),
            as_dtype(types[node.name]) if node.name in types else None,
        )
        for node in graph.inputs
    }


def check_fits(symbol: "Symbol", args: Any, states: Any, *descriptions: Mapping[str, Any]) -> None:
    """Raise if these arrays and these shapes, types and storage types conflict."""
    graph = symbol._graph()
    given = _described(graph, *descriptions)
    for what, arrays, nodes in zip(
        ("args", "aux"), (args, states), split_variables(graph), strict=True
    ):
        found = zip(nodes, _arrays(what, arrays or {}, nodes, optional=True), strict=True)
        given |= {node: PartialSpec(*x._array.spec) for node, x in found if x is not None}
    infer(graph, given)


def simple_bind(
    symbol: "Symbol",
    ctx: Context,
    grad_req: Any,
    shapes: Mapping[str, Any],
    types: Mapping[str, Any],
    stypes: Mapping[str, str],
    group2ctx: Any,
    shared: Shared,
) -> Executor:
    graph = symbol._graph()
    names = {node.name for node in graph.inputs}
    requested = grad_req if isinstance(grad_req, Mapping) else {}
    # Not an error, since a network that is cut short of its loss is often still given a label.
    for name in sorted({*shapes, *types, *stypes, *requested} - names):
        warn(f"simple_bind was told of `{name}`, which is no input.{suggestion(name, names)}")
    shapes = {name: shape for name, shape in shapes.items() if name in names}
    specs = infer_fully(graph, _described(graph, shapes, types, stypes))
    arguments, auxiliary = split_variables(graph)
    reqs = _requests(grad_req, arguments)
    old = shared.executor

    stored = {node: stypes.get(node.name) or declared_storage(node) for node in graph.inputs}
    of_gradients = gradient_types(graph, stored, {v: spec.shape for v, spec in specs.items()})

    def array(node: Node, held: str, key: str) -> NDArray:
        spec, stype = specs[Value(node)], (of_gradients if held == "grad_dict" else stored)[node]
        is_parameter = held == "aux_dict" or node.name in shared.names
        if is_parameter and old is not None and getattr(old, held).get(node.name) is not None:
            return _checked(getattr(old, held)[node.name], node.name, spec)
        if is_parameter or shared.buffer is None or stype != DENSE:
            return zeros(spec.shape, ctx, spec.dtype, stype)
        if key not in shared.buffer or shared.buffer[key]._array.spec != spec:
            shared.buffer[key] = zeros(spec.shape, ctx, spec.dtype)
        return shared.buffer[key]

    args = [array(node, "arg_dict", node.name) for node in arguments]
    grads = [
        None if req is Req.NULL else array(node, "grad_dict", f"grad of {node.name}")
        for node, req in zip(arguments, reqs, strict=True)
    ]
    states = [array(node, "aux_dict", node.name) for node in auxiliary]
    return bind(symbol, ctx, args, grads, reqs, states, group2ctx)


def declared_storage(variable: Node) -> str:
    code = variable.annotations.get("__storage_type__")
    return next((name for name, each in STORAGE_CODES.items() if str(each) == code), DENSE)


def _checked(array: NDArray, name: str, spec: Spec) -> NDArray:
    if Spec(*array._array.spec) != spec:
        raise ShapeError(
            f"`{name}` is shared, and is {array._array.spec.dtype} {array.shape}, "
            f"but this graph needs it to be {spec.dtype} {spec.shape}."
        )
    return array
