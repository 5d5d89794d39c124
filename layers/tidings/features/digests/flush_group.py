"""A group's task: close each window, send one bundle for it, and end its members.

Members are ordered by position. The task's state lists the bundles that have not ended, each with the last
position that it took, so an event that comes during a flush is in this bundle or in the next.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile

from tidings import clock
from tidings.domain.bundles import GROUP, GroupBundle, GroupItem
from tidings.domain.json_values import Json
from tidings.domain.notification import CANCELLED, ERASED, EXPIRED, Notification
from tidings.domain.users import Addresses
from tidings.features.digests import members
from tidings.features.digests.buffering import buffered_in
from tidings.pipeline.catalogs import type_of
from tidings.pipeline.checks.check import user_of
from tidings.pipeline.request import Origin, Request
from tidings.pipeline.tasks import Run
from tidings.store import waiting
from tidings.store.waiting import WaitingKey

SHOWN = 5
_READ = 100  # the newest members are read, in case the index still lists one that was cancelled
_INSTANT = timedelta(milliseconds=1)
_LARGEST = 100_000
_MOST_OPEN = 200
_POLL = timedelta(hours=6)  # a bundle that ends wakes the task; this is in case it never does


def step(run: Run) -> datetime | None:
    while run.has_time():
        if not _finish_ended(run):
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


def _finish_ended(run: Run) -> bool:
    """End the members of each bundle that has ended, and forget it. False if time ran out.

    A bundle that a dead run listed but never made is forgotten too.
    """
    opened: Sequence[Json] = run.task.state.get("open", ())
    records = {each.id: each for each in run.deployment.notifications.get_many(id_ for id_, _ in opened)}
    left = []
    for id_, last in opened:
        record = records.get(id_)
        if record and not record.is_final:
            left.append((id_, last))
        elif record and not _end_members(run, record):
            return False
    if len(left) < len(opened):
        run.remember({"open": left, "after": left[-1][1] if left else ""})
    return True


def _end_members(run: Run, record: Notification) -> bool:
    ends = {delivery.channel: delivery.state for delivery in record.deliveries}
    return members.end_members(run, record, lambda _, delivery: ends.get(delivery.channel, CANCELLED))


def _flush(run: Run, after: str) -> datetime | None:
    """Send the first window if it has closed. Returns when it closes, or None if no member is waiting."""
    deployment, now = run.deployment, clock.now()
    buffer = f"{GROUP}:{run.task.args['key']}"
    keys = waiting.in_group(run.task.args["user_id"], run.task.args["key"], after)
    for first in keys:  # the window opens with the first member that can still go
        record = deployment.notifications.get(first.notification_id)
        if record is None or not buffered_in(record, buffer):
            continue
        user = user_of(deployment, record)
        if user and now < record.expires_at:
            break
        members.drop(deployment, [record], buffer, EXPIRED if user else ERASED)
    else:
        return None

    type_ = type_of(deployment, record)
    closes_at = first.at + (type_.table.group.window if type_.table.group else timedelta(0))
    # The window stays open through quiet hours, or a night's bundles would all arrive in the morning.
    if hold := type_.timing.on(*(d.channel for d in record.deliveries)).hold(user.profile, closes_at):
        closes_at = min(hold.until, record.expires_at)
    if closes_at <= now:
        inside = takewhile(lambda key: key.at < closes_at, islice(keys, _LARGEST))
        _send(run, buffer, record, chain([first], inside))
    return closes_at


def _send(run: Run, buffer: str, first: Notification, keys: Iterable[WaitingKey]) -> None:
    """Send one bundle for these members. Its id follows from the first, so doing this twice sends one."""
    deployment, idempotency_key = run.deployment, f"{first.id} {first.sequence}"
    id_ = members.bundle_id(deployment, GROUP, first.sender, idempotency_key)
    listed, newest, older = members.MemberList(id_), deque[WaitingKey](), set[str]()
    for key in keys:
        listed.add(key.notification_id)
        newest.appendleft(key)
        if len(newest) > _READ:
            oldest = newest.pop()
            older.add(oldest.tag or oldest.notification_id)

    distinct: dict[str, list[Notification]] = {}  # members that count as one, newest first
    for record in deployment.notifications.get_many(key.notification_id for key in newest):
        for delivery in buffered_in(record, buffer)[:1]:
            distinct.setdefault((delivery.buffer and delivery.buffer.distinct_key) or record.id, []).append(
                record
            )
    sets = list(distinct.values()) or [[first]]
    latest, read = sets[0][0], list(chain(*sets))
    bundle = GroupBundle(
        buffer=buffer,
        pages=listed.save(),
        count=max(1, len(older | distinct.keys())),
        items=tuple(
            GroupItem(one.id, one.params, tuple(each.id for each in alike)) for one, *alike in sets[:SHOWN]
        ),
        until=max(d.buffer.until for each in read for d in each.deliveries if d.buffer),
    )
    origin = Origin(
        first.sender,
        GROUP,
        asked_at=first.created_at + _INSTANT,  # as for `user_of`, an erasure counts if it came after
        generation=first.generation,
        catalog_version=latest.catalog_version,
        owner_data=(bundle, *latest.owner_data),
    )
    request = Request(
        origin,
        latest.user_id,
        latest.type,
        latest.params,
        idempotency_key=idempotency_key,
        channels=[delivery.channel for delivery in latest.deliveries],
        to=latest.to if latest.to != Addresses() else None,
        language=latest.language,
        expires_at=max(each.expires_at for each in read),
    )
    last = newest[0].position
    run.remember({"open": [*run.task.state.get("open", ()), (id_, last)], "after": last})
    members.send_bundle(deployment, request)
