"""Each helper passes what is right, and catches what is wrong."""

import bz2
import functools
import http.server
import os
import threading
import zipfile

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd, sym
from nbnet import test_utils as tu
from nbnet._core.formats.idx import idx_header

X = np.array([[0.5, -1.0], [2.0, 0.25]])


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)


def test_a_star_import_gives_the_usual_modules():
    names = {}
    exec("from nbnet.test_utils import *", names)
    assert {"mx", "np", "npt", "sys", "logging", "array", "rand_ndarray"} <= set(names)


def test_closeness():
    tu.assert_almost_equal(nd.array(X), X + 1e-4)
    tu.assert_almost_equal_ignore_nan([1, np.nan], [1, 2])
    tu.assert_almost_equal_with_err(np.zeros(4), np.eye(4)[0], etol=0.25)
    with pytest.raises(AssertionError, match=r"(?s)4 of 4.*at \(1, 1\): a=0.25, b=0.2501"):
        tu.assert_almost_equal(X, X + 1e-4)
    with pytest.raises(AssertionError, match="shape"):
        tu.assert_almost_equal(np.ones(2), np.ones((2, 2)), use_broadcast=False)
    with pytest.raises(AssertionError, match="did not raise"):
        tu.assert_exception(int, ValueError, "1")
    a = nd.ones(2)
    assert tu.same_array(a, a.detach()) and not tu.same_array(a, a.copy())


@pytest.mark.parametrize("req", ["write", "add", "null"])
def test_symbolic_checks(req):
    square = sym.var("x").square()
    tu.check_symbolic_backward(square, [X], [X], {"x": 2 * X * X}, grad_req=req)
    tu.check_numeric_gradient(square, [X], grad_nodes={"x": req}, rtol=1e-2)


def test_symbolic_checks_catch_mistakes():
    wrong = sym.contrib.gradientmultiplier(sym.var("x"), scalar=1.1)
    with pytest.raises(AssertionError, match="gradient of x"):
        tu.check_numeric_gradient(wrong, [X], rtol=1e-2)
    with pytest.raises(AssertionError, match="gradient of x"):
        tu.check_symbolic_backward(wrong, [X], [X], [X])
    with pytest.raises(AssertionError):
        tu.check_symbolic_forward(wrong, [X], [-X])


def test_numeric_gradients_restore_states():
    norm = sym.BatchNorm(sym.var("x"), fix_gamma=False)
    location, states = [np.random.rand(4, 2), X[0], X[1]], [np.zeros(2), np.ones(2)]
    tu.check_numeric_gradient(norm, location, states, rtol=1e-4, atol=1e-6, dtype=np.float64)
    executor = sym.var("x").square().simple_bind(mx.cpu(), x=X.shape)
    tu.assert_almost_equal(tu.numeric_grad(executor, {"x": X}, eps=0.01)["x"], 2 * X)


def test_consistency():
    layer = sym.FullyConnected(sym.var("x"), num_hidden=2, name="fc")
    settings = [{"ctx": mx.cpu(), "x": (2, 3), "type_dict": {"x": t}} for t in ("float16", float)]
    assert tu.check_consistency(layer, settings)["fc_weight"].dtype is np.float64
    with pytest.raises(AssertionError, match="of setting 0"):
        tu.check_consistency([layer.exp(name="y"), layer.sin(name="y")], settings)
    assert tu.check_speed(layer, N=1, x=(2, 3)) > 0


def test_hybridize_consistency():
    build = functools.partial(mx.gluon.nn.Activation, "tanh")
    tu.check_gluon_hybridize_consistency(build, [nd.array(X)], np.tanh)
    with pytest.raises(AssertionError):
        tu.check_gluon_hybridize_consistency(build, [nd.array(X)], np.sin)


def test_compare_optimizer():
    sgd = functools.partial(mx.optimizer.SGD, momentum=0.9, lazy_update=False)
    tu.compare_optimizer(sgd(), sgd(), (3, 2), "float32", g_stype="row_sparse")
    tu.compare_optimizer(sgd(), sgd(), [(3, 2), (2,)], "float32", ntensors=2)
    with pytest.raises(AssertionError):
        tu.compare_optimizer(sgd(), sgd(wd=1), (3, 2), "float32")


def test_sparse_samples():
    csr, (starts, _, data) = tu.rand_sparse_ndarray((5, 8), "csr", 0.5, shuffle_csr_indices=True)
    assert starts[-1].item() == len(data) == np.count_nonzero(csr.asnumpy()) == 20
    rows = tu.create_sparse_array((3, 1), "row_sparse", 2, [2, 0], modifier_func=lambda x: x + 1)
    assert rows.asnumpy().tolist() == [[3], [0], [3]]
    for make in (tu.new_matrix_with_real_eigvals_nd, tu.new_sym_matrix_with_real_eigvals_nd):
        assert np.isreal(np.linalg.eigvals(make((2, 4, 4)))).all()


