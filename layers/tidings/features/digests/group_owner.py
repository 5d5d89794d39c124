"""A group's say in the pipeline: it buffers its type's events, and sends those that are still wanted."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import islice

from tidings.domain.bundles import GROUP, GroupBundle, GroupItem
from tidings.domain.campaigns import CampaignSlot
from tidings.domain.ids import keyed_hash
from tidings.domain.json_values import Json, canonical
from tidings.domain.notification import Buffer, Delivery, DeliveryState, Notification
from tidings.domain.users import Profile, User
from tidings.features.digests.buffering import BufferOwner, buffered
from tidings.features.digests.recheck import MemberCheck, end_when_empty
from tidings.pipeline.catalogs import type_of
from tidings.pipeline.owners import Render
from tidings.pipeline.request import Request
from tidings.store import waiting


class GroupOwner(BufferOwner):
    name = GROUP

    def buffer(self, request: Request, profile: Profile, channel: str) -> Delivery | None:
        record, type_ = self.record, type_of(self.deployment, self.record)
        group = type_.table.group
        if group is None or record.data(GroupBundle) or record.data(CampaignSlot):
            return None
        params = {**type_.table.defaults, **record.params}
        # Events that go to different places are never merged.
        where = [
            record.user_id,
            record.generation,
            astuple(record.to),
            sorted(request.channels or type_.channels),
        ]
        key = self._hashed("group", [*where, type_.name, params.get(group.by or "")], 22)
        distinct_key = self._hashed("likeness", [key, params[group.distinct]], 11) if group.distinct else ""
        until = self.deadline_in_a_digest(request) if type_.table.digest else record.expires_at
        return buffered(
            channel, Buffer(f"{GROUP}:{key}", record.happened_at + group.window, until, distinct_key)
        )

    def content(self, user: User, channel: str, render: Render) -> Notification | DeliveryState | None:
        """The bundle without the shown members that may no longer go, with the newest one's parameters."""
        if (bundle := self.record.data(GroupBundle)) is None:
            return None
        members, topic = (
            MemberCheck(self.deployment, user, channel),
            type_of(self.deployment, self.record).topic,
        )

        def first_to_go(member_ids: Sequence[str]) -> GroupItem | None:
            found = self.deployment.notifications.get_many(member_ids)
            return next((GroupItem(m.id, m.params) for m in found if members.passes_in_group(m, topic)), None)

        shown = self.deployment.notifications.get_many(item.id for item in bundle.items)
        gone = {member.id for member in shown if not members.passes_in_group(member, topic)}
        kept = [first_to_go(item.alike) if item.id in gone else item for item in bundle.items]
        count, items = bundle.count - kept.count(None), tuple(filter(None, kept))
        if count and not items:  # every shown member was left out, so the newest of the others is shown
            pages = (waiting.members(self.record.id, page)[::-1] for page in reversed(range(bundle.pages)))
            items = tuple(islice(filter(None, map(first_to_go, pages)), 1))
        members.save(self.record, GroupBundle)
        if not items:
            return end_when_empty(members.left_out.values())
        record = self.record.with_data(replace(bundle, items=items, count=count))
        return replace(record, params={**record.params, **items[0].params})

    def _hashed(self, purpose: str, value: Json, length: int) -> str:
        """The hashes are stored, so no `purpose` can ever change."""
        return keyed_hash(self.deployment.secrets.root_key(), purpose, canonical(value), length=length)
