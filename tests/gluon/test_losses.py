"""Losses pair samples or refuse, and are right with padding, masks and float16."""

import json

import numpy as np
import pytest

import nbnet as mx
from nbnet import autograd
from nbnet.gluon import loss, nn
from tests.support import close, fails_naming, nd, values

ELEMENTWISE = ["L2", "L1", "Huber", "SigmoidBCE", "Hinge", "SquaredHinge", "Logistic", "KLDiv"]


class Around(nn.HybridBlock):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def hybrid_forward(self, F, *args):
        return self.inner(*args)


@pytest.fixture(params=["plain", "hybridized", "in a graph"])
def make(request):
    def make(name, **settings):
        block = getattr(loss, f"{name}Loss")(**settings)
        block = Around(block) if request.param == "in a graph" else block
        block.hybridize(request.param != "plain")
        return block

    return make


def with_gradient(function, pred, *others):
    pred.attach_grad()
    with autograd.record():
        result = function(pred, *others)
    result.backward()
    return result.asnumpy(), pred.grad.asnumpy()


def ones(*shape):
    return mx.nd.ones(shape)


# ---- Pairing


@pytest.mark.parametrize("name", [*ELEMENTWISE, "PoissonNLL"])
def test_transposed_labels_are_refused(make, name):
    fails_naming(lambda: make(name)(ones(2, 3), ones(3, 2)).asnumpy(), "(3, 2)", "(2, 3)")


def test_other_transposed_inputs_are_refused(make):
    a, b = ones(2, 3), ones(3, 2)
    fails_naming(lambda: make("Triplet")(a, a, b), "Transpose")
    fails_naming(lambda: make("SDML")(a, b), "Transpose")
    fails_naming(lambda: make("CosineEmbedding")(b, a, ones(2)), "Transpose")
    fails_naming(lambda: make("SoftmaxCE", sparse_label=False)(a, b), "Transpose")


def test_kl_divergence_pairs_a_column_with_a_vector_and_shares_one_label(make):
    chances = nd([0.5, 0.2])
    close(make("KLDiv")(chances.log().reshape(2, 1), chances), [0, 0])
    close(make("KLDiv")(nd([[0.5, 0.2]] * 3).log(), chances), [0, 0, 0])


@pytest.mark.parametrize("name", ELEMENTWISE)
@pytest.mark.parametrize("shape", [(3,), (3, 1), (3, 2), (3, 2, 4)])
@pytest.mark.parametrize("weight_shape", [(3,), (3, 1)])
def test_one_weight_for_each_sample_weights_that_sample(make, name, shape, weight_shape):
    pred, label, weight = nd(values(*shape)), ones(*shape), nd([2, 0, 1])
    expected = (make(name)(pred, label) * weight).asnumpy()
    close(make(name)(pred, label, weight.reshape(weight_shape)), expected)


def test_weights_of_other_losses_go_by_sample(make):
    scores, weight = nd(values(2, 3, 4)), nd([2, 0])
    for name, inputs in [
        ("SoftmaxCE", [scores, ones(2, 3)]),
        ("SoftmaxCE", [scores[:, 0], ones(2)]),
        ("CosineEmbedding", [scores[:, 0], scores[:, 1], ones(2)]),
        ("CTC", [scores, ones(2, 1), ones(2) * 3, ones(2)]),
    ]:
        expected = (make(name)(*inputs).reshape(-1) * weight).asnumpy()
        for shape in (2,), (2, 1):
            close(make(name)(*inputs, weight.reshape(shape)).reshape(-1), expected)


def test_weights_that_could_be_by_sample_or_by_column_are_refused(make):
    fails_naming(lambda: make("L1")(ones(3, 3), ones(3, 3), ones(3)), "(3, 1)", "(1, 3)")
    close(make("L1")(ones(3, 2), ones(3, 2) * 2, nd([1, 3])), [2, 2, 2])


def test_weights_that_would_multiply_the_losses_are_refused(make):
    fails_naming(lambda: make("SoftmaxCE")(ones(2, 3), ones(2), ones(1, 3)), "sample_weight")


def test_a_weight_of_zero_has_its_gradient(make):
    scores, label = nd(values(2, 3)), nd([2, 1])
    _, slopes = with_gradient(lambda w: make("SoftmaxCE")(scores, label, w), nd([0, 0]))
    close(slopes, make("SoftmaxCE")(scores, label).asnumpy())


@pytest.mark.parametrize(("name", "count"), [("CosineEmbedding", 3), ("SDML", 2), ("L2", 2)])
def test_batch_axis_is_followed(make, name, count):
    inputs = [nd(values(3, 2)), nd(values(3, 2, seed=1)), nd([1, -1, 1])][:count]
    close(make(name, batch_axis=1)(*(x.T for x in inputs)), make(name)(*inputs).asnumpy())


