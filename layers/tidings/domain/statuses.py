"""The one state machine of a delivery, and the reasons that explain where it stands."""

from collections.abc import Iterable
from enum import StrEnum


class Status(StrEnum):
    """In the order in which deliveries sum up their notification."""

    SENT = "sent"
    SENDING = "sending"
    RETRYING = "retrying"
    ACCEPTED = "accepted"
    FAILED = "failed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    SUPPRESSED = "suppressed"


class Reason(StrEnum):
    OPTED_OUT = "opted_out"
    NO_ADDRESS = "no_address"
    NO_PROVIDER = "no_provider"
    DEADLINE_PASSED = "deadline_passed"
    NOT_ENQUEUED = "not_enqueued"
    PROVIDER_UNAVAILABLE = "provider_unavailable"
    THROTTLED = "throttled"
    MISCONFIGURED = "misconfigured"
    REJECTED = "rejected"
    DEAD_ADDRESS = "dead_address"
    RENDER_FAILED = "render_failed"
    RETRIES_EXHAUSTED = "retries_exhausted"
    OUTCOME_UNKNOWN = "outcome_unknown"
    CRASHED = "crashed"


WAITING = frozenset({Status.ACCEPTED, Status.RETRYING})
_UNSENT = frozenset({Status.FAILED, Status.EXPIRED, Status.SUPPRESSED})

TRANSITIONS: dict[Status, frozenset[Status]] = {
    Status.ACCEPTED: _UNSENT | {Status.SENDING, Status.CANCELLED},
    # A push that reached one device ends as sent when it stops waiting for the others.
    Status.RETRYING: _UNSENT | {Status.SENDING, Status.SENT},
    # Back to accepted: the worker gave up its claim before it called the provider.
    Status.SENDING: _UNSENT | WAITING | {Status.SENT},
}

DEAD_LETTER_REASONS = frozenset({Reason.RETRIES_EXHAUSTED, Reason.CRASHED})


def is_final(status: Status) -> bool:
    return status not in TRANSITIONS


def summary(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(Status).index)
