"""Importing an audience's file: its rows into segments, then each partition of those into a part.

Each piece of work writes one object and then stores its progress, so a run that dies repeats one piece.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from tidings import clock
from tidings.domain.audiences import MAX_ERRORS, MAX_ROWS, Audience, AudienceStatus, BadRow, Format, Part
from tidings.features.imports.files import dedupe as segments
from tidings.features.imports.files import pages
from tidings.features.imports.files.audience_rows import CsvRecords, IdRecords, Records
from tidings.features.imports.files.encodings import Encoding, Unreadable
from tidings.features.imports.files.file_encoding import choose_from_window
from tidings.features.imports.files.lines import WINDOW, File, Position
from tidings.log import logger
from tidings.parallel import in_parallel
from tidings.pipeline.tasks import Run
from tidings.store import audiences as store
from tidings.store.objects import Replaced

_ROWS_BETWEEN_LOOKS = 500
LONGEST_IMPORT = timedelta(days=6)  # the bucket keeps uploads and segments for seven
TOO_SLOW = "the import did not end within six days; the task function's logs may say why"
_SHORTEST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=2), timedelta(minutes=5)
_READING_PERCENT = 80
# The tasks of one invocation share its memory and its processor, so their imports take turns.
_TURN = threading.Lock()


@dataclass
class _Progress:
    """A task's state, so every field is as JSON holds it."""

    etag: str | None = None
    size: int = 0
    position: tuple[int, int] | None = None
    is_read: bool = False
    valid: int = 0
    invalid: int = 0
    errors: list[tuple[int, str]] = field(default_factory=list)
    columns: Sequence[str] = ()
    own_columns: Sequence[str] = ()
    segments: int = 0  # those that are finished
    weight: int = 0  # theirs
    is_open: bool = False  # the next segment is stored too, and has room
    parts: list[tuple[int, int, int]] = field(default_factory=list)
    encoding: str | None = None  # chosen once, so that every run reads the file alike
    ascii_bytes: int = 0  # how far the search for a line that shows the encoding has come


