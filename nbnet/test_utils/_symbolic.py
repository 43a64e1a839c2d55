"""Checking a Symbol's outputs and gradients.

A `location` gives an array for each argument, in a list or by name. NumPy arrays are converted to
`dtype`, or keep their own type if that is 'asnumpy'.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError
from ..context import Context, current_context
from ..executor import Executor
from ..symbol import Symbol
from ._closeness import as_numpy, assert_almost_equal, default_numeric_eps

__all__ = [
    "check_numeric_gradient",
    "check_speed",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "numeric_grad",
    "simple_forward",
]


def _by_name(names: Sequence[str], given: Any, what: str, partial: bool = False) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        given = list(() if given is None else given)
        if len(given) > len(names):
            raise ArgumentError(f"Got {len(given)} values for the Symbol's {what}, {list(names)}.")
        return dict(zip(names, given, strict=False))
    if not (set(given) <= set(names) if partial else set(given) == set(names)):
        raise ArgumentError(f"The Symbol's {what} are {list(names)}, not {list(given)}.")
    return dict(given)


def _as_array(value: Any, ctx: Context | None, dtype: Any) -> nd.NDArray:
    if isinstance(value, nd.NDArray):
        return value
    return nd.array(value, ctx, np.asarray(value).dtype if _keeps_types(dtype) else dtype)


def _keeps_types(dtype: Any) -> bool:
    return isinstance(dtype, str) and dtype == "asnumpy"


def _inputs(
    sym: Symbol, location: Any, aux_states: Any, ctx: Context | None, dtype: Any
) -> list[dict[str, nd.NDArray]]:
    groups = [
        _by_name(sym.list_arguments(), location, "arguments"),
        _by_name(sym.list_auxiliary_states(), aux_states, "auxiliary states"),
    ]
    return [{name: _as_array(x, ctx, dtype) for name, x in group.items()} for group in groups]


def _requests(names: Sequence[str], grad_req: Any) -> dict[str, str]:
    given = [grad_req] * len(names) if isinstance(grad_req, str) else grad_req
    return dict.fromkeys(names, "null") | _by_name(names, given, "arguments", partial=True)


def _noise(like: nd.NDArray, stype: str | None, scale: float) -> nd.NDArray:
    """A gradient array with something in it, for `write` to replace and `add` to keep."""
    values = nd.array(np.random.normal(0, scale, like.shape), like.context, like.dtype)
    return values.tostype(stype or "default")


def _check_gradient(
    name: str, req: str, before: Any, found: Any, expected: Any, *tolerances: Any, **options: Any
) -> None:
    names = (f"expected gradient of {name}", f"found under grad_req={req!r}")
    if req == "null":
        expected, tolerances = before, (0, 0)
    found = found.asnumpy() - before if req == "add" else found
    assert_almost_equal(expected, found, tolerances[0], tolerances[1], names, **options)


def simple_forward(
    sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any
) -> Any:
    """The outputs as NumPy arrays; not in a list, if there is only one."""
    arrays = {name: nd.array(value, ctx) for name, value in inputs.items()}
    executor = sym.bind(ctx or current_context(), arrays, aux_states=arrays)
    outputs = [output.asnumpy() for output in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: Any = None,
    atol: Any = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[nd.NDArray]:
    """Assert that the outputs in prediction mode are `expected`, and return them."""
    arguments, states = _inputs(sym, location, aux_states, ctx, dtype)
    outputs = sym.bind(ctx or current_context(), arguments, aux_states=states).forward()
    names = sym.list_outputs()
    wanted = [expected[name] for name in names] if isinstance(expected, Mapping) else expected
    if isinstance(wanted, nd.NDArray | np.ndarray) and len(outputs) == 1:
        wanted = [wanted]  # or only its first row would be compared
    if not len(wanted):
        raise ArgumentError("`expected` is empty, so nothing would be checked.")
    if len(wanted) > len(outputs):
        raise AssertionError(f"Expected {len(wanted)} outputs, but there are {len(outputs)}.")
    for name, value, output in zip(names, wanted, outputs, strict=False):
        assert_almost_equal(value, output, rtol, atol, (f"expected {name}", "found"), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: Any = None,
    atol: Any = None,
    aux_states: Any = None,
    grad_req: Any = "write",
    ctx: Context | None = None,
    grad_stypes: Mapping[str, str] | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, nd.NDArray]:
    """Assert that the gradients for the head gradients `out_grads` are `expected`; return them."""
    arguments, states = _inputs(sym, location, aux_states, ctx, dtype)
    names = sym.list_arguments()
    expected, reqs = _by_name(names, expected, "arguments", True), _requests(names, grad_req)
    gradients = {x: _noise(arguments[x], (grad_stypes or {}).get(x), 1) for x in expected}
    before = {name: gradient.asnumpy() for name, gradient in gradients.items()}
    executor = sym.bind(ctx or current_context(), arguments, gradients, reqs, states)
    outputs = executor.forward(is_train=True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    heads = [out_grads] if isinstance(out_grads, nd.NDArray | np.ndarray) else out_grads or ()
    pairs = zip(heads, outputs, strict=False)
    executor.backward([_fitted(_as_array(head, ctx, y.dtype), y) for head, y in pairs])
    for name, value in expected.items():
        found = (name, reqs[name], before[name], gradients[name])
        _check_gradient(*found, value, rtol, atol, equal_nan=equal_nan)
    return gradients


def _fitted(head: nd.NDArray, output: nd.NDArray) -> nd.NDArray:
    head = head.astype(output.dtype, copy=False)
    return head if head.shape == output.shape else head.reshape(output.shape)


def _slopes(
    executor: Executor,
    location: Mapping[str, Any],
    states: Mapping[str, Any],
    names: Sequence[str],
    eps: float,
    is_train: bool,
    weights: Sequence[Any],
) -> dict[str, np.ndarray]:
    """Central differences of the outputs' weighted sum, each over the step that was really made."""
    arrays = executor.arg_dict | executor.aux_dict
    values = {name: np.array(as_numpy(x)) for name, x in {**location, **states}.items()}

    def restore(*which: str) -> None:
        for name in which:
            arrays[name][...] = values[name]

    def outputs(name: str) -> list[np.ndarray]:
        restore(name, *states)
        return [y.asnumpy().astype(np.float64) for y in executor.forward(is_train)]

    restore(*values)
    found = {}
    for name in names:
        x = values[name] = values[name].astype(arrays[name].dtype)
        found[name] = np.zeros(x.shape)
        for index in np.ndindex(x.shape) if x.dtype.kind == "f" else ():
            centre = x[index]
            x[index] = high = x.dtype.type(centre + eps / 2)
            above = outputs(name)
            x[index] = low = x.dtype.type(centre - eps / 2)
            rises = zip(above, outputs(name), weights, strict=False)
            rise = sum(((a - b) * weight).sum() for a, b, weight in rises)
            found[name][index], x[index] = rise / (float(high) - float(low) or eps), centre
        restore(name, *states)
    return found


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, np.ndarray]:
    """The gradient of the sum of the first output, by central differences, for each argument."""
    names = list(location)
    slopes = _slopes(executor, location, aux_states or {}, names, eps, use_forward_train, [1])
    return {name: slope.astype(dtype) for name, slope in slopes.items()}


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: float | None = None,
    rtol: Any = None,
    atol: Any = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Assert that the gradients agree with central differences, for random head gradients.

    `grad_nodes` lists the arguments to check (all by default), or gives each one's request.
    """
    arguments, states = _inputs(sym, location, aux_states, ctx, dtype)
    arguments, states = ({k: x.copy() for k, x in group.items()} for group in (arguments, states))
    first_states = {name: state.asnumpy() for name, state in states.items()}
    if not isinstance(grad_nodes, Mapping):
        grad_nodes = dict.fromkeys(arguments if grad_nodes is None else grad_nodes, "write")
    reqs = _requests(sym.list_arguments(), grad_nodes)
    gradients = {x: _noise(arguments[x], (grad_stype_dict or {}).get(x), 0.01) for x in grad_nodes}
    before = {name: gradient.asnumpy() for name, gradient in gradients.items()}
    executor = sym.bind(ctx or current_context(), arguments, gradients, reqs, states)
    outputs = executor.forward(use_forward_train)
    heads = [nd.array(np.random.uniform(0.1, 1.1, y.shape), ctx, y.dtype) for y in outputs]
    executor.backward(heads)

    if _keeps_types(dtype):  # the roughest decides
        floats = (np.dtype(x.dtype) for x in arguments.values() if np.dtype(x.dtype).kind == "f")
        dtype = min(floats, default=np.float32)
    eps = numeric_eps or default_numeric_eps()[np.dtype(dtype)]
    moved = [name for name in gradients if reqs[name] != "null"]
    weights = [head.asnumpy() for head in heads]
    plain = sym.bind(ctx or current_context(), arguments, aux_states=states)
    slopes = _slopes(plain, arguments, first_states, moved, eps, use_forward_train, weights)
    for name, gradient in gradients.items():
        expected = slopes[name].astype(dtype) if name in slopes else None
        _check_gradient(name, reqs[name], before[name], gradient, expected, rtol, atol)


def check_speed(
    sym: Symbol,
    location: Mapping[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: Any = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """The mean seconds of `N` passes: 'forward', or 'whole' with backward too.

    The arguments are `location`, or random values of the shapes in `kwargs`.
    """
    if typ not in ("whole", "forward"):
        raise ArgumentError(f"typ must be 'whole' or 'forward', not {typ!r}.")
    shapes = {name: value.shape for name, value in (location or {}).items()} | kwargs
    executor = sym.simple_bind(ctx or current_context(), grad_req or "write", **shapes)
    for name, array in executor.arg_dict.items():
        array[...] = (location or {}).get(name, np.random.standard_normal(array.shape))

    def seconds(passes: int) -> float:
        start = time.perf_counter()
        for _ in range(passes):
            outputs = executor.forward(is_train=typ == "whole")
            if typ == "whole":
                executor.backward(outputs)
        nd.waitall()
        return time.perf_counter() - start

    seconds(1)  # which compiles
    return seconds(N) / N
