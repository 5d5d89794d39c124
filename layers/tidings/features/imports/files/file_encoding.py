"""Choosing the one encoding in which all of a file is read.

The sender's encoding wins. Without one, chardet is shown the first line that has a byte beyond ASCII, which
may be gigabytes into the file. The lines after it have no say, so one damaged row further down does not
turn a UTF-8 file into Windows-1252.
"""

import codecs
import re

from tidings.features.imports.files.encodings import Encoding, Unreadable, encoding_of
from tidings.features.imports.files.lines import WINDOW, File

_CONTEXT = 4096  # the most bytes of the sample on each side of the first byte beyond ASCII
_REFUSED_STARTS = {
    b"PK\x03\x04": "a workbook or a ZIP archive; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"%PDF-": "a PDF; export the rows as CSV",
    codecs.BOM_UTF32_LE: "in UTF-32; save it as UTF-8",
    codecs.BOM_UTF32_BE: "in UTF-32; save it as UTF-8",
}
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def choose_encoding(file: File, named: Encoding | None = None) -> Encoding:
    """The encoding to read the file in. Raises Unreadable if it is not text, or contradicts `named`."""
    offset = 0
    while (encoding := choose_from_window(file, named, offset)) is None:
        offset += WINDOW
    return encoding


def choose_from_window(file: File, named: Encoding | None, offset: int) -> Encoding | None:
    """One step of `choose_encoding`. None means that the window at `offset` is ASCII: try the next one."""
    if named:
        return _checked_against_start(file, named)
    window = _read(file, offset, offset + WINDOW)
    if not window.isascii() and (found := re.search(rb"[\x80-\xff]", window)):
        sample = _sample_around(file, offset + found.start())
    elif offset + WINDOW < file.size:
        return None
    else:
        sample = _read(file, 0, _CONTEXT)  # UTF-16 may have no byte beyond ASCII either
    return _checked_against_start(file, encoding_of(sample))


def _sample_around(file: File, offset: int) -> bytes:
    """The text before `offset`, and the rest of its line."""
    start = max(offset - _CONTEXT, 0) // 2 * 2  # even, or UTF-16 would show the other byte order
    data = _read(file, start, start + 2 * _CONTEXT)
    if b"\0" in data:  # cutting at a line feed's byte could split a character of UTF-16
        return data
    return data[: offset - start] + data[offset - start :].splitlines(keepends=True)[0]


def _checked_against_start(file: File, encoding: Encoding) -> Encoding:
    """Also gives UTF-16 its byte order, which a read from the middle of the file could not see."""
    start = _read(file, 0, 8)
    for signature, what in _REFUSED_STARTS.items():
        if start.startswith(signature):
            raise Unreadable(f"the file is {what}")
    marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    if encoding.name == "utf-16":
        encoding = Encoding("utf-16-be" if marked == "utf-16-be" else "utf-16-le")
    if marked not in (None, encoding.name):
        raise Unreadable(f"the file has the byte-order mark of {marked}, so name that, not {encoding.name}")
    return encoding


def _read(file: File, start: int, stop: int) -> bytes:
    return file.read(start, min(stop, file.size)) if file.size else b""
