"""What has counted against a person's limits, under a keyed hash of the user or address."""

from collections.abc import Callable

from tidings import clock
from tidings.domain.limits import LONGEST, RecentSends
from tidings.store.documents import DocumentItem, Documents


def _place(item: DocumentItem, sends: RecentSends) -> None:
    item.ttl = int((clock.now() + LONGEST).timestamp())


_DOCUMENTS = Documents[RecentSends](
    lambda sends: {key: [kind, clock.to_millis(at)] for key, (kind, at) in sends.items()},
    lambda stored: {key: (kind, clock.from_millis(at)) for key, (kind, at) in stored.items()},
    _place,
)


def get(key: str) -> RecentSends:
    return _DOCUMENTS.read(f"CAP#{key}").value or {}


def change(key: str, change: Callable[[RecentSends], RecentSends | None]) -> None:
    """None from `change` writes nothing."""
    _DOCUMENTS.change(f"CAP#{key}", lambda old: old if (new := change(old or {})) is None else new)
