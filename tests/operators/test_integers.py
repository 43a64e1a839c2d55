"""Integers give the exact result in a type that holds it, or an error."""

import operator

import numpy as np
import pytest

import nbnet as mx
from nbnet import gluon, nd

LARGE = 2**24 + 1  # the first integer that float32 lacks
VALUES = np.array([5, 10, 100])
# What to compute, as it is written for NumPy's int64, and the kind of the result.
RESULTS = {
    "x * 0.5": "f",
    "x / 255": "f",
    "7 / x": "f",
    "x / x": "f",
    "x + 1.7": "f",
    "x ** 0.5": "f",
    "x.mean()": "f",
    "x.sum() * 100": "i",
    "x.prod()": "i",
    "x % 3": "i",
    "x + 1": "i",
}


def call(source, x, hybridized):
    block = gluon.nn.HybridLambda(lambda F, x: eval(source))
    block.hybridize(hybridized)
    return block(x).asnumpy()


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("library", [nd, mx.np], ids=["nd", "np"])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64"])
@pytest.mark.parametrize("source", RESULTS)
def test_results_are_numpys(source, dtype, library, hybridized):
    found = call(source, library.array(VALUES, dtype=dtype), hybridized)
    np.testing.assert_allclose(found.squeeze(), eval(source, {"x": VALUES}), rtol=1e-6)
    assert (found.dtype == np.float32) == (RESULTS[source] == "f")


@pytest.mark.parametrize("source", ["x / 255", "x * 0.5 + 1", "x.sum()", "x.mean()", "x >= 5.5"])
def test_large_arrays_follow_the_same_rules(source):
    values = np.arange(300_000) % 251
    found = call(source, nd.array(values, dtype="uint8"), hybridized=True)
    np.testing.assert_allclose(found.squeeze(), eval(source, {"x": values}), rtol=1e-6)


@pytest.mark.parametrize("compare", [operator.ge, operator.eq, operator.lt])
@pytest.mark.parametrize("number", [5.5, 300, -1])
def test_comparisons_see_the_whole_number(compare, number):
    found = compare(nd.array(VALUES, dtype="uint8"), number)
    assert found.asnumpy().tolist() == compare(VALUES, number).tolist()


