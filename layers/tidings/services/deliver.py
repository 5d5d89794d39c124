"""A lane's worker: claim, check again, render, send, record."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import attempts, ids
from tidings.domain.lanes import Job
from tidings.domain.notification import Delivery, Notification, Standing
from tidings.domain.outcomes import Outcome, Result, Verdict
from tidings.domain.retry import MAX_RECEIVES, pause_after_error
from tidings.domain.statuses import Reason, Status
from tidings.log import logger
from tidings.parallel import in_parallel
from tidings.providers.base import TIME_NEEDED
from tidings.services import dead_letters, sending
from tidings.store.table import StoreError

_LEASE_MARGIN = timedelta(seconds=5)

Transition = Callable[[Notification, Delivery, datetime], Notification]


class OutOfTime(Exception):
    """Too little of the invocation is left to see a provider call through."""


def deliver(
    deployment: Deployment, job: Job, receives: int, time_left: Callable[[], timedelta]
) -> datetime | None:
    """Returns when the job's message should come back, or None if it can be deleted."""
    if time_left() < TIME_NEEDED:
        raise OutOfTime
    token, channel = ids.random_token(), job.lane.channel
    # The lease outlasts the invocation, so whoever finds it expired knows that its holder is dead.
    record = deployment.notifications.claim(job, token, clock.now() + time_left() + _LEASE_MARGIN)
    delivery = record.delivery(channel) if record else None
    if record is None or delivery is None:
        return None

    if delivery.token == token:
        record = _attempt(deployment, record, delivery, receives, time_left)
    elif delivery.lease_until and delivery.lease_until <= clock.now():
        record = _take_over(deployment, record, delivery, job.ticket)
    record = dead_letters.announce(deployment, record, (channel,))

    delivery = record.delivery(channel)
    if delivery is None or delivery.ticket != job.ticket:
        return None
    return delivery.lease_until or delivery.due_at


def _attempt(
    deployment: Deployment,
    record: Notification,
    delivery: Delivery,
    receives: int,
    time_left: Callable[[], timedelta],
) -> Notification:
    try:
        wait = sending.backoff(deployment, record, delivery)
        calls = sending.prepare(deployment, record, delivery)
        if not isinstance(calls, Standing) and time_left() < TIME_NEEDED:
            raise OutOfTime
    except Exception as error:
        _settle(deployment, record, delivery, _unsent(receives, type(error).__name__))
        raise
    if isinstance(calls, Standing):
        end = calls
        return _settle(deployment, record, delivery, lambda r, d, now: attempts.concluded(r, d, end, now))
    results = in_parallel(lambda call: sending.make(deployment, call), calls)
    return _settle(
        deployment, record, delivery, lambda r, d, now: attempts.after_attempt(r, d, results, wait, now)
    )


def _unsent(receives: int, cause: str) -> Transition:
    """Hand the claim back, so that a fault of ours does not pass for an unknown outcome."""

    def transition(record: Notification, delivery: Delivery, now: datetime) -> Notification:
        if receives < MAX_RECEIVES:
            return attempts.released(record, delivery, now + pause_after_error(receives))
        crashed = attempts.concluded(record, delivery, Standing(Status.FAILED, Reason.CRASHED, cause), now)
        # SQS is about to move the message itself to the dead-letter queue.
        return replace(crashed, owed_dead_letters=record.owed_dead_letters)

    return transition


def _take_over(deployment: Deployment, record: Notification, delivery: Delivery, ticket: str) -> Notification:
    """The last worker died holding the claim, perhaps after the provider had taken the message."""
    wait = sending.backoff(deployment, record, delivery)
    results = [Result(Outcome(Verdict.UNKNOWN, "the worker did not report back"))]
    return _settle(
        deployment,
        record,
        delivery,
        lambda r, d, now: attempts.after_attempt(r, replace(d, ticket=ticket), results, wait, now),
    )


def _settle(
    deployment: Deployment, record: Notification, claimed: Delivery, transition: Transition
) -> Notification:
    """Apply the transition for as long as the record still shows the claim."""

    def change(record: Notification) -> Notification | None:
        delivery = record.delivery(claimed.channel)
        if delivery is None or delivery.token != claimed.token:
            return None
        return transition(record, delivery, clock.now())

    # Worth more tries than the SDK's own: an outcome that is not recorded may be sent again.
    for pause in (0.1, 0.4, None):
        try:
            record = deployment.notifications.change(record, change)
            break
        except StoreError:
            if pause is None:
                raise
            time.sleep(pause)
    if settled := record.delivery(claimed.channel):
        fields = {"notification_id": record.id, "channel": settled.channel, "attempts": settled.attempts}
        logger.info(settled.status.value, extra={**fields, "reason": settled.standing.reason})
    return record
