"""A chunk's task: put its recipients through `accept`, then count them until all are final.

A recipient's key follows from the campaign and the user, so a run that dies is simply made again.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from tidings import clock
from tidings.catalog.catalog import NotificationType
from tidings.deployment import Deployment
from tidings.domain import ids
from tidings.domain.access import ApiKey, Scope
from tidings.domain.audiences import Recipient
from tidings.domain.campaigns import ORIGIN, Campaign, Chunk
from tidings.domain.json_values import MAX_BYTES, compact
from tidings.domain.names import fold
from tidings.domain.notification import Notification
from tidings.domain.problems import Problem, Unavailable
from tidings.domain.statuses import Status
from tidings.domain.users import Addresses
from tidings.features.campaigns import tasks as campaign_tasks
from tidings.features.imports import audiences
from tidings.parallel import in_parallel
from tidings.pipeline.accept.accept import accept
from tidings.pipeline.accept.request import Request
from tidings.pipeline.cancel import cancel
from tidings.pipeline.tasks import Run
from tidings.store import campaigns as store
from tidings.store import waiting
from tidings.store.notifications import CLOCK_SKEW

# How a recipient who got no notification counts; for any other cause, as failed.
_COUNTS_AS = {
    "unknown_user": Status.SUPPRESSED,
    "user_erased": Status.SUPPRESSED,
    "already_expired": Status.EXPIRED,
    "cancelled": Status.CANCELLED,
}
_PAUSES = timedelta(seconds=3), timedelta(minutes=10)
_FEW_CHUNKS = 100
_OWN_COLUMNS = ("userid", "email", "phone", "name", "language", "timezone")  # each fills a parameter too


def step(run: Run) -> datetime | None:
    deployment, start, now = run.deployment, run.task.args["start"], clock.now()
    if (campaign := deployment.campaigns.get(run.task.args["id"])) is None:
        return None
    before = store.chunk(campaign, start)
    if before is None and not campaign.is_over(now):
        if campaign.stalled_at:  # it is woken again when the campaign goes on
            return None
        if campaign.starts(start) <= now + CLOCK_SKEW and campaign.flowing(start, now) != campaign:
            campaign = (
                deployment.campaigns.change(campaign.id, lambda old: old.flowing(start, now)) or campaign
            )
        if campaign.starts(start) > now + CLOCK_SKEW:
            return campaign.starts(start)

    if before:
        read = records_of if before.final else _glimpsed  # after that, no count is sure to follow
        records, skipped = read(deployment, campaign, start), Counter(before.skipped)
    else:
        records, skipped = _expanded(deployment, campaign, start)
    if campaign.cancelled:
        records = in_parallel(lambda record: cancel(deployment, record), records)
    chunk = _counted(campaign, start, records, skipped)
    if chunk != before:
        store.note_chunk(campaign, chunk)
        if campaign.completed_at or (chunk.final and campaign.size <= _FEW_CHUNKS * campaign.chunk_size):
            campaign_tasks.wake(deployment, campaign_tasks.TOTALS, campaign.id, now)
    return None if chunk.final else _next_count(campaign, start, records)


def records_of(deployment: Deployment, campaign: Campaign, start: int) -> list[Notification]:
    return deployment.notifications.get_many(waiting.members(campaign.id, start))


def _glimpsed(deployment: Deployment, campaign: Campaign, start: int) -> list[Notification]:
    """At half the price. A stale record is only counted again later, unless it is missing or failed."""
    members = waiting.members(campaign.id, start)
    records = deployment.notifications.get_many(members, consistent=False)
    sure = {record.id: record for record in records if not _has_failures([record])}
    return [*sure.values(), *deployment.notifications.get_many(each for each in members if each not in sure)]


def _has_failures(records: Sequence[Notification]) -> bool:
    return any(delivery.status is Status.FAILED for record in records for delivery in record.deliveries)


def _expanded(
    deployment: Deployment, campaign: Campaign, start: int
) -> tuple[list[Notification], Counter[str]]:
    positions, audience = campaign.chunk_of(start), audiences.get(campaign.audience_id)
    if audience is None:
        return [], Counter(already_expired=len(positions))
    type_ = deployment.pinned_catalog(campaign.catalog_version).type(campaign.type)
    recipients = audiences.recipients(deployment, audience, positions.start, positions.stop)
    requests = [
        replace(_request(campaign, type_, position, recipient), known_at=audience.created_at)
        for position, recipient in zip(positions, recipients, strict=True)
    ]
    if campaign.is_over(clock.now()):  # all but those whom a run that died had got to
        root_key = deployment.secrets.root_key()
        keys = (
            ids.notification_id(root_key, ORIGIN, campaign.sender, each.idempotency_key) for each in requests
        )
        records = deployment.notifications.get_many(keys)
        skipped = Counter(
            {"cancelled" if campaign.cancelled else "already_expired": len(requests) - len(records)}
        )
    else:
        records, skipped = _accepted(deployment, campaign, requests)
    waiting.note_members(campaign.id, start, [record.id for record in records])
    return records, +skipped


def _accepted(
    deployment: Deployment, campaign: Campaign, requests: Sequence[Request]
) -> tuple[list[Notification], Counter[str]]:
    fitting = [each for each in requests if len(compact(each.params).encode()) <= MAX_BYTES]
    answers = accept(deployment, ApiKey("", campaign.sender, (Scope.SEND,), clock.now()), fitting)
    problems = [answer for answer in answers if isinstance(answer, Problem)]
    if passing := next((problem for problem in problems if isinstance(problem, Unavailable)), None):
        raise passing
    skipped = Counter(problem.code for problem in problems) + Counter(
        params_too_large=len(requests) - len(fitting)
    )
    return [answer.record for answer in answers if not isinstance(answer, Problem)], skipped


def _request(campaign: Campaign, type_: NotificationType, position: int, who: Recipient) -> Request:
    own = (who.user_id, who.email, who.phone, who.name, who.language, who.time_zone)
    cells = {**who.cells, **dict(zip(_OWN_COLUMNS, own, strict=True))}
    from_row = {name: cell for name in type_.declared if (cell := cells.get(fold(name))) is not None}
    return Request(
        user_id=who.user_id,
        type=campaign.type,
        params={**campaign.params, **from_row},
        body={},
        channels=campaign.channels,
        to=Addresses(who.email, who.phone) if who.email or who.phone else None,
        language=who.language,
        expires_at=campaign.expires_at,
        idempotency_key=f"{campaign.id} {who.user_id}",
        origin=ORIGIN,
        catalog_version=campaign.catalog_version,
        part=campaign.part(position),
        not_before=campaign.due(position),
        name=who.name,
        time_zone=who.time_zone,
    )


def _counted(campaign: Campaign, start: int, records: Sequence[Notification], skipped: Counter[str]) -> Chunk:
    counts = Counter(record.status.value for record in records)
    for cause, count in skipped.items():
        counts[_COUNTS_AS.get(cause, Status.FAILED).value] += count
    counts[Status.EXPIRED.value] += len(campaign.chunk_of(start)) - counts.total()  # past their retention
    failures = _has_failures(records)
    return Chunk(start, dict(+counts), all(record.is_final for record in records), dict(skipped), failures)


def _next_count(campaign: Campaign, start: int, records: Sequence[Notification]) -> datetime:
    """Each count reads the whole chunk, so it waits until those that are near their time have had it."""
    now = clock.now()
    deliveries = [delivery for record in records for delivery in record.deliveries if not delivery.is_final]
    times = list(filter(None, (d.buffer.at if d.buffer else d.due_at for d in deliveries)))
    near = [at for at in times if at <= max(now, min(times)) + timedelta(minutes=1)]
    if near and (last_near := max(near)) >= now:
        return last_near + _PAUSES[0]
    return now + min(max((now - campaign.starts(start)) / 4, _PAUSES[0]), _PAUSES[1])
