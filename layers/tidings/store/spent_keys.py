"""The used idempotency keys of requests that have no single record to serve as their key."""

from contextlib import suppress
from datetime import timedelta

from pynamodb.attributes import UnicodeAttribute

from tidings import clock
from tidings.domain.notification import RETENTION
from tidings.store.table import Conflict, Item, conditional


class _UsedKeyItem(Item):
    fingerprint = UnicodeAttribute(attr_name="fp")


def fingerprint_of(key_hash: str) -> str | None:
    """Returns the fingerprint of the request that first used the key, or None if the key is unused."""
    item = _UsedKeyItem.find(f"SPENT#{key_hash}")
    return item.fingerprint if item and item.is_alive(clock.now()) else None


def spend(key_hash: str, fingerprint: str, kept_for: timedelta = RETENTION) -> None:
    """Records that a request has used the key, unless an earlier request has."""
    now = clock.now()
    item = _UsedKeyItem(f"SPENT#{key_hash}", fingerprint=fingerprint, ttl=int((now + kept_for).timestamp()))
    with suppress(Conflict), conditional():
        item.save(Item.is_vacant(now))
