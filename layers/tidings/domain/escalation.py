"""Escalation: each step is a delivery on the record, whose time follows from the one before it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from tidings.domain import apply_receipts
from tidings.domain.attempts import end_delivery
from tidings.domain.lanes import INBOX
from tidings.domain.notification import Delivery, DeliveryState, Notification, Step
from tidings.domain.receipts import Signal
from tidings.domain.statuses import Reason, Status

# Ends that are about the whole notification, so that another channel is no answer to them.
_ENDS_THE_CHAIN = frozenset(
    {
        Reason.DEADLINE_PASSED,
        Reason.NOT_ENQUEUED,
        Reason.QUIET_HOURS,
        Reason.LIMIT_REACHED,
        Reason.USER_ERASED,
    }
)


def time_escalations(record: Notification, now: datetime) -> Notification:
    """The record with each step timed, or ended, as the deliveries before it now stand."""
    before = [delivery for delivery in record.deliveries if delivery.step is None]
    for delivery in record.deliveries:
        if delivery.step is None:
            continue
        step = delivery.step
        if _is_needed_after_all(record, delivery, step) and now < record.expires_at:
            delivery = replace(delivery, state=DeliveryState(Status.SCHEDULED))
            record = record.with_delivery(delivery)
        if not delivery.is_final and delivery.status is not Status.SENDING:
            record = _stepped(record, delivery, step, before, now)
        stepped = record.delivery(delivery.channel) or delivery
        if stepped.state.reason is not Reason.NOT_NEEDED:
            before = [stepped]
    return record


def _stepped(
    record: Notification, delivery: Delivery, step: Step, before: Sequence[Delivery], now: datetime
) -> Notification:
    if where := _satisfied_on(record, step):
        end = DeliveryState(Status.SUPPRESSED, Reason.NOT_NEEDED, f"{step.unless} on {where}")
        return end_delivery(record, delivery, end, now)
    if delivery.state != DeliveryState(Status.SCHEDULED):  # its time has come already
        return record

    due_at: datetime | None = None
    if sent := [d.sent_at for d in before if d.sent_at and not _ended_unsent(d)]:
        due_at = min(sent) + step.after
    elif all(d.is_final for d in before):
        if stop := next((d.state for d in before if d.state.reason in _ENDS_THE_CHAIN), None):
            return end_delivery(record, delivery, stop, now)
        due_at = min(delivery.due_at or now, now)
    elif any(map(_is_in_trouble, before)):
        # An outage must not keep the step waiting for a send that may never come.
        due_at = delivery.due_at or now + step.after
    if due_at is None or (due_at := min(due_at, record.expires_at)) == delivery.due_at:
        return record
    if delivery.due_at and max(due_at, delivery.due_at) <= now:
        return record
    return record.with_delivery(replace(delivery, due_at=due_at, ticket=None))


def _is_needed_after_all(record: Notification, delivery: Delivery, step: Step) -> bool:
    """A hard bounce can follow a delivery."""
    waived = delivery.state.reason is Reason.NOT_NEEDED and not (record.cancelled or record.is_stub)
    return waived and _satisfied_on(record, step) is None


def _is_in_trouble(delivery: Delivery) -> bool:
    waits = delivery.status in (Status.ACCEPTED, Status.RETRYING)
    return waits and delivery.state.reason not in (None, Reason.PAUSED)


def _ended_unsent(delivery: Delivery) -> bool:
    return delivery.is_final and delivery.status not in (Status.SENT, Status.DELIVERED)


def _satisfied_on(record: Notification, step: Step) -> str | None:
    for delivery in record.deliveries:
        signals = {heard.signal for heard in delivery.receipts}
        arrived = Signal.DELIVERED in signals and Signal.BOUNCED not in signals and delivery.channel != INBOX
        if signals & apply_receipts.SEEN or (step.unless is Signal.DELIVERED and arrived):
            return delivery.channel
    return None
