"""The messages that `capture` providers were given. They are stored by time, and indexed by user."""

import heapq
import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from pynamodb.attributes import BinaryAttribute

from tidings import clock
from tidings.domain.json_values import JsonObject, compact
from tidings.store.table import Item, shard_of

PREFIX = "CAPTURED#"
POSITION_PATTERN = r"^[0-9]{14}[A-Za-z0-9_.-]{1,150}$"
KEPT_FOR = timedelta(days=7)
_SHARDS = 4
_PAGE = 25
_MAX_BODY_BYTES = 300_000  # an item holds 400 KB


@dataclass(frozen=True)
class Captured:
    position: str  # the time of capture, then a suffix that sets it apart from others at that time
    channel: str
    provider: str
    user_id: str
    notification_id: str
    type: str
    to: str
    content: JsonObject | None  # None if it cannot be shown

    @property
    def at(self) -> datetime:
        return clock.from_millis(int(self.position[:14]))


class _CapturedItem(Item):
    body = BinaryAttribute(attr_name="z", legacy_encoding=False)

    def read(self) -> Captured:
        return Captured(**json.loads(zlib.decompress(self.body)))


def keep(captured: Captured, user_key: str, asked_at: datetime) -> None:
    """Saves a captured message, without its content if that is too large.

    Erasing a user deletes the messages under `user_key` whose `asked_at` is before the erasure.
    """
    body = zlib.compress(compact(asdict(captured)).encode())
    if len(body) > _MAX_BODY_BYTES:
        return keep(replace(captured, content=None), user_key, asked_at)
    _CapturedItem(
        f"{PREFIX}{shard_of(captured.position, _SHARDS)}",
        captured.position,
        body=body,
        ttl=int((captured.at + KEPT_FOR).timestamp()),
        p3=user_key,
        s3=f"{clock.to_millis(asked_at):014d}",
    ).save()
    return None


def newest(before: str | None) -> Iterator[Captured]:
    key_range = Item.sk < before if before else None
    shards = (
        _CapturedItem.query(
            f"{PREFIX}{n}", key_range, scan_index_forward=False, page_size=_PAGE, consistent_read=True
        )
        for n in range(_SHARDS)
    )
    for item in heapq.merge(*shards, key=lambda item: item.sk, reverse=True):
        if not item.is_alive(clock.now()):  # every older one has expired too
            return
        yield item.read()


def newest_of(user_key: str, before: str | None) -> Iterator[Captured]:
    found = Item.listed.query(user_key)
    keys = iter(sorted(((key.sk, key.pk) for key in found if not before or key.sk < before), reverse=True))
    while page := list(islice(keys, _PAGE)):
        items = _CapturedItem.batch_get([(pk, sk) for sk, pk in page])
        alive = (item for item in items if item.is_alive(clock.now()))
        yield from (item.read() for item in sorted(alive, key=lambda item: item.sk, reverse=True))
