"""The index of the records that have a dead letter."""

import heapq
from collections.abc import Iterator
from itertools import chain, groupby

from tidings.clock import to_millis
from tidings.domain.notification import Notification
from tidings.parallel import in_parallel
from tidings.store.notification_format import PREFIX
from tidings.store.table import Item, shard_of

_SHARDS = 16
_TIME_DIGITS = 14
POSITION_PATTERN = r"^[0-9]{14}n_[A-Za-z0-9_-]{1,40}$"


def index_keys(record: Notification) -> tuple[str, str]:
    return f"DEAD#{shard_of(record.id, _SHARDS)}", f"{to_millis(record.created_at):0{_TIME_DIGITS}d}"


def point_to(record: Notification) -> None:
    """Lists a record's dead letter through a separate item.

    An unfinished record may need its own keys in this index to show what it waits for.
    """
    partition, created_at = index_keys(record)
    Item(
        PREFIX + record.id, "DEAD", p3=partition, s3=created_at, ttl=int(record.kept_until.timestamp())
    ).save()


def notification_id(position: str) -> str:
    return position[_TIME_DIGITS:]


def positions(after: str | None) -> Iterator[str]:
    """Yields the position of each record that has a dead letter, oldest first.

    The index lags behind the table, so the caller must check each record.
    """

    def start_query(shard: int) -> Iterator[str]:
        keys = Item.listed.query(
            f"DEAD#{shard}", Item.s3 >= after[:_TIME_DIGITS] if after else None, page_size=200
        )
        # Within one millisecond the index keeps no order.
        found = (
            position
            for _, same_time in groupby(keys, lambda key: key.s3)
            for position in sorted({key.s3 + key.pk.removeprefix(PREFIX) for key in same_time})
            if after is None or position > after
        )
        first = next(found, None)  # fetches the first page now, while the shards are read in parallel
        return chain([first], found) if first else iter(())

    return heapq.merge(*in_parallel(start_query, range(_SHARDS)))
