"""Each provider's breaker. All instances share it, and only a change of state is written."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import datetime, timedelta

from tidings import clock
from tidings.domain.breaker import FAILURES_TO_OPEN, Breaker
from tidings.domain.problems import Unavailable
from tidings.domain.statuses import Reason
from tidings.log import log_error
from tidings.store.documents import Documents, instant, millis
from tidings.store.table import StoreError

_CACHED_FOR = timedelta(seconds=2)
_DOCUMENTS = Documents[Breaker](
    lambda h: [millis(h.opened_at), millis(h.probed_at), h.cause, millis(h.paused_until), h.suspect],
    lambda row: Breaker(instant(row[0]), instant(row[1]), Reason(row[2]), instant(row[3]), row[4]),
)


class Breakers:
    """If the table fails, each instance goes by what it knows: a breaker must not stop sending by itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[str, tuple[Breaker, datetime]] = {}
        self._failed: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=FAILURES_TO_OPEN))

    def get(self, provider: str) -> Breaker:
        with self._lock:
            return self._breaker(provider)

    def change(self, provider: str, change: Callable[[Breaker], Breaker]) -> Breaker:
        with self._lock:
            known = self._breaker(provider)
            if (breaker := change(known)) == known:
                return known
            try:
                stored = _DOCUMENTS.change(f"BREAKER#{provider}", lambda old: change(old or Breaker()))
                breaker = stored.value or breaker
            except (StoreError, Unavailable) as error:
                log_error("breaker not stored", error, provider=provider)
            self._known[provider] = breaker, clock.now()
            return breaker

    def failed(self, provider: str, notification_id: str) -> list[str]:
        """The latest notifications that this instance has seen fail in a row."""
        with self._lock:
            self._failed[provider].append(notification_id)
            return list(self._failed[provider])

    def answered(self, provider: str) -> None:
        with self._lock:
            self._failed[provider].clear()

    def _breaker(self, provider: str) -> Breaker:
        now = clock.now()
        breaker, read_at = self._known.get(provider) or (Breaker(), now - _CACHED_FOR)
        if now - read_at >= _CACHED_FOR:
            try:
                breaker = _DOCUMENTS.read(f"BREAKER#{provider}").value or Breaker()
            except StoreError as error:
                log_error("breaker not read", error, provider=provider)
            self._known[provider] = breaker, now
        return breaker
