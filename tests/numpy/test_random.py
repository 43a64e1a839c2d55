"""`np.random` draws from the right distributions, as arrays and in graphs."""

import numpy
import pytest
from scipy import stats

import nbnet as mx
from nbnet import autograd, np, npx

COUNT = 4000
CONTINUOUS = {
    "uniform": ((1, 3), stats.uniform(1, 2)),
    "normal": ((1, 3), stats.norm(1, 3)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, scale=numpy.e)),
    "exponential": ((3,), stats.expon(scale=3)),
    "gamma": ((2, 3), stats.gamma(2, scale=3)),
    "chisquare": ((3,), stats.chi2(3)),
    "beta": ((2, 3), stats.beta(2, 3)),
    "gumbel": ((1, 3), stats.gumbel_r(1, 3)),
    "logistic": ((1, 3), stats.logistic(1, 3)),
    "rayleigh": ((3,), stats.rayleigh(scale=3)),
    "weibull": ((3,), stats.weibull_min(3)),
    "pareto": ((3,), stats.lomax(3)),
    "power": ((3,), stats.powerlaw(3)),
}


@pytest.fixture(autouse=True)
def seeded():
    npx.random.seed(0)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_distributions(name):
    (first, *rest), expected = CONTINUOUS[name]
    symbol = getattr(mx.sym.np.random, name)(first, *rest, size=COUNT)
    for draws in (
        getattr(np.random, name)(first, *rest, size=COUNT),
        getattr(np.random, name)(np.full(COUNT, first), *rest),
        getattr(np.random, name)(first, *map(np.array, rest), size=COUNT),
        mx.sym.load_json(symbol.tojson()).eval()[0].as_np_ndarray(),
    ):
        assert (draws.shape, draws.dtype) == ((COUNT,), "float32")
        assert stats.kstest(draws.asnumpy(), expected.cdf).pvalue > 1e-4


@pytest.mark.parametrize("name", sorted(set(CONTINUOUS) - {"beta", "chisquare"}))
def test_gradients_reach_the_parameters(name):
    *others, last = CONTINUOUS[name][0]

    def total(parameter):
        np.random.seed(1)
        return getattr(np.random, name)(*others, parameter, size=5).sum()

    parameter = np.array(last)
    parameter.attach_grad()
    with autograd.record():
        total(parameter).backward()
    slope = float(total(parameter + 0.01) - total(parameter - 0.01)) / 0.02
    assert float(parameter.grad) == pytest.approx(slope, rel=0.01, abs=1e-3)


def shares(draws, outcomes):
    return numpy.bincount(draws.asnumpy().astype(int).ravel(), minlength=outcomes) / draws.size


def test_discrete_distributions():
    def near(*expected):
        return pytest.approx(expected, abs=0.03)

    assert shares(np.random.randint(1, 3, COUNT), 4) == near(0, 0.5, 0.5, 0)
    assert shares(np.random.choice(3, COUNT, p=[0.2, 0, 0.8]), 3) == near(0.2, 0, 0.8)
    assert shares(np.random.choice(np.array([1, 2]), COUNT), 3) == near(0, 0.5, 0.5)
    assert shares(npx.random.bernoulli(0.3, size=COUNT), 2) == near(0.7, 0.3)
    assert shares(npx.random.bernoulli(logit=np.full(COUNT, 1)), 2) == near(0.269, 0.731)
    assert sorted(np.random.choice(5, 5, replace=False).tolist()) == [0, 1, 2, 3, 4]
    counts = np.random.multinomial(COUNT, np.array([0.1, 0.2, 0.7]), size=2)
    assert counts.sum(1).tolist() == [COUNT] * 2 and counts[0].asnumpy() / COUNT == near(
        0.1, 0.2, 0.7
    )


def test_multivariate_normal():
    cov = [[2, 1], [1, 3]]
    draws = np.random.multivariate_normal([1, -1], cov, COUNT).asnumpy()
    numpy.testing.assert_allclose(draws.mean(0), [1, -1], atol=0.1)
    numpy.testing.assert_allclose(numpy.cov(draws.T), cov, atol=0.25)


def test_shapes_and_seeds():
    assert np.random.normal().shape == np.random.rand().shape == ()
    assert np.random.randn(2, 0).shape == (2, 0)
    assert npx.random.normal_n(np.zeros(3), 1, (2,)).shape == (2, 3)
    assert npx.random.uniform_n(0, np.ones((1, 3)), 2).shape == (2, 1, 3)
    np.random.seed(3)
    first, second = np.random.rand(4), np.random.rand(4)
    np.random.seed(3)
    assert np.random.uniform(out=np.zeros(4)).tolist() == first.tolist() != second.tolist()


def test_shuffle_moves_whole_rows_in_place():
    x = np.arange(40).reshape(20, 2)
    rows = x.tolist()
    np.random.shuffle(x)
    assert x.tolist() != rows == sorted(x.tolist())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("normal(0, -1)", "`scale` must be at least 0, not -1"),
        ("normal(0, -ones)", "`scale` must be at least 0, not -1"),
        ("normal(ones, 1, size=())", "cannot fit"),
        ("uniform(dtype='int32')", "floating-point"),
        ("choice(2, 3, replace=False)", "only 2 to choose from"),
        ("choice(2, p=ones)", "add up to 1"),
        ("multinomial(3, [2, 1])", "add up to 1"),
    ],
)
def test_impossible_parameters_raise(source, message):
    with pytest.raises(mx.MXNetError, match=message):
        eval(source, {**vars(np.random), "ones": np.ones(2)}).asnumpy()