# ---- Labels and padding


@pytest.mark.parametrize(
    ("name", "settings", "wrong"),
    [
        ("Logistic", {}, 0),
        ("Logistic", {"label_format": "binary"}, -1),
        ("Hinge", {}, 0),
        ("SquaredHinge", {}, 2),
        ("SigmoidBCE", {}, 255),
        ("SigmoidBCE", {}, np.nan),
        ("KLDiv", {}, -0.7),
    ],
)
def test_a_label_of_the_wrong_kind_is_refused_unless_it_has_no_weight(make, name, settings, wrong):
    pred, label = nd([-5, 5]), nd([wrong, 1])
    fails_naming(lambda: make(name, **settings)(pred, label).asnumpy(), "labels", f"{wrong}")
    result, slopes = with_gradient(make(name, **settings), pred, label, nd([0, 1]))
    assert (result[0], slopes[0]) == (0, 0)


def test_cosine_embedding_refuses_a_label_of_zero(make):
    fails_naming(lambda: make("CosineEmbedding")(ones(1, 2), ones(1, 2), nd([0])).asnumpy(), "-1")


@pytest.mark.parametrize("mark", [-100, 0, 255])
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_padding_changes_no_cross_entropy(make, mark, dtype):
    scores, label = values(2, 3, 4), np.array([[1, 3, mark], [mark] * 3], dtype)
    function = make("SoftmaxCE", ignore_label=mark)
    result, slopes = with_gradient(function, nd(scores), nd(label))
    alone, own_slopes = with_gradient(make("SoftmaxCE"), nd(scores[:1, :2]), nd(label[:1, :2]))
    close(result, [alone[0], 0])
    close(slopes, np.pad(own_slopes, [(0, 1), (0, 1), (0, 0)]))


@pytest.mark.parametrize("mark", [-1, 4, 0.5, np.nan])
@pytest.mark.parametrize("name", ["SoftmaxCE", "L2"])
def test_a_label_with_no_weight_may_be_anything(make, name, mark):
    pred = nd(values(2, 4) if name == "SoftmaxCE" else values(2))
    result, slopes = with_gradient(make(name), pred, nd([mark, 2]), nd([0, 1]))
    close(result, [0, make(name)(pred[1:], nd([2])).asscalar()])
    assert not slopes[0].any()


def test_ignore_label_needs_class_numbers():
    fails_naming(lambda: loss.SoftmaxCELoss(sparse_label=False, ignore_label=0), "sparse_label")


# ---- Edge values


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [("SoftmaxCE", {"sparse_label": False}, np.log(2)), ("KLDiv", {"from_logits": False}, 0)],
)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_masked_class_adds_nothing(make, name, settings, expected, dtype):
    pred, label = (nd(np.array([row], dtype)) for row in ([-np.inf, 0, 0], [0, 0.5, 0.5]))
    result, slopes = with_gradient(make(name, **settings), pred, label)
    close(result, [expected], 1e-3)
    close(slopes, [[0, 0, 0]], 1e-3)


def test_binary_losses_at_zero_and_at_certainty(make):
    for name, label in ("SigmoidBCE", [0, 1, 0, 1]), ("Logistic", [-1, 1, -1, 1]):
        result, slopes = with_gradient(make(name), nd([0, 0, -np.inf, np.inf]), nd(label))
        close(result, [np.log(2), np.log(2), 0, 0])
        close(slopes, [0.5, -0.5, 0, 0])
    certain = nd(np.array([0, 1], np.float16))
    result, slopes = with_gradient(make("SigmoidBCE", from_sigmoid=True), certain, certain.copy())
    close(result, [0, 0])
    assert np.isfinite(slopes).all()


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("L2", [[[400, 0, 0, 0]], [[0, 0, 0, 0]]]),
        ("Triplet", [[[0, 0]], [[300, 3]], [[300, 0]]]),
        ("CosineEmbedding", [[[300, 400]], [[400, 300]], [1]]),
        ("SDML", [[[300, 0], [300, 1]], [[0, 0], [0, 1]]]),
        ("PoissonNLL", [[[12, 0, 0, 0]], [[1, 1, 1, 1]]]),
    ],
)
def test_float16_overflows_only_if_the_loss_does(make, name, inputs):
    function = make(name)
    result = function(*(nd(np.array(each, np.float16)) for each in inputs))
    assert result.dtype == np.float16
    close(result, function(*map(nd, inputs)).asnumpy(), 1e-3)


