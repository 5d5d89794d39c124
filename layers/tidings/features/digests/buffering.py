"""What groups and digests share as owners: a buffer for each, and a task that empties it."""

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import ClassVar

from tidings import clock
from tidings.domain import digests
from tidings.domain.bundles import GROUP, Bundle, GroupBundle
from tidings.domain.lanes import Priority
from tidings.domain.notification import Buffer, Delivery, DeliveryState, Notification
from tidings.domain.statuses import Status
from tidings.domain.tasks import Task
from tidings.pipeline.catalogs import type_of
from tidings.pipeline.owners import Change, Owner
from tidings.pipeline.request import Request

# A member that is still buffered this long after its time has the tick wake its task again.
GRACE = timedelta(minutes=1)


class BufferOwner(Owner):
    name: ClassVar[str]

    @classmethod
    def task_of_buffer(cls, user_id: str, buffer: str) -> Task:
        """`buffer` is `group:KEY` or `digest:CHANNEL`."""
        kind, _, key = buffer.partition(":")
        name = hashlib.sha256(f"{user_id} {buffer}".encode()).hexdigest()[:32]
        priority = Priority.NORMAL if kind == GROUP else Priority.BULK
        return Task(f"{kind}-{name}", kind, {"user_id": user_id, "key": key}, priority)

    def tasks_to_wake(self, change: Change) -> Iterator[tuple[Task, datetime]]:
        record, bundle = self.record, self.record.data(Bundle)
        if bundle and bundle.owner == self.name and change in (Change.ENDED, Change.ERASED):
            yield self.task_of_buffer(record.user_id, bundle.buffer), clock.now()
        for delivery in record.deliveries:
            if not (delivery.buffer and delivery.buffer.owner == self.name):
                continue
            if change is Change.BUFFERED and delivery.status is Status.BUFFERED:
                yield self.task_of_buffer(record.user_id, delivery.buffer.name), delivery.buffer.at
            elif change is Change.ERASED:  # the task names the user, and ends once it finds nothing waiting
                yield self.task_of_buffer(record.user_id, delivery.buffer.name), clock.now()

    def deadline_in_a_digest(self, request: Request) -> datetime:
        """When the delivery expires if it waits for a digest. The usual 72 hours would be too short."""
        if group := self.record.data(GroupBundle):
            return group.until
        lifetime = type_of(self.deployment, self.record).table.expires_after or digests.BUFFERED_FOR
        until = self.record.happened_at + lifetime
        return min(until, request.expires_at or until)


def buffered(channel: str, buffer: Buffer, grace: timedelta = GRACE) -> Delivery:
    """A new delivery that waits in this buffer. It is checked when its bundle is sent."""
    due_at = min(buffer.at + grace, buffer.until)
    return Delivery(channel, DeliveryState(Status.BUFFERED), due_at=due_at, buffer=buffer)


def buffered_in(record: Notification, buffer: str) -> list[Delivery]:
    """The record's deliveries that are still waiting in this buffer."""
    return [
        d for d in record.deliveries if d.status is Status.BUFFERED and d.buffer and d.buffer.name == buffer
    ]
