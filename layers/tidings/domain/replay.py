"""What replaying or dismissing does to a dead letter."""

from dataclasses import dataclass, replace
from datetime import datetime

from tidings.domain.consent import EXPIRED
from tidings.domain.notification import Delivery, DeliveryState, Event, Notification
from tidings.domain.statuses import DEAD_LETTER_REASONS, Reason, Status


@dataclass(frozen=True)
class Selection:
    channel: str | None = None
    type: str | None = None
    notification_id: str | None = None
    campaign_id: str | None = None

    def of(self, record: Notification) -> list[Delivery]:
        if self.type not in (None, record.type) or self.notification_id not in (None, record.id):
            return []
        if self.campaign_id not in (None, record.part and record.part.campaign_id):
            return []
        asked = [delivery for delivery in record.deliveries if self.channel in (None, delivery.channel)]
        return [d for d in asked if d.is_dead_letter or (self.campaign_id and _was_refused(d))]


def _was_refused(delivery: Delivery) -> bool:
    """A provider that turns a whole campaign down does it one message at a time."""
    unsent = delivery.status is Status.FAILED and not (delivery.sent_at or delivery.dismissed)
    return unsent and delivery.state.reason is Reason.REJECTED


def died_at(record: Notification, delivery: Delivery) -> datetime:
    events = (e for e in reversed(record.history) if e.channel == delivery.channel and not e.signal)
    return next((event.at for event in events), record.created_at)


def replayed(record: Notification, delivery: Delivery, now: datetime) -> Notification:
    """Due now, with the type's attempts again. A device that has an answer of its own keeps it."""
    again = {*DEAD_LETTER_REASONS, delivery.state.reason}
    if now >= record.expires_at:
        delivery = replace(delivery, state=EXPIRED)
    else:
        delivery = replace(
            delivery,
            state=DeliveryState(Status.ACCEPTED, detail="replayed"),
            due_at=now,
            uncounted=delivery.attempts,
            recoveries=0,
            devices={key: s for key, s in delivery.devices.items() if s.reason not in again},
        )
    return record.with_delivery(delivery).with_event(Event(now, delivery.channel, delivery.state))


def dismissed(record: Notification, delivery: Delivery) -> Notification:
    return record.with_delivery(replace(delivery, dismissed=True))
