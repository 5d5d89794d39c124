"""The record of one notification: what was asked for, and what became of each delivery."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from tidings.domain.ids import random_token
from tidings.domain.json_values import JsonObject
from tidings.domain.lanes import Lane, Priority
from tidings.domain.receipts import Signal
from tidings.domain.statuses import DEAD_LETTER_REASONS, Reason, Status, is_final, may_become, summary
from tidings.domain.users import Addresses, User

RETENTION = timedelta(days=60)
DEFAULT_LIFETIME = timedelta(hours=72)
MAX_HISTORY = 50


@dataclass(frozen=True)
class DeliveryState:
    """A status with its explanation. `detail` holds codes, never addresses or content."""

    status: Status
    reason: Reason | None = None
    detail: str | None = None


@dataclass(frozen=True)
class StoredReceipt:
    """A receipt, as the record keeps it."""

    signal: Signal
    attempt: int  # 0 if it says nothing of any attempt
    device_id: str | None = None
    detail: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Step:
    """Makes a delivery an escalation of the one before it."""

    after: timedelta
    unless: Signal  # seen or delivered


@dataclass(frozen=True)
class Buffer:
    """Where a delivery waits for a group or a digest."""

    bundle: str  # see `bundles.task_of`
    at: datetime  # when its bundle was expected to go
    until: datetime
    likeness: str = ""  # members that share one count once


@dataclass(frozen=True)
class Delivery:
    channel: str
    state: DeliveryState
    attempts: int = 0
    due_at: datetime | None = None
    ticket: str | None = None  # of the queue message that carries it; None while parked in the due index
    token: str | None = None  # of the worker that holds the claim
    lease_until: datetime | None = None
    provider: str | None = None
    provider_message_id: str | None = None
    sent_at: datetime | None = None
    resent: bool = False  # the one resend after an unknown outcome is spent
    recoveries: int = 0  # since the last attempt
    devices: Mapping[str, DeliveryState] = field(default_factory=dict)
    uncounted: int = 0  # attempts that do not count against the type's cap
    backoffs: Mapping[str, datetime] = field(
        default_factory=dict
    )  # providers that failed it: not before then
    gate: str | None = None  # what holds it back for an unknown time; see `due.Look`
    address_key: str | None = None  # the keyed hash of where it went, for a later bounce
    sent_attempt: int = 0
    receipts: tuple[StoredReceipt, ...] = ()
    step: Step | None = None
    dismissed: bool = False
    buffer: Buffer | None = None
    carried_by: str | None = None  # the notification that went in its place

    @property
    def status(self) -> Status:
        return self.state.status

    @property
    def is_final(self) -> bool:
        return is_final(self.status)

    @property
    def is_dead_letter(self) -> bool:
        failed = self.status is Status.FAILED and self.state.reason in DEAD_LETTER_REASONS
        return failed and not self.dismissed


@dataclass(frozen=True)
class Event:
    at: datetime
    channel: str
    state: DeliveryState
    attempt: int | None = None
    signal: Signal | None = None  # set if the person did something, and the status is beside the point

    @property
    def name(self) -> str:
        return (self.signal or self.state.status).value


@dataclass(frozen=True)
class OutboundEvent:
    """An event as listeners are told of it."""

    token: str
    at: datetime
    name: str
    channel: str | None = None
    reason: str | None = None
    attempt: int | None = None
    next_at: datetime | None = None


@dataclass(frozen=True)
class Part:
    """A notification's place in a campaign."""

    campaign_id: str
    position: int
    spread: timedelta  # how long after the end of quiet hours it goes


@dataclass(frozen=True)
class Notification:
    id: str
    user_id: str
    type: str
    priority: Priority
    sender: str
    catalog_version: str
    fingerprint: str  # keyed hash of the request, to tell a repeat from a reused idempotency key
    sequence: str  # orders the notifications that share a millisecond, and names the write that made it
    created_at: datetime
    expires_at: datetime
    kept_until: datetime
    params: JsonObject
    secret_params: JsonObject
    to: Addresses
    language: str | None
    deliveries: tuple[Delivery, ...]
    history: tuple[Event, ...]
    pending_dead_letters: tuple[str, ...] = ()  # channels whose dead-letter queue has yet to be told
    revision: int = 0
    pending_events: tuple[OutboundEvent, ...] = ()  # that a listener's queue has yet to be given
    generation: str | None = None  # the user's, if they had a profile; see `users.Profile`
    send_at: datetime | None = None
    send_at_local: datetime | None = None  # without a zone
    limit_keys: tuple[str, ...] = ()  # the tallies that count it
    cancelled: bool = False
    carried: JsonObject | None = None  # of a carrier: its bundle, and what it says of the members
    pending_wake: bool = False  # a carrier that has ended, and whose task has yet to be told
    part: Part | None = None
    activity: JsonObject | None = None  # of a reminder: its actor, action, target_type and target
    name: str | None = None  # this and the zone stand in for the user's own, as `to` does
    time_zone: str | None = None
    new_events: tuple[OutboundEvent, ...] = field(
        default=(), compare=False
    )  # of the latest change; never stored

    @property
    def status(self) -> Status:
        return summary(delivery.status for delivery in self.deliveries)

    @property
    def is_final(self) -> bool:
        return all(delivery.is_final for delivery in self.deliveries)

    @property
    def is_stub(self) -> bool:
        """Its user was erased."""
        return not self.user_id

    @property
    def was_attempted(self) -> bool:
        return any(delivery.attempts for delivery in self.deliveries)

    @property
    def happened_at(self) -> datetime:
        return self.send_at or self.created_at

    def apply_overrides(self, user: User) -> User:
        name, zone = self.name or user.profile.name, self.time_zone or user.profile.time_zone
        return replace(user, profile=replace(user.profile, name=name, time_zone=zone))

    def lane(self, channel: str) -> Lane:
        return Lane(channel, self.priority)

    def delivery(self, channel: str) -> Delivery | None:
        return next((delivery for delivery in self.deliveries if delivery.channel == channel), None)

    def with_delivery(self, new: Delivery) -> "Notification":
        """The record with one delivery replaced. Every change of status is checked here."""
        old = self.delivery(new.channel)
        if old is None or not may_become(old.status, new.status):
            raise ValueError(f"a delivery cannot go from {old and old.status} to {new.status}")
        deliveries = tuple(new if delivery is old else delivery for delivery in self.deliveries)
        finished = all(delivery.is_final for delivery in deliveries)
        return replace(self, deliveries=deliveries, secret_params={} if finished else self.secret_params)

    def with_event(self, event: Event) -> "Notification":
        """The record with one more event. A full history drops its oldest retry."""
        history = [*self.history, event]
        if len(history) > MAX_HISTORY:
            history.remove(next((e for e in history if e.state.status is Status.RETRYING), history[0]))
        delivery = self.delivery(event.channel)
        next_at = (
            delivery.due_at
            if delivery and event.state.status in (Status.RETRYING, Status.SCHEDULED)
            else None
        )
        why = event.state.reason
        outbound = OutboundEvent(
            random_token(), event.at, event.name, event.channel, why, event.attempt, next_at
        )
        return replace(self, history=tuple(history), new_events=(*self.new_events, outbound))
