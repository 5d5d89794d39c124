"""One attempt at a claimed delivery, in two steps: all that can fail safely, then the provider calls."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from tidings import clock
from tidings.channels import CHANNELS
from tidings.deployment import Deployment
from tidings.domain.notification import Delivery, DeliveryState, Notification
from tidings.domain.outcomes import Outcome, Result, Verdict, Wait
from tidings.domain.retry import MAX_ATTEMPTS, exponential_backoff, wait_after
from tidings.domain.statuses import Reason
from tidings.domain.suppressions import Cause, Suppression
from tidings.log import log_error
from tidings.pipeline.deliver import captures
from tidings.pipeline.deliver.failover import Route, Router
from tidings.pipeline.deliver.recheck import Cleared, clear
from tidings.providers.base import Message, Provider
from tidings.store import devices, suppressions


@dataclass(frozen=True)
class Call:
    message: Message[Any]
    provider: Provider[Any, Any] | None
    secret: str | None
    router: Router | None = None  # without one, no breaker hears of the outcome
    route: Route | Wait | None = None
    address_key: str | None = None
    masking: captures.Masking | None = None


@dataclass(frozen=True)
class Terms:
    """What the type says should follow if the coming attempt fails."""

    wait: timedelta | None  # None if it is the last
    uncounted_wait: timedelta
    resends: bool


def terms(deployment: Deployment, record: Notification, delivery: Delivery) -> Terms:
    type_ = deployment.pinned_catalog(record.catalog_version).type(record.type)
    # The type's cap and the project's policy see only the attempts that count.
    wait = wait_after(delivery.attempts - delivery.uncounted + 1, type_.retry, deployment.retry_policy)
    slower = exponential_backoff(min(delivery.attempts + 1, MAX_ATTEMPTS), type_.retry)
    resends = type_.resends(record.priority) or CHANNELS[delivery.channel].is_silent
    return Terms(wait, timedelta(seconds=max(1, round(slower.total_seconds()))), resends)


def prepare(
    deployment: Deployment,
    record: Notification,
    delivery: Delivery,
    seconds_left: Callable[[], float],
    batch: int = 1,
) -> list[Call] | Wait | DeliveryState:
    """The calls to make, why to wait, or how the delivery ends. Nothing is sent if this raises."""
    cleared = clear(deployment, record, delivery)
    if not isinstance(cleared, Cleared):
        return cleared
    type_, targets, content, now = cleared.type_, cleared.targets, cleared.content, clock.now()
    router = Router(deployment, record, delivery, batch, type_.table.providers.get(delivery.channel, ()))
    routes = [router.route(target) for target in targets]
    waits = [route for route in routes if isinstance(route, Wait)]
    if len(waits) == len(routes):
        return _soonest(waits)
    message = Message(
        record.id,
        record.user_id,
        delivery.attempts + 1,
        record.priority,
        targets[0],
        content,
        now,
        record.expires_at,
        seconds_left,
        configuration_set=deployment.resources.configuration_set,
        about={"type": record.type, **(record.activity or {})},
        may_be_resent=type_.resends(record.priority),
        channel=delivery.channel,
    )
    return [
        _call(router, route, replace(message, target=target), cleared)
        for target, route in zip(targets, routes, strict=True)
    ]


def make(deployment: Deployment, call: Call) -> Result:
    """Never raises: whatever happens from here on must reach the record."""
    route, device = call.route, call.message.target.device
    device_id = device.id if device else None
    if isinstance(route, Wait):  # this device's turn comes after the others have had theirs
        verdict = Verdict.THROTTLED if route.reason is Reason.THROTTLED else Verdict.RETRY
        return Result(Outcome(verdict, route.detail), None, device_id, uncounted=True, reroute_at=clock.now())
    if (provider := call.provider) is None:
        detail = f"{device.service} for app {device.app}" if device else None
        return Result(Outcome(Verdict.NO_PROVIDER, detail), None, device_id)

    outcome = _outcome(provider, call)
    if call.router and outcome.verdict is Verdict.OK and deployment.config.captures(provider.name):
        outcome = captures.keep(deployment, call.router.record, provider, call.message, call.masking)
    try:
        outcome = _heeded(deployment, provider.name, call, outcome)
    except Exception as error:  # the next message to it will get the same answer
        log_error("answer not acted on", error, notification_id=call.message.notification_id)
    if call.router and route:
        return call.router.judged(route, outcome, device_id)
    return Result(outcome, provider.name, device_id)


def _soonest(waits: list[Wait]) -> Wait:
    if timed := [wait for wait in waits if wait.gate is None]:
        return min(timed, key=lambda wait: wait.until)
    names = {name for wait in waits for name in (wait.gate or "").split(",")}
    return replace(waits[0], gate=",".join(sorted(names)))


def _call(router: Router, route: Route | Wait | None, message: Message[Any], cleared: Cleared) -> Call:
    key = cleared.address_key
    if not isinstance(route, Route):
        return Call(message, None, "", router, route, key)
    deployment, provider = router.deployment, route.provider
    if url := deployment.resources.url:
        message = replace(message, callback_url=f"{url}/v1/provider-events/{provider.name}")
    secret = deployment.secrets.get(provider.name) if provider.needs_secret else ""
    return Call(message, provider, secret, router, route, key, cleared.masking)


def _outcome(provider: Provider[Any, Any], call: Call) -> Outcome:
    if call.secret is None:
        return Outcome(Verdict.MISCONFIGURED, f"no secret; run `tidings secret set {provider.name}`")
    try:
        return provider.send(call.message, call.secret)
    except Exception as error:
        log_error("provider raised", error, notification_id=call.message.notification_id)
        return Outcome(Verdict.UNKNOWN, type(error).__name__)


def _heeded(deployment: Deployment, name: str, call: Call, outcome: Outcome) -> Outcome:
    """Act on what the answer says of the secret or the address."""
    device, verdict = call.message.target.device, outcome.verdict
    if verdict is Verdict.MISCONFIGURED and call.secret and not outcome.local:
        deployment.secrets.forget(name)
        if deployment.secrets.get(name) != call.secret:  # rotated since we read it, so nothing is wrong
            return replace(outcome, local=True)
    elif device and verdict is Verdict.DEAD_ADDRESS:
        devices.remove(device.id, unless_seen_after=device.last_seen_at)
    elif call.address_key and verdict in (Verdict.DEAD_ADDRESS, Verdict.OPTED_OUT):
        stop = verdict is Verdict.OPTED_OUT
        cause, about = Cause.UNSUBSCRIBED if stop else Cause.BOUNCED, call.message.notification_id
        new = Suppression(cause, clock.now(), f"provider:{name}", stop=stop, notification_id=about)
        suppressions.change(call.address_key, lambda state: state.with_suppression(new))
    return outcome
