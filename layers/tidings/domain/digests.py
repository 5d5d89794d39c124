"""A digest's schedule, and how its items rank."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from tidings.domain.quiet_hours import instant_of

TYPE = "_digest"  # the type of every digest; no catalog can use this name
SENDER = "tidings"
BUFFERED_FOR = timedelta(days=30)
MOST_LOADED = 500  # how many of a digest's best members are read in order to be shown
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

Every = Literal["hourly", "daily", "weekly"]


@dataclass(frozen=True)
class Schedule:
    window: Every
    at: time  # for hourly, only its minute counts
    weekday: int  # from 0 for Monday; only for weekly
    zone: str | None  # None follows the user's
    since: datetime  # when its times last changed; no window that closed before then is sent
    asked: str = ""  # the position up to which the user last asked for it at once

    def zone_for(self, users_zone: str) -> ZoneInfo:
        return ZoneInfo(self.zone or users_zone)

    def next_time(self, after: datetime, zone: ZoneInfo) -> datetime:
        return next(at for at in self._times_around(after, zone) if at > after)

    def last_time(self, by: datetime, zone: ZoneInfo) -> datetime:
        return max(at for at in self._times_around(by, zone) if at <= by)

    def _times_around(self, instant: datetime, zone: ZoneInfo) -> Iterator[datetime]:
        """The schedule's times near this instant, on both sides of it, in order."""
        if self.window == "hourly":
            for hours in range(-2, 3):
                hour = instant.astimezone(UTC).replace(minute=0, second=0, microsecond=0) + timedelta(
                    hours=hours
                )
                yield hour + timedelta(minutes=(self.at.minute - hour.astimezone(zone).minute) % 60)
            return
        reach, today = 8 if self.window == "weekly" else 2, instant.astimezone(zone).date()
        for day in (today + timedelta(days=n) for n in range(-reach, reach + 1)):
            if self.window == "daily" or day.weekday() == self.weekday:
                yield instant_of(datetime.combine(day, self.at), zone)


def rank(weight: float, decay_per_hour: float, happened_at: datetime, as_of: datetime) -> float:
    """The logarithm of an item's score, which tells old items apart long after the score has become 0."""
    hours = max(0.0, (as_of - happened_at) / timedelta(hours=1))
    return (math.log(weight) if weight else -1e9) - decay_per_hour * hours
