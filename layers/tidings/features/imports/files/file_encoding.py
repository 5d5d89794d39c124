"""Choosing the one encoding in which all of a file is read.

The sender's encoding wins, and then a byte-order mark. Without either, chardet is shown the first line
that is not plain ASCII, which may be gigabytes into the file. The lines after it have no say, so one
damaged row further down does not turn a UTF-8 file into Windows-1252.
"""

import codecs
import re

from tidings.features.imports.files.encodings import UTF_8, Encoding, Unreadable, encoding_of
from tidings.features.imports.files.lines import WINDOW, File

_NOT_PLAIN_ASCII = re.compile(rb"[^\x01-\x7f]")  # UTF-16 may differ from ASCII only by its NUL bytes
_LINE_END = re.compile(rb"[\r\n]")
_CONTEXT = 4096  # the most bytes of the sample on each side of the first byte that is not ASCII
_SHORTEST_SAMPLE = 12  # chardet needs a few characters to recognise UTF-16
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
    if given := named or _marked(_read(file, 0, 8)):
        return _checked_against_start(file, given)
    window = _read(file, offset, offset + WINDOW)
    if found := _NOT_PLAIN_ASCII.search(window):
        return _checked_against_start(file, encoding_of(_sample_around(file, offset + found.start())))
    return None if offset + WINDOW < file.size else _checked_against_start(file, UTF_8)


def _sample_around(file: File, offset: int) -> bytes:
    """The text before `offset`, and the rest of its line."""
    start = max(offset - _CONTEXT, 0)
    data = _read(file, start, offset + _CONTEXT)
    line_end = _LINE_END.search(data, max(offset - start, _SHORTEST_SAMPLE))
    return data[: line_end.end()] if line_end else data


def _checked_against_start(file: File, encoding: Encoding) -> Encoding:
    """Also takes UTF-16's byte order from the first character, which a read further on could not see."""
    start = _read(file, 0, 8)
    for signature, what in _REFUSED_STARTS.items():
        if start.startswith(signature):
            raise Unreadable(f"the file is {what}")
    marked = _marked(start)
    if encoding.name == "utf-16":
        encoding = Encoding("utf-16-be" if start.startswith((codecs.BOM_UTF16_BE, b"\0")) else "utf-16-le")
    if marked and marked != encoding:
        fix = f"name that, not {encoding.name}"
        raise Unreadable(f"the file has the byte-order mark of {marked.name}, so {fix}")
    return encoding


def _marked(start: bytes) -> Encoding | None:
    return next((Encoding(name) for mark, name in _MARKS.items() if start.startswith(mark)), None)


def _read(file: File, start: int, stop: int) -> bytes:
    return file.read(start, min(stop, file.size)) if file.size else b""
