"""Without a usable GPU, the error says what is missing."""

import importlib.util
import sys
import types

import pytest

import nbnet as mx
from nbnet._core.backends import gpus


@pytest.fixture
def fresh(monkeypatch):
    monkeypatch.setattr(gpus, "opened", {})
    monkeypatch.setattr(gpus, "_state", gpus._State())


@pytest.mark.parametrize(
    "status, reason", [(None, "`cuda` extra"), (35, "no NVIDIA driver"), (100, "has no GPU")]
)
def test_the_reason(status, reason, fresh, monkeypatch):
    def count():
        raise type("CudaError", (RuntimeError,), {"status": status})

    runtime = types.SimpleNamespace(getDeviceCount=count)
    monkeypatch.setitem(sys.modules, "cupy", types.ModuleType("cupy"))
    monkeypatch.setitem(sys.modules, "cupy.cuda", types.SimpleNamespace(runtime=runtime))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: status)
    assert mx.context.num_gpus() == 0
    with pytest.raises(mx.MXNetError, match=f"{reason}.*gpu_as_cpu=True"):
        mx.nd.ones(1, mx.gpu())
