"""Random programs with views and in-place writes give NumPy's results on every engine."""

import random

import numpy as np
import pytest

import nbnet as mx
from nbnet._core.runtime.engine import engine

pytestmark = pytest.mark.compiled_too

SIDE = 12


def become_naive(monkeypatch):
    monkeypatch.setattr(engine, "workers", engine.workers)  # to be put back afterwards
    engine.stop()


@pytest.fixture(params=["naive", "threaded", "threaded_without_inlining"])
def any_engine(request, monkeypatch):
    if request.param == "naive":
        become_naive(monkeypatch)
    elif request.param == "threaded_without_inlining":
        monkeypatch.setattr(engine, "inline_work", 0)
    yield
    mx.nd.waitall()


def run_program(seed, side, array, tanh, dot):
    """Steps on four matrices and on runs of their rows, which may overlap."""
    choose, start = random.Random(seed), np.random.default_rng(seed)
    matrices = [array(start.uniform(-1, 1, (side, side)).astype("f4")) for _ in range(4)]

    def rows(count):
        first = choose.randrange(side - count + 1)
        return choose.choice(matrices)[first : first + count]

    for _ in range(60):
        count = choose.choice([1, 3, side // 2, side, side])
        target, a, b = rows(count), rows(count), rows(count)
        kind = choose.randrange(7)
        if kind == 0:
            target[:] = tanh(a + b)
        elif kind == 1:
            target -= a
            target *= 0.5
        elif kind == 2:
            target[:] = a
        elif kind == 3:
            target[:] = dot(a, choose.choice(matrices)) / side
        elif kind == 4:
            target.reshape(-1)[:: choose.randrange(2, 5)] = choose.random()
        elif kind == 5:
            matrices[choose.randrange(4)] = tanh(choose.choice(matrices).T * 1.5)
        else:
            target *= b
            target += 0.25
    return matrices


@pytest.mark.parametrize("side", [SIDE, 150])
@pytest.mark.parametrize("seed", range(12))
def test_random_program_matches_numpy(seed, side, any_engine):
    expected = run_program(seed, side, np.array, lambda x: np.tanh(x, order="C"), np.dot)
    found = run_program(seed, side, mx.nd.array, mx.nd.tanh, mx.nd.dot)
    for got, want in zip(found, expected, strict=True):
        np.testing.assert_allclose(got.asnumpy(), want, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_scheduling_changes_no_bits(seed, monkeypatch):
    def run():
        mx.random.seed(seed)
        matrices = run_program(seed, 150, mx.nd.array, mx.nd.tanh, mx.nd.dot)
        return [(m + mx.nd.random.normal(shape=m.shape)).asnumpy() for m in matrices]

    monkeypatch.setattr(engine, "inline_work", 0)
    threaded = run()
    become_naive(monkeypatch)
    np.testing.assert_array_equal(run(), threaded)
