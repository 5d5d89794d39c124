"""How far each lane has caught up, as shown by the last marker that came through it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache

from pynamodb.attributes import NumberAttribute

from tidings import clock
from tidings.domain.lanes import Lane, Marker, Priority
from tidings.store.table import Conflict, Item, conditional


class _LaneItem(Item):
    caught_up_to = NumberAttribute(attr_name="at")


def save(marker: Marker) -> None:
    """Records that the marker's lane has caught up to the time it was sent, unless a later time is stored."""
    sent_at = clock.to_millis(marker.sent_at)
    with suppress(Conflict), conditional():
        item = _LaneItem(f"LANE#{marker.lane.name}", caught_up_to=sent_at)
        item.save(Item.pk.does_not_exist() | (_LaneItem.caught_up_to < sent_at))


def caught_up_to(lane: Lane) -> datetime | None:
    item = _LaneItem.find(f"LANE#{lane.name}")
    return clock.from_millis(item.caught_up_to) if item else None


class ByChannel(Mapping[str, datetime | None]):
    """Maps each channel to the time up to which its lane of one priority has caught up.

    A lane is read when it is first asked for, so an idle tick reads none.
    """

    def __init__(self, channels: Collection[str], priority: Priority) -> None:
        self._channels = channels
        self._read = cache(lambda channel: caught_up_to(Lane(channel, priority)))

    def __getitem__(self, channel: str) -> datetime | None:
        if channel not in self._channels:
            raise KeyError(channel)
        return self._read(channel)

    def __contains__(self, channel: object) -> bool:
        return channel in self._channels

    def __iter__(self) -> Iterator[str]:
        return iter(self._channels)

    def __len__(self) -> int:
        return len(self._channels)
