"""The first and second derivatives of every operator, against finite differences."""

import re

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd, nd
from nbnet._core.ir.spec import CPU
from nbnet._core.runtime.backward import call_each
from tests.operators.examples import EXAMPLES
from tests.operators.np_examples import NP_EXAMPLES
from tests.operators.test_every_gradient import (
    Subject,
    default_example,
    has_gradient,
    registered_operators,
)
from tests.support import values

STEP = 1e-6
LEFT_OUT = {
    "takes or gives only integers": r"_np[ix]_(bitwise_.*|lcm.*|choice|multinomial|histogram"
    r"|diag_indices_from|unravel_index|nonzero|arg.*|constraint_check"
    r"|gcd.*|r?(left|right)_shift.*|(un)?packbits|nanarg.*|lexsort|searchsorted|digitize|isin"
    r"|matrix_rank)",
    "has no input": r"_iota",
    "passes no gradient to what it is drawn from": r"_npi_gamma|_npx_beta",
    "refuses to give a gradient": r"_npi_eig(vals)?",
}
FIRST_ONLY = {"Custom"}  # whose backward is the user's own code


def differentiable_operators():
    return [
        name
        for name, kind in registered_operators().items()
        if (name in EXAMPLES or has_gradient(kind))
        and not any(re.fullmatch(pattern, name) for pattern in LEFT_OUT.values())
    ]


def examples_of(name):
    return EXAMPLES.get(name) or NP_EXAMPLES.get(name) or [default_example(name)]


def call_by_call(symbol, arrays):
    graph = symbol._graph()
    return call_each(graph, [arrays[node.name] for node in graph.inputs], nd.NDArray, CPU)


def as_one_graph(symbol, arrays):
    results = nd.CachedOp(symbol)(*(arrays[name] for name in symbol.list_inputs()))
    return results if isinstance(results, list) else [results]


class Slopes:
    """The gradient of `sum(outputs * heads)`, in the free inputs and in the heads."""

    def __init__(self, subject, run):
        self.subject, self.run, self.symbol = subject, run, subject.symbol()
        self.point = [*(subject.inputs[index] for index in subject.free), *subject.heads]
        rng = np.random.default_rng(1)
        self.direction = [rng.uniform(-1, 1, each.shape) for each in self.point]

    def moved(self, distance):
        return [x + distance * v for x, v in zip(self.point, self.direction, strict=True)]

    def inputs_at(self, point):
        given = dict(zip(self.subject.free, point, strict=False))
        return [given.get(index, x) for index, x in enumerate(self.subject.inputs)]

    def recorded(self, point, create_graph):
        variables = [nd.array(each, dtype="float64") for each in point]
        for each in variables:
            each.attach_grad()
        arrays = {
            f"in{index}": x if isinstance(x, nd.NDArray) else nd.array(x, dtype=x.dtype)
            for index, x in enumerate(self.inputs_at(variables))
        }
        mx.random.seed(1)
        with autograd.record():
            outputs = self.run(self.symbol, arrays)
            total = weighted(outputs, variables[len(self.subject.free) :])
            return variables, autograd.grad(total, variables, create_graph=create_graph)

    def at(self, point):
        gradients = self.recorded(point, False)[1]
        return [each.asnumpy() for each in gradients[: len(self.subject.free)]]

    def check_first(self):
        above, below = (
            self.subject.objective(self.inputs_at(self.moved(step))) for step in (STEP, -STEP)
        )
        found = sum((g * v).sum() for g, v in zip(self.at(self.point), self.direction))  # noqa: B905
        np.testing.assert_allclose(found, (above - below) / (2 * STEP), 1e-5, 1e-6)

    def check_second(self):
        """The change of a weighted sum of the gradients, along the direction."""
        variables, gradients = self.recorded(self.point, True)
        rng = np.random.default_rng(2)
        weights = [rng.uniform(-1, 1, x.shape) for x in self.point[: len(self.subject.free)]]
        with autograd.record():
            total = weighted(gradients, [nd.array(each, dtype="float64") for each in weights])
        curvatures = zip(autograd.grad(total, variables), self.direction, strict=True)
        found = sum((each.asnumpy() * v).sum() for each, v in curvatures)
        step = STEP if all(y.dtype != "f4" for y in self.subject.outputs) else 1e-2
        changes = zip(self.at(self.moved(step)), self.at(self.moved(-step)), weights, strict=True)
        wanted = sum(((above - below) * w).sum() for above, below, w in changes) / (2 * step)
        np.testing.assert_allclose(found, wanted, 1e-5, 1e-6)


def weighted(arrays, weights):
    pairs = zip(arrays, weights, strict=False)
    return sum((x.tostype("default").astype("float64") * w).sum() for x, w in pairs)


@pytest.mark.parametrize("name", differentiable_operators())
def test_two_derivatives_agree_with_finite_differences(name):
    for example in examples_of(name):
        subject = Subject(name, example)
        for run in call_by_call, as_one_graph:
            slopes = Slopes(subject, run)
            slopes.check_first()
            if name not in FIRST_ONLY:
                slopes.check_second()


def test_every_example_of_np_names_a_registered_operator():
    assert NP_EXAMPLES.keys() <= registered_operators().keys()


@pytest.mark.parametrize("kind", ["DeformableConvolution", "ModulatedDeformableConvolution"])
def test_deformable_convolutions_have_gradients(kind):
    shapes = [(2, 4, 4, 3), (2, 16, 3, 2), *[(2, 8, 3, 2)] * ("Mod" in kind), (2, 2, 2, 2), (2,)]
    inputs = [nd.array(values(*shape, seed=k), dtype="float64") for k, shape in enumerate(shapes)]
    settings = {"kernel": (2, 2), "num_filter": 2, "num_group": 2, "num_deformable_group": 2}
    assert mx.debug.check_gradients(
        lambda *x: getattr(mx.nd.contrib, kind)(*x, **settings), *inputs
    ).ok