class Import:
    """An import of users reads its file with this too, and differs in where records come from and go."""

    noun = "audience"

    def __init__(self, run: Run, audience: Audience) -> None:
        self._run = run
        self._objects = run.deployment.objects
        self._audience = audience
        self._done = _Progress(**run.task.state)

    def advance(self) -> datetime | None:
        """Wait for the file, and read it. Gives the time to go on, or None once that is over."""
        audience = self._audience
        if not (audience.is_final or self.find_file()):
            now = clock.now()
            if audience.upload_by and now < audience.upload_by:
                pause = min(max((now - audience.created_at) / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                return min(now + pause, audience.upload_by)
            self.fail(f"no file was uploaded before the URL expired; make a new {self.noun}")
        return None if self.carry_on() else clock.now()

    def find_file(self) -> bool:
        if self._done.etag is None and (found := self._objects.find(store.upload_key(self._audience))):
            self._done.etag, self._done.size = found.etag, found.size
            self._change(lambda audience: replace(audience, status=AudienceStatus.IMPORTING))
        return self._done.etag is not None

    def carry_on(self) -> bool:
        """False if the time ran out first."""
        while not (self._audience.is_final or self._audience.parts):
            with _TURN:
                if not self._run.has_time():
                    return False
                try:
                    self._do_a_piece()
                except Unreadable as error:
                    self.fail(str(error))
                except Replaced:
                    self.fail(f"another file was uploaded during the import; make a new {self.noun} for it")
        scratch = [store.segment_key(self._audience, number) for number in range(self._done.segments + 1)]
        self._objects.discard([store.upload_key(self._audience), *scratch])
        return True

    def fail(self, reason: str) -> None:
        self._change(lambda old: replace(self._counted(old), status=AudienceStatus.FAILED, reason=reason))
        logger.info(f"{self.noun} failed", extra={f"{self.noun}_id": self._audience.id})

    def _do_a_piece(self) -> None:
        done, partitions = self._done, segments.partitions(self._done.weight)
        if done.is_read and len(done.parts) == len(partitions):
            return self._change(self._ready)
        if clock.now() > self._audience.created_at + LONGEST_IMPORT:
            raise Unreadable(TOO_SLOW)
        if not done.is_read:
            if self._choose_encoding():
                self._fill_segment()
        elif done.valid:
            self._write_part(partitions[len(done.parts)])
        elif done.invalid:
            raise Unreadable("no row is valid; the errors say why")
        else:
            raise Unreadable("the file has a header but no rows")
        self._run.remember(asdict(done))
        return self._change(self._counted)

    def _choose_encoding(self) -> bool:
        """Returns False if the time ran out first. A list of ids was written by us, and needs no choice."""
        done, audience = self._done, self._audience
        named = Encoding(audience.named_encoding) if audience.named_encoding else None
        while done.encoding is None and audience.format is not Format.IDS:
            if chosen := choose_from_window(self._file(), named, done.ascii_bytes):
                done.encoding = chosen.name
            else:
                done.ascii_bytes += WINDOW
                if not self._run.has_time():
                    return False
        return True

    def _fill_segment(self) -> None:
        done, records, held = self._done, self._records(), segments.Distinct()
        # Going on with the last run's segment keeps their number down, however slow the rows are. It may
        # hold rows from past the stored position; those are then dropped as they come again.
        if done.is_open:
            held.add_lines(self._lines_in(done.segments, segments.EVERY_BUCKET))
        for count, record in enumerate(records, 1):
            if isinstance(record, BadRow):
                done.invalid += 1
                if len(done.errors) < MAX_ERRORS:
                    done.errors.append((record.row, record.detail))
            elif record:
                done.valid += 1
                held.add(record)
            if done.valid + done.invalid > MAX_ROWS:
                raise Unreadable(f"the file has more than {MAX_ROWS:,} rows; split it")
            if held.is_full or (count % _ROWS_BETWEEN_LOOKS == 0 and not self._run.has_time()):
                break
        else:
            done.is_read = True
        self._objects.write(store.segment_key(self._audience, done.segments), held.as_segment())
        done.position, done.columns = astuple(records.position), records.columns
        done.own_columns = records.own_columns
        done.is_open = not (done.is_read or held.is_full)
        if not done.is_open:
            done.segments, done.weight = done.segments + 1, done.weight + held.weight

    def _write_part(self, buckets: range) -> None:
        part, data = pages.paged(self._arranged(self._merged(buckets)))
        self._objects.write(self._part_key(len(self._done.parts)), data)
        self._done.parts.append(astuple(part))

    def _merged(self, buckets: range) -> list[bytes]:
        held = segments.Distinct()
        pieces = in_parallel(lambda number: self._lines_in(number, buckets), range(self._done.segments))
        while pieces:  # in the file's order, so that the first row wins, and each freed once it is taken in
            held.add_lines(pieces.pop(0))
        return held.in_order()

    def _store(self, change: store.Change) -> Audience | None:
        return store.change(self._audience.id, change)

    def _part_key(self, number: int) -> str:
        return store.part_key(self._audience, number)

    def _arranged(self, records: list[bytes]) -> list[bytes]:
        return records

    def _file(self) -> File:
        done = self._done
        return File(done.size, partial(self._objects.read, store.upload_key(self._audience), etag=done.etag))

    def _records(self) -> Records:
        done = self._done
        start = Position(*done.position) if done.position else None
        return self._records_in(self._file(), start, Encoding(done.encoding) if done.encoding else None)

    def _records_in(self, file: File, start: Position | None, encoding: Encoding | None) -> Records:
        audience = self._audience
        if audience.format is Format.IDS:
            return IdRecords(file, start)
        return CsvRecords(file, start, audience.phone_region, encoding)

    def _lines_in(self, segment: int, buckets: range) -> bytes:
        return segments.lines_in(
            partial(self._objects.read, store.segment_key(self._audience, segment)), buckets
        )

    def _counted(self, audience: Audience) -> Audience:
        done = self._done
        read = done.position[0] / done.size if done.position else 0
        merged = len(done.parts) / len(segments.partitions(done.weight))
        return replace(
            audience,
            percent=int(read * _READING_PERCENT + merged * (99 - _READING_PERCENT)),
            invalid=done.invalid,
            errors=tuple(BadRow(*error) for error in done.errors),
            columns=tuple(done.columns),
            own_columns=tuple(done.own_columns),
            encoding=done.encoding,
        )

    def _ready(self, audience: Audience) -> Audience:
        parts = tuple(Part(*part) for part in self._done.parts)
        size = sum(part.rows for part in parts)
        return replace(
            self._counted(audience),
            status=AudienceStatus.READY,
            percent=100,
            size=size,
            duplicates=self._done.valid - size,
            parts=parts,
        )

    def _change(self, change: Callable[[Audience], Audience]) -> None:
        stored = self._store(lambda old: change(old) if old and not old.is_final else old)
        self._audience = stored or change(self._audience)
