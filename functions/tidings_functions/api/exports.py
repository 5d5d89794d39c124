"""All that is held about a user."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import Field

from tidings import clock
from tidings.domain.access import Scope
from tidings.domain.digests import WEEKDAYS
from tidings.domain.json_values import JsonObject
from tidings.domain.notification import Notification
from tidings.domain.problems import NotFound
from tidings.domain.statuses import Status
from tidings.domain.subscriptions import Activity
from tidings.domain.suppressions import Cause
from tidings.domain.users import DATED_FIELDS, Device, Profile, User
from tidings.pipeline.checks import suppressions
from tidings.pipeline.deliver import captures
from tidings.store import inbox_items, subscriptions, users
from tidings_functions.api.captured import CapturedView, captured_view
from tidings_functions.api.inbox import ItemView
from tidings_functions.api.notifications import NotificationView, checked_cursor, notification_view
from tidings_functions.api.preferences import preferences_view
from tidings_functions.api.subscriptions import SubscriptionView, subscription_view
from tidings_functions.api.suppressions import SuppressionView, suppression_view
from tidings_functions.api.users import UserView
from tidings_functions.http.models import InPath, View, path_user
from tidings_functions.http.routing import CALL, Routes

routes = Routes()

PAGE_BYTES = 4 * 1024 * 1024  # of Lambda's 6 MB; the rest is for the profile and the item that crosses it
PAGE_ITEMS = 1000
_READ_AT_ONCE = 100
_CURSOR = r"0\.[A-Za-z0-9._-]+/[!-~]+|[1-3]\.[0-9]{14}[A-Za-z0-9_-]{1,32}|4\.[0-9]{14}[\w.-]+"

# The items of a list after a position, each with its own.
Items = Iterator[tuple[str, View]]


class ExportedNotification(NotificationView):
    to: dict[str, str | None]
    name: str | None = Field(description="This, the language and the zone stood in for the user's own")
    language: str | None
    time_zone: str | None
    activity: dict[str, Any] | None
    waiting_for: dict[str, str] = Field(description="By channel: a digest or a group")


class Export(View):
    """The lists go on in later pages. The rest is in the first."""

    user: dict[str, Any] | None = Field(None, description="A line that an import takes")
    created_at: datetime | None = None
    suppressions: list[SuppressionView] = Field([], description="With how each came about")
    digest_schedules: dict[str, dict[str, str | None]] = {}
    subscription_config: dict[str, bool] = Field({}, description="The user's own choices")
    subscriptions: list[SubscriptionView] = []
    inbox: list[ItemView] = []
    messages_written: list[ItemView] = []
    notifications: list[ExportedNotification] = []
    captured: list[CapturedView] = []
    next_cursor: str | None = None


@routes.on("GET /v1/users/<id>/export", [Scope.USERS, Scope.READ])
def export_user(id: InPath, cursor: Annotated[str | None, Query(max_length=260)] = None) -> Export:
    """All that is held about a user

    An id that has no profile may still have notifications, from a `to`.
    """
    user = users.get(user_id := path_user(id))
    cursor = checked_cursor(cursor, _CURSOR)
    lists = _lists(user.profile if user else Profile(user_id), cursor)
    if not (user or cursor or lists):
        raise NotFound("unknown_user", "nothing is held about this user")
    CALL.get().reply_headers["Cache-Control"] = "no-store"
    return Export(**(_about(user) if user and not cursor else {}), **lists)


def _about(user: User) -> dict[str, Any]:
    profile = user.profile
    found = list(suppressions.of_user(CALL.get().deployment, user))
    # A run of soft bounces would be imported as a hard one, and stop login codes.
    lasting = [e for e in found if e.suppression.is_certain or e.suppression.cause is not Cause.BOUNCED]
    for_import = {"channel", "address", "reason", "scope", "stop", "created_at"}
    changed = [at for name, at in profile.changed_at.items() if name in DATED_FIELDS and at]
    known = changed and max(changed) <= clock.to_millis(clock.now())
    line = {
        **UserView.model_validate(profile, from_attributes=True).model_dump(by_alias=True),
        "updatedAt": clock.from_millis(max(changed)) if known else None,
        "preferences": preferences_view(profile).model_dump(by_alias=True, exclude={"time_zone", "language"}),
        "devices": [_device(device) for device in user.devices],
        "suppressions": [
            suppression_view(each).model_dump(by_alias=True, include=for_import) for each in lasting
        ],
    }
    return {
        "user": line,
        "created_at": profile.created_at,
        "suppressions": [suppression_view(each) for each in found],
        "subscription_config": profile.actions,
        "digest_schedules": {
            channel: {
                "window": each.window,
                "deliveryTime": f"{each.at:%H:%M}",
                "weekday": WEEKDAYS[each.weekday] if each.window == "weekly" else None,
                "timeZone": each.zone,
            }
            for channel, each in profile.digests.items()
        },
    }


def _device(device: Device) -> JsonObject:
    subscription = {"endpoint": device.token, "keys": device.keys}
    return {
        **{name: getattr(device, name) for name in ("platform", "service", "app", "environment")},
        **({"subscription": subscription} if device.keys else {"token": device.token}),
        "lastSeenAt": device.last_seen_at,
    }


def _lists(profile: Profile, cursor: str | None) -> dict[str, Any]:
    """One page. The cursor is a list's number and the position of the last item that was shown."""
    first, _, after = (cursor or "0").partition(".")
    page: dict[str, Any] = {}
    size, count, last = 0, 0, None
    for number, (name, read) in islice(enumerate(_LISTS.items()), int(first), None):
        for position, item in read(profile, after if after and number == int(first) else None):
            if size >= PAGE_BYTES or count == PAGE_ITEMS:
                return {**page, "next_cursor": last}
            page.setdefault(name, []).append(item)
            size += len(json.dumps(item.model_dump_json(by_alias=True)))  # Lambda escapes the body again
            count, last = count + 1, f"{number}.{position}"
    return page


