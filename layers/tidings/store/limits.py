"""The recent sends that count against a person's limits, under a keyed hash of the user or address."""

from collections.abc import Callable

from tidings import clock
from tidings.domain.limits import LONGEST, RecentSends
from tidings.store.documents import DocumentItem, Documents


def _set_expiry(item: DocumentItem, sends: RecentSends) -> None:
    item.ttl = int((clock.now() + LONGEST).timestamp())


_DOCUMENTS = Documents[RecentSends](
    lambda sends: {key: [type_name, clock.to_millis(at)] for key, (type_name, at) in sends.items()},
    lambda stored: {key: (type_name, clock.from_millis(at)) for key, (type_name, at) in stored.items()},
    _set_expiry,
)


def get(key: str) -> RecentSends:
    return _DOCUMENTS.read(f"CAP#{key}").value or {}


def change(key: str, change: Callable[[RecentSends], RecentSends | None]) -> None:
    """Applies `change` to the recent sends and stores the result. If it returns None, nothing is written."""
    _DOCUMENTS.change(f"CAP#{key}", lambda old: old if (new := change(old or {})) is None else new)
