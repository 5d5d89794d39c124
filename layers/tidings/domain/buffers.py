"""What the tick does with a delivery that waits in an owner's buffer for longer than expected."""

from dataclasses import replace
from datetime import datetime, timedelta

from tidings.domain.attempts import end_delivery
from tidings.domain.notification import EXPIRED, Delivery, Notification
from tidings.domain.statuses import Status

_WAKE_AGAIN_AFTER = timedelta(days=1)


def overdue(record: Notification, now: datetime) -> list[Delivery]:
    """The buffered deliveries that their owner should have sent by now."""
    return [d for d in record.deliveries if d.status is Status.BUFFERED and d.due_at and d.due_at <= now]


def keep_waiting(record: Notification, delivery: Delivery, now: datetime) -> Notification:
    """The record with a new due time for an overdue delivery, or with it expired if its time is up."""
    if delivery.buffer is None or now >= delivery.buffer.until:
        return end_delivery(record, delivery, EXPIRED, now)
    return record.with_delivery(replace(delivery, due_at=min(now + _WAKE_AGAIN_AFTER, delivery.buffer.until)))
