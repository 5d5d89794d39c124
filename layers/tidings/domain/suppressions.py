"""What stops messages to an address, whoever has it and whatever their preferences say."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

SOFT_BOUNCES_TO_SUPPRESS = 3
EVERYTHING = ""
DIGESTS = "digests"  # every type that can be digested


class Cause(StrEnum):
    BOUNCED = "bounced"
    COMPLAINED = "complained"
    UNSUBSCRIBED = "unsubscribed"


@dataclass(frozen=True)
class Suppression:
    cause: Cause
    at: datetime
    source: str  # how it came about, such as "provider:ses" or "api:orders"
    scope: str = EVERYTHING  # of an unsubscribe; see `consent.Topic.scopes`
    # Told to the phone network or the provider, which not even a mandatory type may overrule.
    stop: bool = False
    notification_id: str | None = None

    @property
    def is_certain(self) -> bool:
        """True for a STOP or a hard bounce. Soft bounces may come from a phone that was off for a while."""
        return self.stop or (self.cause is Cause.BOUNCED and self.source != _SOFT_BOUNCES)

    @property
    def kind(self) -> str:
        """Tells suppressions apart: an address has at most one of each kind."""
        return f"{self.cause}|{'stop' if self.stop else self.scope}"


@dataclass(frozen=True)
class AddressState:
    suppressions: tuple[Suppression, ...] = ()
    # Soft bounces since the last arrival: when each notification was created, by its id.
    soft_bounces: Mapping[str, datetime] = field(default_factory=dict)

    def with_suppression(self, new: Suppression) -> "AddressState":
        """The state with this suppression. An earlier one of its kind stays, since it shows the cause."""
        kept = self.without(_BOUNCED, only_from=_SOFT_BOUNCES) if new.kind == _BOUNCED else self
        if any(old.kind == new.kind for old in kept.suppressions):
            return self
        return replace(self, suppressions=(*kept.suppressions, new))

    def without(self, kind: str, *, only_from: str | None = None) -> "AddressState":
        kept = tuple(s for s in self.suppressions if s.kind != kind or only_from not in (None, s.source))
        lifted = kind == _BOUNCED and only_from is None
        return AddressState(kept, {} if lifted else self.soft_bounces)

    def with_soft_bounce(self, notification_id: str, created_at: datetime, now: datetime) -> "AddressState":
        """The state with one more soft bounce. The third in a row suppresses the address."""
        if any(old.kind == _BOUNCED for old in self.suppressions):
            return self
        state = replace(self, soft_bounces={**self.soft_bounces, notification_id: created_at})
        if len(state.soft_bounces) < SOFT_BOUNCES_TO_SUPPRESS:
            return state
        return state.with_suppression(
            Suppression(Cause.BOUNCED, now, _SOFT_BOUNCES, notification_id=notification_id)
        )

    def with_arrival(self, created_at: datetime) -> "AddressState":
        """The state once a notification created then has arrived, which cancels the soft bounces before it.

        That holds even if its receipt comes after theirs.
        """
        state = replace(
            self, soft_bounces={key: at for key, at in self.soft_bounces.items() if at > created_at}
        )
        return state if state == self else state.without(_BOUNCED, only_from=_SOFT_BOUNCES)


_SOFT_BOUNCES = "repeated_soft_bounces"
_BOUNCED = f"{Cause.BOUNCED}|{EVERYTHING}"
STOP = f"{Cause.UNSUBSCRIBED}|stop"


def type_scope(name: str) -> str:
    return f"type:{name}"


def category_scope(name: str) -> str:
    return f"category:{name}"
