"""A user's notifications that wait for a group, a digest or the user's own clock.

The key says all that a group or a digest needs in order to count its members without reading them.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from tidings import clock
from tidings.domain import bundles, positions
from tidings.domain.notification import RETENTION, Notification
from tidings.domain.statuses import Status
from tidings.domain.timing import follows_the_users_clock
from tidings.store.documents import DocumentItem
from tidings.store.notification_format import PREFIX
from tidings.store.table import Item

_GROUP, _DIGEST, _NEITHER = "G", "D", "S"
_PAST = "~"


@dataclass(frozen=True)
class WaitingKey:
    notification_id: str
    kind: str
    name: str  # a group's key, or a digested type
    position: str
    tag: str  # a group member's likeness, or the channels on which it waits for a digest
    timed: bool

    @property
    def at(self) -> datetime:
        return positions.time_of(self.position)

    @property
    def bundles(self) -> list[str]:
        if self.kind == _DIGEST:
            return [f"{bundles.DIGEST}:{channel}" for channel in self.tag.split(",")]
        return [f"{bundles.GROUP}:{self.name}"] if self.kind == _GROUP else []


def index_keys(record: Notification) -> tuple[str, str] | None:
    timed = follows_the_users_clock(record)
    buffers = {d.channel: d.buffer for d in record.deliveries if d.buffer and d.status is Status.BUFFERED}
    first = next(iter(buffers.values()), None)
    if record.is_stub or not (timed or first):
        return None
    kind, _, key = first.bundle.partition(":") if first else ("", "", "")
    if first and kind == bundles.GROUP:
        start, tag = f"{_GROUP}#{key}", first.likeness
    else:
        start, tag = f"{_DIGEST if first else _NEITHER}#{record.type}", ",".join(buffers)
    position = positions.position(record.happened_at, record.sequence)
    return f"WAIT#{record.user_id}", f"{start}#{position}#{tag}#{'t' if timed else ''}"


def of_user(user_id: str) -> Iterator[WaitingKey]:
    return map(_waiter, Item.listed.query(f"WAIT#{user_id}"))


def in_group(user_id: str, key: str, after: str) -> Iterator[WaitingKey]:
    """Oldest first."""
    start = f"{_GROUP}#{key}#"
    reach = Item.s3.between(f"{start}{after}#{_PAST}" if after else start, start + _PAST)
    return map(_waiter, Item.listed.query(f"WAIT#{user_id}", reach))


def for_digest(user_id: str, channel: str) -> Iterator[WaitingKey]:
    """By type, and oldest first within one."""
    waiters = map(_waiter, Item.listed.query(f"WAIT#{user_id}", Item.s3.startswith(f"{_DIGEST}#")))
    return (waiter for waiter in waiters if channel in waiter.tag.split(","))


def note_members(carrier_id: str, page: int, notification_ids: Sequence[str]) -> None:
    kept_until = int((clock.now() + RETENTION).timestamp())
    body = json.dumps(notification_ids)
    DocumentItem(f"MEMBERS#{carrier_id}", f"{page:05d}", stamp="-", body=body, ttl=kept_until).save()


def members(carrier_id: str, page: int) -> list[str]:
    item = DocumentItem.find(f"MEMBERS#{carrier_id}", f"{page:05d}")
    return list(json.loads(item.body)) if item else []


def _waiter(key: Item) -> WaitingKey:
    kind, name, position, tag, timed = key.s3.split("#")
    return WaitingKey(key.pk.removeprefix(PREFIX), kind, name, position, tag, bool(timed))
