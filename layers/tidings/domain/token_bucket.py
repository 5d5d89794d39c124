"""A token bucket with a share kept for urgent work, and retry times for those who find it empty."""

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
    lines: Mapping[str, datetime] = field(default_factory=dict)  # by priority: the next free retry time


@dataclass(frozen=True)
class Rate:
    per_second: float
    shared: bool = True  # the priorities share it, so a part is kept from bulk
    # How long an instance may keep tokens that it has taken. Longer saves writes, but allows larger bursts.
    lease: timedelta = timedelta(seconds=1)
    largest_block: int = 1000

    @property
    def capacity(self) -> float:
        return max(self.per_second, self._kept + 1)

    @property
    def _kept(self) -> int:
        return max(1, math.floor(self.per_second * KEPT_FROM_BULK)) if self.shared else 0

    def pace(self, priority: Priority) -> float:
        """How many tokens a second this priority can count on, given that its sends wake on whole seconds."""
        return min(self.per_second, math.floor(self.capacity - self.floor(priority) + _ROUNDING))

    def floor(self, priority: Priority) -> float:
        """The tokens that this priority must leave in the bucket."""
        if priority is Priority.NORMAL:
            return max(self._kept // 2, self.capacity - max(self.per_second, 1))
        return self._kept if priority is Priority.BULK else 0


def draw(
    bucket: Bucket | None, rate: Rate, priority: Priority, wanted: int, now: datetime
) -> tuple[Bucket, int]:
    """Take up to `wanted` tokens. Returns the bucket without them, and how many they are."""
    bucket = bucket or Bucket(rate.capacity, now)
    at = max(now, bucket.at)  # another function's clock may be ahead
    level = min(rate.capacity, bucket.tokens + (at - bucket.at).total_seconds() * rate.per_second)
    granted = max(0, min(wanted, math.floor(level - rate.floor(priority) + _ROUNDING)))
    return Bucket(level - granted, at, bucket.lines), granted


def next_token_at(bucket: Bucket, rate: Rate, priority: Priority) -> datetime:
    missing = rate.floor(priority) + 1 - bucket.tokens
    return bucket.at + timedelta(seconds=max(1, math.ceil(missing / rate.per_second - _ROUNDING)))


def line_up(bucket: Bucket, rate: Rate, priority: Priority, count: int) -> tuple[Bucket, list[datetime]]:
    """A retry time for each of `count` callers who got no token, so that each of them waits only once.

    A retry time reserves no token: after an outage, reserved tokens would all be spent at once.
    """
    pace = rate.pace(priority)
    first = max(next_token_at(bucket, rate, priority), bucket.lines.get(priority, bucket.at))
    offsets = [(first - bucket.at).total_seconds() + n / pace for n in range(count + 1)]
    # Queues count in whole seconds. The stored end of the line loses up to a millisecond each time.
    places = [bucket.at + timedelta(seconds=math.floor(offset + 0.02)) for offset in offsets[:-1]]
    lines = {**bucket.lines, priority.value: bucket.at + timedelta(seconds=offsets[-1])}
    return Bucket(bucket.tokens, bucket.at, lines), places
