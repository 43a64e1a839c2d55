"""Making, converting, indexing and saving sparse arrays."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import nbnet as mx
from nbnet import nd

DENSE = np.array([[0, 1, 0], [0, 0, 0], [2, 0, 3]], "float32")
both = pytest.mark.parametrize("stype", ["csr", "row_sparse"])


def sparse(stype):
    return nd.array(DENSE).tostype(stype)


def test_csr_stores_only_the_non_zeros():
    x = sparse("csr")
    assert (type(x), x.stype, x.shape) == (nd.sparse.CSRNDArray, "csr", (3, 3))
    assert_array_equal(x.data, [1, 2, 3])
    assert_array_equal(x.indices, [1, 0, 2])
    assert_array_equal(x.indptr, [0, 1, 1, 3])
    assert x.indices.dtype == x.indptr.dtype == np.int64
    assert repr(x) == "\n<CSRNDArray 3x3 @cpu(0)>"


def test_row_sparse_stores_only_the_rows_with_something_in_them():
    x = sparse("row_sparse")
    assert type(x) is nd.sparse.RowSparseNDArray
    assert_array_equal(x.indices, [0, 2])
    assert_array_equal(x.data, DENSE[[0, 2]])


@pytest.mark.parametrize(
    "source",
    [
        ([1, 2, 3], [1, 0, 2], [0, 1, 1, 3]),
        ([3, 1, 1.5, 0.5], ([2, 0, 2, 2], [2, 1, 0, 0])),
        DENSE,
        DENSE.tolist(),
        scipy.sparse.coo_matrix(DENSE),
        scipy.sparse.csr_array(DENSE),
    ],
)
def test_every_way_to_describe_a_csr_matrix(source):
    x = nd.sparse.csr_matrix(source)
    assert (x.stype, x.dtype) == ("csr", np.float32)
    assert_array_equal(x.asnumpy(), DENSE)
    assert_array_equal(x.asscipy().toarray(), DENSE)


def test_the_type_is_that_of_the_values_if_they_have_one():
    assert nd.sparse.row_sparse_array((np.ones((1, 2)), [3])).dtype == np.float64
    assert nd.sparse.row_sparse_array(([[1, 2]], [3])).dtype == np.float32
    assert nd.array(scipy.sparse.eye(2, format="csr")).dtype == np.float64
    assert sparse("csr").astype("float16").stype == "csr"


@both
def test_zeros_store_nothing(stype):
    for x in (nd.zeros((4, 5), stype=stype), nd.sparse.empty(stype, (4, 5))):
        assert (x.stype, x.data.size, x.asnumpy().any()) == (stype, 0, False)


@both
def test_a_copy_is_its_own(stype):
    x = sparse(stype)
    copies = [x.copy(), nd.array(x), x.copyto(mx.cpu(1)), pickle.loads(pickle.dumps(x))]
    x *= 2
    for copy in copies:
        assert copy.stype == stype
        assert_array_equal(copy.asnumpy(), DENSE)
    assert copies[2].context == mx.cpu(1)


@both
@pytest.mark.parametrize("source", ["default", "csr", "row_sparse"])
def test_assignment_keeps_the_destination_s_storage_and_type(stype, source):
    for destination in (nd.zeros((3, 3), dtype="float64"), nd.zeros((3, 3), None, "int32", stype)):
        before = destination.stype, destination.dtype
        destination[:] = sparse(source)
        assert (destination.stype, destination.dtype) == before
        assert_array_equal(destination.asnumpy(), DENSE)


def test_csr_rows_are_indexed():
    x = sparse("csr")
    for key, rows in [
        (0, [0]),
        (-1, [2]),
        (slice(1, None), [1, 2]),
        (slice(None, None, 2), [0, 2]),
    ]:
        assert x[key].stype == "csr"
        assert_array_equal(x[key].asnumpy(), DENSE[rows])
    with pytest.raises(IndexError, match="out of range"):
        x[3]


def test_what_a_sparse_array_cannot_do_says_what_to_use():
    x = sparse("row_sparse")
    with pytest.raises(NotImplementedError, match="retain"):
        x[0]
    with pytest.raises(NotImplementedError, match="as a whole"):
        x[0] = 1
    with pytest.raises(NotImplementedError, match="nd.reshape"):
        x.reshape(9)
    with pytest.raises(mx.ShapeError, match="2 axes"):
        nd.ones((2, 2, 2)).tostype("csr")


@pytest.mark.parametrize(
    ("indices", "indptr", "problem"),
    [
        ([0, 5], [0, 1, 2], "index 5 is out of range"),
        ([0, -1], [0, 1, 2], "index -1 is out of range"),
        ([0, 1], [0, 3, 2], "indptr must rise"),
        ([0, 1], [0, 2], "indptr has 2 entries"),
        ([1, 1], [0, 2, 2], "appears twice"),
    ],
)
def test_broken_indices_are_an_error_wherever_they_are_used(indices, indptr, problem):
    x = nd.sparse.csr_matrix(([1, 2], indices, indptr), shape=(2, 2))
    for use in (x.check_format, x.asnumpy, lambda: nd.dot(x, nd.ones((2, 2))), lambda: x[0]):
        with pytest.raises(mx.MXNetError, match=problem):
            use()


def test_unsorted_indices_work_although_check_format_objects():
    x = nd.sparse.csr_matrix(([1, 2], [1, 0], [0, 2]))
    assert_array_equal((x + x.tostype("default").tostype("csr")).asnumpy(), [[4, 2]])
    assert_array_equal(nd.dot(x, nd.array([[10], [1]])), [[21]])
    with pytest.raises(mx.MXNetError, match="ascending"):
        x.check_format()


def test_a_vast_array_is_saved_and_loaded_by_its_parts(tmp_path):
    x = nd.sparse.row_sparse_array(([[1, 2]], [10**11]), shape=(10**12, 2))
    nd.save(tmp_path / "x", {"x": x})
    loaded = nd.load(tmp_path / "x")["x"]
    assert (loaded.shape, loaded.indices.item()) == (x.shape, 10**11)
    assert_array_equal(loaded.data, [[1, 2]])
