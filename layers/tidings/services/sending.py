"""One attempt at a claimed delivery, in two steps: all that can fail safely, then the provider calls."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from tidings import clock
from tidings.catalog.render import Rendering
from tidings.channels import CHANNELS
from tidings.channels.base import RenderError
from tidings.deployment import Deployment
from tidings.domain import consent
from tidings.domain.notification import Delivery, Notification, Standing
from tidings.domain.outcomes import Outcome, Result, Verdict
from tidings.domain.retry import wait_after
from tidings.domain.statuses import Reason, Status, is_final
from tidings.domain.users import Profile, Target, User
from tidings.log import log_error
from tidings.providers.base import Message, Provider
from tidings.store import devices, users


@dataclass(frozen=True)
class Call:
    message: Message[Any]
    provider: Provider[Any, Any] | None
    secret: str | None


def backoff(deployment: Deployment, record: Notification, delivery: Delivery) -> timedelta | None:
    """The wait if the coming attempt fails; None if it is the last."""
    kind = deployment.pinned_catalog(record.catalog_version).type(record.type)
    return wait_after(delivery.attempts + 1, kind.retry, deployment.retry_policy)


def prepare(
    deployment: Deployment, record: Notification, delivery: Delivery, seconds_left: Callable[[], float]
) -> list[Call] | Standing:
    """The calls to make, or how the delivery ends without any. Nothing is sent if this raises."""
    catalog = deployment.pinned_catalog(record.catalog_version)
    kind, channel = catalog.type(record.type), delivery.channel
    user = users.get(record.user_id) or User(Profile(record.user_id))
    targets = [t for t in CHANNELS[channel].targets(user, record.to, kind.table.apps) if _open(t, delivery)]
    now, preferences = clock.now(), user.profile.preferences
    if objection := consent.objection(
        kind.topic, channel, preferences, reachable=bool(targets), expires_at=record.expires_at, now=now
    ):
        return objection

    params = {**record.params, **record.secret_params}
    try:
        content = Rendering(catalog, kind, params, user.profile, record.language, record.id).content(channel)
    except RenderError as error:
        return Standing(Status.FAILED, Reason.RENDER_FAILED, str(error))

    attempt = delivery.attempts + 1
    first = Message(
        record.id,
        record.user_id,
        attempt,
        record.priority,
        targets[0],
        content,
        now,
        record.expires_at,
        seconds_left,
    )
    calls = []
    for target in targets:
        provider = deployment.provider_for(channel, target)
        secret = deployment.secrets.get(provider.name) if provider and provider.needs_secret else ""
        calls.append(Call(replace(first, target=target), provider, secret))
    return calls


def make(deployment: Deployment, call: Call) -> Result:
    """Never raises: whatever happens from here on must reach the record."""
    device, provider = call.message.target.device, call.provider
    outcome = _outcome(call)
    if provider and outcome.verdict is Verdict.MISCONFIGURED:
        deployment.secrets.forget(provider.name)  # it may just have been rotated
    if device and outcome.verdict is Verdict.DEAD_ADDRESS:
        try:
            devices.remove(device.id, unless_seen_after=device.last_seen_at)
        except Exception as error:  # the next push to it will try again
            log_error("dead device not removed", error, device_id=device.id)
    return Result(outcome, provider.name if provider else None, device.id if device else None)


def _outcome(call: Call) -> Outcome:
    if call.provider is None:
        device = call.message.target.device
        return Outcome(Verdict.NO_PROVIDER, f"{device.service} for app {device.app}" if device else None)
    if call.secret is None:
        return Outcome(Verdict.MISCONFIGURED, f"no secret; run `tidings secret set {call.provider.name}`")
    try:
        return call.provider.send(call.message, call.secret)
    except Exception as error:
        log_error("provider raised", error, notification_id=call.message.notification_id)
        return Outcome(Verdict.UNKNOWN, type(error).__name__)


def _open(target: Target, delivery: Delivery) -> bool:
    """A device that has its outcome is left out of a retry."""
    standing = delivery.devices.get(target.device.id) if target.device else None
    return standing is None or not is_final(standing.status)
