"""Defaults of operators that surprise, and operators that MXNet cannot run on a CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nbnet import autograd, nd

A = nd.array


def test_softmax_cross_entropy_sums_over_the_batch():
    assert nd.softmax_cross_entropy(nd.zeros((3, 2)), nd.zeros(3)).item() == pytest.approx(
        np.log(8)
    )


def test_batch_norm_fixes_gamma_and_moves_its_states_in_forward():
    gamma, mean, var = A([5]), A([0]), A([1])
    with autograd.train_mode():
        y = nd.BatchNorm(A([[0], [4]]), gamma, A([0]), mean, var)
    assert_allclose(y, np.array([[-2], [2]]) / np.sqrt(4 + 1e-3), rtol=1e-6)
    assert_allclose([gamma.item(), mean.item(), var.item()], [1, 0.2, 1.3], rtol=1e-6)


def test_pooling_defaults():
    x = nd.ones((1, 1, 3, 3))
    assert nd.Pooling(x, kernel=(2, 2)).shape == (1, 1, 2, 2)
    assert nd.Pooling(x, kernel=(2, 2), pool_type="avg", pad=(1, 1))[0, 0, 0, 0].item() == 0.25
    assert nd.Pooling(x, global_pool=True).shape == (1, 1, 1, 1)


def test_activation_and_normalization_defaults():
    assert nd.LeakyReLU(A([-4])).item() == -1
    assert nd.LeakyReLU(A([1]), act_type="gelu").item() == pytest.approx(0.8413447)
    assert_allclose(nd.L2Normalization(nd.ones((1, 2, 2))), 0.5)


def test_sequence_mask_is_time_major():
    x, lengths = nd.ones((3, 2)), A([1, 3])
    masked = nd.SequenceMask(x, lengths, use_sequence_length=True)
    assert masked.asnumpy().tolist() == [[1, 1], [0, 1], [0, 1]]
    with pytest.raises(ValueError, match="also given"):
        nd.SequenceMask(x, lengths)


def test_attributes_may_be_strings_and_calls_may_be_named():
    assert nd.Pooling(nd.ones((1, 1, 3, 3)), kernel="(2,2)", name="p").shape == (1, 1, 2, 2)
    assert nd.sum(nd.ones((2, 3)), axis="0").shape == (3,)


def test_fft_interleaves_and_ifft_does_not_divide():
    x = np.random.default_rng(0).normal(size=(2, 4))
    spectrum = nd.contrib.fft(A(x))
    assert_allclose(spectrum.asnumpy().view(np.complex64), np.fft.fft(x), atol=1e-5)
    assert_allclose(nd.contrib.ifft(spectrum), 4 * x, atol=1e-5)


def test_count_sketch():
    found = nd.contrib.count_sketch(A([[1, 2, 4]]), A([[1, 0, 1]]), A([[1, 1, -1]]), out_dim=3)
    assert found.asnumpy().tolist() == [[2, -3, 0]]


def test_zipfian_samples():
    samples, _, expected = nd.contrib.rand_zipfian(A([0]), 20_000, 3)
    assert_allclose(np.bincount(samples.asnumpy()) / 20_000, [0.5, 0.2925, 0.2075], atol=0.03)
    assert_allclose(expected.asnumpy()[samples.asnumpy() == 0], 10_000)
    rows, tries = nd._internal._sample_unique_zipfian(range_max=5, shape=(3, 5))
    assert (np.sort(rows.asnumpy()) == np.arange(5)).all() and tries.min().item() >= 5
