"""Works through one batch from a lane's queue, in parallel. One bad record never fails the others."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from aws_lambda_powertools.utilities.data_classes import SQSEvent, SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from tidings import clock
from tidings.deployment import Deployment, current
from tidings.domain.lanes import Lane, Marker
from tidings.domain.retry import pause_after_error
from tidings.log import log_error
from tidings.parallel import in_parallel
from tidings.services.deliver import Worker
from tidings.store import lane_progress, queues
from tidings.topology import lane_of


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, list[dict[str, str]]]:
    deployment, records = current(), list(SQSEvent(event).records)

    def time_left() -> timedelta:
        return timedelta(milliseconds=context.get_remaining_time_in_millis())

    kept = in_parallel(lambda record: _is_kept(deployment, record, time_left), records)
    failures = [record for record, keep in zip(records, kept, strict=True) if keep]
    return {"batchItemFailures": [{"itemIdentifier": record.message_id} for record in failures]}


def _is_kept(deployment: Deployment, record: SQSRecord, time_left: Callable[[], timedelta]) -> bool:
    lane = lane_of(record.event_source_arn)
    if (back_at := _work(deployment, lane, record, time_left)) is None:
        return False
    try:
        deployment.queues.hide(lane, record.receipt_handle, back_at)
    except Exception as error:  # it then comes back after the queue's own visibility timeout
        log_error("backoff not set", error, message_id=record.message_id)
    return True


def _work(
    deployment: Deployment, lane: Lane, record: SQSRecord, time_left: Callable[[], timedelta]
) -> datetime | None:
    try:
        message = queues.decode(lane, record.body)
    except Exception as error:
        # Waiting will not make it readable, so let it run through its receives to the redrive.
        log_error("unreadable message", error, message_id=record.message_id)
        return clock.now()
    receives = int(record.attributes.approximate_receive_count)
    if isinstance(message, Marker):
        try:
            lane_progress.note(message)
        except Exception as error:  # the next tick sends another
            log_error("marker not noted", error, lane=lane.name)
        return None
    try:
        return Worker(deployment, message, receives, time_left).deliver()
    except Exception as error:
        log_error("delivery put off", error, notification_id=message.notification_id, lane=lane.name)
        return clock.now() + pause_after_error(receives)
