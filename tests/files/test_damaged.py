"""Any cut or changed byte gives a clean error or a valid result, and never a vast allocation."""

import gzip
import io
import re
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nbnet as mx
from nbnet._core.formats.idx import idx_header, read_idx
from nbnet._core.formats.records import chunked
from nbnet._core.formats.tables import read_image_list
from nbnet._core.ir.errors import FormatError
from tests.files.conftest import encoded
from tests.recorded.recordings import MODELS

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 5, 3), "uint8")
IDX = idx_header(PIXELS) + PIXELS.tobytes()


def load_arrays(path):
    loaded = mx.nd.load(path)
    for array in loaded.values() if isinstance(loaded, dict) else loaded:
        values = array if array.stype == "default" else array.data
        assert values.asnumpy().shape == values.shape


def load_symbol(path):
    symbol = mx.sym.load(path)
    assert mx.sym.load_json(symbol.tojson()).list_outputs() == symbol.list_outputs()


def read_records(path):
    with mx.recordio.MXRecordIO(path, "r") as reader:
        assert sum(map(len, iter(reader.read, None))) <= path.stat().st_size


def read_by_index(path):
    with mx.recordio.MXIndexedRecordIO(path, MODELS / "records.rec", "r") as reader:
        assert all(isinstance(reader.read_idx(key), bytes) for key in reader.keys)


def read_image(path):
    assert mx.image.imread(path).shape[2] == 3


def drain(kind, **options):
    def read(path):
        source = kind(batch_size=2, **{k: path if v is ... else v for k, v in options.items()})
        assert all(batch.data[0].shape == source.provide_data[0].shape for batch in source)

    return read


def recorded(name):
    return (MODELS / name).read_bytes()


def boxes_record():
    record = mx.recordio.pack((0, [2, 5, 1, 0.1, 0.1, 0.9, 0.9], 0, 0), encoded(PIXELS))
    file = io.BytesIO()
    file.write(chunked(record))
    return file.getvalue() * 2


def control_flow():
    sym, a = mx.sym, mx.sym.var("a")

    def step(row, state):
        return sym.contrib.while_loop(sym.sum, lambda x: (x, x - row), state, 2)

    return sym.contrib.cond(a, lambda: sym.contrib.foreach(step, a, a)[1], lambda: a).tojson()


READERS = {
    "dense arrays": (recorded("dict.params"), load_arrays),
    "sparse arrays": (recorded("sparse.params"), load_arrays),
    "np arrays": (recorded("np_shape.params"), load_arrays),
    "the oldest arrays": (recorded("legacy_v0.params"), load_arrays),
    "symbol": (recorded("checkpoint-symbol.json"), load_symbol),
    "the oldest symbol": (recorded("legacy_checkpoint-symbol.json"), load_symbol),
    "control flow": (control_flow().encode(), load_symbol),
    "records": (recorded("records.rec"), read_records),
    "index": (recorded("records.idx"), read_by_index),
    "records of images": (
        recorded("images.rec"),
        drain(mx.io.ImageRecordIter, path_imgrec=..., data_shape=(3, 4, 4)),
    ),
    "records of boxes": (
        boxes_record(),
        drain(mx.io.ImageDetRecordIter, path_imgrec=..., data_shape=(3, 4, 4)),
    ),
    "idx": (IDX, lambda path: read_idx(path, 3)),
    "compressed idx": (gzip.compress(IDX, mtime=0), lambda path: read_idx(path, 3)),
    "png": (encoded(PIXELS), read_image),
    "jpeg": (encoded(PIXELS, "JPEG"), read_image),
    "csv": (b'a;b\r\n1,5;"2"\r\n-3;4e2\r\n', drain(mx.io.CSVIter, data_csv=..., data_shape=2)),
    "libsvm": (b"1 0:.5 2:1\n-2\n3 1:2\n", drain(mx.io.LibSVMIter, data_libsvm=..., data_shape=3)),
    "list": (b"0\t1\ta.jpg\n1\t2.5\tb c.jpg\n", read_image_list),
}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", READERS)
@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(data=st.data())
def test_a_cut_or_changed_file(name, tmp_path, data):
    content, read = READERS[name]
    damaged, places = bytearray(content), st.integers(0, len(content) - 1)
    for place, byte in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=3)):
        damaged[place] = byte
    path = tmp_path / "damaged"
    path.write_bytes(damaged[: data.draw(st.none() | places)])
    try:
        read(path)
    except mx.MXNetError as error:
        assert str(path) in str(error) or "records.rec" in str(error)


@pytest.mark.parametrize("number", ["-1", "0", "1", "7", "1000000000000"])
def test_a_changed_number_in_the_json_of_control_flow(number):
    text = control_flow()
    for found in re.finditer(r"\d+", text):
        try:
            symbol = mx.sym.load_json(text[: found.start()] + number + text[found.end() :])
            symbol.infer_shape_partial(a=(1,))
        except mx.MXNetError:
            continue
        assert symbol.list_outputs()


@pytest.mark.parametrize("name", READERS)
def test_the_whole_file_is_read(name, tmp_path):
    content, read = READERS[name]
    (tmp_path / "whole").write_bytes(content)
    read(tmp_path / "whole")


def array_header(*sizes):
    shape = struct.pack(f"<i{len(sizes)}q", len(sizes), *sizes)
    return struct.pack("<QQQIi", 0x112, 0, 1, 0xF993FAC9, 0) + shape + struct.pack("<iii", 1, 0, 0)


@pytest.mark.parametrize(
    ("content", "read", "cause"),
    [
        (array_header(1 << 30), mx.nd.load, "needs 4,294,967,296 more bytes"),
        (array_header(*[1] * 33), mx.nd.load, "claims 33 axes"),
        (struct.pack("<QQQ", 0x112, 0, 1 << 40), mx.nd.load, "more bytes"),
        (b"<html>Not found", mx.nd.load, "web page"),
        (b"[" * 200_000, mx.sym.load, "nested too deeply"),
        (struct.pack("<II", 0xCED7230A, 1 << 28), read_records, "needs 268,435,456 more bytes"),
        (struct.pack(">4I", 2051, 1 << 10, 1 << 10, 1 << 10), lambda x: read_idx(x, 3), "only 0"),
        (b"P6 12000 12000 255 ", mx.image.imread, "claims 12000 by 12000 pixels"),
    ],
    ids=range(8),
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_what_a_header_claims_is_not_allocated(content, read, cause, tmp_path):
    (tmp_path / "claim").write_bytes(content)
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=f"claim.*{cause}"):
            read(tmp_path / "claim")
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


def test_a_failed_save_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "weights.params"
    mx.nd.save(path, [mx.nd.ones(3)])
    with pytest.raises(UnicodeEncodeError):  # raised after the array has been written
        mx.nd.save(path, {"\ud800": mx.nd.zeros(3)})
    assert mx.nd.load(path)[0].asnumpy().tolist() == [1, 1, 1]
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_file_is_named(tmp_path):
    for read in (mx.nd.load, mx.sym.load, mx.image.imread, read_records):
        with pytest.raises(FileNotFoundError, match="absent"):
            read(tmp_path / "absent")
