"""Random numbers on a GPU follow their distributions, and depend only on seed and index."""

import numpy as np
import pytest
from scipy import stats

import nbnet as mx
from nbnet import nd

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("error:.*through the host")]
COUNT = 20000


@pytest.fixture(autouse=True)
def on_a_gpu():
    mx.random.seed(1)
    with mx.gpu():
        yield


def assert_follows(draws, law):
    """Kolmogorov's distance, which a right sample exceeds once in 100,000 times."""
    found, counts = np.unique(draws.asnumpy(), return_counts=True)
    distance = np.abs(counts.cumsum() / counts.sum() - law.cdf(found.astype(float))).max()
    assert distance < 2.5 / np.sqrt(counts.sum())


LAWS = [
    ("uniform", (-1, 3), stats.uniform(-1, 4)),
    ("normal", (1, 2), stats.norm(1, 2)),
    ("exponential", (4,), stats.expon(scale=4)),
    *(("gamma", (shape, 3), stats.gamma(shape, scale=3)) for shape in (0.2, 1, 2.5, 1e6)),
    *(("poisson", (rate,), stats.poisson(rate)) for rate in (0, 0.3, 20, 129, 5e3, 1e6)),
    ("negative_binomial", (3, 0.2), stats.nbinom(3, 0.2)),
    ("generalized_negative_binomial", (6, 0.5), stats.nbinom(2, 0.25)),
    ("generalized_negative_binomial", (6, 0), stats.poisson(6)),
]


@pytest.mark.parametrize("name, parameters, law", LAWS, ids=[f"{n}{p}" for n, p, _ in LAWS])
def test_the_law(name, parameters, law):
    draw = getattr(nd.random, name)
    assert_follows(draw(*parameters, shape=COUNT), law)
    # The first row has other parameters.
    rows = draw(*(nd.array([1, each]) for each in parameters), shape=COUNT)
    assert_follows(rows[1], law)


@pytest.mark.parametrize("name, parameters, law", LAWS[:4], ids=[each[0] for each in LAWS[:4]])
def test_float64_has_all_its_bits(name, parameters, law):
    draws = getattr(nd.random, name)(*parameters, shape=COUNT, dtype="float64")
    assert_follows(draws, law)
    assert len(np.unique(draws.asnumpy())) == COUNT  # with 24 bits, about 12 would repeat


@pytest.mark.parametrize(
    "name, parameters, law",
    [
        ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
        ("logistic", (1, 2), stats.logistic(1, 2)),
        ("gamma", (0.7, 2), stats.gamma(0.7, scale=2)),
        ("beta", (0.5, 3), stats.beta(0.5, 3)),
        ("weibull", (2,), stats.weibull_min(2)),
    ],
)
def test_the_laws_of_np(name, parameters, law):
    assert_follows(getattr(mx.np.random, name)(*parameters, size=COUNT), law)


@pytest.mark.parametrize("low, high", [(-2, 5), (0, 3 << 61), (-(2**63), 2**63), (7, 8)])
def test_integers(low, high):
    draws = nd.random.randint(low, high, COUNT, "int64")
    assert_follows(
        draws,
        stats.randint(low, high) if high < 9 else stats.uniform(float(low), float(high - low)),
    )


def test_choosing_by_probabilities():
    chances = np.zeros((2, 70), "f4")
    chances[0, [0, 40, 68]], chances[1] = [0.2, 0.5, 0.3], 1 / 70
    chosen, logarithms = nd.random.multinomial(nd.array(chances), COUNT, get_prob=True)
    for row, own in enumerate(chances):
        assert_follows(
            chosen[row], stats.rv_discrete(values=(range(70), own / own.sum(dtype="f8")))
        )
    expected = np.log(np.take_along_axis(chances, chosen.asnumpy(), 1))
    np.testing.assert_allclose(logarithms.asnumpy(), expected, 1e-6)


