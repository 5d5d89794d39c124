"""How far each lane has caught up, as shown by the last marker that came through it."""

from contextlib import suppress
from datetime import datetime

from pynamodb.attributes import NumberAttribute

from tidings import clock
from tidings.domain.lanes import Lane, Marker
from tidings.store.table import Conflict, Item, conditional


class _LaneItem(Item):
    caught_up_to = NumberAttribute(attr_name="at")


def note(marker: Marker) -> None:
    sent_at = clock.to_millis(marker.sent_at)
    with suppress(Conflict), conditional():
        item = _LaneItem(f"LANE#{marker.lane.name}", caught_up_to=sent_at)
        item.save(Item.pk.does_not_exist() | (_LaneItem.caught_up_to < sent_at))


def caught_up_to(lane: Lane) -> datetime | None:
    item = _LaneItem.find(f"LANE#{lane.name}")
    return clock.from_millis(item.caught_up_to) if item else None
