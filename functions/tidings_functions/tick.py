"""Runs every minute for each priority."""

from collections.abc import Mapping

from aws_lambda_powertools.utilities.typing import LambdaContext

from tidings.deployment import current
from tidings.domain.lanes import Priority
from tidings.pipeline.tick import tick
from tidings_functions.batches import time_left


def handler(event: Mapping[str, str], context: LambdaContext) -> None:
    priority = Priority(event["priority"])
    try:
        tick(current(), priority, time_left(context))
    finally:
        current().flush()
