"""Turning a JSON Lines or CSV file of users into records, and a record into entries.

A line's record is its user id, a space, its number, a tab, and its entry as JSON. In a part, one record
holds all the entries of a user, with tabs between.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import time

from tidings.domain.audiences import BadRow
from tidings.domain.json_values import Json, compact
from tidings.domain.quiet_hours import Hours
from tidings.domain.user_imports import Entry
from tidings.domain.users import OWN_FIELDS, Preferences, Profile
from tidings.features.imports.files.audience_rows import CsvRecords, Records, audience_header, recipient_of
from tidings.features.imports.files.encodings import Encoding, Unreadable, checked_text
from tidings.features.imports.files.file_encoding import choose_encoding
from tidings.features.imports.files.lines import WINDOW, File, Lines, Position

MAX_LINES_OF_A_USER = 100
_MAX_LINE = 256 * 1024
_PADDING = " \t\r\n\0\x1a\xa0\u200b\ufeff"
_NO_DATA = re.compile(r"$|```|#|//")  # a blank line, a fence from a chat or a wiki, or a comment
_UPDATED_AT = "updatedat"
# As `data` these would look imported, and stop nothing.
_CONSENT = re.compile(r"unsub|opt(ed)?(out|in)|suppress|preferences|consent|^(is)?subscribed|^donot")

Check = Callable[[str], Entry]  # parses a line of JSON; its ValueError quotes nothing from the line


def is_json_lines(file: File, encoding: Encoding | None = None) -> bool:
    """True for JSON Lines and False for CSV. Raises Unreadable if the file's start shows it is neither."""
    head = file.read(0, min(file.size, WINDOW)) if file.size else b""
    encoding = encoding or choose_encoding(file)
    text = head.decode(encoding.name, "replace")
    stripped = (line.strip(_PADDING) for line in re.split("[\r\n]+", text, maxsplit=200))
    firsts = [line for line in stripped if not _NO_DATA.match(line)] or [""]
    if re.match(r"\[\s*($|[{\]])", firsts[0]):
        raise Unreadable("the file is a JSON array; put each user on a line, as `jq -c '.[]'` does")
    if firsts[0] == "{":
        raise Unreadable("the file's JSON is spread over lines; put each user on one, as `jq -c .` does")
    if firsts[0].startswith("{"):
        return True
    if any(re.match(r'\{\s*"', line) for line in firsts) and not re.search("(?i)user.?id", firsts[0]):
        return True
    header = audience_header(File.of(head), encoding)
    for number, name in enumerate(header.names, 1):
        if _CONSENT.search(name):
            raise Unreadable(
                f"column {number} seems to hold consent, which CSV cannot import; "
                "give it as preferences or suppressions in JSON Lines, or rename the column"
            )
    return False


def user_records(
    file: File,
    start: Position | None,
    phone_region: str | None,
    check: Check,
    encoding: Encoding | None = None,
) -> Records:
    encoding = encoding or choose_encoding(file)
    if is_json_lines(file, encoding):
        return _UserRecords(_JsonLines(file, start, encoding), check)
    return _UserRecords(_CsvLines(file, start, phone_region, encoding), check)


class _JsonLines:
    def __init__(self, file: File, start: Position | None, encoding: Encoding) -> None:
        self._encoding = encoding
        self.source = Lines(file, self._encoding, start or Position())

    def __iter__(self) -> Iterator[tuple[int, str] | BadRow | None]:
        while (line := self.source.peek()) is not None:
            number, text = self.source.take(), line.strip(_PADDING)
            try:
                if len(text) > _MAX_LINE:
                    raise ValueError(f"is longer than {_MAX_LINE:,} characters")
                text = text if text.isascii() else checked_text(text, self._encoding)
            except ValueError as error:
                yield BadRow(number, str(error))
            else:
                yield None if _NO_DATA.match(text) else (number, text.removesuffix(","))


class _CsvLines:
    """Yields each CSV row as the equivalent line of JSON."""

    def __init__(
        self, file: File, start: Position | None, phone_region: str | None, encoding: Encoding
    ) -> None:
        self.source = CsvRecords(file, start, phone_region, encoding)

    def __iter__(self) -> Iterator[tuple[int, str] | BadRow | None]:
        for record in self.source:
            if not isinstance(record, bytes):
                yield record
                continue
            who = recipient_of(record, self.source.columns)
            line = {
                "userId": who.user_id,
                "name": who.name,
                "email": who.email,
                "phone": who.phone,
                "language": who.language,
                "timeZone": who.time_zone,
                "updatedAt": who.cells.get(_UPDATED_AT),
                "data": {self.source.titles[n]: cell for n, cell in who.cells.items() if n != _UPDATED_AT},
            }
            yield self.source.row, compact(line)


class _UserRecords:
    columns = own_columns = ()

    def __init__(self, lines: _JsonLines | _CsvLines, check: Check) -> None:
        self._lines, self._check = lines, check

    @property
    def position(self) -> Position:
        return self._lines.source.position

    def __iter__(self) -> Iterator[bytes | BadRow | None]:
        seen = Counter[str]()
        for line in self._lines:
            if line is None or isinstance(line, BadRow):
                yield line
                continue
            number, text = line
            try:
                entry = self._check(text)
            except ValueError as error:
                yield BadRow(number, str(error))
                continue
            key = entry.profile.user_id or f"#{number}"  # no id has a #
            seen[key] += 1
            _check_count(seen[key], number)  # already here, since one user's lines must fit in memory
            yield f"{key} {number}\t{compact(_to_json(entry))}".encode()


def by_user(records: list[bytes]) -> list[bytes]:
    """Join the records of each user's lines into one, in the file's order. Empties `records`."""
    entries = defaultdict[bytes, list[bytes]](list)
    records.reverse()
    while records:  # each is freed once it is taken in
        key, _, entry = records.pop().partition(b"\t")
        user, number = key.split()
        entries[user].append(entry)
        _check_count(len(entries[user]), int(number))
    return [b"\t".join(each) for each in entries.values()]


def entries_of(record: bytes) -> list[Entry]:
    return sorted((_from_json(json.loads(each)) for each in record.split(b"\t")), key=lambda each: each.at)


def _check_count(lines: int, number: int) -> None:
    if lines > MAX_LINES_OF_A_USER:
        raise Unreadable(f"the userId of row {number} is in more than {MAX_LINES_OF_A_USER} rows; join them")


def _to_json(entry: Entry) -> Json:
    profile, chosen = entry.profile, entry.profile.preferences
    quiet = chosen.quiet_hours and [f"{chosen.quiet_hours.start:%H:%M}", f"{chosen.quiet_hours.end:%H:%M}"]
    own = [getattr(profile, name) for name in OWN_FIELDS]
    switches = [chosen.channels, chosen.categories, chosen.types]
    return [profile.user_id, own, switches, quiet, entry.at, entry.devices, entry.suppressions]


def _from_json(stored: Json) -> Entry:
    user_id, own, (channels, categories, types), quiet, at, devices, suppressions = stored
    hours = Hours(*map(time.fromisoformat, quiet)) if quiet else None
    preferences = Preferences(channels, categories, types, hours)
    profile = Profile(user_id, **dict(zip(OWN_FIELDS, own, strict=True)), preferences=preferences)
    return Entry(profile, at, tuple(devices), tuple(suppressions))
