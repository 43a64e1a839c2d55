"""The card of a shape or type error, from every kind of code."""

import re

import pytest

import nbnet as mx
from nbnet import debug, nd, sym
from nbnet.debug._diagnosis import diagnose
from nbnet.gluon import nn
from nbnet_ext._card import card
from tests.debug.models import Net, chain, custom, randn, ready


def diagnosed(function, *args, kind=mx.ShapeError):
    with pytest.raises(kind) as caught:
        function(*args)
    found = diagnose(caught.value)
    found["text"] = re.sub(r"<[^>]*>", "", str(card(found)).partition('nbnet-words">')[2])
    return caught.value, found


@pytest.mark.parametrize("way", ["imperative", "hybridized", "shown"])
def test_a_stride_on_the_main_path_is_traced_to_its_layer(way):
    net, x = ready(Net(strides=2), way == "hybridized"), randn(2, 3, 8, 8)
    error, found = diagnosed(lambda: debug.show(net, x) if way == "shown" else net(x))
    assert (error.block, error.shapes) == ("block2", [(2, 4, 4, 4), (2, 4, 8, 8)])
    assert "block2.conv1" in error.origins
    assert found["headline"].startswith("block2.add ")
    assert [(each["marks"], each["axes"][2]) for each in found["operands"]] == [
        ([2, 3], "height")
    ] * 2
    origin = found["origins"][0]
    assert origin["name"] == "block2.conv1"
    assert "(8 + 2 × 1 - 3) // 2 + 1 = 4" in origin["text"]
    assert "self.conv1 = nn.Conv2D" in origin["line"]["text"]
    assert found["fixes"] == [
        "Put a 1×1 convolution, `nn.Conv2D(4, 1, strides=2)`, on the skip path of the add in "
        "net.block2.",
        "Set `strides=1` on net.block2.conv1.",
    ]
    assert "8 → 4" in str(card(found))


def two_branches():
    data = sym.var("data")
    left = sym.FullyConnected(data, num_hidden=5, name="left")
    right = sym.FullyConnected(data, num_hidden=7, name="right")
    return sym.elemwise_add(left, right, name="both")


@pytest.mark.parametrize(
    "use",
    [
        lambda net: net.infer_shape(data=(2, 3)),
        lambda net: net.simple_bind(mx.cpu(), data=(2, 3)),
        lambda net: mx.mod.Module(net, label_names=None).bind([("data", (2, 3))]),
        lambda net: mx.viz.plot_network(net, shape={"data": (2, 3)}),
    ],
    ids=["infer_shape", "simple_bind", "Module", "plot_network"],
)
def test_symbols_and_modules_name_the_nodes_that_set_the_sizes(use):
    error, found = diagnosed(use, two_branches())
    assert (error.op, error.origins) == ("elemwise_add", ["left", "right"])
    assert found["fixes"] == ["Set `num_hidden=5` on right.", "Set `num_hidden=7` on left."]


def test_a_custom_operators_infer_shape_gets_a_card():
    wants_four = custom("wants_four", None, None, lambda s: ([[s[0][0], 4]], [s[0]], []))
    net = wants_four(sym.FullyConnected(sym.var("data"), num_hidden=5, name="fc"))
    error, found = diagnosed(lambda: net.infer_shape(data=(2, 3)))
    assert (error.op, found["operands"][0]["marks"]) == ("Custom", [1])
    assert "(2, 4)" in found["headline"]
    assert found["origins"][0]["name"] == "fc"
    assert found["fixes"] == ["Set `num_hidden=4` on fc."]


def test_a_declared_input_size_is_corrected():
    net = ready(chain(nn.Dense(64), nn.Dense(10, in_units=128)))
    _, found = diagnosed(lambda: net(randn(2, 3)))
    assert found["fixes"][0] == "Set `in_units=64` on net[1], or leave it out."
    assert "in_units=128" in found["text"]


def test_a_size_fixed_by_an_earlier_call_names_that_call():
    net = ready(nn.Dense(2))
    net(randn(1, 3))  # the earlier call
    _, found = diagnosed(net, randn(1, 4))
    assert "the first call" in found["text"] and "# the earlier call" in found["text"]


def test_a_change_that_would_fail_further_on_is_not_offered():
    def graph(more):
        return sym.elemwise_add(two_branches(), sym.var("more", shape=more))

    assert diagnosed(lambda: graph((2, 7)).infer_shape(data=(2, 3)))[1]["fixes"] == [
        "Set `num_hidden=7` on left."
    ]
    assert diagnosed(lambda: graph((2, 9)).infer_shape(data=(2, 3)))[1]["fixes"] == []


def test_broadcasting_lines_up_from_the_right():
    _, found = diagnosed(lambda: randn(2, 3, 4) + randn(5, 4))
    assert found["rightAligned"]
    assert [each["marks"] for each in found["operands"]] == [[1], [0]]


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_type_error_gets_the_same(hybridize):
    net = ready(chain(nn.Dense(2, in_units=3)), hybridize)
    _, found = diagnosed(net, randn(1, 3).astype("float64"), kind=mx.DTypeError)
    assert found["kind"] == "Type error"
    assert [each["dtype"] for each in found["operands"]] == ["float64", "float32"]
    assert ".astype('float32')" in found["fixes"][0]


