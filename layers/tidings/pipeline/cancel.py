"""Cancelling what has not gone."""

from dataclasses import replace

from tidings.deployment import Deployment
from tidings.domain.notification import Notification
from tidings.pipeline import effects


def cancel(deployment: Deployment, record: Notification) -> Notification:
    """Cancel the deliveries that have not gone. One that a worker is sending may still arrive."""
    changed = deployment.notifications.change(
        record, lambda old: None if old.cancelled or old.is_final else replace(old, cancelled=True)
    )
    return effects.follow_up(deployment, changed)
