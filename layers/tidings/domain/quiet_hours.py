"""The hours in which a user is not to be disturbed, on their own wall clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

_DAY = timedelta(days=1)
_LONGEST_SEARCH = timedelta(days=3)


@dataclass(frozen=True)
class Hours:
    """From `start` up to `end`, past midnight if `end` is the earlier."""

    start: time
    end: time

    def outside(self) -> "Hours":
        return Hours(self.end, self.start)

    def left_at(self, wall: datetime) -> timedelta | None:
        """How long these hours still last at this wall-clock time. None if it is outside them."""
        start, end = (datetime.combine(wall.date(), each, wall.tzinfo) for each in (self.start, self.end))
        return (end - wall) % _DAY if (wall - start) % _DAY < (end - start) % _DAY else None


def next_allowed(now: datetime, closed: Sequence[Hours], zone: ZoneInfo) -> datetime | None:
    """The first instant at or after `now` that is outside all of these hours; None if they fill the day."""
    at = now.astimezone(UTC)
    while at - now < _LONGEST_SEARCH:
        left = max(filter(None, (hours.left_at(at.astimezone(zone)) for hours in closed)), default=None)
        if left is None:
            return at
        # A change of the clocks on the way can jump out of the hours, forwards or backwards.
        at = _change_of_offset(at, at + left, zone) or at + left
    return None


def instant_of(local: datetime, zone: ZoneInfo) -> datetime:
    """The instant of a local time.

    A time that the clocks skip moves forward by the gap. One that they repeat means the first.
    """
    return local.replace(tzinfo=zone, fold=0).astimezone(UTC)


def start_of_day(now: datetime, zone: ZoneInfo) -> datetime:
    return instant_of(datetime.combine(now.astimezone(zone).date(), time()), zone)


def _change_of_offset(start: datetime, end: datetime, zone: ZoneInfo) -> datetime | None:
    def offset(seconds: int) -> timedelta | None:
        return datetime.fromtimestamp(seconds, zone).utcoffset()

    low, high = int(start.timestamp()), int(end.timestamp())
    if offset(low) == offset(high):
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offset(middle) == offset(low) else (low, middle)
    return datetime.fromtimestamp(high, UTC)
