"""Works through one batch from a lane's queue."""

from datetime import datetime
from typing import Any

from aws_lambda_powertools.utilities.data_classes import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from tidings import clock
from tidings.deployment import current
from tidings.domain.lanes import Marker
from tidings.domain.retry import pause_after_error
from tidings.log import log_error
from tidings.pipeline.deliver.worker import Worker
from tidings.store import lane_progress, queues
from tidings.topology import lane_of
from tidings_functions import batches


def handler(event: dict[str, Any], context: LambdaContext) -> batches.Reply:
    records = batches.records_of(event)
    return batches.work_through(records, lambda record: _work(record, context, len(records)))


def _work(record: SQSRecord, context: LambdaContext, batch: int) -> datetime | None:
    lane, receives = lane_of(record.event_source_arn), batches.receives(record)
    try:
        message = queues.decode(lane, record.body)
    except Exception as error:
        raise batches.Unreadable from error
    if isinstance(message, Marker):
        try:
            lane_progress.save(message)
        except Exception as error:  # the next tick sends another
            log_error("marker not noted", error, lane=lane.name)
        return None
    try:
        return Worker(current(), message, receives, batches.time_left(context), batch).deliver()
    except Exception as error:
        log_error("delivery put off", error, notification_id=message.notification_id, lane=lane.name)
        return clock.now() + pause_after_error(receives)
