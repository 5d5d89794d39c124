"""A group's say in the pipeline: it buffers its type's events, and sends those that are still wanted."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from tidings.domain.bundles import GROUP, GroupBundle, GroupItem
from tidings.domain.campaigns import CampaignSlot
from tidings.domain.ids import keyed_hash
from tidings.domain.json_values import Json, canonical
from tidings.domain.notification import CANCELLED, Buffer, Delivery, DeliveryState, Notification
from tidings.domain.users import Profile, User
from tidings.features.digests.buffering import BufferOwner, buffered
from tidings.features.digests.recheck import MemberCheck, save_findings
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
        members = MemberCheck(self.deployment, user, channel)
        shown = self.deployment.notifications.get_many(item.id for item in bundle.items)
        left_out = {member.id: end for member in shown if (end := members.end_of(member))}
        save_findings(self.deployment, self.record, GroupBundle, channel, left_out)

        kept = [
            self._first_to_go(members, item.alike) if item.id in left_out else item for item in bundle.items
        ]
        count, items = bundle.count - kept.count(None), tuple(filter(None, kept))
        if count and not items:  # it must not be worded from what was cancelled
            items = self._newest_unshown(members, bundle)
        if not items:
            return CANCELLED
        record = self.record.with_data(replace(bundle, items=items, count=count))
        return replace(record, params={**record.params, **items[0].params})

    def _first_to_go(self, members: MemberCheck, member_ids: Sequence[str]) -> GroupItem | None:
        found = self.deployment.notifications.get_many(member_ids)
        return next((GroupItem(each.id, each.params) for each in found if not members.end_of(each)), None)

    def _newest_unshown(self, members: MemberCheck, bundle: GroupBundle) -> tuple[GroupItem, ...]:
        for page in reversed(range(bundle.pages)):
            if item := self._first_to_go(members, waiting.members(self.record.id, page)[::-1]):
                return (item,)
        return ()

    def _hashed(self, purpose: str, value: Json, length: int) -> str:
        return keyed_hash(self.deployment.secrets.root_key(), purpose, canonical(value), length=length)
