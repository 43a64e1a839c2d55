import pytest

import nbnet as mx
from nbnet._core.runtime.function import GraphFunction
from nbnet.gluon.model_zoo import text


@pytest.mark.parametrize("family", [text.GPT2, text.BERT, text.Llama])
def test_a_new_length_prepares_no_graph(family, monkeypatch):
    net = family(vocabulary=20, max_length=64, units=12, layers=1, heads=3, hidden=16)
    net.initialize()
    net.hybridize()
    for length in 40, 41, 42:  # the second is traced again, and the third prepared for all
        net(mx.nd.ones((2, length), dtype="int64"))
    monkeypatch.delattr(GraphFunction, "prepare")
    assert net(mx.nd.ones((2, 43), dtype="int64")).shape[:2] == (2, 43)
