"""Turning a CSV file or a list of ids into records, and a record into a recipient.

A record is stored data: the user id, then, if the row has more, a tab and a JSON list of its email, phone,
name, language, time zone and other cells, without the empty ones at the end.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from tidings.domain import ids
from tidings.domain.audiences import BadRow, Recipient
from tidings.domain.json_values import Json, compact
from tidings.domain.names import fold
from tidings.features.imports.files.audience_cells import checks
from tidings.features.imports.files.csv_header import Header, find_header
from tidings.features.imports.files.encodings import UTF_8, Encoding
from tidings.features.imports.files.lines import File, Lines, Position

_ID = "userId"
_FOLDED_ID = fold(_ID)
_OWN_COLUMNS = tuple(map(fold, checks(None)))
_FIELDS = len(_OWN_COLUMNS) - 1


class Records(Protocol):
    """A file's rows: a record for a good row, a BadRow for a bad one, and None for one to pass over."""

    @property
    def columns(self) -> Sequence[str]: ...

    @property
    def own_columns(self) -> Sequence[str]: ...

    @property
    def position(self) -> Position: ...

    def __iter__(self) -> Iterator[bytes | BadRow | None]: ...


def audience_header(file: File, encoding: Encoding | None = None) -> Header:
    return find_header(file, _ID, encoding)


class CsvRecords:
    def __init__(
        self, file: File, start: Position | None, phone_region: str | None, encoding: Encoding | None = None
    ) -> None:
        self._header = audience_header(file, encoding)
        self._rows = self._header.rows(file, start or self._header.end)
        self._checks = [
            (fold(title), title, check)
            for title, check in checks(phone_region).items()
            if fold(title) in self._header.names
        ]
        self.columns = [name for name in self._header.names if name and name not in _OWN_COLUMNS]
        self.own_columns = [name for name in self._header.names if name in _OWN_COLUMNS]
        self._order = (*_OWN_COLUMNS[1:], *self.columns)
        self.titles = dict(zip(self._header.names, self._header.titles, strict=True))
        self.row = 0  # the number of the row that was read last

    @property
    def position(self) -> Position:
        return self._rows.position

    def __iter__(self) -> Iterator[bytes | BadRow | None]:
        for row in self._rows:
            self.row = row.number
            try:
                cells = self._header.cells_of(row)
                record = None if cells is None or _is_header_again(cells) else self._record(cells)
            except ValueError as error:
                yield BadRow(row.number, str(error))
            else:
                yield record

    def _record(self, cells: dict[str, str]) -> bytes:
        if _FOLDED_ID not in cells:
            raise ValueError(f"{_ID} is empty")
        for name, title, check in self._checks:
            if name in cells:
                try:
                    cells[name] = check(cells[name])
                except ValueError as error:
                    raise ValueError(f"{title} {error}") from None
        if len(cells) == 1:
            return cells[_FOLDED_ID].encode()
        values = [cells.get(name, "") for name in self._order]
        while not values[-1]:
            values.pop()
        return f"{cells[_FOLDED_ID]}\t{compact(values)}".encode()


def _is_header_again(cells: Mapping[str, str]) -> bool:
    """True if the row repeats the header, as happens when files are joined end to end."""
    first = cells.get(_FOLDED_ID, "")
    return first[-2:].lower() == "id" and all(fold(cell) == name for name, cell in cells.items())


def id_lines(user_ids: Sequence[Json]) -> bytes:
    """The file that IdRecords reads. An item that is neither a number nor a short text becomes null."""

    def fits(item: Json) -> bool:
        return isinstance(item, int) or (isinstance(item, str) and len(item) < 1000)

    listed = json.dumps([item if fits(item) else None for item in user_ids], separators=("\n", ":"))
    return listed[1:-1].encode()


class IdRecords:
    """The records of a `userIds` list. No spreadsheet has touched them, so every valid id is accepted."""

    columns = own_columns = ()

    def __init__(self, file: File, start: Position | None) -> None:
        self._lines = Lines(file, UTF_8, start or Position())

    @property
    def position(self) -> Position:
        return self._lines.position

    def __iter__(self) -> Iterator[bytes | BadRow]:
        while (line := self._lines.peek()) is not None:
            number = self._lines.take()
            try:
                yield ids.user_id(json.loads(line)).encode()
            except ValueError as error:
                yield BadRow(number, f"{_ID} {error}")


def recipient_of(record: bytes, columns: Sequence[str]) -> Recipient:
    user_id, _, rest = record.decode().partition("\t")
    values: list[str] = json.loads(rest) if rest else []
    email, phone, name, language, time_zone = (value or None for value in (values + [""] * _FIELDS)[:_FIELDS])
    cells = {column: value for column, value in zip(columns, values[_FIELDS:], strict=False) if value}
    return Recipient(user_id, email, phone, name, language, time_zone, cells)