def test_shuffling():
    rows = nd.random.shuffle(nd.array(np.arange(4000).reshape(2000, 2))).asnumpy()
    assert sorted(rows.tolist()) == np.arange(4000).reshape(2000, 2).tolist()
    assert abs(stats.spearmanr(rows[:, 0], range(2000)).statistic) < 0.1


@pytest.mark.parametrize("name", ["uniform", "normal", "gamma", "poisson", "exponential"])
def test_a_value_depends_on_seed_and_index_alone(name):
    def draws(shape):
        return getattr(nd.random, name)(shape=shape).asnumpy().ravel().tolist()

    mx.random.seed(3)
    first, second = draws(300), draws(300)
    mx.random.seed(3)
    assert draws((50, 20))[:300] == first != second


def test_uniform_numbers_are_not_rounded_to_their_upper_bound():
    drawn = nd.random.uniform(shape=COUNT, dtype="bfloat16").asnumpy().astype("f4")
    assert drawn.max() == 1 - 2**-8


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_parameter_raises(bad):
    for draw in nd.random.poisson, nd.random.multinomial, lambda x: nd.random.gamma(x, x):
        with pytest.raises(ValueError, match="must be|weights|probab"):
            draw(nd.array([1, bad])).asnumpy()
    with pytest.raises(ValueError, match="must be|weights|probab"):
        nd.random.multinomial(nd.array([0, 0])).asnumpy()


def test_choice():
    chances = np.array([0.5, 0, 0.3, 0.2], "f4")
    law = stats.rv_discrete(values=(range(4), chances / chances.sum(dtype="f8")))
    assert_follows(mx.np.random.choice(4, COUNT, p=mx.np.array(chances)), law)
    assert_follows(mx.np.random.choice(4, COUNT), stats.randint(0, 4))
    without = mx.np.random.choice(4, 3, replace=False, p=mx.np.array(chances))
    assert sorted(without.asnumpy()) == [0, 2, 3]
    # Those of the second half are three times as likely, and few are used up.
    uneven = mx.np.array(np.repeat([1, 3], COUNT // 2) / (2 * COUNT))
    drawn = mx.np.random.choice(COUNT, 1000, replace=False, p=uneven).asnumpy()
    assert len(set(drawn)) == 1000 and 690 < (drawn >= COUNT // 2).sum() < 810
    for size, wrong in (3, chances * 2), (3, chances * [2, 0, 2, -3]), (4, chances):
        with pytest.raises(mx.MXNetError, match="probabilities|non-zero"):
            mx.np.random.choice(4, size, replace=False, p=mx.np.array(wrong)).asnumpy()


@pytest.mark.parametrize("trials", [1, 7, 10**9])
def test_multinomial(trials):
    chances = [0.25, 0, 0.625, 0.125]
    counts = mx.np.random.multinomial(trials, mx.np.array(chances), 2000)
    assert (counts.asnumpy().sum(1) == trials).all()
    for outcome, chance in enumerate(chances):
        assert_follows(counts[:, outcome], stats.binom(trials, chance))


def test_colour_jitter():
    def jittered(*amounts):
        images = nd.array(np.tile([120, 60, 30], (2000, 1, 1, 1)))
        settings = dict(zip(("brightness", "contrast", "saturation", "hue"), amounts, strict=True))
        return nd.image.random_color_jitter(images, **settings)[:, 0, 0]

    grey = 0.299 * 120 + 0.587 * 60 + 0.114 * 30
    assert_follows(jittered(0.5, 0, 0, 0)[:, 0], stats.uniform(60, 120))
    for amounts in (0, 0.5, 0, 0), (0, 0, 0.5, 0):
        assert_follows(jittered(*amounts)[:, 0], stats.uniform(60 + grey / 2, 120 - grey))
    assert_follows(jittered(0, 0, 0, 1 / 18)[:, 1], stats.uniform(30, 60))
