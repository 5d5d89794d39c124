"""Finding a CSV file's header, and with it the file's delimiter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tidings.domain.names import fold
from tidings.features.imports.files.csv_rows import CsvRows, Row
from tidings.features.imports.files.encodings import Encoding, Unreadable
from tidings.features.imports.files.file_encoding import choose_encoding
from tidings.features.imports.files.lines import WINDOW, File, Position

MAX_COLUMNS = 200
_MAX_NAME = 100
_ROWS_SEARCHED = 100
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Header:
    encoding: Encoding
    delimiter: str
    names: Sequence[str]  # folded; empty for a column that has no usable name
    end: Position
    titles: Sequence[str] = ()  # the names as they are written

    def rows(self, file: File, start: Position) -> CsvRows:
        return CsvRows(file, self.encoding, self.delimiter, start)

    def cells_of(self, row: Row) -> dict[str, str] | None:
        """The row's non-empty cells by name, or None for a blank row. Raises ValueError for a broken row."""
        if row.fault:
            raise ValueError(row.fault)
        if len(row.cells) == 1 and row.cells[0] == "```":  # the end of a fence, from a chat or a wiki
            return None
        if any(row.cells[len(self.names) :]):
            raise ValueError(
                f"has more cells than the header's {len(self.names)}; "
                f"put a cell that holds {self.delimiter!r} in quotes"
            )
        return {
            name: cell for name, cell in zip(self.names, row.cells, strict=False) if name and cell
        } or None


def find_header(file: File, required: str, encoding: Encoding | None = None) -> Header:
    """Find the first row that names the required column. Any rows above it are taken for a title."""
    head = file.read(0, min(file.size, WINDOW)) if file.size else b""
    encoding = encoding or choose_encoding(file)
    if not head.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe"):
        raise Unreadable("the file is empty")
    found = list(_candidates(head, encoding, fold(required)))
    if not found:
        raise Unreadable(
            f"no column is headed {required} in the first {_ROWS_SEARCHED} rows; {_advice(head, encoding)}"
        )
    # A delimiter that is not the file's leaves `userId;` as one cell, which folds to the same name.
    header = min(found, key=lambda each: (each.end.offset, -len(each.names)))
    _check_columns(header)
    return header


def _candidates(head: bytes, encoding: Encoding, required: str) -> Iterator[Header]:
    # Excel obeys such a first line, and does not show it as a row.
    hint = re.match(r'\ufeff?"?sep=.?"?[\r\n]', head[:32].decode(encoding.name, "replace"), re.IGNORECASE)
    for delimiter in _DELIMITERS:
        rows = CsvRows(File.of(head), encoding, delimiter, Position(row=-1 if hint else 0))
        for row in islice(rows, _ROWS_SEARCHED):
            names = [fold(cell) if len(cell) <= _MAX_NAME else "" for cell in row.cells]
            if required in names:
                yield Header(encoding, delimiter, names, rows.position, row.cells)
                break


def _advice(head: bytes, encoding: Encoding) -> str:
    firsts = [next(iter(CsvRows(File.of(head), encoding, each, Position()))) for each in _DELIMITERS]
    advice = "add a header row, with commas, semicolons or tabs between its names"
    if encoding.unit == 2:  # a file in any other encoding shows no header when it is read as UTF-16
        return f"{advice}, or name the file's encoding if it is not {encoding.name}"
    if all(row.fault for row in firsts):
        return f"row 1 {firsts[0].fault}"
    return advice


def _check_columns(header: Header) -> None:
    if len(header.names) > MAX_COLUMNS:
        raise Unreadable(f"the header has {len(header.names)} columns; the limit is {MAX_COLUMNS}")
    for index, name in enumerate(header.names):
        if name and (first := header.names.index(name)) < index:
            raise Unreadable(
                f"columns {first + 1} and {index + 1} of the header in row {header.end.row} "
                "have the same name; rename or remove one"
            )
