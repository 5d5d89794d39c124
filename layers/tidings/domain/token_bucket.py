"""A token bucket with a share kept for urgent work, and a line for those who find it empty."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tidings.domain.lanes import Priority

KEPT_FROM_BULK = 0.2
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Bucket:
    tokens: float
    at: datetime
    lines: Mapping[str, datetime] = field(default_factory=dict)  # by priority: when its next place is


@dataclass(frozen=True)
class Rate:
    per_second: float
    shared: bool = True  # between priorities
    # How long an instance may keep tokens. Longer saves writes, and lets what is kept add up to a burst.
    lease: timedelta = timedelta(seconds=1)
    largest_block: int = 1000

    @property
    def capacity(self) -> float:
        return max(self.per_second, self._kept + 1)

    @property
    def _kept(self) -> int:
        return max(1, math.floor(self.per_second * KEPT_FROM_BULK)) if self.shared else 0

    def pace(self, priority: Priority) -> float:
        """What this priority can count on in a second, when its sends wake on whole seconds."""
        return min(self.per_second, math.floor(self.capacity - self.floor(priority) + _ROUNDING))

    def floor(self, priority: Priority) -> float:
        """The tokens that this priority must leave in the bucket."""
        if priority is Priority.NORMAL:
            return max(self._kept // 2, self.capacity - max(self.per_second, 1))
        return self._kept if priority is Priority.BULK else 0


def draw(
    bucket: Bucket | None, rate: Rate, priority: Priority, wanted: int, now: datetime
) -> tuple[Bucket, int]:
    """Up to `wanted` tokens, and the bucket without them."""
    bucket = bucket or Bucket(rate.capacity, now)
    at = max(now, bucket.at)  # another function's clock may be ahead
    level = min(rate.capacity, bucket.tokens + (at - bucket.at).total_seconds() * rate.per_second)
    granted = max(0, min(wanted, math.floor(level - rate.floor(priority) + _ROUNDING)))
    return Bucket(level - granted, at, bucket.lines), granted


def next_token_at(bucket: Bucket, rate: Rate, priority: Priority) -> datetime:
    missing = rate.floor(priority) + 1 - bucket.tokens
    return bucket.at + timedelta(seconds=max(1, math.ceil(missing / rate.per_second - _ROUNDING)))


def line_up(bucket: Bucket, rate: Rate, priority: Priority, count: int) -> tuple[Bucket, list[datetime]]:
    """When each of `count` latecomers should ask again, so that a backlog waits once and not in circles.

    A place is no token: after an outage they would all be spent at once.
    """
    pace = rate.pace(priority)
    first = max(next_token_at(bucket, rate, priority), bucket.lines.get(priority, bucket.at))
    offsets = [(first - bucket.at).total_seconds() + n / pace for n in range(count + 1)]
    # Queues count in whole seconds. The stored end of the line loses up to a millisecond each time.
    places = [bucket.at + timedelta(seconds=math.floor(offset + 0.02)) for offset in offsets[:-1]]
    lines = {**bucket.lines, priority.value: bucket.at + timedelta(seconds=offsets[-1])}
    return Bucket(bucket.tokens, bucket.at, lines), places
