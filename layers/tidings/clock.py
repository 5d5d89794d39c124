"""The current time, and conversions to and from the whole milliseconds in which times are stored."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> datetime:
    return from_millis(to_millis(datetime.now(UTC)))


def to_millis(time: datetime) -> int:
    return (time - _EPOCH) // _MILLISECOND


def from_millis(millis: float) -> datetime:
    return _EPOCH + int(millis) * _MILLISECOND
