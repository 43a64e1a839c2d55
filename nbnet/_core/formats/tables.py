"""Data sets in text files: CSV, LibSVM, lists of images, and the index of a RecordIO file."""

import itertools
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..ir.dtype import FLOAT32, DType
from ..ir.errors import FormatError
from .files import path_of
from .text import Line, after_heading, has_decimal_comma, is_number, lines, with_decimal_point

_SEPARATORS = (",", ";", "\t", "|", None)
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{8}|[eE]\+?\d{3}")  # which may be rounded, or overflow


def read_csv(path: Any, width: int, dtype: DType | None) -> np.ndarray:
    """A matrix with a row of `width` numbers for each line. `dtype` is as for `Line.stored`."""
    found = after_heading(lines(path, one_column=width == 1))
    if (first := next(found, None)) is None:
        raise FormatError(f"{path_of(path)} has no rows of numbers.")
    separator = _separator(first, width)
    rows: list[Any] = []
    unusual: list[tuple[int, Line, list[str]]] = []
    with_point: Any = None
    for line in itertools.chain([first], found):
        cells = line.cells(separator)
        with_point = with_point or ("." in line.text and line)
        if len(cells) != width:
            line.fail(f"there are {len(cells)} values, but the shape that was given needs {width}")
        try:
            with np.errstate(over="raise"):
                rows.append(np.array(cells, dtype or FLOAT32))
        except (ValueError, TypeError, OverflowError, FloatingPointError):  # bfloat16 reads no text
            rows.append(None)
        if rows[-1] is None or _LONG_NUMBER.search(line.text):
            unusual.append((len(rows) - 1, line, cells))
    # One cell that is clear about its comma settles it for the others.
    commas = any(has_decimal_comma(cell) for _, _, cells in unusual for cell in cells)
    if commas and with_point:
        with_point.fail(
            "it has a point in a number, in a file of decimal commas; use one sign only"
        )
    for index, line, cells in unusual:
        rows[index] = _row(line, [*map(with_decimal_point, cells)] if commas else cells, dtype)
    return np.stack(rows)


def _separator(line: Line, width: int) -> str | None:
    def merit(separator: str | None) -> tuple[bool, bool, bool, int]:
        cells = line.cells(separator)
        numbers = all(map(is_number, cells))
        # Alone on its line, 1,5 is two values rather than one.
        split = separator in (",", None) or separator in line.text
        fits = split and len(cells) == width
        return fits and numbers, split and numbers, fits and separator != ",", len(cells)

    present = [each for each in _SEPARATORS if each is not None or "," not in line.text]
    return max(present, key=merit)


def _row(line: Line, cells: list[str], dtype: DType | None) -> np.ndarray:
    values = [line.stored(cell, f"value {column}", dtype) for column, cell in enumerate(cells, 1)]
    return np.array(values, dtype or FLOAT32)


class SparseRows(NamedTuple):
    labels: np.ndarray
    values: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray


def read_libsvm(path: Any, width: int, dtype: DType | None) -> SparseRows:
    """Lines of `label index:value index:value ...`, with indices from 0."""
    labels, values, indices, indptr = [], list[float](), list[int](), [0]
    label_with_comma: Any = None
    has_decimal_commas = False
    for line in after_heading(lines(path)):
        label, *entries = re.sub(r"(?<=[^\s#])\s*#.*", "", line.text).split()
        label_with_comma = label_with_comma or ("," in label and line)
        has_decimal_commas = has_decimal_commas or any("," in entry for entry in entries)
        labels.append(line.stored(label, "the label", dtype))
        row: dict[int, float] = {}
        for entry in entries:
            name, colon, value = entry.partition(":")
            if not colon:
                line.fail(f"{entry!r:.40} is not of the form index:value")
            if name == "qid":  # groups rows for ranking, and is no feature
                continue
            index = line.integer(name, "an index")
            if not 0 <= index < width:
                advice = f"; indices count from 0, so this needs {index + 1}" * (index > 0)
                line.fail(f"index {index} is out of range for {width} features{advice}")
            if index in row:
                line.fail(f"index {index} appears twice")
            row[index] = line.stored(value, f"the value of index {index}", dtype)
        indices += sorted(row)
        values += map(row.__getitem__, sorted(row))
        indptr.append(len(indices))
    if not labels:
        raise FormatError(f"{path_of(path)} has no rows of numbers.")
    if label_with_comma and not has_decimal_commas:
        label_with_comma.fail(
            "its label has a comma. Write a fraction with a point, and put several labels in a "
            "file of their own, as label_libsvm"
        )
    numbers = (np.array(each, dtype or FLOAT32) for each in (labels, values))
    return SparseRows(*numbers, *map(_integers, (indices, indptr)))


def _integers(values: list[int]) -> np.ndarray:
    return np.array(values, np.int64)


def read_image_list(path: Any) -> dict[int, tuple[np.ndarray, str]]:
    """The labels and the file name for each key, from lines of `key<TAB>label...<TAB>name`."""
    entries: dict[int, tuple[np.ndarray, str]] = {}
    for line in after_heading(lines(path)):
        cells = _list_cells(line, 3)
        if len(cells) < 3:
            line.fail("it needs a key, one or more labels and a file name, with tabs between them")
        if (key := line.integer(cells[0], "the key")) in entries:
            line.fail(f"the key {key} appears twice")
        if "," in "".join(cells[1:-1]) and "." in "".join(cells[1:-1]):
            line.fail("its labels have both commas and points; put a tab between labels")
        labels = [line.stored(cell, "a label", None) for cell in cells[1:-1]]
        entries[key] = np.array(labels, FLOAT32), cells[-1]
    if not entries:
        raise FormatError(f"{path_of(path)} lists no images.")
    return entries


def read_record_index(path: Any, key_type: Callable[[str], Any]) -> list[tuple[Any, int]]:
    """Each key and its offset, from lines of `key<TAB>offset`. A key may come more than once."""
    entries = []
    # Keys that are words cannot be told from a heading.
    for line in after_heading(lines(path)) if key_type is int else lines(path):
        cells = _list_cells(line, 2)
        if len(cells) != 2:
            line.fail("it needs a key and an offset, with a tab between them")
        try:
            key = line.integer(cells[0], "the key") if key_type is int else key_type(cells[0])
        except FormatError:
            raise
        except ValueError as error:
            line.fail(f"its key cannot be read ({error})")
        entries.append((key, offset := line.integer(cells[1], "the offset")))
        if not 0 <= offset < 2**62 or offset % 4:
            line.fail(f"no record can start at byte {cells[1]:.40}")
    return entries


def _list_cells(line: Line, least: int) -> list[str]:
    """Split at tabs, or at what a spreadsheet or an editor has put in their place."""
    for separator in ("\t", ";", ",", "|"):
        cells = line.cells(separator)
        if len(cells) >= least and (separator == "\t" or is_number(cells[0])):
            return cells
    return line.cells(None)


def read_index_of(records: Any, path: Any, key_type: Callable[[str], Any]) -> list[tuple[Any, int]]:
    """As `read_record_index`, for a reader that finds the records in `records` by it alone."""
    entries = read_record_index(path, key_type)
    if not entries and os.path.isfile(records) and os.path.getsize(records):
        raise FormatError(f"{path_of(path)} is empty, but {path_of(records)} holds records.")
    return entries
