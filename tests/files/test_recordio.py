import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import nbnet as mx
from nbnet import recordio

MAGIC = struct.pack("<I", 0xCED7230A)
records = st.lists(st.just(MAGIC) | st.binary(max_size=5), max_size=6).map(b"".join)


@settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(written=st.lists(records, max_size=4))
def test_any_bytes_come_back_even_the_magic_number(tmp_path, written):
    with recordio.MXRecordIO(tmp_path / "set.rec", "w") as writer:
        for record in written:
            writer.write(record)
    with recordio.MXRecordIO(tmp_path / "set.rec", "r") as reader:
        assert list(iter(reader.read, None)) == written
        reader.reset()
        assert list(iter(reader.read, None)) == written


@pytest.fixture
def reader(tmp_path):
    files = tmp_path / "set.idx", tmp_path / "set.rec"
    with recordio.MXIndexedRecordIO(*files, "w", key_type=str) as writer:
        for number in range(50):
            writer.write_idx(f"key {number}", bytes([number]) * number)
    return recordio.MXIndexedRecordIO(*files, "r", key_type=str)


def test_threads_and_copies_read_by_key(reader):
    wanted = [bytes([number]) * number for number in range(50)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reader.read_idx, reader.keys * 8)) == wanted * 8
    assert pickle.loads(pickle.dumps(reader)).read_idx("key 3") == wanted[3]
    with pytest.raises(KeyError, match="set.idx has no record with the key 'other'"):
        reader.read_idx("other")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_reader_does_not_move_its_parent_s_position(reader):
    reader.seek("key 2")
    if (child := os.fork()) == 0:
        os._exit(reader.read_idx("key 40")[0])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 40
    assert reader.read() == b"\2\2"


def test_a_writer_is_not_copied_since_that_would_empty_its_file(tmp_path):
    writer = recordio.MXRecordIO(tmp_path / "set.rec", "w")
    writer.write(b"kept")
    with pytest.raises(mx.MXNetError, match="cannot be copied"):
        pickle.dumps(writer)
    with pytest.raises(mx.MXNetError, match="flag='w'"):
        writer.read()
    assert recordio.MXRecordIO(tmp_path / "set.rec", "r").read() == b"kept"


def test_a_header_holds_one_label_or_several():
    assert recordio.unpack(recordio.pack((9, 1.5, 3, 4), b"x")) == ((0, 1.5, 3, 4), b"x")
    header, payload = recordio.unpack(recordio.pack(recordio.IRHeader(0, [1, 2], 3, 4), b"x"))
    assert (header.flag, header.label.tolist(), payload) == (2, [1, 2], b"x")


def test_packed_images_have_blue_first(pictures):
    record = recordio.pack_img((0, 1, 0, 0), pictures[0], img_fmt=".png")
    assert_array_equal(recordio.unpack_img(record)[1], pictures[0])
    assert_array_equal(mx.image.imdecode(recordio.unpack(record)[1]), pictures[0][..., ::-1])
    grey = recordio.pack_img((0, 1, 0, 0), np.full((4, 6), 90, "uint8"))
    assert_array_equal(recordio.unpack_img(grey)[1], np.full((4, 6), 90))
    assert recordio.unpack_img(grey, iscolor=1)[1].shape == (4, 6, 3)


@pytest.mark.parametrize("unwritable", [0, 1])
def test_a_writer_that_cannot_open_one_file_leaves_the_other(tmp_path, unwritable):
    (kept := tmp_path / "kept").write_bytes(b"old")
    paths = [kept]
    paths.insert(unwritable, tmp_path / "absent" / "file")
    with pytest.raises(OSError):
        recordio.MXIndexedRecordIO(*paths, "w")
    assert kept.read_bytes() == b"old"


@pytest.mark.parametrize("label", [2**24 + 1, [0.5, 2**24 + 1], np.int64([2**53 + 1]), 1e39])
def test_a_label_that_float32_would_change_is_refused(label):
    with pytest.raises(mx.MXNetError, match="float32"):
        mx.recordio.pack((0, label, 0, 0), b"")


@pytest.mark.parametrize(
    ("key", "record"), [("b", bytes(600)), ("b" * 600, b"")], ids=["rec", "idx"]
)
def test_a_failed_write_is_not_written_later(tmp_path, key, record):
    resource = pytest.importorskip("resource")
    names, limits = (
        (tmp_path / "a.idx", tmp_path / "a.rec"),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    with mx.recordio.MXIndexedRecordIO(*names, "w", str) as writer:
        writer.write_idx("a", b"first")
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
        try:
            with pytest.raises(OSError, match="Cannot write"):
                writer.write_idx(key, record)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        writer.write_idx("c", b"last")
        with pytest.raises(mx.MXNetError, match="has the key 'a' already"):
            writer.write_idx("a", b"again")
    with mx.recordio.MXIndexedRecordIO(*names, "r", str) as reader:
        assert list(iter(reader.read, None)) == [b"first", b"last"]
        assert {key: reader.read_idx(key) for key in reader.keys} == {"a": b"first", "c": b"last"}


def test_an_index_that_lost_its_lines_is_refused(write_records):
    files = write_records([0])
    files["path_imgidx"].write_text("")
    with pytest.raises(ValueError, match="set.idx is empty"):
        mx.gluon.data.RecordFileDataset(files["path_imgrec"])
    with pytest.raises(ValueError, match="set.idx is empty"):
        mx.recordio.MXIndexedRecordIO(files["path_imgidx"], files["path_imgrec"], "r")
    with pytest.raises(ValueError, match="set.idx is empty"):
        mx.image.ImageIter(1, (3, 2, 2), **files)
