"""Ending a whole notification from outside: its sender cancels it, or its user is erased."""

from dataclasses import replace
from datetime import datetime

from tidings.domain.attempts import end_delivery
from tidings.domain.notification import DeliveryState, Event, Notification
from tidings.domain.statuses import Reason, Status
from tidings.domain.users import Addresses

CANCELLED = DeliveryState(Status.CANCELLED)
ERASED = DeliveryState(Status.SUPPRESSED, Reason.USER_ERASED)


def ended(record: Notification, now: datetime) -> Notification:
    """A delivery that a worker holds may be with the provider. It is ended if it comes back unsent."""
    end = ERASED if record.is_stub else CANCELLED if record.cancelled else None
    for delivery in record.deliveries if end else ():
        if end and not delivery.is_final and delivery.status is not Status.SENDING:
            record = end_delivery(record, delivery, end, now)
    return record


def stub(record: Notification, now: datetime) -> Notification:
    """What is left after an erasure: enough to know a repeated request, and nothing of the person."""
    deliveries = tuple(
        replace(
            d,
            state=replace(d.state, detail=None),
            provider_message_id=None,
            address_key=None,
            devices={},
            receipts=(),
            dismissed=True,
        )
        for d in record.deliveries
    )
    return replace(
        record,
        user_id="",
        generation=None,
        params={},
        secret_params={},
        to=Addresses(),
        language=None,
        name=None,
        activity=None,
        time_zone=None,
        send_at_local=None,
        carried=None,
        limit_keys=(),
        deliveries=deliveries,
        history=tuple(Event(now, d.channel, d.state) for d in deliveries if d.is_final),
        pending_dead_letters=(),
        pending_events=(),
        pending_wake=False,
    )
