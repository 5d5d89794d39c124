"""Each provider's breaker. All instances share it, and only a change of state is written."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import datetime, timedelta

from tidings import clock
from tidings.domain.breaker import FAILURES_TO_OPEN, Health
from tidings.domain.problems import Unavailable
from tidings.domain.statuses import Reason
from tidings.log import log_error
from tidings.store.documents import Documents, instant, millis
from tidings.store.table import StoreError

_CACHED_FOR = timedelta(seconds=2)
_DOCUMENTS = Documents[Health](
    lambda h: [millis(h.opened_at), millis(h.probed_at), h.cause, millis(h.paused_until), h.suspect],
    lambda row: Health(instant(row[0]), instant(row[1]), Reason(row[2]), instant(row[3]), row[4]),
)


class Breakers:
    """If the table fails, each instance goes by what it knows: a breaker must not stop sending by itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[str, tuple[Health, datetime]] = {}
        self._failed: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=FAILURES_TO_OPEN))

    def health(self, provider: str) -> Health:
        with self._lock:
            return self._health(provider)

    def change(self, provider: str, change: Callable[[Health], Health]) -> Health:
        with self._lock:
            known = self._health(provider)
            if (health := change(known)) == known:
                return known
            try:
                stored = _DOCUMENTS.change(f"BREAKER#{provider}", lambda old: change(old or Health()))
                health = stored.value or health
            except (StoreError, Unavailable) as error:
                log_error("breaker not stored", error, provider=provider)
            self._known[provider] = health, clock.now()
            return health

    def failed(self, provider: str, notification_id: str) -> list[str]:
        """The latest notifications that this instance has seen fail in a row."""
        with self._lock:
            self._failed[provider].append(notification_id)
            return list(self._failed[provider])

    def answered(self, provider: str) -> None:
        with self._lock:
            self._failed[provider].clear()

    def _health(self, provider: str) -> Health:
        now = clock.now()
        health, read_at = self._known.get(provider) or (Health(), now - _CACHED_FOR)
        if now - read_at >= _CACHED_FOR:
            try:
                health = _DOCUMENTS.read(f"BREAKER#{provider}").value or Health()
            except StoreError as error:
                log_error("breaker not read", error, provider=provider)
            self._known[provider] = health, now
        return health
