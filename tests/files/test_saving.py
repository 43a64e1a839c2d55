"""Save, load and export."""

import re

import pytest

import nbnet as mx
from nbnet.gluon import nn
from tests.support import (
    Lambda,
    Wrapped,
    close,
    export_and_import,
    fails_naming,
    halved_row_sums,
    in_mode,
    nd,
    still_works,
    values,
)

pytestmark = [
    pytest.mark.compiled_too,
    pytest.mark.filterwarnings("ignore:.*not used by any computation"),
]


def test_saving_a_scalar_array(tmp_path):
    """An array made from a bare number is refused up front or saved intact."""
    path = str(tmp_path / "mixed.params")
    try:
        mx.nd.save(path, [mx.nd.array(7), nd([1, 2])])
    except Exception as error:
        assert re.search(r"scalar|shape|dim|array", str(error))
        return still_works()
    scalar, vector = mx.nd.load(path)
    assert scalar.asnumpy().ravel().tolist() == [7]
    close(vector, [1, 2])
    return None


def test_export_without_parameters(tmp_path):
    """A block with no parameters can be imported from the two files that export wrote."""
    block = in_mode(Lambda(lambda F, a, b: a * b + 1), "hybrid")
    block(nd([1, 2]), nd([3, 4]))
    close(export_and_import(block, tmp_path, ["data0", "data1"])(nd([5, 6]), nd([2, 3])), [11, 19])


def test_export_of_layer_called_twice(tmp_path):
    """A model that applies one layer to two inputs survives export and import."""
    block = in_mode(Wrapped(lambda F, layer, a, b: layer(a) - 2 * layer(b)), "hybrid")
    a, b = values(4, 3), values(4, 3, seed=1)
    block(nd(a), nd(b))
    close(
        export_and_import(block, tmp_path, ["data0", "data1"])(nd(a), nd(b)),
        halved_row_sums(a - 2 * b),
    )


@pytest.mark.parametrize("through", ["block", "parameter_dict"])
def test_parameters_round_trip_in_numpy_mode(through, tmp_path):
    """In NumPy mode, saved parameters load into a fresh layer whose input size is still unknown."""
    path, x = str(tmp_path / "dense.params"), values(4, 3)
    mx.npx.set_np()
    try:
        old, new = nn.Dense(2, prefix="d_"), nn.Dense(2, prefix="d_")
        old.initialize(mx.init.Constant(0.5))
        old(mx.np.array(x))
        if through == "block":
            old.save_parameters(path)
            new.load_parameters(path)
        else:
            old.collect_params().save(path)
            new.collect_params().load(path, ctx=mx.cpu())
        close(new(mx.np.array(x)), halved_row_sums(x))
    finally:
        mx.npx.reset_np()


def test_truncated_parameter_file(tmp_path):
    """A parameter file cut off at any byte is an error naming the file."""
    whole, cut = tmp_path / "whole.params", tmp_path / "cut_short.params"
    mx.nd.save(str(whole), {"w": nd(values(2, 2)), "b": nd(values(2))})
    content = whole.read_bytes()
    for size in range(len(content)):
        cut.write_bytes(content[:size])
        fails_naming(lambda: mx.nd.load(str(cut)), "cut_short.params")
