"""API keys, stored as hashes and cached for less than the minute that a revocation may take."""

import hmac
import json
from datetime import datetime, timedelta

from pynamodb.attributes import NumberAttribute, UnicodeAttribute

from tidings import clock
from tidings.domain.access import URGENT_PER_SECOND, ApiKey, Scope, key_digest, key_id
from tidings.store.table import ONLY, Item

_CACHED_FOR = timedelta(seconds=30)
_PREFIX, _LIST = "KEY#", "KEYS"


class _KeyItem(Item):
    digest = UnicodeAttribute(attr_name="dg")
    sender = UnicodeAttribute(attr_name="by")
    scopes = UnicodeAttribute(attr_name="sc")
    types = UnicodeAttribute(attr_name="ty", null=True)
    owner = UnicodeAttribute(attr_name="on", null=True)
    urgent_per_second = NumberAttribute(attr_name="ur", null=True)
    created_at = NumberAttribute(attr_name="at")

    def api_key(self) -> ApiKey:
        return ApiKey(
            digest=self.digest,
            sender=self.sender,
            scopes=tuple(map(Scope, json.loads(self.scopes))),
            created_at=clock.from_millis(self.created_at),
            types=tuple(json.loads(self.types)) if self.types else None,
            owner=self.owner,
            urgent_per_second=self.urgent_per_second or URGENT_PER_SECOND,
        )


class Keys:
    def __init__(self) -> None:
        self._cache: dict[str, tuple[ApiKey, datetime]] = {}

    def add(self, key: ApiKey) -> None:
        _KeyItem(
            _PREFIX + key.id,
            p3=_LIST,
            s3=key.id,
            digest=key.digest,
            sender=key.sender,
            scopes=json.dumps(key.scopes),
            types=None if key.types is None else json.dumps(key.types),
            owner=key.owner,
            urgent_per_second=key.urgent_per_second,
            created_at=clock.to_millis(key.created_at),
        ).save()

    def matching(self, presented: str) -> ApiKey | None:
        """Returns the stored key whose hash matches the presented secret, or None."""
        digest, now = key_digest(presented), clock.now()
        cached = self._cache.get(digest)
        if cached and now < cached[1]:
            return cached[0]
        item = _KeyItem.find(_PREFIX + key_id(digest))
        if item is None or not hmac.compare_digest(item.digest, digest):
            return None
        key = item.api_key()
        self._cache[digest] = key, now + _CACHED_FOR
        return key

    def all(self) -> list[ApiKey]:
        """Returns every key, in the order of their ids."""
        listed = [(entry.pk, ONLY) for entry in Item.listed.query(_LIST)]
        keys = (item.api_key() for item in _KeyItem.batch_get(listed, consistent_read=True))
        return sorted(keys, key=lambda key: key.id)

    def revoke(self, key_id: str) -> bool:
        item = _KeyItem.find(_PREFIX + key_id)
        if item:
            item.delete()
            self._cache.pop(item.digest, None)
        return item is not None
