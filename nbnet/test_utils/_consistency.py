"""Checking that two ways to compute something agree."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import autograd
from .. import ndarray as nd
from .._core import ArgumentError
from ..symbol import Symbol
from ._closeness import as_numpy, assert_almost_equal, compare_ndarray_tuple
from ._samples import rand_ndarray

__all__ = ["check_consistency", "check_gluon_hybridize_consistency", "compare_optimizer"]


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: Any = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Any = None,
    atol: Any = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Assert that each entry of `ctx_list`, the keywords of a `simple_bind`, gives the same.

    Arguments that `arg_params` leaves out are random, at `scale`. The outputs and gradients are
    compared with `ground_truth`, or else with those in the most precise type, which are returned.
    Without `raise_on_err`, differences are only printed.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else list(sym)
    if len(ctx_list) < 2 or len(symbols) != len(ctx_list):
        raise ArgumentError("check_consistency needs two or more settings, and a Symbol for each.")
    executors = [
        symbol.simple_bind(grad_req=grad_req, **setting)
        for symbol, setting in zip(symbols, ctx_list, strict=True)
    ]
    sizes = [np.dtype(each.outputs[0].dtype).itemsize for each in executors]
    best, roughest = int(np.argmax(sizes)), executors[int(np.argmin(sizes))]

    def draw(like: nd.NDArray, width: float) -> np.ndarray:
        """Values that every type holds exactly."""
        sample = np.random.uniform(-1, 1, like.shape) if use_uniform else None
        sample = np.random.standard_normal(like.shape) if sample is None else sample
        return np.array(sample * width, rand_type).astype(like.dtype)

    values: dict[str, Any] = {name: draw(array, scale) for name, array in roughest.arg_dict.items()}
    values |= dict.fromkeys(roughest.aux_dict, 0) | {**(arg_params or {}), **(aux_params or {})}
    heads = [draw(output, 1) for output in roughest.outputs]
    for executor in executors:
        for name, array in (executor.arg_dict | executor.aux_dict).items():
            array[...] = values[name]

    truth = ground_truth
    for is_train in (False, True)[: 1 if grad_req == "null" else 2]:
        results = [_results(each, heads if is_train else None) for each in executors]
        truth = ground_truth or results[best]
        for index, found in enumerate(results):
            # What is given as the truth comes from the last pass, and so from its mode.
            given_for_other_mode = ground_truth and not is_train and grad_req != "null"
            for name, value in found.items():
                wanted = (results[best] if given_for_other_mode else truth)[name]
                names = (f"{name} of setting {index}", "expected")
                try:
                    assert_almost_equal(value, wanted, rtol, atol, names, equal_nan)
                except AssertionError as error:
                    if raise_on_err:
                        raise
                    print(error)
    return truth or {}


def _results(executor: Any, heads: Sequence[np.ndarray] | None) -> dict[str, nd.NDArray]:
    outputs = executor.forward(is_train=heads is not None)
    found = dict(executor.output_dict)
    if heads is not None:
        pairs = zip(heads, outputs, strict=True)
        executor.backward([nd.array(head, y.context, y.dtype) for head, y in pairs])
        found |= {name: array for name, array in executor.grad_dict.items() if array is not None}
    return {name: array.copy() for name, array in found.items()}


def check_gluon_hybridize_consistency(
    net_builder: Callable[[], Any],
    data_l: Sequence[nd.NDArray],
    numpy_func: Callable[..., Any] | None = None,
    test_grad: bool = True,
    rtol: float = 1e-4,
    atol: float = 1e-4,
) -> None:
    """Assert that a block gives the same when hybridized, and the same as any `numpy_func`."""
    net, runs = net_builder(), []
    net.initialize()
    for hybridized in (False, True):
        net.hybridize(hybridized)
        inputs = [each.copy() for each in data_l]
        for each in inputs if test_grad else ():
            each.attach_grad()
        with autograd.record():
            output = net(*inputs)
        if test_grad:
            autograd.backward(output)
        runs.append((output, [each.grad for each in inputs]))
    compare_ndarray_tuple(runs[0], runs[1], rtol, atol)
    if numpy_func is not None:
        compare_ndarray_tuple(runs[0][0], numpy_func(*map(as_numpy, data_l)), rtol, atol)


def compare_optimizer(
    opt1: Any,
    opt2: Any,
    shape: Any,
    dtype: Any,
    w_stype: str = "default",
    g_stype: str = "default",
    rtol: float = 1e-4,
    atol: float = 1e-5,
    compare_states: bool = True,
    ntensors: int = 1,
) -> None:
    """Assert that two optimizers make the same step: the first on dense arrays, one at a time.

    The second gets arrays of `w_stype` and `g_stype`. With a list of `ntensors` shapes, it gets
    lists of arrays in one call.
    """
    several = isinstance(shape, list) and not all(isinstance(size, int) for size in shape)
    shapes = shape[:ntensors] if several else [shape]

    def draw(each: Any, stype: str, density: float | None) -> nd.NDArray:
        if stype == "default":
            return nd.array(np.random.uniform(size=each), dtype=dtype)
        return rand_ndarray(each, stype, density, dtype)

    weights = [draw(each, w_stype, 1) for each in shapes]
    grads = [draw(each, g_stype, None) for each in shapes]
    dense = [weight.tostype("default") for weight in weights]
    states1 = [opt1.create_state_multi_precision(*pair) for pair in enumerate(dense)]
    states2 = [opt2.create_state_multi_precision(*pair) for pair in enumerate(weights)]
    if compare_states:
        compare_ndarray_tuple(states1, states2)
    for index, grad in enumerate(grads):
        opt1.update_multi_precision(index, dense[index], grad.tostype("default"), states1[index])
    arguments = (list(range(len(shapes))), weights, grads, states2)
    opt2.update_multi_precision(*(arguments if several else (each[0] for each in arguments)))
    if compare_states:
        compare_ndarray_tuple(states1, states2, rtol, atol)
    compare_ndarray_tuple(dense, weights, rtol, atol)
