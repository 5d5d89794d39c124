"""Runs the tasks that a batch from a task queue names."""

import json
from typing import Any

from aws_lambda_powertools.utilities.data_classes import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from tidings.deployment import current
from tidings.domain import bundles
from tidings.features.campaigns import chunks, pacing, totals
from tidings.features.campaigns import tasks as campaign_tasks
from tidings.features.digests import flush_digest, flush_group
from tidings.features.imports import audiences, shares, user_task
from tidings.features.imports import users as user_imports
from tidings.features.inbox import activities, announcements
from tidings.features.users import erasure, retiming
from tidings.pipeline import replay, tasks
from tidings_functions import batches

_STEPS: dict[str, tasks.Step] = {
    replay.KIND: replay.step,
    erasure.KIND: erasure.step,
    retiming.KIND: retiming.step,
    activities.KIND: activities.step,
    announcements.KIND: announcements.step,
    audiences.KIND: audiences.step,
    user_imports.KIND: user_task.step,
    shares.KIND: shares.step,
    campaign_tasks.PACE: pacing.step,
    campaign_tasks.CHUNK: chunks.step,
    campaign_tasks.TOTALS: totals.step,
    bundles.GROUP: flush_group.step,
    bundles.DIGEST: flush_digest.step,
}


def handler(event: dict[str, Any], context: LambdaContext) -> batches.Reply:
    def work(record: SQSRecord) -> None:
        try:
            message = json.loads(record.body)
            task_id, hops = str(message["task"]), int(message["hops"])
        except (ValueError, KeyError, TypeError) as error:
            raise batches.Unreadable from error
        tasks.run(current(), task_id, hops, _STEPS.__getitem__, batches.time_left(context))

    return batches.work_through(batches.records_of(event), work)
