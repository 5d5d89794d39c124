"""What the tick does with a record: release what is parked, and replace what was lost."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from tidings.domain.attempts import end_delivery
from tidings.domain.due import LOOKAHEAD, is_parked, overdue_from
from tidings.domain.notification import EXPIRED, Delivery, DeliveryState, Notification
from tidings.domain.statuses import Reason, Status

MAX_RECOVERIES = 5
# A lane that passes no marker for this long is not trusted to hold the message any more.
CEILING = timedelta(hours=6)

# For each deployed channel, the time up to which its lane has caught up; None if never measured.
Progress = Mapping[str, datetime | None]
# Given a gate: when this delivery may leave it, or None if it must stay.
Admit = Callable[[str], datetime | None]


def presumed_lost(channel: str, since: datetime, progress: Progress, now: datetime) -> bool:
    """True if a message that has been overdue since then is lost, and not merely in a backlog.

    It is lost once a marker that was sent after that time has come through its lane.
    """
    return channel not in progress or _passed(channel, since, progress) or now - since >= CEILING


def release_and_recover(
    record: Notification, progress: Progress, ticket: str, now: datetime, admit: Admit
) -> tuple[Notification, set[str]]:
    """The record with `ticket` on each delivery to enqueue, and the channels whose lane needs a marker."""
    need_marker: set[str] = set()
    for delivery in record.deliveries:
        since = overdue_from(delivery)
        if delivery.due_at is None or delivery.status is Status.BUFFERED:
            continue
        due_at = max(delivery.due_at, now)
        if is_parked(delivery) and delivery.gate:
            admitted_at = now if now >= record.expires_at else admit(delivery.gate)
            if admitted_at is None:
                continue
            due_at = max(admitted_at, now)
        elif is_parked(delivery):
            if due_at > now + LOOKAHEAD:
                continue
        elif since is None or since > now:
            continue
        elif not presumed_lost(delivery.channel, since, progress, now):
            need_marker.add(delivery.channel)
            continue

        # A lane that is merely stalled is no evidence against the record.
        fruitless = since is not None and _passed(delivery.channel, since, progress)
        if end := _end(record, delivery, progress, fruitless, now):
            made = delivery.attempts + (delivery.status is Status.SENDING)  # its receipt may yet come
            record = end_delivery(record, replace(delivery, attempts=made), end, now)
        else:
            delivery = replace(delivery, recoveries=delivery.recoveries + fruitless, gate=None)
            record = record.with_delivery(replace(delivery, ticket=ticket, due_at=due_at))
    return record, need_marker


def _passed(channel: str, since: datetime, progress: Progress) -> bool:
    caught_up_to = progress.get(channel)
    return caught_up_to is not None and caught_up_to >= since


def _end(
    record: Notification, delivery: Delivery, progress: Progress, fruitless: bool, now: datetime
) -> DeliveryState | None:
    """How the delivery ends instead of being queued again, or None if it should be queued."""
    if delivery.channel not in progress:
        end = DeliveryState(Status.FAILED, Reason.NO_PROVIDER, "the channel is no longer deployed")
    elif now >= record.expires_at:
        end = EXPIRED
    elif fruitless and delivery.recoveries >= MAX_RECOVERIES:
        return DeliveryState(Status.FAILED, Reason.CRASHED, f"{MAX_RECOVERIES} recoveries led to no attempt")
    else:
        return None
    if delivery.status is Status.SENDING:
        return DeliveryState(Status.FAILED, Reason.OUTCOME_UNKNOWN, "the worker did not report back")
    return end
