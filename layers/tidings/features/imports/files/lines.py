"""A file's lines, through a window that moves over it and knows its place in bytes."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tidings.features.imports.files.encodings import Encoding, Unreadable

WINDOW = 1024 * 1024


@dataclass(frozen=True)
class File:
    size: int
    read: Callable[[int, int], bytes]  # from an offset, up to but without another

    @classmethod
    def of(cls, data: bytes) -> "File":
        return cls(len(data), lambda start, stop: data[start:stop])


@dataclass(frozen=True)
class Position:
    """A boundary between two rows, from which reading can go on."""

    offset: int = 0
    row: int = 0  # the number of the row before it


class Lines:
    def __init__(self, file: File, encoding: Encoding, start: Position) -> None:
        self._file = file
        self._encoding = encoding
        self._row = start.row
        self._window_at = start.offset
        self._window = b""
        self._held: list[str] = []
        self._taken = 0
        self._holds_the_end = start.offset >= file.size

    @property
    def position(self) -> Position:
        if self._encoding.unit == 2:
            taken = "".join(self._held[: self._taken]).encode(*self._encoding.codec)
        else:  # not by encoding the text again: EUC-JP, for one, has several spellings of a character
            taken = b"".join(self._window.splitlines(keepends=True)[: self._taken])
        return Position(min(self._window_at + len(taken), self._file.size), self._row)

    def peek(self) -> str | None:
        """The next line with its ending, or None at the end of the file."""
        if self._taken == len(self._held):
            if self._holds_the_end:
                return None
            self._move()
            if not self._held:
                raise Unreadable(f"row {self._row + 1} does not end within 1 MB, so this is no file of rows")
        return self._held[self._taken]

    def ahead(self) -> Iterator[str]:
        """The lines from the next one on, without taking them: as many as one window holds."""
        count = 0
        while True:
            while self._taken + count < len(self._held):
                yield self._held[self._taken + count]
                count += 1
            if self._holds_the_end or not self._taken:
                return
            self._move()

    def take(self, count: int = 1) -> int:
        """Pass one row of this many lines, and give its number."""
        self._taken += count
        self._row += 1
        return self._row

    def _move(self) -> None:
        start = self.position.offset
        stop = min(start + WINDOW, self._file.size)
        data = self._window = self._file.read(start, stop)
        half = len(data) % self._encoding.unit
        text = data[: len(data) - half].decode(*self._encoding.codec) + "\ufffd" * half
        # Not str.splitlines, which also breaks at form feeds and Unicode's separators.
        self._held = io.StringIO(text, newline="").readlines()
        self._window_at, self._taken, self._holds_the_end = start, 0, stop == self._file.size
        if not self._holds_the_end and not self._held[-1].endswith("\n"):
            self._held.pop()  # cut short, perhaps between its CR and its LF
