"""How many notifications a person may get. Sends are kept by id, so none can be counted twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from tidings.domain.notification import DeliveryState
from tidings.domain.quiet_hours import start_of_day
from tidings.domain.statuses import Reason, Status

MOST = 1000
LONGEST = timedelta(hours=26)  # a day on which the clocks go back
_SPANS = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1)}

RecentSends = Mapping[str, tuple[str, datetime]]  # each notification's type and time, by its id


@dataclass(frozen=True)
class Limit:
    max: int
    per: Literal["minute", "hour", "day"]
    type: str | None = None  # None for a category's

    def covers(self, type_name: str, at: datetime, now: datetime, zone: ZoneInfo) -> bool:
        """True if a send of this type at `at` still counts now.

        A minute and an hour slide, so that no burst fits across their edge. A day is the user's own.
        """
        recent = at >= start_of_day(now, zone) if self.per == "day" else at > now - _SPANS[self.per]
        return recent and self.type in (None, type_name)


def reached(
    limits: Sequence[Limit], sends: RecentSends, notification_id: str, now: datetime, zone: ZoneInfo
) -> DeliveryState | None:
    """How the notification ends if the other sends have used up one of the limits; else None."""
    others = [entry for key, entry in sends.items() if key != notification_id]
    for limit in limits:
        if sum(limit.covers(*entry, now, zone) for entry in others) >= limit.max:
            whose = "type" if limit.type else "category"
            return DeliveryState(
                Status.SUPPRESSED, Reason.LIMIT_REACHED, f"{limit.max} per {limit.per} for the {whose}"
            )
    return None


def with_send(
    limits: Sequence[Limit], sends: RecentSends, notification_id: str, type_name: str, now: datetime
) -> RecentSends:
    """The sends with this one added, and without those that are too old for any limit."""
    span = max(_SPANS.get(limit.per, LONGEST) for limit in limits)
    # Other types of the category have limits of their own, which may be longer.
    kept = {
        key: (its_type, at)
        for key, (its_type, at) in sends.items()
        if at > now - (span if its_type == type_name else LONGEST)
    }
    return {**kept, notification_id: (type_name, now)}
