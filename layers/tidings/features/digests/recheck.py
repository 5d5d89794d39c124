"""Putting a bundle's members through the one check, just before the bundle is sent."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.bundles import Bundle
from tidings.domain.consent import Topic
from tidings.domain.notification import DeliveryState, Notification
from tidings.domain.statuses import Reason
from tidings.domain.users import User
from tidings.pipeline.checks.check import Candidate, candidate_of, check
from tidings.pipeline.checks.suppressions import suppressions_at

SomeBundle = TypeVar("SomeBundle", bound=Bundle)


class MemberCheck:
    """Checks the members of one bundle on one channel. They share the user, and one read of the address."""

    def __init__(self, deployment: Deployment, user: User, channel: str) -> None:
        self._deployment = deployment
        self._user = user
        self._channel = channel
        self._read = cache(suppressions_at)

    def end_of(self, member: Notification) -> DeliveryState | None:
        """How the member ends instead of going with its bundle, or None if it goes."""
        delivery = member.delivery(self._channel)
        # One that ended only because its bundle failed goes with that bundle again in a replay.
        if delivery and delivery.is_final and not delivery.carried_by:
            return delivery.state
        return self._end(candidate_of(self._deployment, member, self._channel))

    def end_of_topic(self, topic: Topic) -> DeliveryState | None:
        """The same for all of a digest's members of one type, without reading them."""
        end = self._end(Candidate(self._channel, topic))
        # These stop the digest itself, which then gives the reason. They say nothing against one type.
        return None if end and end.reason in (Reason.NO_ADDRESS, Reason.NOT_ALLOWED) else end

    def _end(self, candidate: Candidate) -> DeliveryState | None:
        """A Wait is no end: a member keeps its bundle's hours."""
        answer = check(self._deployment, candidate, self._user, clock.now(), read=self._read)
        return answer if isinstance(answer, DeliveryState) else None


def save_findings(
    deployment: Deployment,
    record: Notification,
    kind: type[SomeBundle],
    channel: str,
    left_out: Mapping[str, DeliveryState],
    amend: Callable[[SomeBundle], SomeBundle] = lambda same: same,
) -> None:
    """Store on the bundle which members were left out and why, so that each of them ends with the truth."""

    def change(old: Notification) -> Notification | None:
        bundle, delivery = old.data(kind), old.delivery(channel)
        if bundle is None or delivery is None:
            return None
        found = amend(bundle)
        # What reached one device has gone, whatever the retry for another device finds.
        if not delivery.sent_at and left_out != bundle.left_out.get(channel, {}):
            found = replace(found, left_out={**bundle.left_out, channel: left_out})
        return None if found == bundle else old.with_data(found)

    deployment.notifications.change(record, change)
