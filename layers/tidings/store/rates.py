"""Token buckets that all instances share. Each instance takes its tokens in blocks."""

import math
import random
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from tidings import clock
from tidings.domain.lanes import Priority
from tidings.domain.token_bucket import Bucket, Rate, draw, line_up, next_token_at
from tidings.store.documents import Documents, Version

_PER_SHARD = 500  # tokens a second; an item takes 1,000 writes, and far fewer without conflicts
_EMPTY_BLOCK_LIFE = timedelta(seconds=1)
_DOCUMENTS = Documents[Bucket](
    lambda b: [b.tokens, clock.to_millis(b.at), {name: clock.to_millis(at) for name, at in b.lines.items()}],
    lambda row: Bucket(
        row[0], clock.from_millis(row[1]), {name: clock.from_millis(at) for name, at in row[2].items()}
    ),
)


@dataclass
class _Block:
    """The tokens that this instance has leased, and the retry times for callers who get none."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    until: datetime | None = None
    size: int = 0
    tokens: int = 0
    retry_times: deque[datetime] = field(default_factory=deque)


class Rates:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks: defaultdict[tuple[str, Rate, Priority], _Block] = defaultdict(_Block)
        self._last_versions: dict[str, Version[Bucket]] = {}

    def take(
        self, name: str, rate: Rate, priority: Priority, *, batch: int = 1, wait: bool
    ) -> datetime | None:
        """Takes a token. Returns None if there was one, and otherwise the time at which to ask again.

        With `wait`, waiting callers get times that are spread out at the bucket's rate. `batch` is how many
        callers are about to ask, so that one write serves them all.
        """
        with self._lock:
            block = self._blocks[name, rate, priority]
        with block.lock:
            now = clock.now()
            fresh = block.until is not None and now < block.until
            if not fresh or not (block.tokens or block.retry_times):
                # Unused tokens are lost to every instance, so a block is sized by this one's recent use.
                recent = block.until is not None and now < block.until + rate.lease
                needed = 2 * block.size if fresh else block.size - block.tokens if recent else 0
                wanted = max(batch, min(needed, rate.largest_block))
                block.tokens, retry_times = self._lease(name, rate, priority, wanted, batch if wait else 0)
                block.size, block.retry_times = block.tokens, deque(retry_times)
                block.until = now + (rate.lease if block.tokens else _EMPTY_BLOCK_LIFE)
            if block.tokens:
                block.tokens -= 1
                return None
            return block.retry_times.popleft()

    def _lease(
        self, name: str, rate: Rate, priority: Priority, wanted: int, waiting: int
    ) -> tuple[int, list[datetime]]:
        """Draws from one shard of the bucket. Returns the number of tokens granted, and retry times."""
        shards = math.ceil(rate.per_second / _PER_SHARD)
        key, rate = (
            f"RATE#{name}#{random.randrange(shards)}",
            replace(rate, per_second=rate.per_second / shards),
        )
        granted, retry_times = 0, list[datetime]()

        def change(old: Bucket | None) -> Bucket | None:
            nonlocal granted, retry_times
            bucket, granted = draw(old, rate, priority, wanted, clock.now())
            if granted < waiting:
                bucket, retry_times = line_up(bucket, rate, priority, waiting - granted)
                return bucket
            retry_times = [] if granted else [next_token_at(bucket, rate, priority)]
            return bucket if granted else old

        self._last_versions[key] = _DOCUMENTS.change(key, change, guess=self._last_versions.get(key))
        return granted, retry_times
