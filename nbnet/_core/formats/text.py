"""Text files as editors and spreadsheets save them, read so that every error names its line."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

from ..ir.errors import FormatError
from .files import path_of, reading

_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")  # not a comment, though it starts so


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

    def integer(self, cell: str, what: str) -> int:
        try:
            return int(cell)
        except ValueError:
            if not (number := self.number(cell, what)).is_integer():
                self.fail(f"{what} is {cell!r:.40}, not a whole number")
            return int(number)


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


def lines(path: Any) -> Iterator[Line]:
    """The lines that hold more than spaces, separators or a `#` comment."""
    source = path_of(path)
    with reading(path) as file:
        start = file.peek(4)[:4]  # type: ignore[attr-defined]
        encoding = next((name for mark, name in _ENCODINGS.items() if start.startswith(mark)), None)
        # Bytes that are not UTF-8 survive as they do in file names.
        errors = "replace" if encoding else "surrogateescape"
        for position, text in enumerate(io.TextIOWrapper(file, encoding or "utf-8", errors), 1):
            line = Line(source, position, text.lstrip("\ufeff").rstrip("\n\x1a"))
            if "\0" in text:
                line.fail("this is not text, or it is UTF-16 without a byte-order mark")
            content = line.text.strip(' \t\xa0,;"')
            if content and (content[0] != "#" or _SPREADSHEET_ERROR.match(content)):
                yield line


def after_heading(found: Iterator[Line]) -> Iterator[Line]:
    """Without the titles and column names at the top: the lines that do not start with a number.

    A line with a number in another column is kept, since it is more likely a damaged row.
    """
    for line in found:
        first_word = re.split(r"[\s,;|]", line.text.strip(' \t"'))[0].strip('"')
        cells = [cell.strip(' "') for cell in re.split(r"[\t,;|]", line.text)]
        if is_number(first_word) or any(map(is_number, cells)) or re.search(r"\d:\d", line.text):
            yield line
            break
    yield from found
