"""Freezing a bundle's members under their carrier, and ending them as it ended."""

from collections.abc import Callable, Sequence
from functools import partial

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import bundles, ids
from tidings.domain.access import ApiKey, Scope
from tidings.domain.attempts import end_delivery
from tidings.domain.consent import EXPIRED
from tidings.domain.notification import Delivery, DeliveryState, Notification
from tidings.domain.problems import Problem
from tidings.domain.statuses import Status
from tidings.parallel import in_parallel
from tidings.pipeline import effects
from tidings.pipeline.accept.accept import accept
from tidings.pipeline.accept.request import Request
from tidings.pipeline.tasks import Run
from tidings.store import waiting

PAGE = 250
# How a member ends, given its delivery.
End = Callable[[Notification, Delivery], DeliveryState]


def carrier_id(deployment: Deployment, origin: str, sender: str, key: str) -> str:
    return ids.notification_id(deployment.secrets.root_key(), origin, sender, key)


class Roll:
    """The ids of a carrier's members, stored a page at a time. They are written before the carrier is."""

    def __init__(self, carrier_id: str) -> None:
        self.pages = 0
        self._carrier_id = carrier_id
        self._ids: list[str] = []

    def add(self, notification_id: str) -> None:
        self._ids.append(notification_id)
        if len(self._ids) == PAGE:
            self.close()

    def close(self) -> int:
        if self._ids:
            waiting.note_members(self._carrier_id, self.pages, self._ids)
            self.pages, self._ids = self.pages + 1, []
        return self.pages


def send_carrier(deployment: Deployment, sender: str, request: Request) -> Notification:
    [answer] = accept(deployment, ApiKey("", sender, (Scope.SEND,), clock.now()), [request])
    if isinstance(answer, Problem):
        raise answer
    return answer.record


def buffered_in(record: Notification, bundle: str) -> list[Delivery]:
    return [
        d for d in record.deliveries if d.status is Status.BUFFERED and d.buffer and d.buffer.bundle == bundle
    ]


def settle(run: Run, carrier: Notification, end: End) -> bool:
    """Whether it got through all the members. It goes on from where it was the next time."""
    deployment, carried = run.deployment, carrier.carried or {"pages": 0}
    settling, done = run.task.state.get("settling", ("", 0))

    def change(record: Notification) -> Notification | None:
        before, now = record, clock.now()
        for delivery in buffered_in(record, carried["bundle"]):
            if record.id in carried.get("left", {}).get(delivery.channel, ()):
                record = end_delivery(record, delivery, EXPIRED, now)
            else:
                record = bundles.carried(record, delivery, carrier, end(record, delivery), now)
        for delivery in bundles.ended_too_late(record, carrier):
            if (state := end(record, delivery)).status in (Status.SENT, Status.DELIVERED):
                record = bundles.carried(record, delivery, carrier, state, now)
        return None if record is before else record

    for page in range(done if settling == carrier.id else 0, carried["pages"]):
        if not run.has_time():
            run.remember({**run.task.state, "settling": (carrier.id, page)})
            return False
        members = deployment.notifications.get_many(waiting.members(carrier.id, page))
        in_parallel(partial(_changed, deployment, change), members)
    return True


def drop(deployment: Deployment, members: Sequence[Notification], bundle: str, end: DeliveryState) -> None:
    """End members that no carrier will take."""

    def change(record: Notification) -> Notification | None:
        ours = buffered_in(record, bundle)
        for delivery in ours:
            record = end_delivery(record, delivery, end, clock.now())
        return record if ours else None

    in_parallel(partial(_changed, deployment, change), members)


def _changed(
    deployment: Deployment, change: Callable[[Notification], Notification | None], record: Notification
) -> None:
    effects.follow_up(deployment, deployment.notifications.change(record, change))
