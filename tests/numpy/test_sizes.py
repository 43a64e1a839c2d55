"""`np` keeps sizes symbolic, so that a graph is prepared once for all of them."""

import itertools
import re

import numpy
import pytest

import nbnet as mx
from nbnet import np
from nbnet._core.ir.binding import Binding
from nbnet._core.ir.infer import typed
from nbnet._core.ir.size import Sizes
from nbnet._core.ir.spec import Spec
from nbnet._core.passes.unfold import unfold
from nbnet.gluon import nn
from tests.numpy.calls import put, single_calls, variables

FIXES_A_SIZE = {
    "has a step for each coefficient": r"np\.polyval\(.*",
}


def with_leading_sizes(source, leading):
    """The specs, with `leading[n]` for each size n."""
    return {
        name: Spec(tuple(leading.get(n, n) for n in x.shape), x.dtype) for name, x in source.items()
    }


def prepared(call, specs):
    inputs = {name: mx.sym.var(name).as_np_ndarray() for name in call.names}
    graph = mx.sym.Group(call(mx.sym.np, mx.sym.npx, inputs))._graph()
    if any(node.operator.dynamic_shape for node in graph.nodes):
        return None
    graph = typed(graph, [specs[node.name] for node in graph.inputs])
    return unfold(graph, lambda op: op.name.startswith("_np") and op.define is not None)


def keeps_sizes_open(call, source):
    """Of the sizes 2 and 3, each that could be larger has to be free to be so."""
    for small in {source[name].shape[0] for name in call.names if source[name].ndim} & {2, 3}:
        try:
            for other in (12, 24):
                prepared(call, with_leading_sizes(source, {small: other}))
        except mx.MXNetError:
            continue  # the call is written for that size
        size = (sizes := Sizes()).variable(1200)
        if prepared(call, with_leading_sizes(source, {small: size})) is None:
            return True
        if not Binding(sizes, {size.variable: 1320}).is_allowed():
            return False
    return True


def test_calls_keep_their_leading_axis_symbolic():
    source = variables(0)
    calls = [call for call in single_calls() if call.names and "arrays" not in call.marks]
    fixing = [call.text for call in calls if not keeps_sizes_open(call, source)]
    patterns = FIXES_A_SIZE.values()
    assert [text for text in fixing if not any(re.fullmatch(p, text) for p in patterns)] == []
    assert all(any(re.fullmatch(pattern, text) for text in fixing) for pattern in patterns)


WITH_SIZES = """
np.zeros((n, 2)) + np.ones(n)[:, None] * np.full((n, 1), n) + np.arange(n)[:, None] + x[:, :2]
np.linspace(0, n, n) + np.hanning(n) + np.logspace(0, 1, n) + np.indices((n,))[0] + x[:, 0]
np.eye(n) + np.identity(n) + np.tri(n, n, 2 - n) + np.triu(x @ x.T, n - 3) + np.diag(x[:, 0])
x.reshape(n * 3)[n : 2 * n] / n + x[n - 1, 0] + x[: n - 1, [0, 2]].sum() + np.take(x, n)
np.pad(x, ((n, 1), (0, 0)), "reflect").sum() + np.pad(x, n, constant_values=n).sum()
np.roll(x, n - 2, 0) + np.tile(x[0], (n, 1)) + np.repeat(x[:1], n, 0)
np.broadcast_to(x[0], (n, 3)) + np.unravel_index(np.arange(n), (2, n))[1][:, None]
np.concatenate(np.split(x, [n // 2])[::-1]) + np.resize(x, (n, 3)) + np.size(x)
np.insert(np.delete(x, n - 2, 0), n - 1, 7, 0) + np.array([n, 1, n + 1]) + np.where(x > 0, n, x)
np.clip(x * 20, -n, n) + np.var(x, ddof=n) + np.maximum(x, n) + x // n + np.diagonal(x, 2 - n).sum()
np.vander(x[0] / 9, n).sum() + np.partition(x, n - 1, 0)[-1] + np.searchsorted(np.sort(x[0]), n)
put(x, S[1 : n - 1], n) + put(x, S[n - 1, [0, 2]], x[0, 0])
np.fft.irfft(np.fft.rfft(x, 2 * n, 0), 2 * n, 0)[:n] + np.fft.fftshift(np.fft.fftfreq(n))[:, None]
"""


@pytest.mark.parametrize("source", WITH_SIZES.strip().splitlines(), ids=lambda text: text[:30])
def test_functions_take_a_symbolic_size_for_an_integer(source, numpy_mode):
    def call(np, x):
        return eval(source, {"np": np, "x": x, "n": x.shape[0], "put": put, "S": numpy.s_})

    def traced(F, x):
        next(runs)
        return call(F.np, x)

    runs, counts = itertools.count(), []
    net = nn.HybridLambda(traced)
    net.hybridize()
    for length in (8, 10, 12, 14, 16):
        x = numpy.random.default_rng(length).normal(size=(length, 3))
        found = net(np.array(x)).asnumpy()
        counts.append(next(runs) - len(counts))
        numpy.testing.assert_allclose(found, call(numpy, x), 1e-5, 1e-5)
    assert counts[-1] == counts[2], "its code ran again for a new length"
