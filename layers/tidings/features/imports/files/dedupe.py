"""Dropping duplicates from more records than memory holds.

A record is a line whose key ends at its first tab. Records are put aside in segments, each a memory-full
in order of hash bucket, behind a table of where each bucket starts. A partition is a run of buckets, so it
is one range of each segment, and how many partitions there are can wait until the total is known.
Keys that are the same up to a space share a bucket.
"""

import struct
from collections.abc import Callable, Iterable
from hashlib import blake2b
from itertools import accumulate, chain

MEMORY = 32 * 1024 * 1024
_OVERHEAD = 128  # what Python spends on holding a record, besides its bytes
_BUCKETS = 4096
_OFFSET = struct.Struct(">I")
EVERY_BUCKET = range(_BUCKETS)


class Distinct:
    """The first record of each key."""

    def __init__(self) -> None:
        self._by_key: dict[bytes, bytes] = {}
        self.weight = 0

    @property
    def is_full(self) -> bool:
        return self.weight >= MEMORY

    def add(self, record: bytes) -> None:
        key = record.partition(b"\t")[0]
        if key not in self._by_key:
            self._by_key[key] = record
            self.weight += len(record) + _OVERHEAD

    def add_lines(self, lines: bytes) -> None:
        for record in lines.splitlines():
            self.add(record)

    def in_order(self) -> list[bytes]:
        """By bucket and then as they came, which no cut into segments or partitions changes."""
        return list(chain.from_iterable(self._buckets()))

    def as_segment(self) -> bytes:
        buckets = [b"\n".join([*records, b""]) for records in self._buckets()]
        starts = accumulate(map(len, buckets), initial=(_BUCKETS + 1) * _OFFSET.size)
        return b"".join([*map(_OFFSET.pack, starts), *buckets])

    def _buckets(self) -> Iterable[list[bytes]]:
        buckets: list[list[bytes]] = [[] for _ in EVERY_BUCKET]
        for key, record in self._by_key.items():
            # Not a CRC: a list drawn from one shard of a database could share it.
            digest = blake2b(key.partition(b" ")[0], digest_size=2).digest()
            buckets[int.from_bytes(digest) % _BUCKETS].append(record)
        return buckets


def partitions(weight: int) -> list[range]:
    """Runs of buckets that each fit in memory, for segments of this weight in all."""
    count = min(weight // MEMORY + 1, _BUCKETS)
    return [range(_BUCKETS * each // count, _BUCKETS * (each + 1) // count) for each in range(count)]


def lines_in(read: Callable[[int, int], bytes], buckets: range) -> bytes:
    """What one segment holds of these buckets."""
    table = read(buckets.start * _OFFSET.size, (buckets.stop + 1) * _OFFSET.size)
    [start], [stop] = _OFFSET.unpack(table[: _OFFSET.size]), _OFFSET.unpack(table[-_OFFSET.size :])
    return read(start, stop) if start < stop else b""