def test_an_error_with_no_graph_gets_no_card_to_repeat_its_text():
    with pytest.raises(mx.ShapeError, match="does not fit a destination") as caught:
        nd.exp(randn(2), out=randn(3))
    assert diagnose(caught.value) is None


def test_missing_information_is_no_mismatch():
    assert "give a shape for `data`" in debug.show(two_branches().get_children()[0])._notes[0]


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_layer_is_placed_at_the_call_that_failed_and_not_at_the_first(hybridize):
    net = ready(chain(nn.Dense(2)), hybridize)
    net(randn(1, 3))
    error, found = diagnosed(lambda: net(randn(1, 4)))
    assert "net(randn(1, 4))" in error.source.text
    assert found["call"]["text"] == error.source.text
    with debug.record() as run:
        with mx.autograd.record():
            y = net(randn(5, 3))
        y.backward()
    assert [step.source.text for step in run.steps] == ["y = net(randn(5, 3))"] * 2


@pytest.mark.parametrize("columns", [8, 45])
def test_only_labels_shaped_like_the_scores_are_taken_for_one_hot(columns):
    loss_of = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    error, _ = diagnosed(loss_of, randn(16, 45), randn(16, columns))
    assert ("sparse_label=False" in str(error)) == (columns == 45)


def marked(found):
    """The sizes and the arguments that a card has in red."""
    words = str(card(found)).partition('nbnet-words">')[2]
    lines = "".join(re.findall(r'nbnet-source">(.*?)</div>', words))
    return re.findall(r"<mark[^>]*>(.*?)</mark>", words), re.findall(r"<b>(.*?)</b>", lines)


def test_a_loss_speaks_of_its_arguments_and_marks_no_equal_sizes():
    loss_of = mx.gluon.loss.SoftmaxCrossEntropyLoss()
    _, found = diagnosed(loss_of, randn(2, 21, 32, 32), randn(2, 32, 32))
    assert [(x["name"], x["marks"]) for x in found["operands"]] == [("pred", [1]), ("label", [1])]
    assert "`label` must be (2, 21, 32), not (2, 32, 32)" in found["headline"]


def test_a_join_marks_every_axis_that_differs():
    _, found = diagnosed(lambda: nd.concat(randn(2, 3, 8, 9), randn(2, 5, 6, 7)))
    assert marked(found)[0] == ["8", "9", "6", "7"]


def test_a_product_of_an_array_with_itself_marks_an_axis_of_each():
    x = randn(2, 3)
    assert [each["marks"] for each in diagnosed(nd.dot, x, x)[1]["operands"]] == [[1], [0]]


def test_only_the_wrong_one_of_two_like_arguments_is_marked():
    net = ready(chain(nn.Conv2D(16, 3, in_channels=3), nn.Conv2D(32, 3, in_channels=8)))
    assert marked(diagnosed(lambda: net(randn(1, 3, 8, 8)))[1]) == (["16", "8"], ["in_channels=8"])


def test_a_right_argument_is_not_marked_when_the_data_is_wrong():
    net = ready(nn.Conv2D(6, 5, in_channels=3))
    assert marked(diagnosed(lambda: net(randn(4, 32, 32, 3)))[1])[1] == []


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_recurrent_layer_shows_its_input_as_it_was_given(hybridize):
    net = ready(mx.gluon.rnn.LSTM(64, input_size=32, layout="NTC"), hybridize)
    error, found = diagnosed(lambda: net(randn(4, 7, 50)))
    assert [each["shape"] for each in found["operands"]] == [(4, 7, 50), (256, 32)]
    assert marked(found) == (["50", "32"], ["input_size=32"])
    assert "32 comes from input_size=32" in str(error)


def test_a_strided_layer_is_not_folded_out_of_sight():
    layers = [nn.Conv2D(4, 3, padding=1, strides=1 + (n == 3)) for n in range(8)]
    net, x = ready(chain(*layers, nn.Conv2D(4, 2))), randn(1, 4, 16, 16)
    _, found = diagnosed(lambda: net(x) + x)
    assert "16 → 8" in str(card(found))


@pytest.mark.parametrize("hybridize", [False, True])
def test_the_layer_at_fault_is_one_row_of_the_picture(hybridize):
    head, loss_of = ready(nn.Conv2D(21, 1)), mx.gluon.loss.SoftmaxCrossEntropyLoss()
    loss_of.hybridize(hybridize)
    _, found = diagnosed(lambda: loss_of(head(randn(2, 3, 4, 4)), randn(2, 4, 4)))
    assert found["headline"].startswith("loss_of takes")
    assert found["operands"][0]["from"] == "head"
    assert "log_softmax" not in str(found["graph"])
