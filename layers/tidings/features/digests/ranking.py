"""Choosing a digest's items: one pass over the keys counts them all, and only the best are read."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import datetime

from tidings.catalog.catalog import NotificationType
from tidings.catalog.render import Rendering, label_of
from tidings.catalog.tables import Ranking
from tidings.channels.base import Content, RenderError
from tidings.deployment import Deployment
from tidings.domain import bundles, digests
from tidings.domain.json_values import JsonObject, compact
from tidings.domain.notification import Notification
from tidings.domain.users import User
from tidings.features.digests import bundle_content
from tidings.features.digests.members import buffered_in
from tidings.store.waiting import WaitingKey

_MOST_STORED = 200_000  # bytes of lines; more than any channel takes, and half of what an item holds
_LONGEST_LINE = 10_000


@dataclass(frozen=True)
class Assembly:
    deployment: Deployment
    user: User
    channel: str
    as_of: datetime

    def of(
        self, waiters: Iterable[WaitingKey], each: Callable[[str], None] = lambda _: None
    ) -> JsonObject | None:
        """What the digest would carry; None if nothing. `each` is given the id of every item."""
        objection = bundle_content.objections(self.deployment, self.user, self.channel)
        types: dict[str, NotificationType | None] = {}
        unwanted, counts, best = {}, Counter[str](), list[tuple[float, str, str, str]]()
        for waiter in waiters:
            if waiter.name not in types:
                types[waiter.name] = found = self._kind(waiter)
                if found and (end := objection(found.topic)):
                    unwanted[waiter.name] = end
            if (type_ := types[waiter.name]) is None or waiter.at + digests.BUFFERED_FOR <= self.as_of:
                continue
            each(waiter.notification_id)
            counts[waiter.name] += 1
            if waiter.name not in unwanted:
                ranking = type_.table.digest or Ranking()
                rank = digests.rank(ranking.weight, ranking.decay_per_hour, waiter.at, self.as_of)
                keep = heapq.heappush if len(best) < digests.MOST_LOADED else heapq.heappushpop
                keep(best, (rank, waiter.position, waiter.notification_id, waiter.name))

        items = self._items(sorted(best, reverse=True), counts)
        known = {name: type_ for name, type_ in types.items() if type_ and counts[name]}
        if not known:
            return None
        return {
            "items": items,
            "types": {
                name: [label_of(type_, self.user.profile.language), counts[name]]
                for name, type_ in known.items()
            },
            "topics": {name: astuple(type_.topic) for name, type_ in known.items()},
            "unwanted": bundle_content.standing_rows(
                {name: end for name, end in unwanted.items() if name in known}
            ),
        }

    def fitted(self, carried: JsonObject) -> tuple[JsonObject, Content]:
        """As the user would get it. Raises RenderError."""
        catalog = self.deployment.catalog()
        type_, profile = catalog.type(digests.TYPE), self.user.profile
        wanted = {
            **carried,
            "types": {k: v for k, v in carried["types"].items() if k not in carried["unwanted"]},
        }
        return bundle_content.fitted(
            wanted,
            self.channel,
            lambda each: Rendering(catalog, type_, {}, profile, carried=each).content(self.channel),
        )

    def _kind(self, waiter: WaitingKey) -> NotificationType | None:
        """Items of one type must rank alike, so by the current catalog, unless that has dropped the type."""
        if waiter.name in (catalog := self.deployment.catalog()).type_names:
            return catalog.type(waiter.name)
        record = self.deployment.notifications.get(waiter.notification_id)
        return self.deployment.pinned_catalog(record.catalog_version).type(record.type) if record else None

    def _items(self, best: list[tuple[float, str, str, str]], counts: Counter[str]) -> list[JsonObject]:
        """Also takes from `counts` what the index lists but is no longer waiting."""
        top, room, items = self.deployment.catalog().settings.digest.top, _MOST_STORED, list[JsonObject]()
        records = {
            each.id: each for each in self.deployment.notifications.get_many(id_ for _, _, id_, _ in best)
        }
        for rank, _, id_, name in best:
            if (record := records.get(id_)) is None or not self._is_waiting(record):
                counts[name] -= 1
            elif len(items) < top and room > 0:
                with suppress(RenderError):  # it is then only counted
                    items.append({"id": id_, "type": name, "score": math.exp(rank), **self._line(record)})
                    room -= len(compact(items[-1]).encode())
        return items

    def _is_waiting(self, record: Notification) -> bool:
        ours = buffered_in(record, f"{bundles.DIGEST}:{self.channel}")
        alive = any(delivery.buffer and delivery.buffer.until > self.as_of for delivery in ours)
        return alive and record.generation == self.user.profile.generation

    def _line(self, record: Notification) -> JsonObject:
        catalog = self.deployment.pinned_catalog(record.catalog_version)
        rendering = Rendering(
            catalog,
            catalog.type(record.type),
            record.params,
            self.user.profile,
            record.language,
            record.id,
            unsubscribe_url=None,
            carried=record.carried,
        )
        line = rendering.digest_line(self.channel)
        url = line["url"] if len(line["url"] or "") <= _LONGEST_LINE else None
        return {"line": line["line"][:_LONGEST_LINE], "url": url}
