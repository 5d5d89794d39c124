"""What must follow a change of a record. The record owes it until it is done, and the tick takes over."""

from collections.abc import Sequence
from dataclasses import replace

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import ids
from tidings.domain.bundles import task_of
from tidings.domain.due import LOOKAHEAD, is_parked
from tidings.domain.lanes import Job
from tidings.domain.notification import Delivery, Notification, OutboundEvent
from tidings.log import log_error
from tidings.pipeline import dead_letters, tasks
from tidings.pipeline.checks import limits


def follow_up(deployment: Deployment, record: Notification, *, worked_on: str | None = None) -> Notification:
    """For whoever has just changed the record. Never raises, and makes no call unless something is owed.

    `worked_on` is a worker's own channel. Lambda cuts off a function that keeps enqueueing to itself.
    """
    ours = [event for event in record.new_events if event in record.pending_events]
    try:
        record = _released(deployment, record, worked_on)
        record = dead_letters.announce(deployment, record, (worked_on,) if worked_on else ())
        record = tell(deployment, wake_carriers_task(deployment, record), ours)
        if (
            record.limit_keys and record.is_final and not record.was_attempted
        ):  # it never went, so it spends nothing
            limits.give_back(record.limit_keys, record.id)
        return record
    except Exception as error:
        log_error("effects left to the tick", error, notification_id=record.id)
        return record


def wake_carriers_task(deployment: Deployment, record: Notification) -> Notification:
    if not (record.pending_wake and record.carried):
        return record
    tasks.wake(deployment, task_of(record.user_id, record.carried["bundle"]), clock.now())
    return deployment.notifications.change(record, lambda now: replace(now, pending_wake=False))


def tell(deployment: Deployment, record: Notification, events: Sequence[OutboundEvent]) -> Notification:
    if not events or deployment.queues.post(deployment.fanout.messages(record, events)):
        return record
    return deployment.notifications.change(
        record,
        lambda now: replace(now, pending_events=tuple(n for n in now.pending_events if n not in events)),
    )


def _released(deployment: Deployment, record: Notification, but: str | None) -> Notification:
    """Enqueue what has come too near to wait for the tick, such as an escalation after a failure."""
    ticket, horizon = ids.random_token(), clock.now() + LOOKAHEAD

    def is_near(d: Delivery) -> bool:
        waits = is_parked(d) and not d.gate and d.channel != but and d.channel in deployment.config.deployed
        return waits and d.due_at is not None and d.due_at <= horizon

    def change(record: Notification) -> Notification | None:
        near = [delivery for delivery in record.deliveries if is_near(delivery)]
        for delivery in near:
            record = record.with_delivery(replace(delivery, ticket=ticket))
        return record if near else None

    record = deployment.notifications.change(record, change)
    ours = [delivery for delivery in record.deliveries if delivery.ticket == ticket]
    deployment.queues.enqueue([Job(record.lane(d.channel), record.id, ticket, d.due_at) for d in ours])
    return record
