"""Noticing a sender that suddenly sends far more than it ever has."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

JUMP = 10
LEAST_TO_ALERT = 200  # a minute
_HALF_LIFE = timedelta(days=7)  # so that a daily or weekly peak counts as normal
_BETWEEN_ALERTS = timedelta(hours=1)


@dataclass(frozen=True)
class Volume:
    minute: datetime
    count: int = 0
    normal: float = 0  # its busiest minute, slowly forgotten
    alerted_at: datetime | None = None


def minute_of(now: datetime) -> datetime:
    return now.replace(second=0, microsecond=0)


def counted(volume: Volume | None, more: int, now: datetime) -> Volume:
    """The volume with `more` added. Its `alerted_at` is `now` if that makes a jump."""
    volume = volume or Volume(minute_of(now))
    calm = volume.alerted_at is None or now - volume.alerted_at >= _BETWEEN_ALERTS
    if minute_of(now) > volume.minute:
        # A flood must not become the normal that hides the next one.
        flooded = volume.alerted_at is not None and volume.minute < volume.alerted_at + _BETWEEN_ALERTS
        busiest = volume.normal if flooded else max(volume.normal, volume.count)
        volume = Volume(
            minute_of(now), 0, busiest * 0.5 ** ((now - volume.minute) / _HALF_LIFE), volume.alerted_at
        )
    volume = replace(volume, count=volume.count + more)
    if not calm or volume.count < max(LEAST_TO_ALERT, JUMP * volume.normal):
        return volume
    # Each alert doubles the bar, so that real growth stops alerting within hours.
    return replace(volume, alerted_at=now, normal=2 * max(volume.normal, LEAST_TO_ALERT / JUMP))
