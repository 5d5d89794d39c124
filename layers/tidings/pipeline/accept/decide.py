"""From a request to the record that would be stored. It reads, and writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tidings import clock
from tidings.catalog.catalog import Catalog, NotificationType
from tidings.channels import CHANNELS
from tidings.deployment import Deployment
from tidings.domain import consent, digests, ids, timing
from tidings.domain.access import ApiKey
from tidings.domain.due import LOOKAHEAD
from tidings.domain.lanes import Priority
from tidings.domain.notification import (
    DEFAULT_LIFETIME,
    RETENTION,
    Delivery,
    DeliveryState,
    Notification,
    Step,
)
from tidings.domain.outcomes import Wait
from tidings.domain.problems import Conflicting, Fault, Forbidden, Invalid, likely_fix
from tidings.domain.quiet_hours import instant_of
from tidings.domain.receipts import Signal
from tidings.domain.statuses import WAITING, Reason, Status
from tidings.domain.users import Addresses, Profile, User
from tidings.features.digests import buffering
from tidings.pipeline.accept.request import Request
from tidings.pipeline.checks.allow_list import not_allowed
from tidings.pipeline.checks.phones import e164
from tidings.pipeline.checks.suppressions import suppression_of
from tidings.store import erasures, users


@dataclass(frozen=True)
class Decision:
    record: Notification  # with no history yet
    type_: NotificationType
    user: User

    @property
    def goes_now(self) -> list[Delivery]:
        """The deliveries that count against the limits at once. One that is held counts on its release."""
        record = self.record
        rules, profile = self.type_.timing_of(record), self.user.profile
        waiting = (d for d in record.deliveries if d.status in WAITING and not record.send_at)
        return [d for d in waiting if not rules.on(d.channel).hold(profile, record.created_at)]


def decide(
    deployment: Deployment, catalog: Catalog, key: ApiKey, request: Request, id_: str, fingerprint: str
) -> Decision:
    now = clock.now()
    if not key.may_send(request.type):
        raise Forbidden("type_not_allowed", f"this key may send only {', '.join(key.types or ())}")
    type_ = offered_type(catalog, request.type) if request.is_a_senders else catalog.type(request.type)
    type_.check_params(request.params)
    channels = narrowed(type_, request.channels)
    to = request.to or Addresses()
    to = replace(to, phone=e164(catalog, to.phone, ("to", "phone")))
    user = _user(deployment, request)
    if request.for_digest:
        _check_digest(type_, user.profile, channels[0])
    send_at = _send_at(type_, request, user.profile, now)

    secrets = {name: value for name, value in request.params.items() if name in type_.table.secret_params}
    record = Notification(
        id=id_,
        user_id=request.user_id,
        type=type_.name,
        priority=Priority.BULK if request.part else type_.table.priority,
        sender=key.sender,
        catalog_version=catalog.version,
        fingerprint=fingerprint,
        sequence=request.sequence,
        created_at=now,
        expires_at=_deadline(type_, request.expires_at, send_at, now),
        kept_until=(send_at or now) + timedelta(days=deployment.config.deployment.retention_days),
        params={name: value for name, value in request.params.items() if name not in secrets},
        secret_params=secrets,
        to=to,
        language=request.language,
        deliveries=(),
        history=(),
        generation=user.profile.generation,
        send_at=send_at,
        send_at_local=request.send_at_local if send_at else None,
        carried=request.carried,
        part=request.part,
        activity=request.activity,
        name=request.name,
        time_zone=request.time_zone,
    )
    user = record.apply_overrides(user)
    # Steps follow the first channel that is asked for, even if that is a step itself.
    steps = {step.channel: Step(step.after, Signal(step.unless)) for step in type_.table.escalate}
    deliveries = tuple(
        buffering.buffered(deployment, record, type_, request, user.profile, name)
        or _delivery(deployment, record, type_, user, name, None if name == channels[0] else steps.get(name))
        for name in channels
    )
    at = max(now, request.not_before or now)
    record = replace(
        record,
        deliveries=tuple(replace(d, due_at=at) if d.status is Status.ACCEPTED else d for d in deliveries),
    )
    record = replace(record, kept_until=max(record.kept_until, _needed_until(record)))
    return Decision(replace(record, secret_params={}) if record.is_final else record, type_, user)


def _needed_until(record: Notification) -> datetime:
    """However short the retention, a record outlasts its deliveries and whatever asks after them."""
    if record.part:  # its campaign would take a missing record for a recipient still to be reached
        return record.created_at + RETENTION
    waits = [delivery.buffer.until for delivery in record.deliveries if delivery.buffer]
    return max([record.expires_at, *waits]) + DEFAULT_LIFETIME + timedelta(days=1)  # a carrier's time too


def _delivery(
    deployment: Deployment,
    record: Notification,
    type_: NotificationType,
    user: User,
    channel: str,
    step: Step | None,
) -> Delivery:
    now, profile = record.created_at, user.profile
    if channel not in deployment.config.deployed:
        return Delivery(
            channel, DeliveryState(Status.FAILED, Reason.NO_PROVIDER, "the channel is not deployed")
        )
    if step:
        return Delivery(channel, DeliveryState(Status.SCHEDULED), step=step)
    # For a later send, consent and addresses are left to that day.
    if record.send_at is None:
        targets = CHANNELS[channel].targets(user, record.to, type_.table.apps)
        objection = (
            consent.objection(
                type_.topic,
                channel,
                profile.preferences,
                reachable=bool(targets),
                expires_at=record.expires_at,
                now=now,
            )
            # The worker checks these anyway. Here they only keep what is suppressed from counting.
            or (not_allowed(deployment.config, user, channel, targets[0]) if type_.limits else None)
            or (suppression_of(deployment, channel, targets[0], type_.topic) if type_.limits else None)
            or type_.timing_of(record).on(channel).objection(profile, now)
        )
        if objection is None:
            return Delivery(channel, DeliveryState(Status.ACCEPTED), due_at=now, ticket=ids.random_token())
        if not isinstance(objection, Wait):
            return Delivery(channel, objection)
    state, due_at = timing.scheduled(
        type_.timing_of(record).on(channel), profile, record.happened_at, record.expires_at
    )
    return Delivery(
        channel, state, due_at=due_at, ticket=ids.random_token() if due_at <= now + LOOKAHEAD else None
    )


def offered_type(catalog: Catalog, name: str) -> NotificationType:
    if name == digests.TYPE:
        raise Invalid(Fault(("type",), "only Tidings makes digests"), code="unknown_type")
    return catalog.type(name)


def narrowed(type_: NotificationType, asked: Sequence[str] | None) -> list[str]:
    offered = type_.channels
    for position, name in enumerate(asked or ()):
        if name not in offered:
            detail = f"{type_.name} is not sent on '{name}'; {likely_fix(name, offered)}"
            raise Invalid(Fault(("channels", position), detail), code="unknown_channel")
    return [name for name in offered if asked is None or name in asked]


def _check_digest(type_: NotificationType, profile: Profile, channel: str) -> None:
    if type_.table.digest is None:
        raise Invalid(Fault(("type",), f"{type_.name} has no [digest]"), code="not_digestible")
    if channel not in profile.digests:
        raise Conflicting(
            "no_schedule", f"the user has no {channel} digest; POST /v1/notifications sends it either way"
        )


def _send_at(type_: NotificationType, request: Request, profile: Profile, now: datetime) -> datetime | None:
    """None for now. A time that has passed means now: the sender's clock or queue may be behind."""
    local = request.send_at_local
    at = instant_of(local, type_.timing.zone(profile)) if local else request.send_at
    if at and at > now + timing.FURTHEST_AHEAD:
        raise Invalid(
            Fault(("sendAtLocal" if local else "sendAt",), "is more than a year ahead"), code="too_far_ahead"
        )
    return clock.from_millis(clock.to_millis(at)) if at and at > now else None


def _deadline(
    type_: NotificationType, asked: datetime | None, send_at: datetime | None, now: datetime
) -> datetime:
    if asked and asked <= (send_at or now):
        detail = "has already passed" if asked <= now else "is not after the time to send"
        raise Invalid(Fault(("expiresAt",), detail), code="already_expired")
    latest = (send_at or now) + type_.lifetime
    return min(asked, latest) if asked else latest


def _user(deployment: Deployment, request: Request) -> User:
    user, known_at = users.get(request.user_id), request.known_at
    if known_at and (user is None or (user.profile.created_at or known_at) > known_at):
        erased_at = erasures.erased_at(deployment.secrets.root_key(), request.user_id)
        if erased_at and erased_at >= known_at:
            raise Invalid(Fault(("userId",), "has been erased"), code="user_erased")
    if user and request.wanted_by and not request.wanted_by(user.profile):
        raise Invalid(Fault(("userId",), "does not want it"), code="not_wanted")
    if user is None and request.to is None:
        detail = "there is no such user; create it with PUT /v1/users/{id}, or give an address in `to`"
        raise Invalid(Fault(("userId",), detail), code="unknown_user")
    return user or User(Profile(request.user_id))
