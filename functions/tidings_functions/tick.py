"""Runs every minute for each priority."""

from collections.abc import Mapping
from datetime import timedelta

from aws_lambda_powertools.utilities.typing import LambdaContext

from tidings.deployment import current
from tidings.domain.lanes import Priority
from tidings.services.tick import tick


def handler(event: Mapping[str, str], context: LambdaContext) -> None:
    priority = Priority(event["priority"])
    tick(current(), priority, lambda: timedelta(milliseconds=context.get_remaining_time_in_millis()))
