"""Text files as editors and spreadsheets save them, read so that every error names its line."""

import csv
import io
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..ir.dtype import FLOAT32, DType
from ..ir.errors import FormatError
from .files import path_of, reading

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[¡¿]?[^\W\d][\w/.]*[!?])")
_NO_VALUE = {"na", "n/a", "n.a.", "n/d", "null", "none", "nil", "nat", "missing", "unknown", "\\n"}
_TRUTHS = {"true", "false", "yes", "no"}
_QUANTITY = re.compile(r"([A-Z]{0,3}[$€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|Err:)?\W*\d")


class Line(NamedTuple):
    source: str
    position: int  # from 1
    text: str

    def fail(self, problem: str) -> NoReturn:
        raise FormatError(f"{self.source}, line {self.position}: {problem}.") from None

    def cells(self, separator: str | None) -> list[str]:
        """Its parts without quotes, spaces around them, or empty ones at the end."""
        if separator is None or '"' not in self.text:
            parts = self.text.split(separator)
        else:
            try:
                [parts] = csv.reader([self.text], delimiter=separator, skipinitialspace=True)
            except csv.Error as error:
                self.fail(str(error))
        parts = [part.strip() for part in parts]
        while parts and not parts[-1]:
            parts.pop()
        return parts

    def number(self, cell: str, what: str) -> float:
        """A comma may be the decimal sign, unless it could as well mark thousands."""
        if _THOUSANDS.fullmatch(cell):
            readings = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
            self.fail(f"{what} is {cell!r}, which could mean {readings}; write it as one of those")
        try:
            return float(with_decimal_point(cell))
        except ValueError:
            self.fail(f"{what} is {f'{cell!r:.40}, not a number' if cell else 'empty'}")

    def stored(self, cell: str, what: str, dtype: DType | None) -> Any:
        """The number, if `dtype` holds it. None means float32, but without rounding integers."""
        kind = FLOAT32 if dtype is None else dtype
        value = (self.number if kind.kind == "f" else self.integer)(cell, what)
        if abs(value) < 127 and (value >= 0 or kind.kind != "u"):
            return value
        least, most = map(type(value), (kind.limits.min, kind.limits.max))
        is_special = isinstance(value, float) and not any(map(str.isdigit, cell))  # inf or nan
        if not is_special and not least <= value <= most:
            self.fail(f"{what} is {cell:.40}, which does not fit in {kind}")
        if dtype is None and cell.lstrip("+-").isdigit() and int(np.float32(value)) != int(cell):
            self.fail(
                f"{what} is {cell:.40}, which float32 would round. Give a wider dtype where there "
                "is that option, or dtype='float32' to accept the rounding"
            )
        return value

    def integer(self, cell: str, what: str) -> int:
        try:
            return int(cell)
        except ValueError:
            is_finite = math.isfinite(self.number(cell, what))
            exact = Decimal(with_decimal_point(cell))  # a float would round 9007199254740993.0
            if not is_finite or exact != int(exact):
                self.fail(f"{what} is {cell!r:.40}, not a whole number")
            return int(exact)


def with_decimal_point(cell: str) -> str:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def has_decimal_comma(cell: str) -> bool:
    """Whether the comma in it can be nothing else."""
    return bool(_DECIMAL_COMMA.fullmatch(cell)) and not _THOUSANDS.fullmatch(cell)


def is_number(cell: str) -> bool:
    try:
        float(with_decimal_point(cell))
    except ValueError:
        return False
    return True


def decoded(path: Any) -> str:
    from charset_normalizer import from_bytes

    with reading(path) as file:
        content = file.read()
    # With no sample to weigh, the first encoding that fits wins. Numbers and file names are no
    # language, and statistics mistake even UTF-8 for something else.
    found = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(found.best())


def lines(path: Any, one_column: bool = False) -> Iterator[Line]:
    """The lines that hold more than spaces, separators or a `#` comment."""
    source = path_of(path)
    for position, text in enumerate(io.StringIO(decoded(path), newline=None), 1):
        line = Line(source, position, text.lstrip("\ufeff").rstrip("\n\x1a"))
        if "\0" in text:
            line.fail("this is not text, or it is UTF-16 without a byte-order mark")
        if one_column and line.text.strip() == '""':  # how pandas writes NaN there
            line.fail("the value is empty")
        content = line.text.strip(' \t\xa0,;|"')
        if content and (content[0] != "#" or _is_failed_cell(content, one_column)):
            yield line


def _is_failed_cell(content: str, one_column: bool) -> bool:
    """Whether a `#` starts what a spreadsheet shows in place of a value, in any language."""
    first, *others = re.split(r'[\s,;|"]+', content)
    if _SPREADSHEET_ERROR.fullmatch(first) and first.isupper():
        return True
    if not re.fullmatch(r"##+|#[¡¿]?[^\W\d]\S*", first):
        return False
    if not others:
        return one_column and (first == first.upper() or "/" in first)
    is_title = first[1] == "#" and others[-1][0] == "#" and " " in content  # `## 2020 ##`
    return not is_title and _is_value(others[0])


def _is_value(cell: str) -> bool:
    """Whether it stands where a number would, such as `$12`, `5%` or `n/a`, and is no name."""
    is_mark = cell.lower().strip("<>") in _NO_VALUE | _TRUTHS or cell in ("-", "--", "?", ".")
    is_error = cell.startswith("#") and (cell == cell.upper() or "/" in cell)
    return is_mark or is_error or is_number(cell) or _QUANTITY.match(cell) is not None


def after_heading(found: Iterator[Line]) -> Iterator[Line]:
    """Without the titles and column names at the top.

    A line with a number in any column, or with nothing but values that are not numbers, is kept:
    it is more likely a damaged row.
    """
    for line in found:
        first_word = re.split(r"[\s,;|]", line.text.strip(' \t"'))[0].strip('"')
        cells = [cell.strip(' "') for cell in re.split(r"[\t,;|]", line.text)]
        words = re.findall(r'[^\s,;|"]+', line.text)
        has_number = is_number(first_word) or any(map(is_number, cells))
        has_no_name = all(map(_is_value, filter(None, cells))) or all(map(_is_value, words))
        if has_number or has_no_name or re.search(r"\d:\d", line.text):
            yield line
            break
    yield from found
