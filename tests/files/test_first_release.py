"""What the first release wrote opens whole. Optimizer states are in `training/test_resuming.py`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import nbnet as mx
from nbnet import gluon, nd
from tests.files import released
from tests.support import close

FILES = Path(__file__).with_name("first_release")


def output_of(name):
    return nd.load(FILES / "outputs.params")[name].asnumpy()


def test_arrays_keep_their_types_and_storage():
    loaded, expected = nd.load(FILES / "arrays.params"), released.arrays()
    assert list(loaded) == list(expected)
    for name, array in loaded.items():
        assert (array.dtype, array.stype) == (expected[name].dtype, expected[name].stype)
        np.testing.assert_array_equal(array.asnumpy(), np.eye(2, 3))


@pytest.mark.parametrize(
    ("stem", "model"), [("classic", "classic"), ("partitioned", "classic"), ("numpy", "numpy")]
)
def test_an_exported_model_predicts_as_it_did(stem, model):
    with mx.util.np_shape(model == "numpy"), mx.util.np_array(model == "numpy"):
        files = FILES / f"{stem}-symbol.json", FILES / f"{stem}-0000.params"
        net, x = gluon.SymbolBlock.imports(files[0], "data", files[1]), released.pictures()
        close(net(x.as_np_ndarray() if model == "numpy" else x), output_of(model), 1e-5)


def test_a_saved_block_has_its_values_and_what_was_hybridized():
    net = released.Classic()
    net.load(FILES / "block")
    close(net(released.pictures()), output_of("classic"), 1e-5)
    assert net.features._active and not net._active


def test_records():
    records = mx.recordio.MXIndexedRecordIO(FILES / "records.idx", FILES / "records.rec", "r")
    assert [records.read_idx(key) for key in records.keys[:-1]] == released.RECORDS
    header, picture = mx.recordio.unpack_img(records.read_idx(9))
    records.close()
    assert (header.label.tolist(), header.id) == ([1, 2.5], 7)
    np.testing.assert_array_equal(picture, released.PICTURE)


@pytest.mark.parametrize(("labels", "is_better"), [(100, False), (0.1, True)])
def test_a_resumed_estimator_knows_its_best_value(labels, is_better, tmp_path):
    for path in FILES.glob("fit-*"):
        shutil.copy(path, tmp_path)
    assert released.fit(tmp_path, 2, labels).trainer.optimizer.num_update == 2
    old, new = ((folder / "fit-best.params").read_bytes() for folder in (FILES, tmp_path))
    assert (old != new) == is_better


def test_a_trace_still_has_every_field(tmp_path):
    def fields(path):
        events = json.loads(path.read_text())["traceEvents"]
        return {(each["ph"], key) for each in events for key in (*each, *each.get("args", ()))}

    released.save_trace(tmp_path / "trace.json")
    assert fields(FILES / "trace.json") <= fields(tmp_path / "trace.json")
