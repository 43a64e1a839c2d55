import json
import struct

import numpy as np
import pytest

import nbnet as mx
from nbnet import nd
from nbnet.gluon import nn

theirs = pytest.importorskip("safetensors.numpy")

TYPES = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
ARRAYS = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in TYPES}
ARRAYS |= {"0-d": np.array(2.5, "float32"), "empty é": np.zeros((0, 3), "float32")}


def file_of(dtype, shape, data):
    header = json.dumps({"x": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}})
    return struct.pack("<Q", len(header)) + header.encode() + data


def test_both_ways(tmp_path):
    path = tmp_path / "a.safetensors"
    nd.save(path, {name: nd.from_numpy(x, zero_copy=False) for name, x in ARRAYS.items()})
    ours = nd.load_frombuffer(theirs.save(ARRAYS, metadata={"from": "elsewhere"}))
    for found in (theirs.load_file(path), {name: x.asnumpy() for name, x in ours.items()}):
        assert found.keys() == ARRAYS.keys()
        for name, values in ARRAYS.items():
            np.testing.assert_array_equal(found[name], values, strict=True)


def test_views_and_no_arrays(tmp_path):
    path, x = tmp_path / "a.safetensors", nd.arange(6).reshape(2, 3)
    nd.save(path, {"transposed": x.T, "row": x[1]})
    found = theirs.load_file(path)
    assert found["transposed"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert found["row"].tolist() == [3, 4, 5]
    nd.save(path, {})
    assert nd.load(path) == {}


def test_parameters_of_a_block(tmp_path):
    trained, fresh, path = nn.Dense(2, in_units=3), nn.Dense(2), tmp_path / "net.safetensors"
    trained.initialize()
    trained.save_parameters(path)
    assert theirs.load_file(path).keys() == {"weight", "bias"}
    fresh.load_parameters(path.rename(tmp_path / "known by its contents"))
    np.testing.assert_array_equal(fresh.weight.data(), trained.weight.data())


@pytest.mark.parametrize(
    ("dtype", "data", "expected"),
    [("BF16", b"\xc0\xbf", -1.5), ("U16", b"\xff\xff", 65535), ("BOOL", b"\x02", 1)],
)
def test_other_types_are_widened(dtype, data, expected):
    assert nd.load_frombuffer(file_of(dtype, [], data))["x"].astype("float64").item() == expected


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (file_of("F32", [2], bytes(8))[:-1], "damaged or cut short"),
        (file_of("F32", [1 << 40], bytes(8)), "damaged or cut short"),
        (file_of("U64", [1], bytes(8)), "`x` in The buffer has the type U64"),
        (file_of("U8", [1] * 99, bytes(1)), "impossible shape"),
    ],
)
def test_bad_files(contents, message):
    with pytest.raises(mx.MXNetError, match=message):
        nd.load_frombuffer(contents)


def test_what_the_format_cannot_hold_leaves_the_old_file(tmp_path):
    path, x = tmp_path / "a.safetensors", nd.ones((2, 2))
    path.write_text("before")
    bad = {"pass a dict": [x], "`w` is csr": {"w": x.tostype("csr")}, "keeps": {"__metadata__": x}}
    for message, data in bad.items():
        with pytest.raises(ValueError, match=message):
            nd.save(path, data)
    assert path.read_text() == "before"
