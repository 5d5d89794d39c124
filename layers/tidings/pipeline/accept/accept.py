"""The one way in: validate, decide, store, enqueue."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tidings import clock
from tidings.catalog.catalog import Catalog
from tidings.deployment import Deployment
from tidings.domain import attempts, ids
from tidings.domain.access import ApiKey
from tidings.domain.due import is_parked
from tidings.domain.escalation import time_escalations
from tidings.domain.lanes import Job, Priority
from tidings.domain.notification import MAX_HISTORY, DeliveryState, Event, Notification, OutboundEvent
from tidings.domain.problems import Conflicting, Forbidden, Invalid, Problem, TooMany, Unavailable
from tidings.domain.statuses import Reason, Status
from tidings.features.digests import buffering
from tidings.log import log_error
from tidings.parallel import in_parallel
from tidings.pipeline import effects
from tidings.pipeline.accept import idempotency, sender_guards
from tidings.pipeline.accept.decide import Decision, decide
from tidings.pipeline.accept.request import Request
from tidings.pipeline.catalogs import by_current_catalog
from tidings.pipeline.checks import limits
from tidings.project.events import DUPLICATE

__all__ = ["Accepted", "Request", "accept"]


@dataclass(frozen=True)
class Accepted:
    record: Notification
    replayed: bool


def accept(deployment: Deployment, key: ApiKey, requests: Sequence[Request]) -> list[Accepted | Problem]:
    """One answer per request, in order. Each stands or falls alone."""
    # Requests that share an idempotency key take turns, so that the earlier one is the first.
    turns: dict[object, list[int]] = {}
    for position, request in enumerate(requests):
        turns.setdefault((request.origin, request.idempotency_key or position), []).append(position)
    stored = in_parallel(
        lambda turn: [(position, _stored(deployment, key, requests[position])) for position in turn],
        list(turns.values()),
    )
    answers = [answer for _, answer in sorted(itertools.chain(*stored), key=lambda pair: pair[0])]

    jobs = [job for answer in answers if isinstance(answer, Accepted) for job in _jobs(answer)]
    missed = {job.notification_id for job in deployment.queues.enqueue(jobs)}
    answers = [
        _unqueued(deployment, request, answer)
        if isinstance(answer, Accepted) and answer.record.id in missed
        else answer
        for request, answer in zip(requests, answers, strict=True)
    ]
    taken = [answer for answer in answers if isinstance(answer, Accepted)]
    in_parallel(
        lambda answer: _follow_up(deployment, answer.record), [a for a in taken if _has_more_to_do(a.record)]
    )
    if taken and requests[0].is_a_senders:
        sender_guards.note_volume(deployment, key, sum(not answer.replayed for answer in taken))
    return answers


def _has_more_to_do(record: Notification) -> bool:
    waits = any(is_parked(delivery) or delivery.status is Status.BUFFERED for delivery in record.deliveries)
    return waits or bool(record.pending_events) or record.pending_wake


def _follow_up(deployment: Deployment, record: Notification) -> None:
    try:
        buffering.wake_bundles(deployment, effects.follow_up(deployment, record))
    except Exception as error:
        log_error("bundle left to the tick", error, notification_id=record.id)


def _stored(deployment: Deployment, key: ApiKey, request: Request) -> Accepted | Problem:
    try:
        return _store(deployment, key, request)
    except Problem as problem:
        return problem
    except Exception as error:
        log_error("accept failed", error, sender=key.sender)
        return Unavailable("the notification could not be stored; repeat the request")


def _store(deployment: Deployment, key: ApiKey, request: Request) -> Accepted:
    root_key = deployment.secrets.root_key()
    id_ = ids.notification_id(root_key, request.origin, key.sender, request.idempotency_key)
    fingerprint = idempotency.fingerprint(deployment, request.body)

    def decided(catalog: Catalog) -> Decision:
        return decide(deployment, catalog, key, request, id_, fingerprint)

    try:
        pinned = request.catalog_version
        decision = (
            decided(deployment.pinned_catalog(pinned)) if pinned else by_current_catalog(deployment, decided)
        )
        if decision.record.priority is Priority.URGENT and request.is_a_senders:
            sender_guards.admit_urgent(deployment, key)
    except (Invalid, Forbidden, Conflicting, TooMany):
        # A repeat gets the first answer even if the request would now be refused.
        record = deployment.notifications.get(id_) if request.idempotency_key else None
        if record is None:
            raise
    else:
        record = _created(deployment, decision, may_be_a_repeat=request.idempotency_key is not None)
    if record.fingerprint != fingerprint:
        raise idempotency.key_reused()
    # Our own sequence on the holder means that the SDK retried a put that had gone through.
    replayed = record.sequence != request.sequence
    duplicate = OutboundEvent(ids.random_token(), clock.now(), DUPLICATE)
    if replayed and deployment.fanout.is_wanted(record, duplicate):
        record = deployment.notifications.change(record, lambda old: _noting_repeat(old, duplicate))
    return Accepted(record, replayed)


def _noting_repeat(record: Notification, duplicate: OutboundEvent) -> Notification | None:
    # While the listeners' queues are down, a caller in a loop must not grow the record without end.
    return replace(record, new_events=(duplicate,)) if len(record.pending_events) < MAX_HISTORY else None


def _created(deployment: Deployment, decision: Decision, *, may_be_a_repeat: bool) -> Notification:
    record, going = decision.record, decision.goes_now
    if limit_keys := limits.keys_of(
        deployment, record, decision.type_, decision.user, (delivery.channel for delivery in going)
    ):
        if may_be_a_repeat and (first := deployment.notifications.get(record.id)):
            return first
        if refusal := limits.take(limit_keys, record, decision.type_, decision.user.profile):
            for delivery in going:
                record = record.with_delivery(replace(delivery, state=refusal, due_at=None, ticket=None))
        else:
            record = replace(record, limit_keys=limit_keys)
    for delivery in record.deliveries:
        record = record.with_event(Event(record.created_at, delivery.channel, delivery.state))
    record = time_escalations(record, record.created_at)
    for step in record.deliveries:  # one that is due at once is as urgent as the rest
        if step.step and step.due_at == record.created_at:
            record = record.with_delivery(replace(step, ticket=ids.random_token()))
    try:
        return deployment.notifications.create(record)
    except Exception:
        # Without a key the caller's repeat will count as another. The put may have gone through, though.
        if record.limit_keys and not may_be_a_repeat and deployment.notifications.get(record.id) is None:
            limits.give_back(record.limit_keys, record.id)
        raise


def _jobs(accepted: Accepted) -> list[Job]:
    """A repeat enqueues what is still unclaimed, in case the first request died before it could."""
    record = accepted.record
    return [
        Job(
            record.lane(d.channel), record.id, ids.random_token() if accepted.replayed else d.ticket, d.due_at
        )
        for d in record.deliveries
        if d.status in (Status.ACCEPTED, Status.SCHEDULED) and d.ticket
    ]


def _unqueued(deployment: Deployment, request: Request, accepted: Accepted) -> Accepted | Problem:
    """The tick would recover it within minutes, which is soon enough for all but urgent."""
    if accepted.record.priority is not Priority.URGENT:
        return accepted
    # Without a key the caller's repeat will be a new notification, so this one must not go as well.
    for _ in range(2 if request.idempotency_key is None else 0):
        try:
            record = deployment.notifications.change(accepted.record, _withdrawn)
        except Exception as error:
            log_error("withdrawal failed", error, notification_id=accepted.record.id)
            continue
        if not any(delivery.status is Status.CANCELLED for delivery in record.deliveries):
            return accepted
        break
    return Unavailable("the notification could not be queued; repeat the request")


def _withdrawn(record: Notification) -> Notification | None:
    if record.revision:  # a worker has it after all, or an earlier try withdrew it
        return None
    for delivery in record.deliveries:
        if not delivery.is_final:
            end = DeliveryState(Status.CANCELLED, Reason.NOT_ENQUEUED)
            record = attempts.end_delivery(record, delivery, end, clock.now())
    return record
