"""CSVIter, LibSVMIter, MNISTIter and lists of images, on files as people save them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nbnet as mx
from nbnet._core.formats.idx import idx_header
from nbnet._core.formats.tables import read_image_list, read_record_index
from nbnet._core.ir.errors import FormatError


@pytest.fixture
def write(tmp_path):
    def write(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def epoch(source):
    found = [(x.data[0].asnumpy().tolist(), x.label[0].asnumpy().tolist(), x.pad) for x in source]
    source.reset()
    return found


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2\n-3,400",
        "\ufeff1.5,2\r\n-3,400\r\n",
        "1.5,2\r-3,400\r",
        "1.5,2\n-3,400\n".encode("utf-16"),
        "größe,höhe\n1.5,2\n-3,400\n".encode("cp1252"),
        "Sales in 2020\n\nwidth,height\n1.5,2\n\n,\n# a note\n-3,4e2\n\n",
        "sep=;\nwidth;height\n1,5;2\n\N{MINUS SIGN}3;400\n",
        '"1,5","2"\n"-3","400"\n',
        "宽度,高度\n1.5,2\n-3,400\n".encode("gbk"),
        "幅、,高さ\n1.5,2\n-3,400\n".encode("shift_jis"),
        "#####\n## 2020 ##\n#x,y\n1.5,2\n#5,6\n#TODO check this\n-3,400\n",
        "X1,Na\n1.5,2\n-3,400\n",
        "1.5\t2\n-3\t400\n",
        "  1.5   2\n-3 400\n",
        "1.5 , 2 ,\n-3, 400,\n",
    ],
)
def test_csv_however_it_was_saved(write, content):
    [batch] = mx.io.CSVIter(data_csv=write(content), data_shape=(2,), batch_size=2)
    assert_array_equal(batch.data[0], [[1.5, 2], [-3, 400]])


@pytest.mark.parametrize(
    ("content", "dtype", "message"),
    [
        ("1,2\n\n3\n", None, "line 3: there are 1 values"),
        ("1,2\n,4\n", None, "line 2: value 1 is empty"),
        ("n/a,2\n3,4\n", None, "line 1: value 1 is 'n/a'"),
        ("1,2\n#DIV/0!,4\n", None, "line 2: value 1 is '#DIV/0!'"),
        ("1;2\n3,000;4\n", None, "line 2: .* could mean 3000 or 3.000"),
        ("1,5;2\n3.000;4\n", None, "line 2: it has a point"),
        ("1,2\n3,4.5\n", "int32", "line 2: value 2 is '4.5', not a whole number"),
        ("1,300\n", "uint8", "line 1: value 2 is 300, which does not fit"),
        ("1,1e39\n", None, "line 1: value 2 is 1e39, which does not fit"),
        ("1,2\n".encode("utf-16-le"), None, "line 1: this is not text"),
        *(
            (f"1;2\n{cell};4\n", None, "line 2: value 1 is '#")
            for cell in ("#NV", "#####", "#WERT!", "#¡VALOR!", "#Н/Д", "#n/a", "#N/B")
        ),
        *(
            (f"width;height\n{row}\n1;2\n", None, "line 2: value 1 is")
            for row in ("NA;NA", "#NV;#NV", "$12;5%", "12 kg;-", "TRUE;FALSE", "null;?", "(5);R$3")
        ),
        ("1,2\n3,16777217\n", None, "line 2: value 2 is 16777217, which float32 would round"),
        ("1,1e999\n", "float64", "line 1: value 2 is 1e999, which does not fit"),
        ("1,5;1.200,5\n1;2\n", None, "line 1: it has a point"),
        ("a,b\n", None, "has no rows"),
    ],
)
def test_a_fault_in_a_csv_file_names_its_line(write, content, dtype, message):
    with pytest.raises(FormatError, match=f"table,? {message}"):
        mx.io.CSVIter(data_csv=write(content), data_shape=(2,), batch_size=1, dtype=dtype)


@pytest.mark.parametrize("cell", ["n/a", "$1200", "#NV", "#####", '""', "12%"])
@pytest.mark.parametrize("line", [1, 2])
def test_no_row_of_a_single_column_is_taken_for_a_title_or_a_comment(write, cell, line):
    path = write("1\n" * (line - 1) + f"{cell}\n2\n")
    with pytest.raises(FormatError, match=f"line {line}"):
        mx.io.CSVIter(data_csv=path, data_shape=1, batch_size=1)


def test_the_files_in_a_folders_folders_are_read(write, tmp_path):
    (tmp_path / "more").mkdir()
    for content, name in (("1", "a"), ("2", "more/b"), ("3", ".hidden")):
        write(content, name)
    [batch] = mx.io.CSVIter(data_csv=tmp_path, data_shape=1, batch_size=2)
    assert_array_equal(batch.data[0], [[1], [2]])


@pytest.mark.parametrize("name", ["é", "größe", "猫", "кошка", "Ω±", "½°", "😀"])
def test_utf8_is_never_taken_for_another_encoding(write, name):
    assert read_image_list(write(f"0\t0\t{name}.jpg\n"))[0][1] == f"{name}.jpg"
    assert read_record_index(write(f"{name}\t0\n"), str) == [(name, 0)]


def test_libsvm_keeps_or_refuses_each_number(write):
    def read(content, **options):
        path = write(content)
        return epoch(mx.io.LibSVMIter(data_libsvm=path, data_shape=1, batch_size=1, **options))

    assert read("1,5 0:0,25") == [([[0.25]], [1.5], 0)]
    assert read(f"1 0:{2**53 + 1}", dtype="int64") == [([[2**53 + 1]], [1], 0)]
    with pytest.raises(FormatError, match="not a whole number"):
        read("1 0:0.5", dtype="int32")


def test_large_integers_keep_every_digit(write):
    source = mx.io.CSVIter(
        data_csv=write(f"{2**62 + 1}"), data_shape=1, batch_size=1, dtype="int64"
    )
    assert next(source).data[0].item() == 2**62 + 1


def test_the_last_batch_is_filled_from_the_start_and_each_epoch_is_whole(write):
    files = {"data_csv": write("1\n2\n3\n"), "label_csv": write("4\n5\n6\n", "labels")}
    source = mx.io.CSVIter(**files, data_shape=(1,), batch_size=2)
    first = [([[1], [2]], [4, 5], 0), ([[3], [1]], [6, 4], 1)]
    assert [epoch(source) for _ in range(3)] == [first] * 3
    source = mx.io.CSVIter(**files, data_shape=(1,), batch_size=2, round_batch=False)
    assert epoch(source) == epoch(source) == [first[0], ([[3], [0]], [6, 0], 1)]
    source = mx.io.CSVIter(**files, data_shape=(1,), batch_size=7)
    assert epoch(source)[0][1:] == ([4, 5, 6, 4, 5, 6, 4], 4)


def test_mismatched_files_and_unknown_options_are_refused(write):
    options = {"data_csv": write("1\n2\n"), "data_shape": 1, "batch_size": 1}
    with pytest.raises(FormatError, match="has 2 samples, but .*labels has 1"):
        mx.io.CSVIter(**options, label_csv=write("1\n", "labels"))
    with pytest.raises(mx.MXNetError, match="no option `shuffle`"):
        mx.io.CSVIter(**options, shuffle=True)


def test_libsvm_gives_csr_batches(write):
    path = write("\ufefflabel features\r\n1 qid:4 2:1.5 0:.5 # a note\r\n\r\n-2\r\n3 1:2\r\n")
    source = mx.io.LibSVMIter(data_libsvm=path, data_shape=(3,), batch_size=2)
    assert epoch(source) == [
        ([[0.5, 0, 1.5], [0, 0, 0]], [1, -2], 0),
        ([[0, 2, 0], [0.5, 0, 1.5]], [3, 1], 1),
    ]
    assert source.getdata().stype == "csr"
    source.getdata().check_format()
    both = {"data_libsvm": path, "data_shape": 3, "label_libsvm": path, "label_shape": 3}
    last = mx.io.LibSVMIter(**both, batch_size=2, num_parts=3, part_index=2, round_batch=False)
    assert epoch(last) == [([[0, 2, 0], [0, 0, 0]], [[0, 2, 0], [0, 0, 0]], 1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 3:1", "index 3 is out of range for 3 features; indices count from 0"),
        ("1 -1:1", "index -1 is out of range"),
        ("1 0:1 0:2", "index 0 appears twice"),
        ("1 0:x", "the value of index 0 is 'x'"),
        ("0:1 1:1", "the label is '0:1'"),
        ("1,2 0:0.5", "its label has a comma"),
        ("#NV 0:1", "the label is '#NV'"),
        ("1 0:1e39", "the value of index 0 is 1e39, which does not fit"),
        ("1 0:#NV", "the value of index 0 is"),
        ("1 2", "'2' is not of the form index:value"),
    ],
)
def test_a_fault_in_a_libsvm_file_names_its_line(write, line, message):
    with pytest.raises(FormatError, match=f"line 2: {message}"):
        mx.io.LibSVMIter(data_libsvm=write(f"1 0:1\n{line}\n"), data_shape=(3,), batch_size=1)


@pytest.mark.parametrize(
    "content",
    [
        "3\t1.5\t2\tmy cats/é, 1.jpg\n",
        "\ufeffid\tlabel\tother\tfile\r\n\r\n3\t1.500000\t2\tmy cats/é, 1.jpg\t\r\n",
        "3;1,5;2;my cats/é, 1.jpg\n",
        '3,1.5,2,"my cats/é, 1.jpg"\n',
    ],
)
def test_a_list_of_images_however_it_was_saved(write, content):
    [(key, (labels, name))] = read_image_list(write(content)).items()
    assert (key, labels.tolist(), name) == (3, [1.5, 2], "my cats/é, 1.jpg")


def test_mnist_is_scaled_shuffled_once_and_padded(write):
    images, labels = np.arange(0, 250, 25, "uint8").reshape(5, 1, 2), np.arange(5, dtype="uint8")
    files = {
        name: write(idx_header(values) + values.tobytes(), name)
        for name, values in (("image", images), ("label", labels))
    }
    plain = epoch(mx.io.MNISTIter(**files, batch_size=2, shuffle=False))
    batches = [([0, 1], 0), ([2, 3], 0), ([4, 0], 1)]
    assert plain == [((images[rows, None] / 256).tolist(), rows, pad) for rows, pad in batches]
    shuffled = mx.io.MNISTIter(**files, batch_size=5, flat=True, input_shape=(2,))
    [(data, order, _)] = epoch(shuffled)
    assert order != sorted(order) == [0, 1, 2, 3, 4]
    assert data == (images[np.int64(order), 0] / 256).tolist()
    assert epoch(shuffled)[0][1] == order


@pytest.mark.parametrize(
    "dtype, text, wanted",
    [("bfloat16", "1024,1.5", [1024, 1.5]), ("int64", "9007199254740993.0,1e3", [2**53 + 1, 1000])],
)
def test_numbers_keep_the_digits_that_their_type_holds(write, dtype, text, wanted):
    source = mx.io.CSVIter(data_csv=write(text), data_shape=(2,), batch_size=1, dtype=dtype)
    assert epoch(source)[0][0] == [wanted]
