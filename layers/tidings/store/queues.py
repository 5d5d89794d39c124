"""The lanes' queues, and the format of their messages."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError

from tidings import clock
from tidings.domain.lanes import Job, Lane, Marker
from tidings.log import log_error
from tidings.parallel import in_parallel
from tidings.store.table import FORMAT

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient
    from mypy_boto3_sqs.type_defs import SendMessageBatchRequestEntryTypeDef

_BATCH = 10
_LONGEST_WAIT = 900


def decode(lane: Lane, body: str) -> Job | Marker:
    """Raises ValueError for anything that Tidings did not write."""
    match json.loads(body):
        case {"v": 1, "id": str(notification_id), "ticket": str(ticket)}:
            return Job(lane, notification_id, ticket)
        case {"v": 1, "marker": int(sent_at)}:
            return Marker(lane, clock.from_millis(sent_at))
    raise ValueError("not a lane message")


class Queues:
    def __init__(self, client: "SQSClient", url_prefix: str) -> None:
        self.client = client
        self._url_prefix = url_prefix

    def url(self, queue: str) -> str:
        return self._url_prefix + queue

    def enqueue(self, jobs: Sequence[Job]) -> list[Job]:
        """Returns the jobs that may not have been enqueued. Their records are still in the due index."""
        batches = []
        for lane in dict.fromkeys(job.lane for job in jobs):
            same = [job for job in jobs if job.lane == lane]
            batches += [same[start : start + _BATCH] for start in range(0, len(same), _BATCH)]
        return [job for failed in in_parallel(self._enqueue_batch, batches) for job in failed]

    def send_marker(self, marker: Marker) -> None:
        self._send(marker.lane.name, marker=clock.to_millis(marker.sent_at))

    def send_dead_letter(self, lane: Lane, notification_id: str, reason: str) -> None:
        self._send(lane.dead_letter_name, id=notification_id, channel=lane.channel, reason=reason)

    def hide(self, lane: Lane, receipt_handle: str, until: datetime) -> None:
        self.client.change_message_visibility(
            QueueUrl=self.url(lane.name),
            ReceiptHandle=receipt_handle,
            VisibilityTimeout=_seconds_until(until),
        )

    def _send(self, queue: str, **fields: str | int) -> None:
        self.client.send_message(QueueUrl=self.url(queue), MessageBody=_body(**fields))

    def _enqueue_batch(self, jobs: list[Job]) -> list[Job]:
        url = self.url(jobs[0].lane.name)
        for _ in range(3):
            entries: list[SendMessageBatchRequestEntryTypeDef] = [
                {
                    "Id": str(position),
                    "MessageBody": _body(id=job.notification_id, ticket=job.ticket),
                    "DelaySeconds": _seconds_until(job.not_before) if job.not_before else 0,
                }
                for position, job in enumerate(jobs)
            ]
            try:
                reply = self.client.send_message_batch(QueueUrl=url, Entries=entries)
            except (BotoCoreError, ClientError) as error:
                log_error("enqueue failed", error, lane=jobs[0].lane.name)
                break
            # Entries fail one by one under a 200.
            jobs = [jobs[int(failure["Id"])] for failure in reply.get("Failed", [])]
            if not jobs:
                break
        return jobs


def _body(**fields: str | int) -> str:
    return json.dumps({"v": FORMAT, **fields}, separators=(",", ":"))


def _seconds_until(time: datetime) -> int:
    return max(0, min(_LONGEST_WAIT, math.ceil((time - clock.now()).total_seconds())))
