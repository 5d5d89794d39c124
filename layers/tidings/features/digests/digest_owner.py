"""A digest's say in the pipeline: it buffers for users with a schedule, and sends what is still wanted."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from tidings.catalog.catalog import NotificationType
from tidings.channels import CHANNELS
from tidings.channels.base import Content
from tidings.domain.bundles import DIGEST, DigestBundle
from tidings.domain.notification import CANCELLED, Buffer, Delivery, DeliveryState, Notification
from tidings.domain.problems import Conflicting, Fault, Invalid
from tidings.domain.timing import Timing
from tidings.domain.users import DEFAULT_APP, Profile, User
from tidings.features.digests.buffering import GRACE, BufferOwner, buffered
from tidings.features.digests.recheck import MemberCheck, save_findings
from tidings.pipeline.catalogs import type_of
from tidings.pipeline.owners import Render
from tidings.pipeline.request import Request

# The grace of a member that did not come at the last moment: its digest may be one of millions that are due.
LONG_GRACE = timedelta(hours=1)


class DigestOwner(BufferOwner):
    name = DIGEST

    def buffer(self, request: Request, profile: Profile, channel: str) -> Delivery | None:
        record, type_ = self.record, type_of(self.deployment, self.record)
        if (schedule := profile.digests.get(channel)) is None:
            return None
        # A digest goes to the user's own address, or to their default app.
        has_a_to = CHANNELS[channel].targets(User(Profile("")), record.to, ())
        if has_a_to or (CHANNELS[channel].routed_by_target and DEFAULT_APP not in type_.table.apps):
            return None
        at = schedule.next_time(
            record.happened_at, schedule.zone_for(profile.time_zone or type_.timing.default_zone)
        )
        buffer = Buffer(f"{DIGEST}:{channel}", at, self.deadline_in_a_digest(request))
        return buffered(channel, buffer, GRACE if at - record.created_at < GRACE else LONG_GRACE)

    def timing(self, timing: Timing) -> Timing:
        bundle = self.record.data(DigestBundle)
        return replace(timing, quiet="ignore") if bundle and bundle.asked else timing

    def content(self, user: User, channel: str, render: Render) -> Notification | DeliveryState | None:
        """The digest without the types and shown members that may no longer go, cut to fit its channel."""
        if (bundle := self.record.data(DigestBundle)) is None:
            return None
        members = MemberCheck(self.deployment, user, channel)
        types = {
            name: replace(each, refusal=members.end_of_topic(each.topic))
            for name, each in bundle.types.items()
        }
        items = [item for item in bundle.items if not types[item.type].refusal]
        shown = self.deployment.notifications.get_many(item.id for item in items)
        left_out = {member.id: end for member in shown if (end := members.end_of(member))}
        save_findings(
            self.deployment,
            self.record,
            DigestBundle,
            channel,
            left_out,
            lambda old: replace(old, types=types),
        )

        fewer = Counter(item.type for item in items if item.id in left_out)
        remaining = replace(
            bundle,
            items=tuple(item for item in items if item.id not in left_out),
            types={name: replace(each, count=each.count - fewer[name]) for name, each in types.items()},
        )
        if not remaining.counts.total():
            return next((each.refusal for each in types.values() if each.refusal), CANCELLED)
        return self.record.with_data(
            fitted(remaining, channel, lambda each: render(self.record.with_data(each)))
        )


def require_digest(channel: str, type_: NotificationType, profile: Profile) -> None:
    """The precondition of a request that must wait for a digest, and never go by itself."""
    if type_.table.digest is None:
        raise Invalid(Fault(("type",), f"{type_.name} has no [digest]"), code="not_digestible")
    if channel not in profile.digests:
        detail = f"the user has no {channel} digest; POST /v1/notifications sends it either way"
        raise Conflicting("no_schedule", detail)


def fitted(bundle: DigestBundle, channel: str, render: Callable[[DigestBundle], Content]) -> DigestBundle:
    """The digest, showing as many of its items as the channel has room for. The rest are only counted."""

    def showing(count: int) -> DigestBundle:
        return replace(bundle, items=bundle.items[:count])

    def is_too_large(count: int) -> bool:
        return CHANNELS[channel].size(render(showing(count))) > (CHANNELS[channel].digest_budget or 0)

    if not is_too_large(len(bundle.items)):
        return bundle
    return showing(bisect_left(range(1, len(bundle.items)), True, key=is_too_large))
