"""Listing dead letters, and replaying or dismissing them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import islice

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import ids, replay
from tidings.domain.notification import Delivery, Notification
from tidings.domain.replay import Selection
from tidings.domain.tasks import Task
from tidings.features.campaigns import tasks as campaign_tasks
from tidings.parallel import in_parallel
from tidings.pipeline import effects, tasks
from tidings.store import campaigns, dead_letters, waiting
from tidings.topology import lanes

KIND = "dead_letters"
_AT_ONCE = 100
_LONGEST_SEARCH = 1000
_SECOND_LOOK = timedelta(minutes=1)


@dataclass(frozen=True)
class DeadLetter:
    record: Notification
    delivery: Delivery
    replayable: bool


def listed(
    deployment: Deployment, selection: Selection, limit: int, cursor: str | None
) -> tuple[list[DeadLetter], str | None]:
    """Oldest first, `limit` notifications a page. A search that finds little stops early, with a cursor."""
    positions, found, searched = dead_letters.positions(cursor), list[DeadLetter](), 0
    while searched < _LONGEST_SEARCH and (room := limit - len({each.record.id for each in found})):
        if not (some := list(islice(positions, room))):
            return found, None
        cursor, searched = some[-1], searched + len(some)
        for record in deployment.notifications.get_many(map(dead_letters.notification_id, some)):
            found += [DeadLetter(record, d, _is_replayable(deployment, record)) for d in selection.of(record)]
    return found, cursor if next(positions, None) else None


def start(deployment: Deployment, selection: Selection, *, dismiss: bool) -> None:
    now = clock.now()
    args = {"selection": asdict(selection), "dismiss": dismiss, "asked_at": clock.to_millis(now)}
    tasks.wake(deployment, Task(f"{KIND}-{ids.random_token()}", KIND, args), now)


def step(run: tasks.Run) -> datetime | None:
    """One pass over the index, and then over the queues, which only mirror it."""
    selection = Selection(**run.task.args["selection"])
    if not run.task.state.get("passed"):
        for cursor, records in _pages(run, selection):
            in_parallel(lambda record: _settle(run, selection, record), records)
            _recount(run.deployment, records)
            run.remember({"cursor": cursor})
            if not run.has_time():
                return clock.now()
        run.remember({"passed": True})

    deployment = run.deployment
    queues = [
        lane.dead_letter_name
        for lane in lanes(deployment.config)
        if selection.channel in (None, lane.channel)
    ]

    def purge(queue: str) -> int:
        channel = queue.partition("-")[0]
        return deployment.queues.purge(queue, lambda body: _is_dead(deployment, channel, body), run.has_time)

    if sum(in_parallel(purge, queues)) and not run.has_time():
        return clock.now()
    if run.task.state.get("weeded"):
        return None
    # Another pass may have had some of the messages in hand, and a worker may still owe one.
    run.remember({"passed": True, "weeded": True})
    return clock.now() + _SECOND_LOOK


def _pages(run: tasks.Run, selection: Selection) -> Iterator[tuple[str | None, list[Notification]]]:
    notifications = run.deployment.notifications
    if selection.notification_id:
        yield None, notifications.get_many([selection.notification_id])
        return
    if selection.campaign_id and (campaign := run.deployment.campaigns.get(selection.campaign_id)):
        for chunk in campaigns.chunks(campaign, int(run.task.state.get("cursor") or 0)):
            if chunk.has_failures or not chunk.final:
                yield str(chunk.start + 1), notifications.get_many(waiting.members(campaign.id, chunk.start))
        return
    positions = dead_letters.positions(run.task.state.get("cursor"))
    while some := list(islice(positions, _AT_ONCE)):
        yield some[-1], notifications.get_many(map(dead_letters.notification_id, some))


def _settle(run: tasks.Run, selection: Selection, record: Notification) -> None:
    deployment, asked_at = run.deployment, clock.from_millis(run.task.args["asked_at"])

    def change(before: Notification) -> Notification | None:
        record, now = before, clock.now()
        for delivery in selection.of(record):
            if replay.died_at(record, delivery) > asked_at:  # whoever asked had not seen this one
                continue
            if run.task.args["dismiss"]:
                record = replay.dismissed(record, delivery)
            elif now >= record.expires_at or _is_replayable(deployment, record):
                record = replay.replayed(record, delivery, now)
        return None if record is before else record

    effects.follow_up(deployment, deployment.notifications.change(record, change))


def _recount(deployment: Deployment, records: list[Notification]) -> None:
    woken = set()
    for part in filter(None, (record.part for record in records)):
        campaign = deployment.campaigns.recent(part.campaign_id)
        if campaign and (chunk := (campaign.id, campaign.chunk_of(part.position))) not in woken:
            woken.add(chunk)
            campaign_tasks.wake_chunk(deployment, campaign, part.position, clock.now())


def _is_replayable(deployment: Deployment, record: Notification) -> bool:
    type_ = deployment.pinned_catalog(record.catalog_version).type(record.type)
    return clock.now() < record.expires_at and bool(record.secret_params or not type_.table.secret_params)


def _is_dead(deployment: Deployment, channel: str, body: str) -> bool:
    """A message that names no record carries nothing that a replay could send."""
    notification_id = None
    with suppress(ValueError, TypeError, KeyError):
        notification_id = json.loads(body)["id"]
    named = isinstance(notification_id, str) and 0 < len(notification_id) < 100
    record = deployment.notifications.get(str(notification_id)) if named else None
    return bool(record and Selection(channel).of(record))
