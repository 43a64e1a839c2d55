"""Shape and type inference, deferred initialisation."""

import numpy as np
import pytest

import nbnet as mx
from tests.support import (
    Wrapped,
    close,
    fails_naming,
    halved_row_sums,
    in_mode,
    nd,
    shape_text,
    values,
)

pytestmark = [
    pytest.mark.compiled_too,
    pytest.mark.filterwarnings("ignore:.*not used by any computation"),
]


@pytest.mark.parametrize("mode", ["imperative", "hybrid"])
def test_deferred_init_with_unused_input(mode):
    """An input that the block ignores does not stop deferred initialisation."""
    block = in_mode(Wrapped(lambda F, layer, ignored, x: layer(x)), mode)
    close(block(nd([1]), nd(values(4, 3))), halved_row_sums(values(4, 3)))


@pytest.mark.parametrize("mode", ["imperative", "hybrid"])
def test_deferred_init_before_dynamic_shape(mode):
    """A data-dependent shape after a layer does not stop that layer's deferred initialisation."""
    block = in_mode(
        Wrapped(lambda F, layer, x, keep: F.contrib.boolean_mask(layer(x), keep) * 2), mode
    )
    for keep in ([1, 0, 0, 1], [0, 1, 1, 1]):
        close(
            block(nd(values(4, 3)), nd(keep)),
            2 * halved_row_sums(values(4, 3))[np.flatnonzero(keep)],
        )


@pytest.mark.parametrize("style", ["keyword", "position"])
def test_none_means_unknown_type(style):
    """None given to infer_type_partial by keyword or by position means unknown, not float64."""
    net = mx.sym.elemwise_add(mx.sym.var("a"), mx.sym.var("b"))
    if style == "keyword":
        arguments, outputs, _ = net.infer_type_partial(a=None, b=np.float16)
    else:
        arguments, outputs, _ = net.infer_type_partial(None, np.float16)
    assert list(arguments) + list(outputs) == [np.float16] * 3


def test_gradient_buffer_of_wrong_shape():
    """A gradient buffer that does not fit its variable is an error naming both shapes."""

    def train():
        x, buffer = mx.nd.ones((4, 5)), mx.nd.zeros((2, 3))
        mx.autograd.mark_variables([x], [buffer])
        with mx.autograd.record():
            y = x * x
        y.backward()
        buffer.asnumpy()

    fails_naming(train, shape_text(4, 5), shape_text(2, 3))
