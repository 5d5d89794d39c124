"""A lane is one channel at one priority. Its queue carries ids, never content."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

INBOX = "inbox"  # the channel that every deployment has, and its provider


class Priority(StrEnum):
    URGENT = "urgent"
    NORMAL = "normal"
    BULK = "bulk"


@dataclass(frozen=True)
class Lane:
    channel: str
    priority: Priority

    @property
    def name(self) -> str:
        return f"{self.channel}-{self.priority}"

    @property
    def dead_letter_name(self) -> str:
        return f"{self.name}-dead"


@dataclass(frozen=True)
class Job:
    """A queue message that asks a lane to work on one delivery.

    Any job may claim a delivery that is due. If it cannot, it is kept only if its ticket is the one on the
    record. So surplus messages die out, yet one that was merely slow keeps its place in the queue.
    """

    lane: Lane
    notification_id: str
    ticket: str
    not_before: datetime | None = None


@dataclass(frozen=True)
class Marker:
    """Sent through a lane by the tick. Its arrival shows that the lane has caught up to `sent_at`."""

    lane: Lane
    sent_at: datetime