def _subscriptions(profile: Profile, after: str | None) -> Items:
    while found := subscriptions.of_user(profile, after and after.replace("/", "#", 1), _READ_AT_ONCE):
        for each in found:
            yield (after := f"{each.target_type}/{each.target}"), subscription_view(each)


def _inbox(profile: Profile, after: str | None) -> Items:
    inbox = CALL.get().deployment.inboxes.of(profile.user_id, profile.generation)
    for item in inbox.newest(after, inbox.state().mark, unread=None, page_size=_READ_AT_ONCE):
        yield item.id, ItemView.model_validate(item, from_attributes=True)


def _messages_written(profile: Profile, after: str | None) -> Items:
    for item in inbox_items.written_by(CALL.get().deployment.inboxes.author_key(profile.user_id), after):
        yield item.id, ItemView.model_validate(item, from_attributes=True)


def _notifications(profile: Profile, after: str | None) -> Items:
    store = CALL.get().deployment.notifications
    keys = store.every_one_of(profile.user_id, after)
    while positions := {each: position for position, each in islice(keys, _READ_AT_ONCE)}:
        for record in store.get_many(positions):
            # The rest are of someone who had the id before, and are about to be swept.
            if not record.is_stub and record.generation in (None, profile.generation):
                yield positions[record.id], _notification(record)


def _notification(record: Notification) -> ExportedNotification:
    return ExportedNotification(
        **vars(notification_view(record)),
        to=vars(record.to),
        name=record.name,
        language=record.language,
        time_zone=record.time_zone,
        activity=asdict(activity) if (activity := record.data(Activity)) else None,
        waiting_for={
            each.channel: each.buffer.owner
            for each in record.deliveries
            if each.buffer and each.status is Status.BUFFERED
        },
    )


def _captured(profile: Profile, after: str | None) -> Items:
    for each in captures.newest(CALL.get().deployment, profile.user_id, after):
        yield each.position, captured_view(each)


_LISTS: dict[str, Callable[[Profile, str | None], Items]] = {
    "subscriptions": _subscriptions,
    "inbox": _inbox,
    "messages_written": _messages_written,
    "notifications": _notifications,
    "captured": _captured,
}
