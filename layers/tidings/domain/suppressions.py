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
    stop: bool = False  # told to the carrier or provider, which not even a mandatory type may overrule
    notification_id: str | None = None

    @property
    def is_certain(self) -> bool:
        """A phone that is off for a while gives soft bounces too, and must still get its codes."""
        return self.stop or (self.cause is Cause.BOUNCED and self.source != _STRIKES)

    @property
    def kind(self) -> str:
        """An address has at most one of each."""
        return f"{self.cause}|{'stop' if self.stop else self.scope}"


@dataclass(frozen=True)
class AddressState:
    suppressions: tuple[Suppression, ...] = ()
    # Soft bounces since the last arrival: when each notification was created, by its id.
    soft_bounces: Mapping[str, datetime] = field(default_factory=dict)

    def with_suppression(self, new: Suppression) -> "AddressState":
        """The first of a kind stays, since it tells how the suppression came about."""
        kept = self.without(_STRUCK_OUT, only_from=_STRIKES) if new.kind == _STRUCK_OUT else self
        if any(old.kind == new.kind for old in kept.suppressions):
            return self
        return replace(self, suppressions=(*kept.suppressions, new))

    def without(self, kind: str, *, only_from: str | None = None) -> "AddressState":
        kept = tuple(s for s in self.suppressions if s.kind != kind or only_from not in (None, s.source))
        lifted = kind == _STRUCK_OUT and only_from is None
        return AddressState(kept, {} if lifted else self.soft_bounces)

    def struck(self, notification_id: str, created_at: datetime, now: datetime) -> "AddressState":
        if any(old.kind == _STRUCK_OUT for old in self.suppressions):
            return self
        state = replace(self, soft_bounces={**self.soft_bounces, notification_id: created_at})
        if len(state.soft_bounces) < SOFT_BOUNCES_TO_SUPPRESS:
            return state
        return state.with_suppression(
            Suppression(Cause.BOUNCED, now, _STRIKES, notification_id=notification_id)
        )

    def reached(self, created_at: datetime) -> "AddressState":
        """An arrival breaks the run, even if its receipt comes after the run's last bounce."""
        state = replace(
            self, soft_bounces={key: at for key, at in self.soft_bounces.items() if at > created_at}
        )
        return state if state == self else state.without(_STRUCK_OUT, only_from=_STRIKES)


_STRIKES = "repeated_soft_bounces"
_STRUCK_OUT = f"{Cause.BOUNCED}|{EVERYTHING}"
STOP = f"{Cause.UNSUBSCRIBED}|stop"


def type_scope(name: str) -> str:
    return f"type:{name}"


def category_scope(name: str) -> str:
    return f"category:{name}"
