"""Counts by day and type. A write that is repeated counts twice, so they are approximate."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta

from pynamodb.attributes import NumberAttribute

from tidings import clock
from tidings.parallel import in_parallel
from tidings.store.table import FORMAT, Item

PREFIX = "STATS#"
EVENTS = ("sent", "delivered", "opened", "failed")
MOST_DAYS = 60
# Counts are sharded so that batches do not all write to one item. The number follows that of the due shards,
# which only grows.
_MIN_SHARDS, _MAX_SHARDS = 8, 128


class _CountsItem(Item):
    sent = NumberAttribute(default=0)
    delivered = NumberAttribute(default=0)
    opened = NumberAttribute(default=0)
    failed = NumberAttribute(default=0)


def add(day: date, type_name: str, counts: Mapping[str, int], due_shards: int = 0) -> None:
    kept_until = int((clock.now() + timedelta(days=MOST_DAYS + 1)).timestamp())
    added = [getattr(_CountsItem, event).add(count) for event, count in counts.items()]
    item = _CountsItem(f"{PREFIX}{random.choice(_shards(due_shards))}", f"{day}#{type_name}")
    item.update([*added, Item.ttl.set(kept_until), Item.format.set(FORMAT)])


def since(first: date, due_shards: int = 0) -> dict[tuple[date, str], Counter[str]]:
    def of_shard(shard: int) -> list[_CountsItem]:
        return list(_CountsItem.query(f"{PREFIX}{shard}", Item.sk >= str(first)))

    totals = defaultdict[tuple[date, str], Counter[str]](Counter)
    for items in in_parallel(of_shard, _shards(due_shards)):
        for item in items:
            day, _, type_name = item.sk.partition("#")
            totals[date.fromisoformat(day), type_name].update(
                {name: int(getattr(item, name)) for name in EVENTS}
            )
    return totals


def _shards(due_shards: int) -> range:
    return range(min(max(_MIN_SHARDS, due_shards), _MAX_SHARDS))
