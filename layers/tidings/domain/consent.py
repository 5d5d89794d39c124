"""What a person has agreed to: their preferences, and the suppressions on their address."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidings.domain import digests
from tidings.domain.notification import DeliveryState
from tidings.domain.statuses import Reason, Status
from tidings.domain.suppressions import DIGESTS, EVERYTHING, Cause, Suppression, category_scope, type_scope
from tidings.domain.users import EVERY_CHANNEL, Preferences, Switches


@dataclass(frozen=True)
class Topic:
    """The facts about a notification type that decide whether a person has agreed to it."""

    type: str
    category: str | None = None
    opt_in: bool = False  # its category is off until the user turns it on
    mandatory: bool = False
    digestible: bool = False

    @property
    def scope(self) -> str:
        """What the unsubscribe link in a message of this type unsubscribes from."""
        if self.type == digests.TYPE:
            return DIGESTS
        return category_scope(self.category) if self.category else type_scope(self.type)

    @property
    def scopes(self) -> tuple[str, ...]:
        """Every scope whose unsubscribe stops this type."""
        return (EVERYTHING, self.scope, type_scope(self.type), *([DIGESTS] if self.digestible else []))


def opt_out(preferences: Preferences, topic: Topic, channel: str) -> str | None:
    """Says which setting turns the topic off on this channel, or None. The most specific setting wins."""
    if topic.mandatory:
        return None
    settings: list[tuple[str, Switches]] = [
        (f"type {topic.type} is off", preferences.types.get(topic.type, {})),
        (f"category {topic.category} is off", preferences.categories.get(topic.category or "", {})),
        (f"category {topic.category} was never turned on", {EVERY_CHANNEL: False} if topic.opt_in else {}),
        (f"channel {channel} is off", preferences.channels),
    ]
    for explanation, switches in settings:
        wanted = switches.get(channel, switches.get(EVERY_CHANNEL))
        if wanted is not None:
            return None if wanted else explanation
    return None


def suppressed_by(suppressions: Sequence[Suppression], topic: Topic) -> DeliveryState | None:
    """How a delivery of this topic ends because of its address's suppressions, or None if it may go.

    A mandatory type ignores unsubscribes and complaints, but never a STOP or a hard bounce.
    """
    for each in suppressions:
        if each.is_certain or (each.cause is not Cause.UNSUBSCRIBED and not topic.mandatory):
            return DeliveryState(
                Status.SUPPRESSED, Reason.ADDRESS_SUPPRESSED, "STOP" if each.stop else each.cause.value
            )
    for each in suppressions:
        if each.scope in topic.scopes and not topic.mandatory:
            return DeliveryState(Status.SUPPRESSED, Reason.UNSUBSCRIBED, each.scope or None)
    return None
