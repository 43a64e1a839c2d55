"""What the passes do to a graph, as `show(passes=True)` and `record` tell it."""

import pytest
from numpy.testing import assert_allclose

import nbnet as mx
from nbnet import autograd, debug, sym
from nbnet.gluon import nn
from tests.debug.models import Net, chain, forward_backward, randn, ready, recorded
from tests.support import programs_of

SHAPE = (16, 3, 32, 32)  # large enough to be compiled


def operators(view):
    return {node["title"]: node for node in view._document()["nodes"] if not node["role"]}


def marked(view, mark):
    return [title for title, node in operators(view).items() if mark in node["marks"]]


def test_each_pass_shows_its_changes_and_nothing_is_initialised():
    net = ready(Net())
    passes = debug.show(net, data=SHAPE, passes=True).passes
    assert list(passes) == ["infer", "layout", "fuse", "memory"]
    assert passes["infer"].shapes == debug.show(net, data=SHAPE).shapes
    assert passes["layout"].shapes["stem output"] == (16, 32, 32, 4)
    assert marked(passes["layout"], "converts") == ["transpose", "block2.transpose"]
    assert {"stem", "block2.bn", "block2.add"} < set(marked(passes["layout"], "channels-last"))
    fused = [title for title, node in operators(passes["fuse"]).items() if node["changed"]]
    assert fused == [f"block{i}.{x}" for i in "12" for x in ("bn.conv+batchnorm", "conv+add+tanh")]
    with autograd.record():
        in_place = marked(debug.show(net, data=SHAPE, passes=True).passes["memory"], "in place")
    assert "block1.add+tanh" in in_place
    assert net.stem.weight.shape[1] == 0


def test_a_layer_that_is_joined_to_its_epilogue_keeps_its_parameters():
    def parameters(view):
        return {node["title"] for node in view._document()["nodes"] if node["role"] == "parameter"}

    dense = sym.FullyConnected(sym.var("data"), num_hidden=512, name="fc").tanh()
    for model, shape in (ready(Net()), SHAPE), (dense, (64, 512)):
        passes = debug.show(model, data=shape, passes=True).passes
        assert parameters(passes["fuse"]) == parameters(passes["infer"]) != set()
    net = chain(nn.Dense(512, "relu"), nn.Dense(512))
    assert "net[0].dense+relu" in operators(debug.show(net, (64, 512), passes=True).passes["fuse"])


def test_under_autograd_it_shows_what_is_saved_and_what_a_run_recomputes():
    net = ready(chain(*(nn.Dense(6, "tanh") for _ in range(9))), True, mirror=True)
    with autograd.record():
        passes = debug.show(net, data=(4, 6), passes=True).passes
    again = marked(passes["mirror"], "recomputed")
    assert len(marked(passes["backward"], "recomputed")) >= len(again)
    assert marked(passes["gradient"], "saved") == [f"net[{i}].tanh" for i in range(9)]
    assert again and not set(again) & set(marked(passes["mirror"], "saved"))
    steps = recorded(forward_backward, net, randn(4, 6)).steps
    assert set(again) == {s._title for s in steps if s.recomputed and s.op == "Activation"}


@pytest.mark.parametrize("passes", [False, True])
def test_subgraphs_are_marked_in_a_block_and_in_a_symbol(passes):
    mx.subgraph.register("shown-dense", ops=["FullyConnected"])
    net = ready(chain(nn.Dense(3, "relu"), nn.Dense(2)), True, backend="shown-dense")
    for model in net, net(sym.var("data")).get_backend_symbol("shown-dense"):
        view = debug.show(model, data=(2, 4), passes=passes)
        marks = [n["marks"] for n in operators(view.passes.get("partition", view)).values()]
        assert marks == [["shown-dense_subgraph0"], [], ["shown-dense_subgraph1"]]


def test_a_run_marks_the_rows_that_were_recomputed_or_in_a_subgraph():
    layers = (nn.Dense(6, "tanh") for _ in range(9))
    net = ready(chain(*layers), True, mirror=True, backend="default")
    run = recorded(forward_backward, net, randn(4, 6))
    assert len(marked(run, "default_subgraph0")) == 18
    assert set(marked(run, "recomputed")) == {s._title for s in run.steps if s.recomputed} != set()


