"""The queue messages of a record that has just been accepted, and what to do if they cannot be sent."""

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import attempts, ids
from tidings.domain.lanes import Job, Priority
from tidings.domain.notification import DeliveryState, Notification
from tidings.domain.problems import Unavailable
from tidings.domain.statuses import Reason, Status
from tidings.log import log_error
from tidings.pipeline.request import Request

_TRIES_TO_WITHDRAW = 2


def jobs_of(record: Notification, *, replayed: bool) -> list[Job]:
    """A job for each delivery that is due soon.

    A repeated request queues what is still unclaimed again, in case the first one died before it could.
    """
    return [
        Job(record.lane(d.channel), record.id, ids.random_token() if replayed else d.ticket, d.due_at)
        for d in record.deliveries
        if d.status in (Status.ACCEPTED, Status.SCHEDULED) and d.ticket
    ]


def handle_failure(deployment: Deployment, request: Request, record: Notification) -> Unavailable | None:
    """The error for a caller whose notification was stored but not queued, or None if that can stand.

    The tick recovers the notification within minutes, which is soon enough unless it is urgent.
    """
    if record.priority is not Priority.URGENT:
        return None
    # Without a key the caller's repeat will be a new notification, so this one must not go as well.
    for _ in range(_TRIES_TO_WITHDRAW if request.idempotency_key is None else 0):
        try:
            after = deployment.notifications.change(record, _withdrawn)
        except Exception as error:
            log_error("withdrawal failed", error, notification_id=record.id)
            continue
        if not any(delivery.status is Status.CANCELLED for delivery in after.deliveries):
            return None
        break
    return Unavailable("the notification could not be queued; repeat the request")


def _withdrawn(record: Notification) -> Notification | None:
    if record.revision:  # a worker has it after all, or an earlier try withdrew it
        return None
    for delivery in record.deliveries:
        if not delivery.is_final:
            end = DeliveryState(Status.CANCELLED, Reason.NOT_ENQUEUED)
            record = attempts.end_delivery(record, delivery, end, clock.now())
    return record
