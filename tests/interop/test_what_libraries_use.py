"""Private parts of MXNet's interface that gluoncv and gluonts rely on."""

import json
import pickle
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pytest

import nbnet as mx
from nbnet import gluon, nd
from nbnet.gluon.block import _flatten, _regroup
from nbnet.gluon.data.dataloader import DataLoader, _MultiWorkerIter
from tests.support import run_script


class Nested(gluon.HybridBlock):
    def hybrid_forward(self, F, a, pair, nothing):
        return a + pair[0], [pair[1] * 2, a * 3]


def test_an_imported_block_can_be_told_its_nesting(tmp_path):
    net, x = Nested(), nd.ones(1)
    assert net._in_format is None
    net.hybridize()
    net(x, [x, x], None)
    formats = json.dumps([net._in_format, net._out_format])
    assert formats == "[[0, [0, 0], -1], [0, [0, 0]]]"  # as MXNet gives them
    block = gluon.SymbolBlock.imports(net.export(tmp_path / "net")[0], ["data0", "data1", "data2"])
    assert len(block(x, x, x)) == 3
    block._in_format, block._out_format = json.loads(formats)
    first, [second, third] = block(x, [x, x], None)
    assert (first.item(), second.item(), third.item()) == (2, 2, 3)


def test_formats_of_flatten_and_regroup():
    x = nd.ones(1)
    assert _flatten([x, [None, x]], "input")[1] == [0, [-1, 0]]
    assert _regroup("abc", [2, -1, 0]) == [["a", "b"], None, "c"]


@pytest.mark.parametrize("prefetch", [0, 5])
@pytest.mark.parametrize("dataset", [None, "given"])
def test_batches_from_a_pool_come_in_order(prefetch, dataset):
    def work(indices, batchify, dataset):
        return batchify(indices) if dataset else pickle.dumps(batchify(indices))

    loader = DataLoader(range(5), batch_size=2, pin_memory=True)
    with ThreadPool(2) as pool:
        parts = (pool, loader._batchify_fn, loader._batch_sampler, loader._pin_memory)
        batches = list(_MultiWorkerIter(*parts, worker_fn=work, prefetch=prefetch, dataset=dataset))
    assert [each.asnumpy().tolist() for each in batches] == [[0, 1], [2, 3], [4]]
    assert batches[0].context == mx.cpu_pinned(0)


def test_a_context_has_mxnets_name_under_the_alias_but_its_pickle_does_not(tmp_path):
    source = """
import pickle, pydoc, nbnet
nbnet.compat.install()
assert nbnet.Context.__module__ == "mxnet.context"
assert pydoc.locate("mxnet.context.Context") is nbnet.Context
print(pickle.dumps(nbnet.cpu(1)).hex())
"""
    pickled = bytes.fromhex(run_script(source, tmp_path)[0])
    assert b"mxnet" not in pickled and pickle.loads(pickled) == mx.cpu(1)


@pytest.mark.parametrize("recorded", [mx.init.Xavier(), "<mxnet.initializer.One object at 0x7f>"])
def test_an_initializer_that_a_graph_only_describes_gives_way_to_the_default(recorded):
    x = mx.sym.var("x")
    dense = mx.sym.FullyConnected(x, num_hidden=1, no_bias=True, attr={"__init__": recorded})
    block = gluon.SymbolBlock(dense, x)
    block.initialize(mx.init.Constant(2))
    assert block(nd.ones((1, 3))).item() == 6


@pytest.mark.parametrize(("name", "value"), [("zeros_like", 0), ("ones_like", 1)])
def test_filling_like_an_array_has_the_type_that_is_asked_for(name, value):
    x = nd.full(1, 5)
    [bound] = getattr(mx.sym, name)(mx.sym.var("x"), dtype="int64").eval(x=x)
    for result in (bound, getattr(nd, name)(x, dtype="int64")):
        assert (result.item(), result.dtype.__name__) == (value, "int64")


def test_arrays_that_mxnet_pickled_load_under_the_alias(tmp_path):
    """MXNet 1.9.1 wrote the file, from a dict of these arrays."""
    source = f"""
import pickle
mx.compat.install()
with open({str(Path(__file__).parent / "recorded" / "mxnet-arrays.pickle")!r}, "rb") as file:
    for name, x in pickle.load(file).items():
        print(name, type(x).__name__, np.dtype(x.dtype), (x * 1).asnumpy().tolist())
"""
    matrix = "float32 [[1.0, 0.0], [0.0, 2.5]]"
    assert run_script(source, tmp_path)[0].splitlines() == [
        f"dense NDArray {matrix}",
        "bytes NDArray uint8 [200, 7]",
        f"csr CSRNDArray {matrix}",
        f"row_sparse RowSparseNDArray {matrix}",
        f"np ndarray {matrix}",
    ]
