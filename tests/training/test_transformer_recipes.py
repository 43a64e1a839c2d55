"""AdamW and label smoothing, against their formulas."""

import numpy as np
import pytest

import nbnet as mx


def test_adamw_decays_the_weight_apart_from_its_means():
    optimizer = mx.optimizer.create("adamw", learning_rate=0.1, wd=0.5, epsilon=0.01)
    weight, wanted, mean, var = mx.nd.array([1.0, -2.0]), np.array([1.0, -2.0]), 0, 0
    state = optimizer.create_state(0, weight)
    for t, grad in enumerate(np.array([[0.5, 0.0], [-0.1, 0.02], [0.3, 0.0]]), 1):
        optimizer.update(0, weight, mx.nd.array(grad), state)
        mean, var = 0.9 * mean + 0.1 * grad, 0.999 * var + 0.001 * grad**2
        step = mean / (1 - 0.9**t) / (np.sqrt(var / (1 - 0.999**t)) + 0.01)
        wanted = wanted * (1 - 0.1 * 0.5) - 0.1 * step
    np.testing.assert_allclose(weight.asnumpy(), wanted, 1e-4)


@pytest.mark.parametrize("hybridized", [False, True])
def test_label_smoothing_is_a_mixture_with_even_labels(hybridized):
    def loss(label, **settings):
        block = mx.gluon.loss.SoftmaxCrossEntropyLoss(**settings)
        block.hybridize(hybridized)
        return block(mx.nd.array([[1, 2, 4], [0, 3, -1]]), mx.nd.array(label)).asnumpy()

    sharp = np.eye(3)[[2, 0]]
    wanted = loss(0.7 * sharp + 0.1, sparse_label=False)
    np.testing.assert_allclose(loss([2, 0], label_smoothing=0.3), wanted, 1e-5)
    np.testing.assert_allclose(loss(sharp, sparse_label=False, label_smoothing=0.3), wanted, 1e-5)
    padded = loss([2, -100], label_smoothing=0.3, ignore_label=-100)
    np.testing.assert_allclose(padded, [wanted[0], 0], 1e-5)
