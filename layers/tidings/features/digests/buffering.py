"""Putting a delivery in the buffer of a group or digest, and waking the task that empties it."""

from dataclasses import astuple
from datetime import datetime
from zoneinfo import ZoneInfo

from tidings import clock
from tidings.catalog.catalog import NotificationType
from tidings.catalog.tables import Group
from tidings.channels import CHANNELS
from tidings.deployment import Deployment
from tidings.domain import bundles
from tidings.domain.digests import BUFFERED_FOR, Schedule
from tidings.domain.ids import keyed_hash
from tidings.domain.json_values import Json, canonical
from tidings.domain.notification import Buffer, Delivery, DeliveryState, Notification
from tidings.domain.statuses import Status
from tidings.domain.users import DEFAULT_APP, Profile, User
from tidings.pipeline import tasks
from tidings.pipeline.accept.request import Request


def buffered(
    deployment: Deployment,
    record: Notification,
    type_: NotificationType,
    request: Request,
    profile: Profile,
    channel: str,
) -> Delivery | None:
    """None if it goes by itself. Consent is left to the time when its carrier is sent."""
    buffer: Buffer | None
    group = None if record.carried or record.part else type_.table.group
    if group:
        buffer = _in_group(deployment, record, type_, group, request)
    elif (buffer := _in_digest(record, type_, request, profile, channel)) is None:
        return None
    last_moment = group is not None or buffer.at - record.created_at < bundles.FALLBACK
    due_at = min(buffer.at + (bundles.FALLBACK if last_moment else bundles.LONG_FALLBACK), buffer.until)
    return Delivery(channel, DeliveryState(Status.BUFFERED), due_at=due_at, buffer=buffer)


def zone_of(schedule: Schedule, profile: Profile, default: str) -> ZoneInfo:
    return ZoneInfo(schedule.zone or profile.time_zone or default)


def wake_bundles(deployment: Deployment, record: Notification) -> None:
    """If this fails, the member's own due time has the tick do it."""
    waiting = {
        d.buffer.bundle: d.buffer.at for d in record.deliveries if d.status is Status.BUFFERED and d.buffer
    }
    for bundle, at in waiting.items():
        tasks.wake(deployment, bundles.task_of(record.user_id, bundle), max(at, clock.now()))


def _in_group(
    deployment: Deployment, record: Notification, type_: NotificationType, group: Group, request: Request
) -> Buffer:
    params = {**type_.table.defaults, **record.params}

    def hashed(purpose: str, value: Json, length: int) -> str:
        return keyed_hash(deployment.secrets.root_key(), purpose, canonical(value), length=length)

    # Events that go to different places are never merged.
    where = [
        record.user_id,
        record.generation,
        astuple(record.to),
        sorted(request.channels or type_.channels),
    ]
    key = hashed("group", [*where, type_.name, params.get(group.by or "")], 22)
    likeness = hashed("likeness", [key, params[group.distinct]], 11) if group.distinct else ""
    until = _digestible_until(record, type_, request) if type_.table.digest else record.expires_at
    return Buffer(f"{bundles.GROUP}:{key}", record.happened_at + group.window, until, likeness)


def _in_digest(
    record: Notification, type_: NotificationType, request: Request, profile: Profile, channel: str
) -> Buffer | None:
    schedule = profile.digests.get(channel)
    if (
        type_.table.digest is None
        or schedule is None
        or CHANNELS[channel].targets(User(Profile("")), record.to, ())
    ):
        return None
    if (
        CHANNELS[channel].routed_by_target and DEFAULT_APP not in type_.table.apps
    ):  # a digest goes to that app
        return None
    at = schedule.next_time(record.happened_at, zone_of(schedule, profile, type_.timing.default_zone))
    return Buffer(f"{bundles.DIGEST}:{channel}", at, _digestible_until(record, type_, request))


def _digestible_until(record: Notification, type_: NotificationType, request: Request) -> datetime:
    """The 72 hours that apply when nobody names a deadline would be too short for a weekly digest."""
    if record.carried:  # a group, which lasts as long as its events do
        return clock.from_millis(record.carried["until"])
    until = record.happened_at + (type_.table.expires_after or BUFFERED_FOR)
    return min(until, request.expires_at or until)
