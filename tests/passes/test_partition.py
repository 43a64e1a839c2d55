"""Partitioning makes convex regions, which survive files."""

import json

import pytest

import nbnet as mx
from nbnet.gluon import nn
from tests.support import close, export_and_import, nd, values

mx.subgraph.register("sums_and_exps", ops=["elemwise_add", "exp"])


def operators(document):
    """Each operator's name, or the list of those in its subgraph."""
    nodes = [node for node in document["nodes"] if node["op"] != "null"]
    return [operators(n["subgraphs"][0]) if n["op"] == "_CachedOp" else n["op"] for n in nodes]


def structure(symbol):
    return operators(json.loads(symbol.tojson()))


def test_neighbours_share_a_region():
    x = mx.sym.var("x")
    symbol = mx.sym.sin(mx.sym.exp(x) + x).get_backend_symbol("sums_and_exps")
    assert structure(symbol) == [["exp", "elemwise_add"], "sin"]


def test_no_path_leaves_a_region_and_comes_back():
    e = mx.sym.exp(mx.sym.var("x"))
    symbol = (mx.sym.sin(e) + e).optimize_for("sums_and_exps")
    assert structure(symbol) == [["exp"], "sin", ["elemwise_add"]]
    assert structure(mx.sym.load_json(symbol.tojson())) == structure(symbol)


def test_default_takes_everything_but_python():
    @mx.operator.define(name="doubled_for_partitioning")
    def doubled(x):
        return x * 2

    symbol = mx.sym.sin(doubled(mx.sym.exp(mx.sym.var("x")).transpose()))
    found = structure(symbol.get_backend_symbol("default"))
    assert found == [["exp", "transpose"], "Custom", ["sin"]]


def test_a_block_is_exported_with_its_regions(tmp_path):
    net, x = nn.HybridSequential(), nd(values(4, 3))
    net.add(nn.Dense(5), nn.BatchNorm(), nn.HybridLambda("exp"))
    net.initialize()
    net.optimize_for(x, backend="sums_and_exps")
    again = export_and_import(net, tmp_path, ["data"])
    [file] = tmp_path.glob("*-symbol.json")
    assert operators(json.loads(file.read_text())) == ["FullyConnected", "BatchNorm", ["exp"]]
    close(again(x), net(x).asnumpy())


@pytest.mark.parametrize("route", ["symbol", "block", "environment"])
def test_an_unknown_backend_lists_the_known_ones(route, monkeypatch):
    symbol = mx.sym.exp(mx.sym.var("x"))
    with pytest.raises(mx.MXNetError, match=r"'MKLDNN'.*default.*sums_and_exps"):
        if route == "symbol":
            symbol.optimize_for("MKLDNN")
        elif route == "block":
            nn.Dense(2).hybridize(backend="MKLDNN")
        else:
            monkeypatch.setenv("MXNET_SUBGRAPH_BACKEND", "MKLDNN")
            symbol.simple_bind(mx.cpu(), x=(2,))


def test_a_backend_of_elemwise_add_takes_the_sums_of_a_block():
    block = nn.HybridLambda(lambda F, x: F.sin(F.exp(x) + x))
    block.hybridize()
    block(nd(values(3)))
    symbol = block._cached_graph[1].get_backend_symbol("sums_and_exps")
    assert structure(symbol) == [["exp", "broadcast_add"], "sin"]
