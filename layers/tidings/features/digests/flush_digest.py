"""A digest's task: one for each user and channel that has something buffered.

It has one digest out at a time, so no item can be in two. Those of a digest that failed stay buffered,
and are taken by the next unless a replay sends it first.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from tidings import clock
from tidings.channels.base import RenderError
from tidings.deployment import Deployment
from tidings.domain import bundles, digests, positions
from tidings.domain.consent import EXPIRED
from tidings.domain.notification import Delivery, DeliveryState, Notification
from tidings.domain.statuses import Reason, Status
from tidings.domain.users import Profile, User
from tidings.features.digests import members
from tidings.features.digests.buffering import zone_of
from tidings.features.digests.ranking import Assembly
from tidings.pipeline.accept.request import Request
from tidings.pipeline.tasks import Run
from tidings.store import users, waiting

_POLL = timedelta(hours=6)  # a digest that ends wakes the task; this is in case it never does
_LARGEST = 100_000
_INSTANT = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Window:
    start: datetime
    end: datetime
    before: str  # it takes the items whose position is before this
    asked: bool = False


def step(run: Run) -> datetime | None:
    deployment, channel, now = run.deployment, run.task.args["key"], clock.now()
    if (user := users.get(run.task.args["user_id"])) is None:
        return None
    out = deployment.notifications.get(run.task.state["out"]) if "out" in run.task.state else None
    if out and not out.is_final:
        return now + _POLL
    was_last = out and channel not in user.profile.digests and (out.carried or {}).get("last", True)
    if out and (was_last or not _left_its_items(out.deliveries[0])):
        if not members.settle(run, out, partial(_end_of, out)):
            return now
        run.remember({})
        out = None

    window = _due(deployment, user.profile, channel)
    hold = deployment.catalog().type(digests.TYPE).timing.hold(user.profile, now)
    if window and (window.asked or not hold) and _send(run, user, channel, window, out):
        return now + _POLL
    oldest = min((waiter.at for waiter in waiting.for_digest(user.profile.user_id, channel)), default=None)
    if oldest is None:
        return None
    # One digest in the morning, and not one for each hour of the night.
    if window and hold and not window.asked and oldest < window.end:
        return min(hold.until, now + digests.BUFFERED_FOR)
    return next_time(deployment, user.profile, channel, max(now, oldest)) or max(
        now + bundles.FALLBACK, oldest
    )


def next_time(deployment: Deployment, profile: Profile, channel: str, after: datetime) -> datetime | None:
    schedule, default = profile.digests.get(channel), deployment.catalog().settings.time_zone
    return schedule.next_time(after, zone_of(schedule, profile, default)) if schedule else None


def _due(deployment: Deployment, profile: Profile, channel: str) -> Window | None:
    """The latest window that has closed. It is fixed by the schedule, however late this runs."""
    now = clock.now()
    if (schedule := profile.digests.get(channel)) is None:  # it was deleted, and what is buffered goes now
        return Window(now, now, positions.position(now + _INSTANT, ""))
    zone = zone_of(schedule, profile, deployment.catalog().settings.time_zone)
    end = schedule.last_time(now, zone)
    scheduled = positions.position(end, "") if end > schedule.since else ""
    if schedule.asked > scheduled:
        asked_at = positions.time_of(schedule.asked)
        return Window(schedule.last_time(asked_at, zone), asked_at, schedule.asked, asked=True)
    return Window(schedule.last_time(end - _INSTANT, zone), end, scheduled) if scheduled else None


def _send(run: Run, user: User, channel: str, window: Window, failed: Notification | None) -> bool:
    """Whether a digest is out afterwards."""
    deployment, profile = run.deployment, user.profile
    key = f"{profile.user_id} {profile.generation} {channel} {window.start.isoformat()} {window.before}"
    id_ = members.carrier_id(deployment, bundles.DIGEST, digests.SENDER, key)
    if deployment.notifications.get(id_):
        return False
    if failed and not deployment.notifications.change(failed, _superseded).is_final:
        return True

    roll, assembly, start = members.Roll(id_), Assembly(deployment, user, channel, window.end), window.start

    def inside(waiter: waiting.WaitingKey) -> bool:
        nonlocal start
        start = min(start, waiter.at)  # after a late run or a failure it reaches further back
        return waiter.position < window.before

    carried = assembly.of(
        islice(filter(inside, waiting.for_digest(profile.user_id, channel)), _LARGEST), roll.add
    )
    if carried is None:
        return False
    with suppress(RenderError):  # the digest itself then fails, and says why
        carried = {**carried, "items": assembly.fitted(carried)[0]["items"]}
    about = {"bundle": f"{bundles.DIGEST}:{channel}", "pages": roll.close(), "asked": window.asked}
    about["window"] = [clock.to_millis(start), clock.to_millis(window.end)]
    about["left"] = {}
    about["last"] = channel not in profile.digests
    run.remember({"out": id_})
    request = Request(
        user_id=profile.user_id,
        type=digests.TYPE,
        params={},
        body={},
        channels=[channel],
        idempotency_key=key,
        origin=bundles.DIGEST,
        catalog_version=deployment.catalog().version,
        carried={**carried, **about},
    )
    members.send_carrier(deployment, digests.SENDER, request)
    return True


def _left_its_items(delivery: Delivery) -> bool:
    """Only if it is known not to have arrived."""
    unknown = delivery.resent or delivery.state.reason is Reason.OUTCOME_UNKNOWN
    return delivery.status in (Status.FAILED, Status.EXPIRED) and not (unknown or delivery.sent_at)


def _superseded(digest: Notification) -> Notification | None:
    [delivery] = digest.deliveries
    return digest.with_delivery(replace(delivery, dismissed=True)) if delivery.is_dead_letter else None


def _end_of(digest: Notification, member: Notification, delivery: Delivery) -> DeliveryState:
    carried = digest.carried or {}
    if delivery.buffer and clock.to_millis(delivery.buffer.until) <= carried["window"][1]:
        return EXPIRED
    if row := carried["unwanted"].get(member.type):
        return DeliveryState(Status(row[0]), Reason(row[1]), row[2])
    return digest.deliveries[0].state
