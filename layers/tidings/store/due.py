"""The due index: where each unfinished record waits for the tick."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from tidings.clock import from_millis, to_millis
from tidings.domain.due import Look
from tidings.domain.lanes import Priority
from tidings.store.notification_format import PREFIX
from tidings.store.table import Item

# May only grow: the tick does not look in shards beyond it.
SHARDS = 4


@dataclass(frozen=True)
class Entry:
    notification_id: str
    look: Look


def index_keys(look: Look, priority: Priority, shard: int) -> tuple[str, str]:
    # A watch names its channels in the key, so the tick can pass over a backlog without reading it.
    partition = _partition(priority, shard, watches=bool(look.watching))
    return partition, f"{to_millis(look.at):014d}#{','.join(look.watching)}"


def entries(
    priority: Priority, shard: int, *, watches: bool, until: datetime | None, limit: int | None = None
) -> Iterator[Entry]:
    """Oldest first, however old. The index lags, so the record has the last word."""
    reach = Item.s1 < f"{to_millis(until) + 1:014d}" if until else None
    for item in Item.due.query(_partition(priority, shard, watches=watches), reach, limit=limit):
        millis, _, channels = item.s1.partition("#")
        look = Look(from_millis(int(millis)), tuple(channels.split(",")) if channels else ())
        yield Entry(item.pk.removeprefix(PREFIX), look)


def _partition(priority: Priority, shard: int, *, watches: bool) -> str:
    return f"{'WATCH' if watches else 'DUE'}#{priority}#{shard}"
