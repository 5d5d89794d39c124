"""What a carrier still carries when its time to be sent has come."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import astuple, replace

from tidings import clock
from tidings.channels import CHANNELS
from tidings.channels.base import Content
from tidings.deployment import Deployment
from tidings.domain import consent, digests
from tidings.domain.consent import Topic
from tidings.domain.endings import CANCELLED
from tidings.domain.json_values import Json, JsonObject
from tidings.domain.notification import DeliveryState, Notification
from tidings.domain.statuses import Reason, Status
from tidings.domain.users import Addresses, User
from tidings.pipeline.checks.suppressions import address_key
from tidings.store import suppressions as addresses
from tidings.store import waiting


def still_carried(
    deployment: Deployment, carrier: Notification, user: User, channel: str
) -> JsonObject | DeliveryState:
    """Without the members that it shows and that have ended since, or the types that are unwanted now."""
    carried = carrier.carried or {}
    shown = deployment.notifications.get_many(item["id"] for item in carried["items"])
    gone = {member.id: member.type for member in shown if _has_left(member, channel)}
    _note_left(deployment, carrier, channel, sorted(gone))
    if carrier.type != digests.TYPE:
        left = [
            _next_alike(deployment, item, channel) if item["id"] in gone else item
            for item in carried["items"]
        ]
        count, items = carried["count"] - left.count(None), list(filter(None, left))
        if count and not items:
            items = _newest_unshown(deployment, carrier, channel)
        return {**carried, "items": items, "count": count} if items else CANCELLED

    items = [item for item in carried["items"] if item["id"] not in gone]
    objection = objections(deployment, user, channel)
    unwanted = {name: end for name, row in carried["topics"].items() if (end := objection(Topic(*row)))}
    if (rows := standing_rows(unwanted)) != carried["unwanted"]:  # so that its members end with the truth
        deployment.notifications.change(
            carrier,
            lambda old: replace(old, carried={**old.carried, "unwanted": rows}) if old.carried else None,
        )
    fewer = Counter(gone.values())
    types = {
        name: [label, count - fewer[name]]
        for name, (label, count) in carried["types"].items()
        if name not in unwanted
    }
    if not any(count for _, count in types.values()):
        return next(iter(unwanted.values()), CANCELLED)
    return {**carried, "items": [item for item in items if item["type"] in types], "types": types}


def _note_left(deployment: Deployment, carrier: Notification, channel: str, gone: list[str]) -> None:
    """So that its members end with the truth. What reached one device went, whatever a retry shows."""

    def change(old: Notification) -> Notification | None:
        delivery, left = old.delivery(channel), (old.carried or {}).get("left", {})
        if not (old.carried and delivery) or delivery.sent_at or left.get(channel, []) == gone:
            return None
        return replace(old, carried={**old.carried, "left": {**left, channel: gone}})

    deployment.notifications.change(carrier, change)


def _has_left(member: Notification, channel: str) -> bool:
    """By itself. One that ended with its carrier goes with it again in a replay."""
    delivery = member.delivery(channel)
    if delivery and delivery.buffer and delivery.buffer.until <= clock.now():  # the tick has yet to see it
        return True
    return member.cancelled or bool(
        delivery and delivery.status is Status.EXPIRED and not delivery.carried_by
    )


def _next_alike(deployment: Deployment, item: JsonObject, channel: str) -> JsonObject | None:
    others = deployment.notifications.get_many(item["alike"])
    return next(({"id": one.id, "params": one.params} for one in others if not _has_left(one, channel)), None)


def _newest_unshown(deployment: Deployment, carrier: Notification, channel: str) -> list[JsonObject]:
    """A group that has lost all that it showed must not be worded from what was cancelled."""
    for page in reversed(range((carrier.carried or {})["pages"])):
        for one in reversed(deployment.notifications.get_many(waiting.members(carrier.id, page))):
            if not _has_left(one, channel):
                return [{"id": one.id, "params": one.params}]
    return []


def objections(deployment: Deployment, user: User, channel: str) -> Callable[[Topic], DeliveryState | None]:
    """What the user has against each type on this channel, for one read."""
    keys = [
        address_key(deployment, channel, target)
        for target in CHANNELS[channel].targets(user, Addresses(), ())
    ]
    suppressions = addresses.get(keys[0]).suppressions if keys and keys[0] else ()

    def objection(topic: Topic) -> DeliveryState | None:
        if setting := consent.opt_out(user.profile.preferences, topic, channel):
            return DeliveryState(Status.SUPPRESSED, Reason.OPTED_OUT, setting)
        return consent.suppressed_by(suppressions, topic)

    return objection


def standing_rows(states: Mapping[str, DeliveryState]) -> dict[str, list[Json]]:
    return {name: list(astuple(state)) for name, state in states.items()}


def fitted(
    carried: JsonObject, channel: str, render: Callable[[JsonObject], Content]
) -> tuple[JsonObject, Content]:
    """The digest with as many of its items in full as the channel has room for. The rest are counted."""

    def showing(count: int) -> tuple[JsonObject, Content]:
        fewer = {**carried, "items": carried["items"][:count]}
        return fewer, render(fewer)

    def fits(content: Content) -> bool:
        return CHANNELS[channel].size(content) <= (CHANNELS[channel].digest_budget or 0)

    if fits((whole := showing(len(carried["items"])))[1]):
        return whole
    low, high = 0, len(carried["items"])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(showing(middle)[1]) else (low, middle)
    return showing(low)
