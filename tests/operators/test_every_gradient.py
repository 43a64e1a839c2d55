"""Every differentiable operator, under every request and every pass, against finite differences.

A new operator joins by being registered. If the default inputs do not fit it, give it an entry in
`examples.py`.
"""

import itertools
import math

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.ir.attributes import REQUIRED
from nbnet._core.ir.op import DEFERRED, OPERATORS, no_gradient, underived
from tests.operators.examples import EXAMPLES, Example, Fixed

STEP = 1e-6
# The environment of each way to run. `partitioned` and `forced` change the Symbol instead.
PASSES = {
    "in place": {"MXNET_EXEC_ENABLE_INPLACE": "1"},
    "not in place": {"MXNET_EXEC_ENABLE_INPLACE": "0"},
    "mirrored": {"MXNET_BACKWARD_DO_MIRROR": "1"},
    "forced": {},
    "partitioned": {},
}


# These read what their operator's forward pass left, and so are tested by its second derivative.
OF_A_FORWARD_PASS = {
    *("_batch_norm_backward", "_group_norm_backward", "_layer_norm_backward"),
    *("_pooling_backward", "_rnn_gradient"),
    "_batch_statistics",  # which a pass makes of BatchNorm, after the gradient is taken
}


def registered_operators():
    for load in DEFERRED.values():
        load()
    kinds = {k.name: k for k in OPERATORS.values() if k.__module__.startswith("nbnet.")}
    return dict(sorted(kinds.items()))


def has_gradient(kind):
    if kind.name in OF_A_FORWARD_PASS:
        return False
    if kind.grad is None:
        return kind.define is not None and bool(kind.declared_inputs())
    return kind.grad not in (no_gradient, underived)


def differentiable_operators():
    """Those of `np` are made of these, and `test_derivatives.py` covers them."""
    return [
        name
        for name, kind in registered_operators().items()
        if name in EXAMPLES or (has_gradient(kind) and not name.startswith(tuple(DEFERRED)))
    ]


def default_example(name):
    kind = OPERATORS[name]
    required = {key for key, each in kind.attributes.items() if each.default is REQUIRED}
    attributes = dict.fromkeys(required & {"scalar"}, 0.37)
    try:
        count = 2 if kind.is_variadic() else len(kind.create(attributes).input_names())
        example = Example(((2, 3),) * count, attributes)
        outputs = Subject(name, example).outputs
    except mx.MXNetError as error:
        pytest.fail(f"{name} needs an entry in examples.py, since the defaults fail: {error}")
    if not all(np.isfinite(each).all() for each in outputs):
        pytest.fail(f"{name} needs an entry in examples.py: the defaults are outside its domain")
    return example


