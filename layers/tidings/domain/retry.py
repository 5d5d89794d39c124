"""How long to wait between attempts."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

MAX_ATTEMPTS = 20
# SQS counts every receive, whatever came of it, so redrive must lie above the cap on attempts.
MAX_RECEIVES = MAX_ATTEMPTS + 5
_LONGEST_BACKOFF = timedelta(hours=1)


@dataclass(frozen=True)
class RetryRule:
    """A type's `retry` table."""

    attempts: int = 5
    base: timedelta = timedelta(seconds=1)


# Given the number of the attempt that failed (from 1): the wait before the next, or None to stop.
RetryPolicy = Callable[[int, RetryRule], timedelta | None]


def exponential_backoff(attempt: int, rule: RetryRule) -> timedelta:
    """`base`, doubled each time up to an hour, give or take a quarter."""
    nominal: timedelta = min(rule.base * 2 ** (attempt - 1), max(rule.base, _LONGEST_BACKOFF))
    return nominal * random.uniform(0.75, 1.25)


def wait_after(attempt: int, rule: RetryRule, policy: RetryPolicy) -> timedelta | None:
    """The policy's wait in whole seconds, as SQS counts them. None after the type's last attempt."""
    wait = policy(attempt, rule) if attempt < rule.attempts else None
    return None if wait is None else timedelta(seconds=max(1, round(wait.total_seconds())))


def pause_after_error(receives: int) -> timedelta:
    """The wait after a fault of our own, such as a throttled table. It spends no attempt."""
    return timedelta(seconds=min(2 ** (receives - 1), 180))


def pause_for_event(receives: int) -> timedelta:
    """The wait before an event, on its way in or out, is tried again."""
    seconds: int = min(5 * 4 ** min(receives - 1, 5), 3000)
    return timedelta(seconds=seconds)
