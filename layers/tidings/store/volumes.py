"""Each sender's volume of requests. An instance reports its count in steps, so the total lags a little.

A large sender's volume is reported by sampling, because a thousand instances cannot all write to one item.
"""

import random
import threading
from collections import Counter
from datetime import datetime

from tidings import clock
from tidings.domain.volume import Volume, counted, minute_of
from tidings.store.documents import Documents, instant, millis

_MIN_STEP = 10
_SAMPLES = 300  # reports a minute, from all instances together
_DOCUMENTS = Documents[Volume](
    lambda v: [millis(v.minute), v.count, v.normal, millis(v.alerted_at)],
    lambda row: Volume(clock.from_millis(row[0]), row[1], row[2], instant(row[3])),
)


class Volumes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute: datetime | None = None
        self._seen: Counter[str] = Counter()
        self._reported: Counter[str] = Counter()
        self._sample_sizes: dict[str, int] = {}

    def add(self, sender: str, count: int) -> Volume | None:
        """Counts a sender's requests.

        Returns the volume if this call found a jump in it, and otherwise None.
        """
        now = clock.now()
        if not (unreported := self._to_report(sender, count, now)):
            return None
        jumped = False

        def change(old: Volume | None) -> Volume:
            nonlocal jumped
            new = counted(old, unreported, now)
            jumped = new.alerted_at != (old.alerted_at if old else None)
            return new

        stored = _DOCUMENTS.change(f"VOLUME#{sender}", change).value
        if stored:
            self._sample_sizes[sender] = int(max(stored.normal, stored.count)) // _SAMPLES
        return stored if jumped else None

    def _to_report(self, sender: str, count: int, now: datetime) -> int:
        """Returns how much to add to the stored count now, which is 0 between steps or samples."""
        if (size := self._sample_sizes.get(sender, 0)) > _MIN_STEP:
            return max(size, count) if random.random() < count / size else 0
        with self._lock:
            if minute_of(now) != self._minute:
                self._minute, self._seen, self._reported = minute_of(now), Counter(), Counter()
            self._seen[sender] += count
            unreported = self._seen[sender] - self._reported[sender]
            if unreported < max(_MIN_STEP, self._reported[sender] // 4):
                return 0
            self._reported[sender] += unreported
            return unreported
