"""Positions: texts that sort by time, for the keys of whatever is listed in the order it happened."""

from datetime import UTC, datetime


def position(at: datetime, sequence: str) -> str:
    """The time in milliseconds, then `sequence` to order what shares a millisecond."""
    return f"{round(at.timestamp() * 1000):014d}{sequence}"


def time_of(position: str) -> datetime:
    return datetime.fromtimestamp(int(position[:14]) / 1000, UTC)
