"""A bundle's members: listing them before it is sent, and giving them its outcome afterwards."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import ids
from tidings.domain.attempts import end_delivery
from tidings.domain.bundles import Bundle
from tidings.domain.notification import Delivery, DeliveryState, Event, Notification
from tidings.domain.problems import Problem
from tidings.domain.statuses import Status
from tidings.features.digests.buffering import buffered_in
from tidings.parallel import in_parallel
from tidings.pipeline import effects
from tidings.pipeline.accept.accept import accept
from tidings.pipeline.request import Request
from tidings.pipeline.tasks import Run
from tidings.store import waiting

PAGE = 250
_ARRIVED = (Status.SENT, Status.DELIVERED)
# How a member's delivery ends, now that its bundle has.
End = Callable[[Notification, Delivery], DeliveryState]


def bundle_id(deployment: Deployment, via: str, sender: str, key: str) -> str:
    """The id that `accept` will give the bundle, which is needed beforehand to store its members."""
    return ids.notification_id(deployment.secrets.root_key(), via, sender, key)


class MemberList:
    """The ids of a bundle's members. They are stored a page at a time, before the bundle itself."""

    def __init__(self, bundle_id: str) -> None:
        self._bundle_id = bundle_id
        self._pages = 0
        self._ids: list[str] = []

    def add(self, notification_id: str) -> None:
        self._ids.append(notification_id)
        if len(self._ids) == PAGE:
            self.save()

    def save(self) -> int:
        """Store the ids that are not stored yet. Returns the number of pages."""
        if self._ids:
            waiting.save_members(self._bundle_id, self._pages, self._ids)
            self._pages, self._ids = self._pages + 1, []
        return self._pages


def send_bundle(deployment: Deployment, request: Request) -> None:
    """Put a bundle through `accept`. If its user has just been erased, the erasure ends its members."""
    [answer] = accept(deployment, [request])
    if isinstance(answer, Problem) and answer.code != "user_erased":
        raise answer


def end_members(run: Run, record: Notification, end: End) -> bool:
    """End the members of a bundle that is final. False if time ran out; the next run goes on from there."""
    if (bundle := record.data(Bundle)) is None:  # it was erased, and so were they
        return True
    settling, done = run.task.state.get("settling", ("", 0))
    for page in range(done if settling == record.id else 0, bundle.pages):
        if not run.has_time():
            run.remember({**run.task.state, "settling": (record.id, page)})
            return False
        members = run.deployment.notifications.get_many(waiting.members(record.id, page))
        _change_all(run.deployment, members, partial(_ended_with, record, bundle, end))
    return True


def drop(deployment: Deployment, members: Sequence[Notification], buffer: str, end: DeliveryState) -> None:
    """End members that no bundle will take."""

    def change(member: Notification) -> Notification | None:
        ours = buffered_in(member, buffer)
        for delivery in ours:
            member = end_delivery(member, delivery, end, clock.now())
        return member if ours else None

    _change_all(deployment, members, change)


def _ended_with(record: Notification, bundle: Bundle, end: End, before: Notification) -> Notification | None:
    """The member `before` with its bundle's outcome, or None if that changes nothing."""
    member, now = before, clock.now()
    for delivery in buffered_in(member, bundle.buffer):
        if own_end := bundle.left_out.get(delivery.channel, {}).get(member.id):
            member = end_delivery(member, delivery, own_end, now)
        else:
            member = _carried_by(record, member, delivery, end(member, delivery), now)
    for delivery in _ended_too_late(member, record, bundle):
        if (state := end(member, delivery)).status in _ARRIVED:
            member = _carried_by(record, member, delivery, state, now)
    return None if member is before else member


def _ended_too_late(member: Notification, record: Notification, bundle: Bundle) -> list[Delivery]:
    """The member's deliveries that expired or were cancelled after the bundle's check had passed them."""
    if all(item.id != member.id for item in bundle.items):
        return []
    return [
        d
        for d in member.deliveries
        if d.status in (Status.EXPIRED, Status.CANCELLED)
        and not d.carried_by
        and member.id not in bundle.left_out.get(d.channel, {})
        and (d.buffer and d.buffer.name == bundle.buffer)
        # A group that a digest only counted had no check of its own.
        and ((went := record.delivery(d.channel)) and (not went.carried_by or d.channel in bundle.left_out))
    ]


def _carried_by(
    record: Notification, member: Notification, delivery: Delivery, end: DeliveryState, now: datetime
) -> Notification:
    """The member, ended as the bundle `record` did. It is no dead letter: only the bundle can be replayed."""
    state = DeliveryState(Status.SENT) if end.status in _ARRIVED else end
    delivery = replace(delivery, state=state, carried_by=record.id, due_at=None, dismissed=True)
    if end.status in _ARRIVED and (went := record.delivery(delivery.channel)):
        delivery = replace(delivery, sent_at=went.sent_at, provider=went.provider)
    event = Event(now, delivery.channel, replace(state, detail=f"in {record.id}"))
    return member.with_delivery(delivery).with_event(event)


def _change_all(
    deployment: Deployment,
    members: Sequence[Notification],
    change: Callable[[Notification], Notification | None],
) -> None:
    in_parallel(
        lambda each: effects.follow_up(deployment, deployment.notifications.change(each, change)), members
    )
