"""What would become of a request, as things stand. It stores and spends nothing."""

from dataclasses import dataclass, replace
from datetime import datetime

from tidings.catalog.render import EXAMPLE_ID, Rendering
from tidings.channels import CHANNELS
from tidings.channels.base import RenderError
from tidings.deployment import Deployment
from tidings.domain import consent
from tidings.domain.access import ApiKey
from tidings.domain.escalation import time_escalations
from tidings.domain.json_values import JsonObject
from tidings.domain.notification import Delivery, DeliveryState
from tidings.domain.statuses import Reason, Status
from tidings.pipeline.accept.decide import Decision, decide
from tidings.pipeline.accept.request import Request
from tidings.pipeline.catalogs import by_current_catalog
from tidings.pipeline.checks import limits
from tidings.pipeline.checks.allow_list import not_allowed
from tidings.pipeline.checks.suppressions import suppression_of
from tidings.pipeline.deliver.recheck import masked


@dataclass(frozen=True)
class Forecast:
    channel: str
    state: DeliveryState
    due_at: datetime | None = None
    provider: str | None = None
    content: JsonObject | None = None


def explain(deployment: Deployment, key: ApiKey, request: Request) -> list[Forecast]:
    decision = by_current_catalog(
        deployment, lambda catalog: decide(deployment, catalog, key, request, EXAMPLE_ID, "")
    )
    record = decision.record
    for delivery in record.deliveries:
        if not delivery.is_final and (end := _objection(deployment, decision, delivery)):
            record = record.with_delivery(replace(delivery, state=end, due_at=None))
    going = replace(decision, record=record).goes_now
    limit_keys = limits.keys_of(
        deployment, record, decision.type_, decision.user, (delivery.channel for delivery in going)
    )
    if refusal := limits.would_refuse(limit_keys, decision.type_, decision.user.profile):
        for delivery in going:
            record = record.with_delivery(replace(delivery, state=refusal, due_at=None))
    return [
        _forecast(deployment, decision, each)
        for each in time_escalations(record, record.created_at).deliveries
    ]


def _objection(deployment: Deployment, decision: Decision, delivery: Delivery) -> DeliveryState | None:
    """What the worker would find, if nothing changed before then."""
    record, type_, user, channel = decision.record, decision.type_, decision.user, delivery.channel
    targets = CHANNELS[channel].targets(user, record.to, type_.table.apps)
    at = record.happened_at if delivery.buffer else delivery.due_at or record.happened_at
    dropped = (
        type_.timing.on(channel).objection(user.profile, at)
        if not (delivery.step or delivery.buffer)
        else None
    )
    return (
        consent.objection(
            type_.topic,
            channel,
            user.profile.preferences,
            reachable=bool(targets),
            expires_at=record.expires_at,
            now=at,
        )
        or not_allowed(deployment.config, user, channel, targets[0])
        or suppression_of(deployment, channel, targets[0], type_.topic)
        or (dropped if isinstance(dropped, DeliveryState) else None)
        or (
            None
            if any(deployment.providers_for(channel, t) for t in targets)
            else DeliveryState(Status.FAILED, Reason.NO_PROVIDER)
        )
    )


def _forecast(deployment: Deployment, decision: Decision, delivery: Delivery) -> Forecast:
    record, type_, channel, state = decision.record, decision.type_, delivery.channel, delivery.state
    params = {**type_.table.params, **record.params, **masked(record.secret_params)}
    catalog = deployment.pinned_catalog(record.catalog_version)
    try:
        content = (
            Rendering(catalog, type_, params, decision.user.profile, record.language)
            .content(channel)
            .as_json()
        )
    except RenderError as error:
        return Forecast(
            channel,
            state if delivery.is_final else DeliveryState(Status.FAILED, Reason.RENDER_FAILED, str(error)),
        )
    if delivery.is_final:
        return Forecast(channel, state, content=content)
    if delivery.step and delivery.due_at is None:
        minutes = delivery.step.after.total_seconds() / 60
        state = replace(
            state, detail=f"{minutes:g} min after the send before it, unless {delivery.step.unless}"
        )
    due_at = delivery.buffer.at if delivery.buffer else delivery.due_at
    targets = CHANNELS[channel].targets(decision.user, record.to, type_.table.apps)
    own = type_.table.providers.get(channel, ())
    provider = next(each for target in targets for each in deployment.providers_for(channel, target, own))
    return Forecast(channel, state, due_at, provider.name, content)
