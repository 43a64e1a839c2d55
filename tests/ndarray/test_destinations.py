"""`ctx` and `out` are used together, or refused."""

import pytest

import nbnet as mx
from nbnet import nd
from tests.support import fails_naming

CALLS = [
    lambda **where: nd.relu(nd.ones(2, mx.cpu(1)), **where),
    lambda **where: nd.ones(2, **where),
    lambda **where: nd.ones_like(nd.zeros(2), **where),
    lambda **where: nd.random.uniform(1, 1, **where),
    lambda **where: mx.np.full(2, 1.0, **where),
    lambda **where: mx.np.random.uniform(1, 1, 2, **where),
]


@pytest.mark.parametrize("call", CALLS)
def test_out_must_be_on_ctx(call):
    here, there = nd.zeros(2), nd.zeros(2, mx.cpu(1))
    fails_naming(lambda: call(ctx=mx.cpu(1), out=here), "cpu(1)", "cpu(0)")
    call(ctx=mx.cpu(1), out=there)
    assert (here.asnumpy().tolist(), there.asnumpy().tolist()) == ([0, 0], [1, 1])


@pytest.mark.parametrize("function", [nd.all_finite, nd._internal.all_finite])
@pytest.mark.parametrize("given", [lambda out: out, lambda out: [out]])
def test_all_finite_keeps_an_earlier_overflow(function, given):
    out = nd.zeros(1)
    function(nd.ones(3), init_output=False, out=given(out))
    assert out.asscalar() == 0
    function(nd.ones(3), out=given(out))
    assert out.asscalar() == 1
