"""Announcements. Every read of an inbox asks for them, so each instance caches the list briefly."""

import json
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from tidings import clock
from tidings.domain.inbox import Announcement, InboxItem, Kind
from tidings.domain.json_values import compact
from tidings.store.documents import DocumentItem

CACHED_FOR = timedelta(seconds=2)
MOST_LIVE = 100
_KEY = "ANNOUNCEMENTS"


class Announcements:
    def __init__(self) -> None:
        self._cached: tuple[list[Announcement], datetime] | None = None

    def add(self, new: Announcement) -> None:
        body = compact([asdict(new.item), clock.to_millis(new.expires_at)])
        DocumentItem(_KEY, new.item.id, stamp="-", body=body, ttl=int(new.expires_at.timestamp()) + 1).save()
        self._cached = None

    def live(self, *, fresh: bool = False) -> list[Announcement]:
        """Returns the announcements that have not expired, newest first."""
        now, cached = clock.now(), self._cached
        if fresh or cached is None or now - cached[1] >= CACHED_FOR:
            rows = DocumentItem.query(_KEY, consistent_read=True, scan_index_forward=False)
            cached = self._cached = [_announcement(*json.loads(row.body)) for row in rows], now
        return [each for each in cached[0] if now < each.expires_at][:MOST_LIVE]


def _announcement(fields: dict[str, Any], expires_at: int) -> Announcement:
    return Announcement(InboxItem(**{**fields, "kind": Kind.ANNOUNCEMENT}), clock.from_millis(expires_at))
