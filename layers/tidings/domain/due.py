"""When the tick must next look at a record. Everything unfinished has such a time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from tidings.domain.lanes import Priority
from tidings.domain.notification import Delivery, Notification
from tidings.domain.statuses import WAITING, Status

# Ticks can be 119 s apart, so the tick hands this much of the future to the queues as delays.
LOOKAHEAD = timedelta(minutes=3)
# How long after its due time a delivery may still be on its way before it counts as overdue.
GRACE = timedelta(seconds=30)


@dataclass(frozen=True)
class Wakeup:
    """A record's one place in the due index. It is one of three kinds.

    A timer has work to do at `at`. A watch is for deliveries that should be on a queue: from `at` on, their
    message may be lost. Watches are kept apart, so that a backlog of millions never stands in front of a
    timer. A record behind a gate, such as an open breaker, costs nothing until that opens or until `at`,
    its deadline.
    """

    at: datetime
    watching: tuple[str, ...] = ()  # channels; empty for a timer
    gate: str | None = None


def is_parked(delivery: Delivery) -> bool:
    """True if the delivery waits with no queue message, so that the tick must send one."""
    return delivery.status in WAITING and delivery.ticket is None


def overdue_from(delivery: Delivery) -> datetime | None:
    """When a delivery that a queue or a worker should have becomes overdue."""
    if delivery.due_at is None or is_parked(delivery) or delivery.status is Status.BUFFERED:
        return None
    return max(delivery.due_at + GRACE, delivery.lease_until or delivery.due_at)


def effects_due_at(record: Notification) -> datetime | None:
    """When the tick takes over the record's pending effects, in case whoever changed it has died."""
    since = [event.at for event in record.pending_events]
    if record.pending_dead_letters or record.pending_wake:
        since.append(record.history[-1].at)
    return min(since) + GRACE if since else None


def next_wakeup(record: Notification, now: datetime) -> Wakeup | None:
    """When and why the tick must next look at the record. None if there is nothing left to do."""
    parked = [delivery for delivery in record.deliveries if is_parked(delivery)]
    gates = {delivery.gate for delivery in parked if delivery.gate}
    timers = [delivery.due_at for delivery in parked if delivery.due_at and not delivery.gate]
    # A buffered delivery gets no queue message, so the tick need not see it coming.
    timers += [d.due_at + LOOKAHEAD for d in record.deliveries if d.status is Status.BUFFERED and d.due_at]
    if effects_at := effects_due_at(record):
        timers.append(effects_at)
    watches = {delivery.channel: at for delivery in record.deliveries if (at := overdue_from(delivery))}
    if len(gates) == 1 and not (timers or watches):
        return Wakeup(record.expires_at, gate=gates.pop())
    if timers or gates:
        # A record has one place in the index, so a distant timer must not hide a lost message.
        recheck = timedelta(minutes=1 if record.priority is Priority.URGENT else 10)
        return Wakeup(min([*timers, now + recheck] if watches or gates else timers))
    return Wakeup(min(watches.values()), tuple(watches)) if watches else None
