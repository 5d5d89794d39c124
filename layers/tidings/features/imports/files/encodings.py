"""Which encoding a file is in, and whether a row's text came through whole.

A file's start cannot tell UTF-8 from Windows-1252: its first accent may be a million rows down. So both
are read as UTF-8 that keeps its stray bytes, and each row that has some is judged by itself.
"""

import codecs
import re
from enum import StrEnum

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a ZIP archive; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"%PDF-": "a PDF; export the rows as CSV",
    codecs.BOM_UTF32_LE: "in UTF-32; save it as UTF-8",
    codecs.BOM_UTF32_BE: "in UTF-32; save it as UTF-8",
}
_STRAY = re.compile("[\ud800-\udfff]")
_WELL_FORMED = re.compile("[^\x00-\x7f\ud800-\udfff]")
# What other code pages look like when they are read as Windows-1252.
_NOT_WESTERN = re.compile(
    r"[\xc0-\xff]{4}|\b[\xc0-\xd6\xd8-\xf6\xf8-\xff]{2,}\b"
    r"|[a-z][\xc0-\xd6\xd8-\xde\u0152\u0160\u0178\u017d]"
    r"|[A-Za-z][\u0192\u02c6\u02dc\u201a\u2020\u2021\u2030]|[\u0192\u02c6\u02dc]"
    r"|[A-Za-z][\xa1-\xa8\xaf\xb1\xb3\xb6\xb9\xbc-\xbf][a-z]"
)


class Unreadable(Exception):
    """The file as a whole cannot be imported. The text says why, and quotes none of it."""


class Encoding(StrEnum):
    UTF_8_OR_WINDOWS_1252 = "unmarked"
    UTF_8 = "utf-8"
    UTF_16_LE = "utf-16-le"
    UTF_16_BE = "utf-16-be"

    @property
    def codec(self) -> tuple[str, str]:
        """With the error handler under which text encodes back to the same bytes, as offsets need."""
        return (self.value, "surrogatepass") if self.unit == 2 else ("utf-8", "surrogateescape")

    @property
    def unit(self) -> int:
        return 2 if self in (Encoding.UTF_16_LE, Encoding.UTF_16_BE) else 1


def encoding_of(head: bytes) -> Encoding:
    for start, what in _NOT_TEXT.items():
        if head.startswith(start):
            raise Unreadable(f"the file is {what}")
    for mark, encoding in (
        (codecs.BOM_UTF8, Encoding.UTF_8),
        (codecs.BOM_UTF16_LE, Encoding.UTF_16_LE),
        (codecs.BOM_UTF16_BE, Encoding.UTF_16_BE),
    ):
        if head.startswith(mark):
            return encoding
    sample = head[:1024]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if abs(even - odd) * 8 > len(sample):
        return Encoding.UTF_16_LE if odd > even else Encoding.UTF_16_BE
    return Encoding.UTF_8_OR_WINDOWS_1252


def as_written(text: str, encoding: Encoding) -> str:
    """One row's text as its author saw it. ValueError if that cannot be known."""
    if "\ufffd" in text:
        raise ValueError("has a character that was lost in a change of encoding; save the source as UTF-8")
    if not _STRAY.search(text):
        return text
    if encoding is not Encoding.UTF_8_OR_WINDOWS_1252 or _WELL_FORMED.search(text):
        raise ValueError("has bytes that are not in the encoding of the rest; save the file as UTF-8")
    western = text.encode(*encoding.codec).decode("cp1252", errors="replace")
    if "\ufffd" in western or _NOT_WESTERN.search(western):
        raise ValueError("is neither UTF-8 nor, by its look, Windows-1252; save the file as UTF-8")
    return western
