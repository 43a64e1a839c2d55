"""Each call of calls.txt against NumPy, as a graph, against finite differences and against MXNet.

tools/check_np_with_mxnet.py records MXNet's results and graphs.
"""

import inspect
import json
import lzma
import re
from pathlib import Path

import numpy
import pytest

import nbnet as mx
from nbnet import np, npx
from tests.numpy.calls import lines, single_calls, variables

each_line = pytest.mark.parametrize("call", list(lines()), ids=lambda call: call.text[:50])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def arrays(call, source):
    return {name: np.array(numpy.asarray(source[name])) for name in call.names}


def as_graph(call):
    """It goes through JSON, so that every attribute has to survive as text."""
    inputs = {name: mx.sym.var(name).as_np_ndarray() for name in call.names}
    return function_of(mx.sym.Group(call(mx.sym.np, mx.sym.npx, inputs)).tojson())


def function_of(text):
    symbol = mx.sym.load_json(text)

    def function(inputs):
        if not symbol.list_inputs():
            return symbol.eval()
        outputs = mx.nd.CachedOp(symbol)(*(inputs[name] for name in symbol.list_inputs()))
        return outputs if isinstance(outputs, list) else [outputs]

    return function


def check(found, expected, same_type=False):
    for index, (ours, theirs) in enumerate(zip(found, map(numpy.asarray, expected), strict=True)):
        ours, what = ours.asnumpy(), f"result {index}"
        assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind), what
        assert not same_type or ours.dtype == theirs.dtype, what
        numpy.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, err_msg=what)


@each_line
def test_agrees_with_numpy(call):
    graph = None if "arrays" in call.marks else as_graph(call)
    for seed in range(3):
        inputs = arrays(call, variables(seed))
        found = call(np, npx, inputs)
        assert {type(each) for each in found} == {np.ndarray}
        check(found, call(numpy, None, variables(seed)))
        if graph:
            check(graph(inputs), found, same_type=True)
        for name, array in inputs.items():
            numpy.testing.assert_array_equal(array.asnumpy(), variables(seed)[name])


def has_gradient(call):
    return "flat" not in call.marks and set(call.names) - set("ijkwz")


@pytest.mark.parametrize("call", [*filter(has_gradient, lines())], ids=lambda c: c.text[:50])
def test_gradient_agrees_with_finite_differences(call):
    """Of a random sum of the results, along a random direction for each input."""
    source, rng, step = variables(0, "float64"), numpy.random.default_rng(0), 1e-6
    free = sorted(set(call.names) - set("ijkwz"))
    results = call(np, npx, arrays(call, source))
    heads = {i: rng.uniform(-1, 1, y.shape) for i, y in enumerate(results) if y.dtype == "float64"}

    def objective(name, change):
        results = call(np, npx, arrays(call, {**source, name: source[name] + change}))
        return sum((results[index].asnumpy() * head).sum() for index, head in heads.items())

    ways = {name: rng.uniform(-1, 1, source[name].shape) for name in free}
    slopes = [
        (objective(n, step * ways[n]) - objective(n, -step * ways[n])) / (2 * step) for n in free
    ]
    functions = [lambda inputs: call(np, npx, inputs)]
    for function in functions + ([] if "arrays" in call.marks else [as_graph(call)]):
        inputs = arrays(call, source)
        for name in free:
            inputs[name].attach_grad()
        with mx.autograd.record():
            results = function(inputs)
            anchor = sum((inputs[name] * 0).sum() for name in free)
        outputs = [anchor, *(results[index] for index in heads)]
        mx.autograd.backward(outputs, [None, *map(np.array, map(numpy.asarray, heads.values()))])
        found = [(inputs[name].grad.asnumpy() * ways[name]).sum() for name in free]
        numpy.testing.assert_allclose(found, slopes, rtol=1e-5, atol=1e-6, err_msg=str(free))


# Where MXNet truncates, rounds or ignores an argument, and nbnet follows NumPy.
DIFFERENT = {
    "np.exp(i)",
    "np.sqrt(i)",
    "i.std()",
    "i.sum(0)",
    "np.prod(i, 0, keepdims=True)",
    "i.var(0)",
    "np.linalg.norm(i)",
    "i == 1.5",
    "np.rint(np.arange(-3, 4) + 0.5)",
    "np.round(i * 7, -1)",
    "np.average(a, 1, None, True)",
    "np.reshape(t, (4, 6), 'F')",
    "np.cov(a)",  # which is float64 there
}


def test_results_and_types_are_mxnets_and_its_graphs_load(numpy_mode):
    document = json.loads(lzma.decompress(Path(__file__).with_name("mxnet.json.xz").read_bytes()))
    recorded, source = document["calls"], variables(0)
    calls = [c for c in single_calls() if c.text in recorded and c.text not in DIFFERENT]
    assert len(calls) > 400
    for call in calls:
        theirs, inputs = recorded[call.text], arrays(call, source)
        expected = [numpy.array(x, dtype).reshape(shape) for dtype, shape, x in theirs["result"]]
        try:
            check(call(np, npx, inputs), expected, same_type=True)
            if theirs["graph"] and '"Custom"' not in theirs["graph"]:
                check(function_of(theirs["graph"])(inputs), expected, same_type=True)
        except Exception as error:
            error.add_note(call.text)
            raise


def test_every_function_is_called():
    text = Path(__file__).with_name("calls.txt").read_text()
    text += "".join(each.read_text() for each in Path(__file__).parent.glob("test_*.py"))
    words = set(re.findall(r"\.(\w+)\(", text))
    by_operator = "add subtract multiply divide mod power matmul invert equal not_equal greater"
    by_operator += " greater_equal less less_equal bitwise_and bitwise_or bitwise_xor"
    for module in (np, np.linalg, np.fft):
        called = {getattr(module, word, None) for word in words | set(by_operator.split())}
        for name, member in vars(module).items():
            is_ours = inspect.isfunction(member) and member.__module__.startswith("nbnet.")
            if is_ours and name[0] != "_" and not hasattr(member, "on_host"):
                assert member in called, f"calls.txt never calls {name}"
