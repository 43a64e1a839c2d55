"""A saved history is whole in another process, holds no code, and says when it is damaged."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import debug, nd
from tests.debug.runs import batches, noisy, trainer_of, watched
from tests.support import run_script


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    net, (xs, ys) = noisy(), batches(12)
    xs[10, 3, 0] = -1
    history, _ = watched(net, trainer_of(net), xs, ys, hybrid=True, prepare=nd.log)
    history.save(path := tmp_path_factory.mktemp("history") / "run.nbnet")
    return history, path


def rewritten(path, target, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, change(content.decode()) if name == "history.json" else content)
    return target


def test_it_rewinds_in_another_process(saved):
    source = """
        from nbnet import debug
        step = debug.load("run.nbnet").rewind(10).first_nonfinite()
        assert step.op == "log" and "prepare(x)" in step.source.text
    """
    run_script(source, saved[1].parent)


def test_it_has_all_that_was_saved(saved, tmp_path):
    history, path = saved
    debug.load(path).save(tmp_path / "again.nbnet")
    loaded = debug.load(tmp_path / "again.nbnet")
    assert loaded.findings == history.findings and loaded.blocks == history.blocks
    np.testing.assert_array_equal(loaded.loss, history.loss)
    np.testing.assert_allclose(loaded["2"].std[:10], history["2"].std[:10], rtol=1e-5)
    gradients = [each.rewind(9)["0.weight"].grad.asnumpy() for each in (loaded, history)]
    np.testing.assert_array_equal(*gradients)
    with pytest.raises(mx.MXNetError, match="no model"):
        loaded.restore(3)


def test_version_1_opens():
    history = debug.load(Path(__file__).with_name("history-version-1.nbnet"))
    assert [(x.kind, x.at, x.samples) for x in history.findings] == [("nonfinite", 2, [3])]
    assert history.rewind(2).first_nonfinite().op == "log" and history["0"].std[1] > 0


@pytest.mark.parametrize("damage", ["cut", "flipped", "empty", "text"])
def test_a_damaged_file_is_refused_by_name(saved, tmp_path, damage):
    content = bytearray(saved[1].read_bytes())
    content[len(content) // 2] ^= 1
    contents = {"cut": content[:-100], "flipped": content, "empty": b"", "text": b"{}"}
    (path := tmp_path / "bad.nbnet").write_bytes(contents[damage])
    with pytest.raises(mx.MXNetError, match=r"bad\.nbnet: it is damaged"):
        debug.load(path)


def test_a_later_version_is_refused(saved, tmp_path):
    later = lambda text: json.dumps(json.loads(text) | {"version": 2})  # noqa: E731
    with pytest.raises(mx.MXNetError, match="format 2.*Upgrade"):
        debug.load(rewritten(saved[1], tmp_path / "later.nbnet", later))


@pytest.mark.parametrize(
    "operator",
    [
        '["Custom",{"op_type":"watched_tanh"}',
        '["_formula",{"num_args":1,"expression":{"formula":[[["const","print(1)"]],[0]]}}',
    ],
)
def test_a_file_cannot_ask_for_code(saved, tmp_path, operator):
    path = rewritten(saved[1], tmp_path / "x.nbnet", lambda t: t.replace('["log",{}', operator))
    with pytest.raises(mx.MXNetError, match=r"would run code|print\(1\)"):
        debug.load(path)