def test_floor_division_is_pythons():
    x = nd.array([5, -5, LARGE], dtype="int32")
    assert (x // 2).asnumpy().tolist() == [2, -3, LARGE // 2]
    assert (7 // x).asnumpy().tolist() == [1, -2, 0]
    assert (x // 2).dtype == np.int32


def test_a_numpy_operand_keeps_its_fraction():
    assert (nd.array([5], dtype="int32") * np.array([0.5])).item() == 2.5


def test_roots_and_means_are_float32():
    x = nd.array([2, 3], dtype="int32")
    np.testing.assert_allclose(x.sqrt().asnumpy(), np.sqrt([2, 3]), rtol=1e-6)
    assert (x == 2).mean().item() == 0.5


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x + 200", "overflows uint8"),
        ("x - 6", "overflows uint8"),
        ("x % 0", "zero"),
        ("x // 0", "zero"),
        ("x /= 2", "fraction"),
        ("x[0] = 0.5", "fraction"),
        ("x[:2] = nd.array([1, 300])", "overflows uint8"),
        ("x[[0, 2]] = [1, -1]", "overflows uint8"),
        ("nd.array([0.5, 1, 1]).copyto(x)", "fraction"),
        ("nd.array([300], dtype='uint8')", "overflows uint8"),
        ("nd.array([2**62], dtype='int64') * 4", "overflows int64"),
        (f"nd.zeros(1)[:] = {LARGE}", "exactly"),
        (f"nd.zeros(1)[:] = nd.array([{LARGE}])", "exactly"),
    ],
)
def test_what_has_no_right_value_is_refused_and_changes_nothing(source, cause):
    x = nd.array(VALUES, dtype="uint8")
    with pytest.raises(mx.MXNetError, match=cause):
        exec(source.replace("nd.zeros(1)", "y"), {"x": x, "y": nd.zeros(1), "nd": nd})
        nd.waitall()
    assert x.asnumpy().tolist() == VALUES.tolist()


@pytest.mark.parametrize("library", [nd, mx.np], ids=["nd", "np"])
def test_no_integer_is_rounded_on_its_way_into_an_array(library):
    made = library.array([LARGE]), library.full(1, LARGE), library.arange(LARGE, LARGE + 1)
    assert [each.item() for each in made] == [LARGE] * 3
    assert library.array([LARGE - 1]).dtype == np.float32
    assert library.array([LARGE], dtype="float32").item() == LARGE - 1  # as was asked


def test_positions_get_a_type_that_holds_them():
    scores = nd.zeros(3000, dtype="float16")
    scores[2049] = 1
    positions = scores.argmax(0), scores.argsort()[-1], scores.topk()
    assert [each.item() for each in positions] == [2049] * 3


def test_a_stored_graph_keeps_integers_whole_where_it_did():
    text = (mx.sym.var("x") * -1).tojson().replace('"-1"', '"-1.0"')  # as MXNet writes -x
    x = nd.array([LARGE], dtype="int32")
    assert mx.sym.load_json(text).eval(x=x)[0].item() == -LARGE
    written_as_float = mx.sym.load_json((mx.sym.var("x") * 2.0).tojson())
    assert written_as_float.eval(x=x)[0].dtype == np.float32


@pytest.mark.parametrize("size", [1, 300])
def test_integers_are_not_padded_with_a_fraction(size):
    data, widths = mx.nd.ones((1, 1, size, size), dtype="int32"), (0,) * 7 + (1,)
    with pytest.raises(mx.MXNetError, match="fraction 0.5"):
        mx.nd.pad(data, "constant", widths, 0.5).asnumpy()


def test_int64_is_exact_up_to_its_very_ends():
    most, least = (mx.np.array([n], "int64") for n in (2**63 - 1, -(2**63)))
    assert (most - 1).item() == 2**63 - 2 and (least + 1).item() == 1 - 2**63
    assert (most // 2 * 2).item() == 2**63 - 2 and (least * 1).item() == -(2**63)
    for overflow in (lambda: most + 1), (lambda: least - 1), (lambda: -least):
        with pytest.raises(mx.MXNetError, match="overflows int64"):
            overflow().asnumpy()


def small(*numbers, dtype="uint8"):
    return mx.np.array(numbers, dtype=dtype)


@pytest.mark.parametrize(
    "who, call",
    [
        ("insert", lambda: mx.np.insert(small(1, 2), 1, mx.np.array([2.5]))),
        ("insert", lambda: mx.np.insert(small(1, 2), 1, small(300, dtype="int32"))),
        ("ediff1d", lambda: mx.np.ediff1d(small(1, 2), to_end=mx.np.array([2.5]))),
        ("sum", lambda: mx.np.sum(small(300, dtype="int32"), dtype="int8")),
        ("mean", lambda: mx.np.mean(small(300, dtype="int32"), dtype="int8")),
        ("cumprod", lambda: mx.np.cumprod(small(300, dtype="float32"), dtype="int8")),
        ("unwrap", lambda: mx.np.unwrap(small(0, 200), period=256)),
        ("linspace", lambda: mx.np.linspace(0, 300, 2, dtype="uint8")),
        ("linspace", lambda: mx.nd.linspace(0, 300, 2, dtype="uint8")),
        ("logspace", lambda: mx.np.logspace(0, 3, 2, dtype="int8")),
        ("arange", lambda: mx.nd.contrib.arange_like(mx.nd.zeros(300, dtype="bfloat16"), 0.0)),
        (
            "bipartite_matching",
            lambda: mx.nd.contrib.bipartite_matching(mx.nd.eye(300, dtype="bfloat16"), threshold=0),
        ),
    ],
)
def test_nothing_is_squeezed_into_a_type_that_cannot_hold_it(who, call):
    with pytest.raises(mx.MXNetError, match=f"{who}: .*(cannot hold|overflows)"):
        str(call())


def test_counts_edges_and_choices_get_a_type_that_holds_them():
    assert mx.np.bincount(small(0, 0), weights=small(200, 200)).tolist() == [400]
    edges = mx.nd.histogram(small(0, 1).as_nd_ndarray(), bins=4, range=(0, 256 + 2))[1]
    assert edges.asnumpy().tolist() == [0, 64.5, 129, 193.5, 258]
    assert mx.np.where(small(1, 0), 2**24 + 1, 0).tolist() == [2**24 + 1, 0]


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("size", [2, 20_000])
@pytest.mark.parametrize("dtype, value", [("int32", 2**30), ("int64", 2**62)])
@pytest.mark.parametrize("name", ["dot", "matmul", "convolve", "multiply", "add"])
def test_an_overflow_names_the_users_call(name, dtype, value, size, hybridized):
    settings = {"mode": "valid"} if name == "convolve" else {}
    block = mx.gluon.nn.HybridLambda(lambda F, x: getattr(F.np, name)(x, x, **settings))
    block.hybridize(hybridized)
    x = mx.np.full(size, value, dtype)
    with pytest.raises(mx.MXNetError, match=rf"^{name}: \d+ overflows int"):
        block(x).asnumpy()