def test_a_float16_gradient_overflows_only_if_it_must(make):
    pred, label = (nd(np.array([row], np.float16)) for row in ([12, 0, 0, 0], [1, 1, 1, 1]))
    close(
        with_gradient(make("PoissonNLL"), pred, label)[1], [[(np.exp(12) - 1) / 4, 0, 0, 0]], 1e-3
    )


def test_the_poisson_loss_has_a_value_for_each_sample(make):
    pred, target = nd([[0, 0], [1, 1], [2, 2]]), ones(3, 2)
    each = np.exp([0, 1, 2]) - [0, 1, 2]
    close(make("PoissonNLL")(pred, target), each)
    close(make("PoissonNLL", batch_axis=1)(pred.T, target.T), each)


def test_short_vectors_have_their_cosine(make):
    close(make("CosineEmbedding")(nd([[3e-9, 4e-9]]), nd([[6e-9, 8e-9]]), ones(1)), [[0]])


def test_a_lone_pair_has_no_sdml_loss(make):
    close(make("SDML")(ones(1, 2), ones(1, 2) * 2), [0])


def test_a_ctc_label_that_no_path_spells_has_an_infinite_loss(make):
    label = nd([[0, 1, 0], [0, 0, -1], [0, -1, -1]])
    result, slopes = with_gradient(make("CTC"), mx.nd.zeros((3, 2, 3)), label)
    close(result, [np.inf, np.inf, np.log(3)])
    assert not slopes[:2].any() and slopes[2].any()


def test_a_ctc_label_that_goes_on_after_its_end_is_refused():
    fails_naming(lambda: mx.nd.CTCLoss(ones(5, 1, 3), nd([[1, 0, 2]])).asnumpy(), "goes on")


def test_a_saved_loss_has_only_mxnets_operators():
    names = ("pred", "label", "weight")
    text = loss.SigmoidBCELoss()(*map(mx.sym.var, names)).tojson()
    used = {node["op"] for node in json.loads(text)["nodes"]}
    assert not used & {"_paired_like", "_aligned_like", "_checked_labels"}
    inputs = [nd(values(2, 3)), ones(6), nd([[2], [0]])]
    [result] = mx.sym.load_json(text).eval(**dict(zip(names, inputs, strict=True)))
    close(result, loss.SigmoidBCELoss()(*inputs).asnumpy())


@pytest.mark.parametrize("kind", [loss.L2Loss, loss.SigmoidBCELoss, loss.SoftmaxCrossEntropyLoss])
@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_an_exported_loss_weights_its_samples_when_imported(kind, shape, tmp_path):
    label = ones(4) if kind is loss.SoftmaxCrossEntropyLoss else ones(4, 3)
    inputs = [nd(values(4, 3)), label, nd([2, 0, 1, 3]).reshape(shape)]
    (block := kind()).hybridize()
    expected = block(*inputs).asnumpy()
    block.export(tmp_path / "loss")
    names = ["data0", "data1", "data2"]
    imported = mx.gluon.SymbolBlock.imports(tmp_path / "loss-symbol.json", names)
    close(imported(*inputs), expected)


def test_a_loaded_loss_still_checks_its_labels():
    loaded = mx.sym.load_json(loss.HingeLoss()(mx.sym.var("pred"), mx.sym.var("label")).tojson())
    fails_naming(lambda: loaded.eval(pred=ones(2, 3), label=ones(3, 2)), "pair")
    fails_naming(lambda: loaded.eval(pred=ones(2), label=nd([0, 1]))[0].asnumpy(), "-1 and 1")


def test_a_saved_loss_is_right_for_a_reader_that_passes_over_its_notes():
    names, inputs = ("pred", "label", "weight"), [nd(values(2, 3)), ones(6), nd([[2], [0]])]
    text = loss.SigmoidBCELoss()(*map(mx.sym.var, names)).tojson()
    plain = mx.sym.load_json(text.replace("__stands_for__", "__unknown__"))
    [result] = plain.eval(**dict(zip(names, inputs, strict=True)))
    close(result, loss.SigmoidBCELoss()(*inputs).asnumpy())


def test_labels_of_another_shape_get_no_gradient_computed():
    pred, label = nd([[1], [-1]], "write"), nd([1, 0])
    with mx.debug.record() as run:
        with autograd.record():
            losses = loss.SigmoidBCELoss()(pred, label)
        losses.backward()
    close(pred.grad, [[-0.2689414], [0.2689414]])
    steps = [step.op.lower() for step in run.steps if step.phase == "backward"]
    assert "mean" in steps and not any("reshape" in name for name in steps)
