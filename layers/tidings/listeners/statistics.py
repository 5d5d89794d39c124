"""The console's counts, added up over an invocation and then written once for each type."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta

from tidings import clock
from tidings.domain.json_values import JsonObject
from tidings.domain.lanes import Priority
from tidings.domain.notification import Notification, OutboundEvent
from tidings.listeners.base import Listener
from tidings.log import log_error
from tidings.store import statistics


class Statistics(Listener):
    def __init__(self, due_shards: int = 0) -> None:
        super().__init__(statistics.EVENTS, list(Priority))
        self._due_shards = due_shards
        self._lock = threading.Lock()
        self._counts = defaultdict[tuple[date, str], Counter[str]](Counter)

    def wants(self, record: Notification, event: OutboundEvent) -> bool:
        """Leaves out the members of a group or digest, since their bundle counts as one message."""
        delivery = record.delivery(event.channel or "")
        return super().wants(record, event) and not (delivery and delivery.carried_by)

    def tell(self, details: Sequence[JsonObject], secrets: Sequence[str]) -> dict[str, timedelta]:
        with self._lock:
            for detail in details:
                self._counts[clock.now().date(), detail["type"]][detail["event"]] += 1
        return {}

    def flush(self) -> None:
        """Writes the counts to the table. It never raises, since a lost count must not fail a message."""
        with self._lock:
            counted, self._counts = self._counts, defaultdict(Counter)
        try:
            for (day, type_name), counts in counted.items():
                statistics.add(day, type_name, counts, self._due_shards)
        except Exception as error:
            log_error("statistics not written", error)
