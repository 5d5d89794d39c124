"""Counting a notification against its type's and category's limits."""

from collections.abc import Iterable

from tidings import clock
from tidings.catalog.catalog import NotificationType
from tidings.channels import CHANNELS
from tidings.deployment import Deployment
from tidings.domain import limits
from tidings.domain.ids import keyed_hash
from tidings.domain.limits import RecentSends
from tidings.domain.notification import DeliveryState, Notification
from tidings.domain.users import Addresses, Profile, User
from tidings.pipeline.checks.suppressions import address_key
from tidings.store import limits as store


def keys_of(
    deployment: Deployment, record: Notification, type_: NotificationType, user: User, channels: Iterable[str]
) -> tuple[str, ...]:
    """A `to` that is not the user's own counts for its address, so that no user id gets round a limit.

    A type shares its category's tally, and so one write takes from all its limits or from none.
    """
    whose = set()
    for channel in channels if type_.limits else ():
        given, own = (
            [address_key(deployment, channel, target) for target in CHANNELS[channel].targets(user, to, ())]
            for to in (record.to, Addresses())
        )
        whose.add((given != own and given[0]) or f"{record.user_id} {record.generation}")
    scope = type_.topic.type if type_.table.mandatory else type_.topic.scope
    return tuple(sorted(keyed_hash(deployment.secrets.root_key(), "cap", who, scope) for who in whose))


def take(
    keys: tuple[str, ...], record: Notification, type_: NotificationType, profile: Profile
) -> DeliveryState | None:
    """Count it, or say which limit it would break. Safe to repeat."""
    now, zone, refusal = clock.now(), type_.timing.zone(profile), None

    def change(sends: RecentSends) -> RecentSends | None:
        nonlocal refusal
        refusal = limits.reached(type_.limits, sends, record.id, now, zone)
        return None if refusal else limits.counting(type_.limits, sends, record.id, type_.name, now)

    for position, key in enumerate(keys):
        store.change(key, change)
        if refusal:
            give_back(keys[:position], record.id)
            break
    return refusal


def would_refuse(keys: tuple[str, ...], type_: NotificationType, profile: Profile) -> DeliveryState | None:
    zone = type_.timing.zone(profile)
    return next(
        filter(None, (limits.reached(type_.limits, store.get(key), "", clock.now(), zone) for key in keys)),
        None,
    )


def give_back(keys: Iterable[str], notification_id: str) -> None:
    def change(sends: RecentSends) -> RecentSends | None:
        return (
            {key: entry for key, entry in sends.items() if key != notification_id}
            if notification_id in sends
            else None
        )

    for key in keys:
        store.change(key, change)
