"""Each NumPy version, compiled kernel and gradient beside a definition agrees with it."""

import functools

import numpy as np
import pytest

from nbnet._core.backends import cpu, lower
from nbnet._core.backends.numpy.kernels import NumpyKernel
from nbnet._core.ir.graph import Graph, Node, Value
from nbnet._core.ir.op import no_gradient, underived
from nbnet._core.ir.spec import Spec
from nbnet._core.primitives.chain_rule import pullback, shares_of
from nbnet._core.primitives.terms import Builder
from tests.cuda.cases import all_cases, in_float64, task_of, values, with_gradients
from tests.cuda.support import run
from tests.operators.examples import EXAMPLES, WITHOUT_GRADIENT
from tests.operators.np_examples import NP_EXAMPLES
from tests.operators.test_every_gradient import Subject, default_example, registered_operators
from tests.support import on_numpy

# Their gradient is made up, as that of a loss layer is.
OWN_GRADIENT = {name for name, examples in EXAMPLES.items() if examples[0].objective}


def has_rule(kind):
    return kind.grad not in (None, no_gradient, underived)


def has_kernel(kind):
    return kind.has_kernel or cpu.implements.knows(kind)


FASTER = {
    name: kind
    for name, kind in registered_operators().items()
    if kind.define and (kind.numpy or has_rule(kind) or has_kernel(kind))
}
del FASTER["_contrib_SyncBatchNorm"]  # which becomes BatchNorm, or an operator with no definition


def outputs_of(op, inputs):
    task = task_of(op, inputs)
    return run(on_numpy(task), task, inputs)[len(inputs) :]


def calls_in(name, example):
    """The operators of an example, each with its inputs."""
    subject = Subject(name, example)
    graph = subject.symbol()._graph()
    known = {Value(node): subject.inputs[int(node.name[2:])] for node in graph.inputs}
    for node in graph.nodes:
        op, inputs = node.op.in_mode(True), [known[value] for value in node.inputs]
        yield op, inputs
        known.update(zip(node.outputs, outputs_of(op, inputs), strict=False))


def in_float32(op, inputs):
    has_own_type = "dtype" in op.given() or all(x.dtype != "f8" for x in inputs)
    return (
        None if has_own_type else (op, [x.astype("f4") if x.dtype == "f8" else x for x in inputs])
    )


def in_both_precisions(calls):
    pairs = ((call, in_float32(*call) or in_float64(*call)) for call in calls)
    return [call for pair in pairs for call in pair if call]


@functools.cache
def calls_by_name():
    """The examples, the GPU's cases, and the operators that their gradients are made of."""
    found = {name: [] for name in FASTER}

    def note(op, inputs):
        found.get(op.name, []).append((op, [each.copy() for each in inputs]))
        task = task_of(op, inputs)
        after = run(on_numpy(task), task, inputs)
        for index in op.mutated_inputs():
            inputs[index][...] = after[index]
        return after[len(inputs) :]

    given = EXAMPLES | NP_EXAMPLES | WITHOUT_GRADIENT
    calls = [each for each in all_cases() if each[0].name in FASTER]
    for name in FASTER.keys() & given.keys():
        calls += [each for example in given[name] for each in calls_in(name, example)]
    for op, inputs in in_both_precisions(calls):
        with_gradients(op, [each.copy() for each in inputs], note)
    return found


def assert_agree(found, wanted, what):
    for got, want in zip(found, wanted, strict=True):
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want, err_msg=what)
            continue
        tolerance = {"float16": 2e-3, "float32": 1e-4, "float64": 1e-9}[want.dtype.name]
        scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1)
        np.testing.assert_allclose(got, want, tolerance, tolerance * scale, err_msg=what)


def check_kernels(op, inputs):
    """The outputs, and the inputs afterwards."""
    task = task_of(op, inputs)
    kernels = {"NumPy": op.numpy and NumpyKernel(task), "compiled": cpu.kernel_for(task)}
    wanted = run(lower._by_definition(task, compiled=False), task, inputs)
    for way, kernel in kernels.items():
        if kernel:
            assert_agree(run(kernel, task, inputs), wanted, f"{op}, {way}")


def check_gradient(op, inputs):
    task = task_of(op, inputs)
    after = run(on_numpy(task), task, inputs)  # backward reads the inputs as forward left them
    inputs, outputs = after[: len(inputs)], after[len(inputs) :]
    heads = [values(*y.shape, dtype=y.dtype) for y in outputs[: op.visible_outputs()]]
    arrays = [*inputs, *outputs, *heads]
    variables = [Node(None, "x", specs=(Spec(x.shape, x.dtype),)) for x in arrays]
    F = Builder()
    terms = [F.term(Value(node)) for node in variables]
    x, y = terms[: len(inputs)], terms[len(inputs) : -len(heads)]
    g = [*terms[-len(heads) :], *[None] * (len(outputs) - len(heads))]
    g = [head if head and head.dtype.kind == "f" else None for head in g]
    fixed = op.any_type + op.states
    wanted = [a.dtype.kind == "f" and n not in fixed for a, n in zip(x, op.input_names())]  # noqa: B905

    def computed(shares):
        filled = [share or F.full(a.spec, 0) for share, a in zip(shares, x, strict=True)]
        graph = Graph([share.value for share in filled], variables)
        known = dict(zip(map(Value, variables), arrays, strict=True))
        for node in graph.nodes:
            results = outputs_of(node.op, [known[value] for value in node.inputs])
            known.update(zip(node.outputs, results, strict=True))
        return [known[value] for value in graph.outputs]

    if any(g):
        by_rule = computed(shares_of(F, op, g, x, y, wanted))
        assert_agree(by_rule, computed(pullback(F, op, g, x, wanted, y)), f"{op}, gradient")


@pytest.mark.parametrize("name", FASTER)
def test_the_faster_ways_agree_with_the_definition(name):
    calls = calls_by_name()[name] or in_both_precisions(calls_in(name, default_example(name)))
    for op, inputs in calls:
        check_kernels(op, inputs)
        if has_rule(type(op)) and name not in OWN_GRADIENT:
            check_gradient(op, inputs)
