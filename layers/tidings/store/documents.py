"""Small JSON items that are read, changed and written back whole, with optimistic locking."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from pynamodb.attributes import UnicodeAttribute

from tidings import clock
from tidings.domain.ids import random_token
from tidings.domain.json_values import Json, compact
from tidings.store.table import ONLY, Conflict, Item, conditional, rounds

T = TypeVar("T")


class DocumentItem(Item):
    # A random token that each write replaces. A counter would start again when an item is deleted and created
    # anew. Items that are never changed through `Documents` hold "-".
    stamp = UnicodeAttribute(attr_name="w")
    body = UnicodeAttribute(attr_name="j")


@dataclass(frozen=True)
class Version(Generic[T]):
    """A document's value, with the token of the write that stored it."""

    value: T | None = None
    stamp: str | None = None  # None if there is no item


@dataclass(frozen=True)
class Documents(Generic[T]):
    """Reads and changes one kind of document.

    `place`, if given, is called before each write to set the item's index keys and expiry.
    """

    to_json: Callable[[T], Json]
    from_json: Callable[[Json], T]
    place: Callable[[DocumentItem, T], None] | None = None

    def read(self, pk: str, sk: str = ONLY) -> Version[T]:
        item = DocumentItem.find(pk, sk)
        if item is None:
            return Version()
        return Version(
            self.from_json(json.loads(item.body)) if item.is_alive(clock.now()) else None, item.stamp
        )

    def change(
        self, pk: str, change: Callable[[T | None], T | None], sk: str = ONLY, guess: Version[T] | None = None
    ) -> Version[T]:
        """Applies `change` to the stored value and writes the result, starting again after a conflict.

        If `change` returns None the document is deleted. A `guess` at the stored version saves the read when
        it is right.
        """
        for _ in rounds():
            old, guess = guess or self.read(pk, sk), None
            if (new := change(old.value)) == old.value:
                return old
            item = DocumentItem(
                pk, sk, stamp=random_token(), body="" if new is None else compact(self.to_json(new))
            )
            unchanged = DocumentItem.stamp == old.stamp if old.stamp else Item.pk.does_not_exist()
            if new is not None and self.place:
                self.place(item, new)
            try:
                with conditional():
                    if new is None:
                        item.delete(unchanged)
                    else:
                        # The SDK repeats a write whose reply was lost, so our own token is no conflict.
                        item.save(unchanged | (DocumentItem.stamp == item.stamp))
            except Conflict:
                continue
            break
        return Version() if new is None else Version(new, item.stamp)


def millis(time: datetime | None) -> int | None:
    return None if time is None else clock.to_millis(time)


def instant(value: int | None) -> datetime | None:
    return None if value is None else clock.from_millis(value)