def test_an_optimized_run_has_the_kernels_that_show_promises_and_a_plain_one_is_unfused():
    net, x = ready(Net(), True), randn(*SHAPE)
    forward_backward(net, x)
    with autograd.record():
        promised = operators(debug.show(net, x, passes=True).passes["fuse"])
    run = recorded(forward_backward, net, x, optimized=True)
    kernels = [line for step in run.steps if step.phase == "forward" for line in step.kernels]
    assert len(kernels) == len(promised)
    assert "block1: fused add+tanh → 16×32×32×4" in kernels
    assert "stem: Convolution 3×3, channels-last → 16×32×32×4" in kernels
    assert run.steps[-1].phase == "backward" and run.steps[-1]._vertex is run.steps[0]._vertex
    gradient = net.stem.weight.grad().asnumpy()

    plain = recorded(forward_backward, net, x)
    block = [step for step in plain.steps if step.block == "block1" and step.phase == "forward"]
    assert [(s.op, s.writes[0].shape) for s in block] == [
        ("broadcast_add", (16, 4, 32, 32)),
        ("tanh", (16, 4, 32, 32)),
    ]
    assert not any(step.kernels for step in plain.steps)
    assert_allclose(plain["stem.weight"].grad.asnumpy(), gradient, 1e-2, 1e-2)


def test_a_pass_that_changes_nothing_says_why():
    out = sym.tanh(sym.var("data") * 2)
    assert "this small" in debug.show(out, data=(2, 2), passes=True).passes["fuse"]._notes[0]
    with pytest.raises(mx.MXNetError, match="data"):
        debug.show(out, passes=True)


def test_a_long_graph_without_blocks_folds_where_every_path_crosses():
    x = sym.var("data")
    for _ in range(30):
        h = x
        for _ in range(6):
            h = sym.tanh(h)
        x = x + h
    document = debug.show(x, data=(1, 2))._document()
    groups = [item for item in document["outline"] if isinstance(item, dict)]
    assert {document["nodes"][group["children"][-1]]["op"] for group in groups} == {"elemwise_add"}


class Standardise(nn.HybridBlock):
    def hybrid_forward(self, F, x):
        return F.np.tanh(x / F.np.std(x, axis=1, keepdims=True))


@pytest.mark.parametrize("make", [Net, Standardise])
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_the_last_stage_is_the_graph_that_a_real_call_runs(make, mirror, training):
    net, x = ready(make(), True, mirror=mirror), randn(*SHAPE)
    x = x.as_np_ndarray() if make is Standardise else x
    with autograd.record() if training else autograd.pause():
        net(x)
        shown = debug.show(net, x, passes=True).passes["memory"]
    ran = [node.op_name for node in programs_of(net)[0].schedule.plan.graph.nodes]
    ran = [name.replace("_with_epilogue", "_formula") for name in ran]  # both are shown as fused
    assert sorted(row["op"] or "_formula" for row in operators(shown).values()) == sorted(ran)


@pytest.mark.gpu
def test_the_passes_are_those_of_the_examples_device():
    x = mx.nd.zeros((1, 3, 4, 4), mx.gpu())
    net = Net()
    net.initialize(ctx=mx.gpu())
    passes = debug.show(net, x, passes=True).passes
    assert marked(passes["layout"], "converts") == []
    assert "block1.add+tanh" in operators(passes["fuse"])  # on the CPU it is too small to fuse


def test_a_joined_cross_entropy_is_told_once_and_as_what_it_is():
    loss = sym.pick(sym.log_softmax(sym.var("data")), sym.var("label"))
    passes = debug.show(loss, data=(64, 1000), label=(64,), passes=True).passes
    assert "joins its log_softmax" in passes["simplify"]._notes[0]
    assert "transposes" not in passes["simplify"]._notes[0]
    assert passes["fuse"]._notes[0].startswith("Nothing is fused")
