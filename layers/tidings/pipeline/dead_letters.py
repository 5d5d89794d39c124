"""Telling a lane's dead-letter queue of a delivery that ran out of attempts."""

from dataclasses import replace

from tidings.deployment import Deployment
from tidings.domain.notification import Notification
from tidings.store import dead_letters


def announce(deployment: Deployment, record: Notification, channels: tuple[str, ...]) -> Notification:
    """The record owes this until it is done, so a crash in between can repeat it but never skip it."""
    owed = [
        d for d in record.deliveries if d.channel in channels and d.channel in record.pending_dead_letters
    ]
    if not owed:
        return record
    if not record.is_final:
        dead_letters.point_to(record)
    for delivery in owed:
        if delivery.channel in deployment.config.deployed:
            reason = str(delivery.state.reason)
            deployment.queues.send_dead_letter(record.lane(delivery.channel), record.id, reason)
    done = {delivery.channel for delivery in owed}
    return deployment.notifications.change(
        record,
        lambda now: replace(
            now, pending_dead_letters=tuple(c for c in now.pending_dead_letters if c not in done)
        ),
    )
