"""Each operator gives what MXNet gave: imperatively, in an executor, and in shape inference."""

import functools
import operator

import numpy as np
import pytest

import nbnet as mx
from tests.recorded.recordings import array, assert_close, for_each, operator_calls, with_tuples

CALLS = operator_calls()

_PYTHON_OPERATORS = {
    "plus": operator.add,
    "minus": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "mod": operator.mod,
    "power": operator.pow,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "lesser": operator.lt,
    "lesser_equal": operator.le,
}


def call(case, F, inputs, **options):
    """The outputs as a list. Operators with a number are reached as users reach them."""
    if case.op.endswith("_scalar"):
        name, x, number = case.op[1:].removesuffix("_scalar"), inputs[0], case.attrs["scalar"]
        if name[0] == "r":
            name, x, number = name[1:], number, x
        return [(_PYTHON_OPERATORS.get(name) or getattr(F, name))(x, number)]
    function = functools.reduce(getattr, case.op.split("."), F)
    result = function(*inputs, **with_tuples(case.attrs), **options)
    return list(result) if isinstance(result, list | tuple | mx.sym.Symbol) else [result]


def inputs_of(case):
    return [array(values) for values in case.series("in")]


def symbol_of(case):
    variables = [mx.sym.var(f"in{index}") for index in range(len(case.series("in")))]
    return mx.sym.Group(call(case, mx.sym, variables))


def check_outputs(case, outputs):
    for index, (found, wanted) in enumerate(zip(outputs, case.series("out"), strict=True)):
        assert_close(found, wanted, what=f"output {index}")


def check_inputs_afterwards(case, inputs):
    for index in range(case.in_place, len(inputs)):
        wanted = case.arrays.get(f"after{index}", case.arrays[f"in{index}"])
        assert_close(inputs[index], wanted, what=f"input {index} afterwards")


@for_each(CALLS, "predict")
def test_outside_autograd(case):
    check_outputs(case, call(case, mx.nd, inputs_of(case)))


@for_each(CALLS, "autograd")
def test_on_the_tape(case):
    inputs = inputs_of(case)
    for index in case.wrt:
        inputs[index].attach_grad()
    with (mx.autograd.record if case.wrt else mx.autograd.pause)(case.train):
        outputs = call(case, mx.nd, inputs, **({"out": inputs[0]} if case.in_place else {}))
    check_outputs(case, outputs)
    if case.wrt:
        heads = [array(head) for head in case.series("head")]
        mx.autograd.backward(outputs[: len(heads)], heads, train_mode=case.train)
    for index in case.wrt:
        assert_close(inputs[index].grad, case.arrays[f"grad{index}"], what=f"gradient {index}")
    check_inputs_afterwards(case, inputs)


@pytest.mark.parametrize(
    ("case", "req"),
    [
        pytest.param(case, req, id=f"{case.id}-{req}")
        for case in CALLS
        for req in ("write", "add")
        if req in case.forms
    ],
)
def test_in_an_executor(case, req):
    symbol, inputs = symbol_of(case), inputs_of(case)
    assert symbol.list_auxiliary_states() == [f"in{index}" for index in case.aux]
    named = {f"in{index}": x for index, x in enumerate(inputs)}
    before = {
        index: np.cos(np.arange(x.size)).reshape(x.shape).astype(x.dtype)
        for index, x in enumerate(inputs)
        if index in case.wrt
    }
    gradients = {f"in{index}": array(values) for index, values in before.items()}
    executor = symbol.bind(mx.cpu(), named, gradients, req, aux_states=named)
    check_outputs(case, executor.forward(case.train))
    if case.wrt:
        executor.backward([array(head) for head in case.series("head")], case.train)
    for index in case.wrt:
        wanted = case.arrays[f"grad{index}"] + (before[index] if req == "add" else 0)
        assert_close(gradients[f"in{index}"], wanted, what=f"gradient {index}")
    check_inputs_afterwards(case, inputs)


@for_each(CALLS, "shape")
def test_shape_inference(case):
    symbol = symbol_of(case)
    shapes = {f"in{index}": values.shape for index, values in enumerate(case.series("in"))}
    wanted = (
        [shapes[name] for name in symbol.list_arguments()],
        [values.shape for values in case.series("out")],
        [shapes[name] for name in symbol.list_auxiliary_states()],
    )
    assert symbol.infer_shape(**shapes) == wanted
    if case.infers_from_data:
        assert symbol.infer_shape(in0=shapes["in0"]) == wanted
