"""Groups and digests. Members wait as `buffered`, and one notification, the carrier, takes their place."""

import hashlib
from dataclasses import replace
from datetime import datetime, timedelta

from tidings.domain.attempts import end_delivery
from tidings.domain.lanes import Priority
from tidings.domain.notification import Delivery, DeliveryState, Event, Notification
from tidings.domain.statuses import Reason, Status
from tidings.domain.tasks import Task

GROUP, DIGEST = "group", "digest"
# A member that is still buffered this long after its time wakes its task again.
FALLBACK = timedelta(minutes=1)
# For a digest's item that did not come at the last moment: its digest may be one of millions.
LONG_FALLBACK = timedelta(hours=1)
_AGAIN = timedelta(days=1)


def task_of(user_id: str, bundle: str) -> Task:
    """`bundle` is `group:KEY` or `digest:CHANNEL`."""
    kind, _, key = bundle.partition(":")
    name = hashlib.sha256(f"{user_id} {bundle}".encode()).hexdigest()[:32]
    priority = Priority.NORMAL if kind == GROUP else Priority.BULK
    return Task(f"{kind}-{name}", kind, {"user_id": user_id, "key": key}, priority)


def overdue(record: Notification, now: datetime) -> list[Delivery]:
    return [d for d in record.deliveries if d.status is Status.BUFFERED and d.due_at and d.due_at <= now]


def kept_waiting(record: Notification, delivery: Delivery, now: datetime) -> Notification:
    """For the tick, once it has woken the member's task."""
    if delivery.buffer is None or now >= delivery.buffer.until:
        return end_delivery(record, delivery, DeliveryState(Status.EXPIRED, Reason.DEADLINE_PASSED), now)
    return record.with_delivery(replace(delivery, due_at=min(now + _AGAIN, delivery.buffer.until)))


def ended_too_late(record: Notification, carrier: Notification) -> list[Delivery]:
    """The member's deliveries that expired or were cancelled after the carrier's check had let them go."""
    about = carrier.carried or {}
    if "left" not in about or all(item["id"] != record.id for item in about["items"]):
        return []
    return [
        d
        for d in record.deliveries
        if d.status in (Status.EXPIRED, Status.CANCELLED)
        and not d.carried_by
        and record.id not in about["left"].get(d.channel, ())
        and (d.buffer and d.buffer.bundle == about["bundle"])
        and (
            (went := carrier.delivery(d.channel)) and not went.carried_by
        )  # in a digest it had no such check
    ]


def carried(
    record: Notification, delivery: Delivery, carrier: Notification, end: DeliveryState, now: datetime
) -> Notification:
    """The member, ended as its carrier did. Replaying is for the carrier, so this is no dead letter."""
    went = carrier.delivery(delivery.channel)
    sent = end.status in (Status.SENT, Status.DELIVERED)
    state = DeliveryState(Status.SENT) if sent else end
    delivery = replace(delivery, state=state, carried_by=carrier.id, due_at=None, dismissed=True)
    if sent and went:
        delivery = replace(delivery, sent_at=went.sent_at, provider=went.provider)
    noted = replace(state, detail=f"in {carrier.id}")
    return record.with_delivery(delivery).with_event(Event(now, delivery.channel, noted))
