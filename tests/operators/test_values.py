"""Values of the rarer operators that neither MXNet's recordings nor finite differences reach."""

import numpy as np
import pytest
from scipy import stats

import nbnet as mx
from nbnet import autograd, nd
from nbnet._core.ir.op import make
from tests.support import close, fails_naming, values
from tests.support import nd as array


def gradient(function, x):
    x = array(np.float32(x), "write")
    with autograd.record():
        y = function(x)
    y.backward()
    return x.grad


@pytest.mark.parametrize(
    "matrix, cofactors",
    [([[1, 2], [2, 4]], [[4, -2], [-2, 1]]), ([[0]], [[1]]), (np.ones((3, 3)), np.zeros((3, 3)))],
)
def test_the_gradient_of_a_singular_determinant_is_its_cofactors(matrix, cofactors):
    close(gradient(nd.linalg.det, matrix), cofactors)


@pytest.mark.parametrize(
    "matrix", [np.zeros((2, 2)), np.ones((3, 3)), np.arange(1.0, 10).reshape(3, 3), np.ones((4, 4))]
)
def test_a_singular_determinant_has_a_second_derivative(matrix):
    def slopes(values, **more):
        x = nd.array(values, dtype="float64")
        x.attach_grad()
        with autograd.record():
            return x, autograd.grad(nd.linalg.det(x), [x], **more)[0]

    step = np.random.default_rng(0).normal(size=matrix.shape)
    x, first = slopes(matrix, create_graph=True)
    first.backward(nd.array(step, dtype="float64"))
    ahead, behind = (slopes(matrix + h * step)[1].asnumpy() for h in (1e-4, -1e-4))
    close(x.grad, (ahead - behind) / 2e-4)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_uniform_numbers_stay_below_their_upper_bound(dtype):
    drawn = nd.random.uniform(2**10, 2**10 + 16, shape=200_000, dtype=dtype).astype("float32")
    assert 2**10 <= drawn.min() < 2**10 + 1 and 2**10 + 8 <= drawn.max() < 2**10 + 16


def test_the_pseudo_inverse_of_the_identity_has_the_gradient_of_the_inverse():
    found = gradient(lambda x: nd._internal._pinv(x, nd.array(np.array(1e-6))), np.eye(3))
    close(found, -np.ones((3, 3)))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_the_fourier_transform_along_any_axis(axis):
    parts = values(3, 5, 7, 2)
    numbers = parts[..., 0] + 1j * parts[..., 1]
    forward, back = np.fft.fft(numbers, axis=axis), np.fft.ifft(numbers, axis=axis, norm="forward")
    for inverse, wanted in (False, forward), (True, back):
        found = nd._internal._fft(array(parts), axis=axis, inverse=inverse)
        close(found, np.stack([wanted.real, wanted.imag], -1))


@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 3, 4)])
def test_qr(shape):
    for found, wanted in zip(nd._internal._qr(array(a := values(*shape))), np.linalg.qr(a)):  # noqa: B905
        close(found, wanted)


def test_a_failed_factorization_names_the_operator():
    with pytest.raises(ValueError, match="_linalg_potrf: a matrix is not positive definite"):
        nd.linalg.potrf(-nd.eye(2)).asnumpy()


def test_a_conflict_inside_a_definition_names_the_operator():
    with pytest.raises(mx.ShapeError, match="softmax_cross_entropy has nothing to pick from"):
        nd.softmax_cross_entropy(nd.zeros((2, 0)), nd.zeros(2))


def test_an_overwritten_row_gets_no_gradient():
    found = gradient(lambda new: nd.contrib.index_copy(nd.zeros(3), nd.ones(2), new), [5, 6])
    close(found, [0, 1])


def test_a_nan_reaches_only_the_bins_that_read_it():
    image = np.ones((1, 1, 8, 8), "f4")
    image[0, 0, 0, 0] = np.nan
    pooled = nd.contrib.ROIAlign(array(image), nd.array([[0, 0, 0, 7, 7]]), (2, 2), 1)
    assert np.isnan(pooled.asnumpy()).ravel().tolist() == [True, False, False, False]


