"""Putting a bundle's members through the one check, just before the bundle is sent."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import TypeVar

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.bundles import Bundle
from tidings.domain.consent import Topic
from tidings.domain.notification import CANCELLED, DeliveryState, Notification
from tidings.domain.statuses import Reason, Status
from tidings.domain.users import User
from tidings.pipeline.checks.check import Candidate, candidate_of, check
from tidings.pipeline.checks.suppressions import suppressions_at
from tidings.pipeline.owners import owners_of

SomeBundle = TypeVar("SomeBundle", bound=Bundle)
_MOST_LISTED = 1000  # of the members left out, so that the list fits on the bundle's record


class MemberCheck:
    """Checks the members of one bundle on one channel, and remembers those that it leaves out."""

    def __init__(self, deployment: Deployment, user: User, channel: str) -> None:
        self.left_out: dict[str, DeliveryState] = {}
        self._deployment = deployment
        self._user = user
        self._channel = channel
        self._read = cache(suppressions_at)

    def passes_in_group(self, member: Notification, group_topic: Topic) -> bool:
        """True if the member goes with its group. Its topic differs only if the catalog changed meanwhile."""
        candidate = candidate_of(self._deployment, member, self._channel)
        return self._passes(member, candidate, quick=candidate.topic == group_topic)

    def passes_in_digest(self, member: Notification, topic: Topic) -> bool:
        """True if the member goes with its digest, which judges all members of a type by one topic."""
        buffer = delivery.buffer if (delivery := member.delivery(self._channel)) else None
        candidate = Candidate(
            self._channel,
            topic,
            deadline=buffer.until if buffer else None,
            cancelled=member.cancelled,
            owners=owners_of(self._deployment, member),
            is_buffered=True,
        )
        return self._passes(member, candidate, quick=True)  # `refusal_of` has checked the address

    def refusal_of(self, topic: Topic) -> DeliveryState | None:
        """Why all of a digest's members of one type are left out, or None. It reads none of them."""
        end = self._end(Candidate(self._channel, topic), quick=False)
        # These stop the digest itself, which then gives the reason. They say nothing against one type.
        return None if end and end.reason in (Reason.NO_ADDRESS, Reason.NOT_ALLOWED) else end

    def save(
        self,
        record: Notification,
        bundle_class: type[SomeBundle],
        amend: Callable[[SomeBundle], SomeBundle] = lambda same: same,
    ) -> None:
        """Store on the bundle's record which members were left out, so that each ends with its own reason."""

        def change(old: Notification) -> Notification | None:
            bundle, delivery = old.data(bundle_class), old.delivery(self._channel)
            if bundle is None or delivery is None:
                return None
            found = amend(bundle)
            # A group inside a digest stores even an empty list, to show that it was checked.
            stored = bundle.left_out.get(self._channel, None if delivery.buffer else {})
            # What reached one device has gone, whatever the retry for another device finds.
            if not delivery.sent_at and self.left_out != stored:
                found = replace(found, left_out={**bundle.left_out, self._channel: self.left_out})
            return None if found == bundle else old.with_data(found)

        self._deployment.notifications.change(record, change)

    def _passes(self, member: Notification, candidate: Candidate, *, quick: bool) -> bool:
        delivery = member.delivery(self._channel)
        # One that ended only because its bundle failed goes with that bundle again in a replay.
        has_ended = delivery and delivery.is_final and not delivery.carried_by
        end = delivery.state if delivery and has_ended else self._end(candidate, quick=quick)
        if end and len(self.left_out) < _MOST_LISTED:
            self.left_out[member.id] = end
        return end is None

    def _end(self, candidate: Candidate, *, quick: bool) -> DeliveryState | None:
        answer = check(self._deployment, candidate, self._user, clock.now(), quick=quick, read=self._read)
        return answer if isinstance(answer, DeliveryState) else None


def end_when_empty(ends: Iterable[DeliveryState | None]) -> DeliveryState:
    """How a bundle ends once all its members have: as the first that was suppressed, or else as cancelled."""
    return next((end for end in ends if end and end.status is Status.SUPPRESSED), CANCELLED)
