"""Moving what waits for a user when their zone or hours change."""

import hashlib
from datetime import datetime, timedelta
from itertools import islice

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain import bundles, timing
from tidings.domain.lanes import Priority
from tidings.domain.notification import Notification
from tidings.domain.tasks import Task
from tidings.domain.users import Profile, User
from tidings.parallel import in_parallel
from tidings.pipeline import effects, tasks
from tidings.store import users, waiting

KIND = "retime"
_SECOND_LOOK = timedelta(minutes=1)
_AT_ONCE = 100


def task_of(user_id: str) -> Task:
    return Task(
        f"{KIND}-{hashlib.sha256(user_id.encode()).hexdigest()[:32]}",
        KIND,
        {"user_id": user_id},
        Priority.NORMAL,
    )


def is_needed(before: Profile, after: Profile) -> bool:
    def clock_of(profile: Profile) -> object:
        return profile.time_zone, profile.preferences.quiet_hours, profile.digests

    return clock_of(before) != clock_of(after)


def promise(deployment: Deployment, user_id: str) -> None:
    """Made before the change is stored. It covers a crash after it, and what the index does not show yet."""
    tasks.wake(deployment, task_of(user_id), clock.now() + _SECOND_LOOK)


def retime(deployment: Deployment, profile: Profile, at_most: int | None = None) -> None:
    waiters = islice(waiting.of_user(profile.user_id), at_most)
    woken: set[str] = set()
    while some := list(islice(waiters, _AT_ONCE)):
        records = deployment.notifications.get_many(waiter.notification_id for waiter in some if waiter.timed)
        in_parallel(lambda record: _retime(deployment, record, profile), records)
        woken.update(bundle for waiter in some for bundle in waiter.bundles)
    for bundle in sorted(woken):
        tasks.wake(deployment, bundles.task_of(profile.user_id, bundle), clock.now())


def step(run: tasks.Run) -> datetime | None:
    if user := users.get(run.task.args["user_id"]):
        retime(run.deployment, user.profile)
    return None


def _retime(deployment: Deployment, record: Notification, profile: Profile) -> None:
    type_ = deployment.pinned_catalog(record.catalog_version).type(record.type)

    def change(old: Notification) -> Notification | None:
        new = timing.retimed(
            old, type_.timing_of(old), type_.lifetime, old.apply_overrides(User(profile)).profile, clock.now()
        )
        return None if new == old else new

    effects.follow_up(deployment, deployment.notifications.change(record, change))
