"""Counting a notification against its type's and category's limits."""

from collections.abc import Iterable

from tidings import clock
from tidings.catalog.catalog import NotificationType
from tidings.channels import CHANNELS
from tidings.deployment import Deployment
from tidings.domain import limits
from tidings.domain.ids import keyed_hash
from tidings.domain.limits import Tally
from tidings.domain.notification import Notification, Standing
from tidings.domain.users import Addresses, Profile, User
from tidings.pipeline.checks.suppressions import address_key
from tidings.store import limits as tallies


def keys_of(
    deployment: Deployment, record: Notification, kind: NotificationType, user: User, channels: Iterable[str]
) -> tuple[str, ...]:
    """A `to` that is not the user's own counts for its address, so that no user id gets round a limit.

    A type shares its category's tally, and so one write takes from all its limits or from none.
    """
    whose = set()
    for channel in channels if kind.limits else ():
        given, own = (
            [address_key(deployment, channel, target) for target in CHANNELS[channel].targets(user, to, ())]
            for to in (record.to, Addresses())
        )
        whose.add((given != own and given[0]) or f"{record.user_id} {record.generation}")
    scope = kind.topic.type if kind.table.mandatory else kind.topic.scope
    return tuple(sorted(keyed_hash(deployment.secrets.root_key(), "cap", who, scope) for who in whose))


def take(
    keys: tuple[str, ...], record: Notification, kind: NotificationType, profile: Profile
) -> Standing | None:
    """Count it, or say which limit it would break. Safe to repeat."""
    now, zone, refusal = clock.now(), kind.timing.zone(profile), None

    def change(tally: Tally) -> Tally | None:
        nonlocal refusal
        refusal = limits.reached(kind.limits, tally, record.id, now, zone)
        return None if refusal else limits.counting(kind.limits, tally, record.id, kind.name, now)

    for position, key in enumerate(keys):
        tallies.change(key, change)
        if refusal:
            give_back(keys[:position], record.id)
            break
    return refusal


def would_refuse(keys: tuple[str, ...], kind: NotificationType, profile: Profile) -> Standing | None:
    zone = kind.timing.zone(profile)
    return next(
        filter(None, (limits.reached(kind.limits, tallies.get(key), "", clock.now(), zone) for key in keys)),
        None,
    )


def give_back(keys: Iterable[str], notification_id: str) -> None:
    def change(tally: Tally) -> Tally | None:
        return (
            {key: entry for key, entry in tally.items() if key != notification_id}
            if notification_id in tally
            else None
        )

    for key in keys:
        tallies.change(key, change)
