"""Scalars keep every digit."""

import numpy as np
import pytest

import nbnet as mx

pytestmark = pytest.mark.compiled_too

SCALARS = {
    "float32": np.float32(1234.5677),
    "float64": np.float64(0.1) + np.float64(0.2),
    "int32": np.int32(2**24 + 1),
    "int64": np.int64(2**53 + 1),
}


@pytest.mark.parametrize("dtype", SCALARS)
def test_scalar_assignment_is_exact(dtype):
    """Assigning a NumPy scalar stores exactly what assigning a one-element array stores."""
    value = SCALARS[dtype]
    for key, source in [
        (0, np.array([value])),
        (0, value),
        (slice(None), value),
        (slice(0, 1), value),
        ([0], value),
        (0, value.item()),
    ]:
        target = mx.nd.zeros((2,), dtype=dtype)
        target[key] = source
        assert target.asnumpy()[0].item() == value.item(), (key, type(source))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scalar_operands_are_exact(dtype):
    """A NumPy scalar keeps every digit in full(), in arithmetic and in a saved symbol."""
    value, one = SCALARS[dtype], mx.nd.ones((1,), dtype=dtype)
    reloaded = mx.sym.load_json((mx.sym.var("x") * value).tojson())
    for result in [
        mx.nd.full((1,), value, dtype=dtype),
        one * value,
        (one - 1) + value,
        reloaded.eval(mx.cpu(), x=one)[0],
    ]:
        assert result.dtype == np.dtype(dtype)
        assert result.asnumpy()[0].item() == value.item()