def test_an_image_number_with_a_fraction_is_refused():
    with pytest.raises(IndexError, match="image 0.5 is not a whole number"):
        regions = nd.array([[0.5, 0, 0, 1, 1]])
        nd.contrib.PSROIPooling(nd.ones((2, 1, 2, 2)), regions, 1, 1, 1).asnumpy()


def test_outcomes_that_a_float_type_cannot_number_are_refused():
    with pytest.raises(mx.ShapeError, match="cannot number 3000 outcomes in float16"):
        nd.random.multinomial(nd.ones(3000), dtype="float16")


def test_a_new_rate_for_many_weights_keeps_the_plan():
    first, second = (make("multi_sgd_update", lrs=[lr], wds=[0]) for lr in (0.5, 0.25))
    assert first.key == second.key and second.to_strings()["lrs"] == "(0.25,)"
    for lr in 0.5, 0.25:
        close(nd.multi_sgd_update(nd.ones(2), nd.ones(2), lrs=[lr], wds=[0]), [1 - lr] * 2)


def test_an_update_refuses_integers_and_gradients():
    def update(x):
        return nd.multi_sgd_update(x, x, lrs=[0.1], wds=[0])

    with pytest.raises(TypeError, match="floating-point"):
        update(nd.ones(2, dtype="int32"))
    with pytest.raises(mx.MXNetError, match="multi_sgd_update has no gradient"):
        gradient(update, [1, 2])