class Subject:
    """One example of one operator, with its values in float64."""

    def __init__(self, name, example):
        self.name, self.example = name, example
        rng = np.random.default_rng(0)
        # Distinct and apart, so that no step crosses a tie.
        count = sum(math.prod(each) for each in example.inputs if isinstance(each, tuple))
        spare = iter(rng.permutation(np.linspace(0.11, 0.93, count + 1)))
        self.inputs, self.free = [], []
        for index, each in enumerate(example.inputs):
            if isinstance(each, Fixed):
                self.inputs.append(np.array(each.values, each.dtype or float))
                continue
            if isinstance(each, tuple):
                each = np.fromiter(spare, float, math.prod(each)).reshape(each)
            self.inputs.append(np.array(each, float))
            self.free.append(index)
        self.executor = self.bind(self.symbol(), "float64")
        self.outputs = self.forward(self.executor)
        self.heads = [rng.uniform(-1, 1, each.shape) for each in self.outputs]

    def symbol(self, embedded=False):
        """`embedded` puts operators around it, so that it reads and writes temporaries."""
        inputs = [mx.sym.var(f"in{index}") for index in range(len(self.inputs))]
        if embedded:
            inputs = [mx.sym.negative(-x) if i in self.free else x for i, x in enumerate(inputs)]
        build = self.example.build or getattr(mx.sym._internal, self.name)
        outputs = build(*inputs, **self.example.attributes)[: self.example.outputs]
        return mx.sym.Group(mx.sym.negative(-y) for y in outputs) if embedded else outputs

    def bind(self, symbol, dtype, gradients=None, reqs="null"):
        arrays = {
            f"in{index}": mx.nd.array(
                values, dtype=dtype if values.dtype == float else values.dtype
            )
            for index, values in enumerate(self.inputs)
        }
        return symbol.bind(mx.cpu(), arrays, gradients, reqs, aux_states=arrays)

    def forward(self, executor):
        mx.random.seed(1)
        return [each.asnumpy() for each in executor.forward(is_train=True)]

    def objective(self, inputs):
        for name, array in (self.executor.arg_dict | self.executor.aux_dict).items():
            array[...] = inputs[int(name[2:])]
        outputs = self.forward(self.executor)
        if self.example.objective:
            return self.example.objective(outputs, inputs, self.heads)
        return sum((y * g).sum() for y, g in zip(outputs, self.heads, strict=True))

    def finite_differences(self, index):
        slopes = np.zeros_like(self.inputs[index])
        for position, side in itertools.product(np.ndindex(slopes.shape), (1, -1)):
            moved = [each.copy() for each in self.inputs]
            moved[index][position] += side * STEP
            slopes[position] += side * self.objective(moved) / (2 * STEP)
        return slopes

    def check(self, symbol, dtype, reqs, wanted, what):
        """Two passes, so that `write` has something to replace and `add` something to add to."""
        gradients = {f"in{i}": mx.nd.full(wanted[i].shape, 5, dtype=dtype) for i in self.free}
        requests = {f"in{index}": req for index, req in zip(self.free, reqs, strict=False)}
        executor = self.bind(symbol, dtype, gradients, requests)
        tolerance = (
            {"rtol": 1e-5, "atol": 1e-6} if dtype == "float64" else {"atol": 1e-3, "rtol": 1e-3}
        )
        for _ in range(2):
            for found, output in zip(self.forward(executor), self.outputs, strict=True):
                np.testing.assert_allclose(found, output, **tolerance, err_msg=what)
            pairs = zip(self.heads, executor.outputs, strict=True)
            executor.backward([mx.nd.array(head, dtype=y.dtype) for head, y in pairs])
        for index in self.free:
            name, slopes = f"in{index}", wanted[index]
            expected = {"null": 5, "write": slopes, "add": 5 + 2 * slopes}[requests[name]]
            message = f"{what}: input {index} under {requests[name]}"
            np.testing.assert_allclose(
                gradients[name].asnumpy(), expected, **tolerance, err_msg=message
            )


def requests(count):
    """Each input gets each request once, while its neighbours get the others."""
    return [[("write", "add", "null")[(i + turn) % 3] for i in range(count)] for turn in range(3)]


@pytest.mark.parametrize("name", differentiable_operators())
def test_gradient_agrees_with_finite_differences(name, monkeypatch):
    for example in EXAMPLES.get(name) or [default_example(name)]:
        subject = Subject(name, example)
        wanted = {index: subject.finite_differences(index) for index in subject.free}
        subject.check(subject.symbol(), "float32", itertools.repeat("add"), wanted, "float32")
        for (way, environment), embedded in itertools.product(PASSES.items(), (False, True)):
            with mx.AttrScope(**({"force_mirroring": "True"} if way == "forced" else {})):
                symbol = subject.symbol(embedded)
            if way == "partitioned":
                symbol = symbol.get_backend_symbol("default")
            with monkeypatch.context() as patch:
                for variable, value in environment.items():
                    patch.setenv(variable, value)
                for reqs in requests(len(subject.free)):
                    what = f"{example.attributes}, {way}{', embedded' * embedded}"
                    subject.check(symbol, "float64", reqs, wanted, what)


def test_every_example_names_a_registered_operator():
    assert [
        name for name in EXAMPLES if name not in OPERATORS or OPERATORS[name].name != name
    ] == []