def test_statistics():
    buckets, chances = tu.gen_buckets_probs_with_ppf(lambda p: p, 5)
    mx.random.seed(0)
    tu.verify_generator(lambda n: nd.random.uniform(shape=n).asnumpy(), buckets, chances, 5000)
    with pytest.raises(AssertionError, match="do not fit"):
        tu.verify_generator(lambda n: np.random.rand(n) ** 1.2, buckets, chances, 5000)
    assert tu.mean_check(np.random.randn, 0, 1, 5000) and tu.var_check(np.random.randn, 1, 5000)
    assert not tu.mean_check(np.random.randn, 0.1, 1, 5000)


def test_surroundings(capfd):
    with tu.environment({"NBNET_TRIAL": "1"}):
        assert tu.environment("NBNET_TRIAL", None)(os.environ.get)("NBNET_TRIAL") is None
        assert os.environ["NBNET_TRIAL"] == "1"
    assert "NBNET_TRIAL" not in os.environ
    with mx.cpu(), tu.discard_stderr():
        tu.set_default_context(mx.cpu(2))
        assert nd.ones(1).context == tu.default_context() == mx.cpu(2)
        os.write(2, b"noise")
    assert capfd.readouterr().err == ""
    outcomes = [True, False, False]
    tu.retry(3)(lambda: tu.assert_almost_equal(outcomes.pop(), True))()
    assert outcomes == []


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of the folder `served`. The working folder is an empty one."""
    for name in ("served", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{host.server_port}/"
        host.shutdown()


def test_downloads(server, tmp_path):
    (tmp_path / "served/a.bz2").write_bytes(bz2.compress(b"text"))
    with zipfile.ZipFile(tmp_path / "served/b.zip", "w") as archive:
        archive.writestr("inner/b.txt", "more")
    assert tu.download(server + "a.bz2", dirname="new") == os.path.join("new", "a.bz2")
    tu.get_bz2_data("data", "a", server + "a.bz2", "a.bz2")
    tu.get_zip_data("data", server + "b.zip", "b.zip")
    assert (tmp_path / "work/data/a").read_text() == "text"
    assert (tmp_path / "work/data/inner/b.txt").read_text() == "more"
    places = {"net": {"symbol": server + "a.bz2", "params": server + "b.zip"}}
    assert tu.download_model("net", "models", places) == (os.path.join("models", "net"), 0)
    assert sorted(os.listdir("models")) == ["net-0000.params", "net-symbol.json"]


def test_mnist_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = {
        "images-idx3": np.full((4, 28, 28), 51, "uint8"),
        "labels-idx1": np.arange(4, dtype="u1"),
    }
    for name, values in parts.items():
        for part in ("train", "t10k"):
            (tmp_path / f"{part}-{name}-ubyte").write_bytes(idx_header(values) + values.tobytes())
    found = tu.get_mnist()
    assert found["test_data"].shape == (4, 1, 28, 28) and found["train_data"].max() == np.float32(
        0.2
    )
    endless = tu.DummyIter(tu.get_mnist_iterator(2, (784,))[0])
    assert [next(endless).data[0].shape for _ in range(5)] == [(2, 784)] * 5


def test_a_forward_check_cannot_pass_without_comparing_everything():
    check, y = mx.test_utils.check_symbolic_forward, mx.sym.var("a") + 1
    check(y, [np.ones(2)], np.array([2, 2]))
    with pytest.raises(AssertionError, match="1 of 2"):
        check(y, [np.ones(2)], np.array([2, 7]))
    with pytest.raises(mx.error.ArgumentError, match="empty"):
        check(y, [np.ones(2)], [])


def test_a_numeric_check_may_keep_the_types_of_its_arrays():
    check, a = mx.test_utils.check_numeric_gradient, mx.sym.var("a")
    check(a.exp(), [np.ones(2)], dtype="asnumpy")
    with pytest.raises(AssertionError, match="differ"):
        check(a * mx.sym.BlockGrad(a), [np.ones(2)], dtype="asnumpy")


@pytest.mark.parametrize("content", [b"not bz2", bz2.compress(b"words")[:-8]])
def test_a_damaged_bz2_file_is_named(content, tmp_path):
    (tmp_path / "a.bz2").write_bytes(content)  # being there, it is not fetched
    with pytest.raises(mx.error.FormatError, match=r"Cannot unpack .*a\.bz2"):
        mx.test_utils.get_bz2_data(tmp_path, "a", "http://127.0.0.1:9/a.bz2", "a.bz2")
    assert [each.name for each in tmp_path.iterdir()] == ["a.bz2"]


def test_what_is_missing_on_one_side_is_a_difference():
    tools, one, x = mx.test_utils, mx.nd.ones(1), mx.sym.var("x")
    for check in (
        lambda: tools.compare_ndarray_tuple((one, one), (one,)),
        lambda: tools.compare_ndarray_tuple([[one]], [[one, one]]),
        lambda: tools.assert_almost_equal(np.ones((0, 2)), np.ones(2)),
        lambda: tools.check_symbolic_forward(x * 1, [one], [one, one]),
        lambda: tools.check_symbolic_backward(x * 1, [one], [one], [one, one]),
    ):
        with pytest.raises(AssertionError):
            check()