def test_floor_division_of_floats_agrees_with_the_remainder():
    x, y = np.float32([1, -1, 7.5, 6]), np.float32([0.1, 0.1, 2, np.inf])
    close(array(x) // array(y), x // y)
    close(array(x) // 0.1, x // np.float32(0.1))
    close(1 // array(y), 1 // y)


def test_a_power_in_place_changes_an_np_array_under_all_its_names():
    x = other_name = mx.np.array([2, 3])
    x **= 2
    close(other_name, [4, 9])


def test_a_float64_np_array_is_initialized_with_all_its_digits():
    weight = mx.np.zeros(50, dtype="float64")
    mx.init.Uniform()._init_weight("weight", weight)
    assert (weight.asnumpy() != weight.asnumpy().astype("f4")).any()


@pytest.mark.parametrize(
    "law, parameters, reference",
    [
        ("uniform", (0, 1), stats.uniform(0, 1).pdf),
        ("exponential", (2,), stats.expon(scale=0.5).pdf),
        ("gamma", (1, 2), stats.gamma(1, scale=0.5).pdf),
        ("gamma", (3, 2), stats.gamma(3, scale=0.5).pdf),
        ("poisson", (0,), stats.poisson(0).pmf),
        ("poisson", (2,), stats.poisson(2).pmf),
        ("negative_binomial", (2, 1), stats.nbinom(2, 1).pmf),
        ("generalized_negative_binomial", (2, 0.5), stats.nbinom(2, 0.5).pmf),
    ],
)
def test_a_density_at_and_beyond_the_edge_of_its_support(law, parameters, reference):
    sample = [[-1, 0, 1, 5]]
    found = getattr(nd, f"random_pdf_{law}")(array(sample), *(array([x]) for x in parameters))
    close(found, reference(sample))


def test_a_flat_dirichlet_density_at_a_corner():
    close(nd.random_pdf_dirichlet(array([[0, 0, 1]]), array([[1, 1, 1]])), [2])


def test_the_probability_of_a_draw_is_its_share_of_the_weights():
    chosen, logarithms = nd.random.multinomial(array([2, 6]), 20, get_prob=True)
    close(logarithms.exp(), np.array([0.25, 0.75])[chosen.asnumpy()])
    close(gradient(lambda x: nd.random.multinomial(x, get_prob=True)[1], [0, 4]), [-0.25, 0])
    close(gradient(lambda x: nd.random.multinomial(x, get_prob=True)[1], [0, 1]), [0, 1])


def test_a_loss_on_overlap_moves_the_box():
    truth = array([[1, 1, 3, 3]])
    found = gradient(lambda box: nd.contrib.box_iou(box, truth), [[0, 0, 2, 2], [5, 5, 6, 6]])
    close(found * 49, [[2, 2, 6, 6], [0, 0, 0, 0]])


def test_a_box_that_overhangs_the_image_changes_its_format_too():
    rows = array([[0, 0.9, -1, 0, 3, 2], [0, 0.5, -1, 0, 3, 2]])
    close(nd.contrib.box_nms(rows, out_format="center"), [[0, 0.9, 1, 1, 4, 2], [-1] * 6])


def test_each_step_of_the_anchors_counts():
    anchors = nd.contrib.MultiBoxPrior(nd.ones((1, 1, 1, 1)), steps=(0.2, -1))
    close(anchors, [[[0, -0.4, 1, 0.6]]])


def test_crossed_bounds_clip_as_in_numpy():
    close(nd.clip(array([1, 2.5, 5]), 3, 2), np.clip([1, 2.5, 5], 3, 2))


@pytest.mark.parametrize("length", [1.5, 3])
def test_the_number_of_events_is_checked(length):
    rates = nd.ones((1, 1)), array([0.5]), array([1]), nd.zeros((1, 1))
    events = nd.ones((1, 2)), nd.zeros((1, 2), dtype="int32"), array([length]), array([3])
    fails_naming(lambda: nd.contrib.hawkesll(*rates, *events), "hawkesll", f"{length}")


@pytest.mark.parametrize("size", [128, 1 << 16])
def test_dropout_in_a_half_type_rounds_once(size):
    x = np.resize(np.arange(128, 256, dtype="f4"), size)
    y = nd.Dropout(array(x).astype("bfloat16"), p=0.1, mode="always").astype("float32").asnumpy()
    wanted = array(x / np.float32(0.9)).astype("bfloat16").astype("float32").asnumpy()
    close(y[y != 0], wanted[y != 0])


@pytest.mark.parametrize("topk, pairs", [(1, 1), (2, 2), (4, 4), (9, 4), (-1, 4)])
def test_a_matching_has_at_most_topk_pairs(topk, pairs):
    scores = array(np.diag(np.float32([4, 3, 2, 1])))
    for partners in nd.contrib.bipartite_matching(scores, threshold=0.5, topk=topk):
        close(partners, [*range(pairs), *[-1] * (4 - pairs)])


def test_clipping_nan_needs_bounds_but_a_stored_graph_without_them_loads():
    settings = {"state_size": 2, "num_layers": 1, "mode": "lstm"}
    data = mx.sym.var("data")
    fails_naming(lambda: mx.sym.RNN(data, **settings, lstm_state_clip_nan=True), "clip_min")
    plain = mx.sym.RNN(data, **settings).tojson()
    stored = '"lstm_state_clip_max": "None", "lstm_state_clip_min": "None", '
    for bounds in ("", stored):
        text = plain.replace('"mode"', bounds + '"lstm_state_clip_nan": "True", "mode"')
        loaded = mx.sym.load_json(text)
        assert loaded.infer_shape(data=(3, 1, 4))[1] == [(3, 1, 2)]
        assert "clip_nan" in text and "clip_nan" not in loaded.tojson()


def test_a_softmax_passes_on_no_gradient_from_beyond_its_length():
    def likelihood(x):
        return nd.softmax(x, nd.array([2], dtype="int32"), use_length=True).log()

    close(gradient(likelihood, [[0, np.log(3), 5]]), [[0.5, -0.5, 0]])


def test_a_softmax_in_integers_is_refused():
    fails_naming(lambda: nd.softmax(nd.ones(3), dtype="int32"), "dtype", "float")


@pytest.mark.parametrize(
    "label, settings, expected",
    [
        ([0, 1], {"out_grad": True}, [[-1.5, 1.5], [1.5, -1.5]]),
        ([0, 1], {"multi_output": True, "smooth_alpha": 0.2}, [[-0.3, 0.3], [0.3, -0.3]]),
        (np.eye(2), {"smooth_alpha": 0.2}, [[-0.3, 0.3], [0.3, -0.3]]),
    ],
)
def test_a_softmax_output_follows_each_option(label, settings, expected):
    label = nd.array(np.float32(label))
    found = gradient(lambda x: 3 * nd.SoftmaxOutput(x, label, **settings), np.zeros((2, 2)))
    close(found, expected)


def test_a_regression_output_refuses_transposed_labels():
    def loss(x):
        return nd.LinearRegressionOutput(x, nd.ones((4, 3, 2)))

    fails_naming(lambda: gradient(loss, np.ones((4, 2, 3))), "(4, 3, 2)", "Transpose")
