"""A group's task: close each window, send one notification for it, and settle its events.

Events are ordered by position. The task's state names the carriers that have not ended and the last
position that they took, so an event that comes during a flush is in this group or the next.
"""

from collections import deque
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile

from tidings import clock
from tidings.domain import bundles
from tidings.domain.consent import EXPIRED
from tidings.domain.endings import CANCELLED, ERASED
from tidings.domain.json_values import Json
from tidings.domain.notification import Notification
from tidings.domain.users import Addresses
from tidings.features.digests import members
from tidings.pipeline.accept.request import Request
from tidings.pipeline.deliver.recheck import user_of
from tidings.pipeline.tasks import Run
from tidings.store import waiting
from tidings.store.waiting import WaitingKey

SHOWN = 5
_CHECKED = 100  # the newest are read, in case the index still lists one that was cancelled
_LARGEST = 100_000
_MOST_OPEN = 200
_POLL = timedelta(hours=6)  # a carrier that ends wakes the task; this is in case it never does


def step(run: Run) -> datetime | None:
    while run.has_time():
        if not _settled(run):
            break
        state = run.task.state
        poll = clock.now() + _POLL if state.get("open") else None
        if len(state.get("open", ())) >= _MOST_OPEN:
            return poll
        after = state["after"] if state.get("open") else ""
        closes_at = _flush(run, after)
        if closes_at is None or closes_at > clock.now():
            return min(filter(None, (poll, closes_at)), default=None)
    return clock.now()


def _settled(run: Run) -> bool:
    """Forgets the carriers that have ended, and any that a dead run named but never made."""
    opened: Sequence[Json] = run.task.state.get("open", ())
    carriers = {each.id: each for each in run.deployment.notifications.get_many(id_ for id_, _ in opened)}
    left = []
    for id_, last in opened:
        carrier = carriers.get(id_)
        if carrier and not carrier.is_final:
            left.append((id_, last))
        elif carrier and not _settle(run, carrier):
            return False
    if len(left) < len(opened):
        run.remember({"open": left, "after": left[-1][1] if left else ""})
    return True


def _settle(run: Run, carrier: Notification) -> bool:
    ends = {delivery.channel: delivery.state for delivery in carrier.deliveries}
    return members.settle(run, carrier, lambda _, delivery: ends.get(delivery.channel, CANCELLED))


def _flush(run: Run, after: str) -> datetime | None:
    """Sends the first window if it has closed. Returns when it closes; None if no event is waiting."""
    deployment, now = run.deployment, clock.now()
    user_id, bundle = run.task.args["user_id"], f"{bundles.GROUP}:{run.task.args['key']}"
    waiters = waiting.in_group(user_id, run.task.args["key"], after)
    for first in waiters:
        record = deployment.notifications.get(first.notification_id)
        if record is None or not members.buffered_in(record, bundle):
            continue
        user = user_of(deployment, record)
        if user and now < record.expires_at:
            break
        members.drop(deployment, [record], bundle, EXPIRED if user else ERASED)
    else:
        return None

    kind = deployment.pinned_catalog(record.catalog_version).type(record.type)
    closes_at = first.at + (kind.table.group.window if kind.table.group else timedelta(0))
    # A night's windows would each be held, and all arrive together in the morning.
    if hold := kind.timing.on(*(d.channel for d in record.deliveries)).hold(user.profile, closes_at):
        closes_at = min(hold.until, record.expires_at)
    if closes_at <= now:
        inside = takewhile(lambda waiter: waiter.at < closes_at, islice(waiters, _LARGEST))
        _send(run, bundle, record, chain([first], inside))
    return closes_at


def _send(run: Run, bundle: str, first: Notification, waiters: "chain[WaitingKey]") -> None:
    deployment, key = run.deployment, f"{first.id} {first.sequence}"
    id_ = members.carrier_id(deployment, bundles.GROUP, first.sender, key)
    roll, newest, alike = members.Roll(id_), deque[WaitingKey](), set[str]()
    for waiter in waiters:
        roll.add(waiter.notification_id)
        newest.appendleft(waiter)
        if len(newest) > _CHECKED:
            oldest = newest.pop()
            alike.add(oldest.tag or oldest.notification_id)

    shown: dict[str, list[Notification]] = {}
    for record in deployment.notifications.get_many(waiter.notification_id for waiter in newest):
        for delivery in members.buffered_in(record, bundle)[:1]:
            shown.setdefault((delivery.buffer and delivery.buffer.likeness) or record.id, []).append(record)
    kinds = list(shown.values()) or [[first]]
    latest, checked = kinds[0][0], list(chain(*kinds))
    carried = {
        "bundle": bundle,
        "pages": roll.close(),
        "left": {},
        "count": max(1, len(alike | shown.keys())),
        "items": [
            {"id": one.id, "params": one.params, "alike": [other.id for other in others]}
            for one, *others in kinds[:SHOWN]
        ],
        "until": max(
            clock.to_millis(d.buffer.until) for each in checked for d in each.deliveries if d.buffer
        ),
    }

    run.remember(
        {"open": [*run.task.state.get("open", ()), (id_, newest[0].position)], "after": newest[0].position}
    )
    request = Request(
        user_id=latest.user_id,
        type=latest.type,
        params=latest.params,
        body={},
        channels=[delivery.channel for delivery in latest.deliveries],
        to=latest.to if latest.to != Addresses() else None,
        language=latest.language,
        expires_at=max(each.expires_at for each in checked),
        idempotency_key=key,
        origin=bundles.GROUP,
        catalog_version=latest.catalog_version,
        carried=carried,
        activity=latest.activity,
    )
    members.send_carrier(deployment, first.sender, request)
