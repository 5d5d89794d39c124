"""The check just before each send: erasure, expiry, consent, suppressions, hours and limits.

Every read is consistent, and one that fails raises: a read that failed is not consent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tidings import clock
from tidings.catalog.catalog import NotificationType
from tidings.catalog.render import Rendering
from tidings.channels import CHANNELS
from tidings.channels.base import Content, RenderError
from tidings.deployment import Deployment
from tidings.domain import consent, digests
from tidings.domain.endings import ERASED
from tidings.domain.json_values import JsonObject
from tidings.domain.links import Link, token_of
from tidings.domain.notification import Delivery, DeliveryState, Notification
from tidings.domain.outcomes import Wait
from tidings.domain.statuses import Reason, Status, is_final
from tidings.domain.suppressions import Cause
from tidings.domain.users import Addresses, Profile, Target, User
from tidings.features.digests import bundle_content
from tidings.pipeline.checks import limits
from tidings.pipeline.checks.allow_list import not_allowed
from tidings.pipeline.checks.suppressions import address_key, suppression_of
from tidings.store import erasures, suppressions, users


@dataclass(frozen=True)
class Cleared:
    type_: NotificationType
    targets: list[Target]
    content: Content
    address_key: str | None
    masking: Callable[[], Content] | None = None  # the content without its secrets, if it has any


def clear(deployment: Deployment, record: Notification, delivery: Delivery) -> Cleared | Wait | DeliveryState:
    if (user := user_of(deployment, record)) is None:
        return ERASED
    if record.part and (campaign := deployment.campaigns.recent(record.part.campaign_id)):
        stop = campaign.objection(record.part.position, clock.now())
        if stop and clock.now() < record.expires_at:
            return stop
    user = record.apply_overrides(user)
    catalog = deployment.pinned_catalog(record.catalog_version)
    type_, channel, profile, now = catalog.type(record.type), delivery.channel, user.profile, clock.now()
    targets = [t for t in CHANNELS[channel].targets(user, record.to, type_.table.apps) if _open(t, delivery)]
    elsewhere = record.part is not None and record.to != Addresses()
    if objection := (
        consent.objection(
            type_.topic,
            channel,
            profile.preferences,
            reachable=bool(targets),
            expires_at=record.expires_at,
            now=now,
        )
        or not_allowed(deployment.config, user, channel, targets[0])
        or suppression_of(deployment, channel, targets[0], type_.topic)
        or (_opted_out_at_home(deployment, user, channel, type_.topic) if elsewhere else None)
        or type_.timing_of(record).on(channel).objection(profile, now)
    ):
        return objection
    key = address_key(deployment, channel, targets[0])
    link = _link(deployment, user, channel, key, type_.topic.scope) if key else None

    def rendered(carried: JsonObject | None, secrets: JsonObject = record.secret_params) -> Content:
        newest = carried["items"][0]["params"] if carried and type_.table.group else {}
        params = {**record.params, **secrets, **newest}
        return Rendering(
            catalog, type_, params, profile, record.language, record.id, unsubscribe_url=link, carried=carried
        ).content(channel)

    carried = bundle_content.still_carried(deployment, record, user, channel) if record.carried else None
    if isinstance(carried, DeliveryState):
        return carried
    try:
        content = (
            bundle_content.fitted(carried, channel, rendered)[1]
            if carried and type_.name == digests.TYPE
            else rendered(carried)
        )
    except RenderError as error:
        return DeliveryState(Status.FAILED, Reason.RENDER_FAILED, str(error))

    if not (record.limit_keys or record.was_attempted):  # it was held, and counts from now
        limit_keys = limits.keys_of(deployment, record, type_, user, [channel])
        if refusal := limits.take(limit_keys, record, type_, profile):
            return refusal
    masking = partial(rendered, carried, masked(record.secret_params)) if record.secret_params else None
    return Cleared(type_, targets, content, key, masking)


def masked(secrets: JsonObject) -> JsonObject:
    return {name: "*" * len(str(value)) for name, value in secrets.items()}


def user_of(deployment: Deployment, record: Notification) -> User | None:
    """None if the user that it was for has been erased, whoever has that id now."""
    if record.is_stub:
        return None
    user = users.get(record.user_id)
    if record.generation is not None:
        return user if user and user.profile.generation == record.generation else None
    erased_at = erasures.erased_at(deployment.secrets.root_key(), record.user_id)
    return None if erased_at and erased_at > record.created_at else user or User(Profile(record.user_id))


def _opted_out_at_home(
    deployment: Deployment, user: User, channel: str, topic: consent.Topic
) -> DeliveryState | None:
    """An audience's row may give another address, which must not undo what the user chose at their own."""
    own = CHANNELS[channel].targets(user, Addresses(), ())
    key = address_key(deployment, channel, own[0]) if own else None
    found = suppressions.get(key).suppressions if key else ()
    return consent.suppressed_by([each for each in found if each.cause is not Cause.BOUNCED], topic)


def _link(deployment: Deployment, user: User, channel: str, key: str, scope: str) -> str | None:
    # Whoever gets a `to`, such as an invitation, must not be handed the user's own preferences.
    own = [
        address_key(deployment, channel, each) for each in CHANNELS[channel].targets(user, Addresses(), ())
    ]
    who = (user.profile.user_id, user.profile.generation) if key in own else ()
    url = deployment.resources.url
    return (
        f"{url}/u/{token_of(Link(channel, key, scope, *who), deployment.secrets.root_key())}" if url else None
    )


def _open(target: Target, delivery: Delivery) -> bool:
    """A device that has its outcome is left out of a retry."""
    state = delivery.devices.get(target.device.id) if target.device else None
    return state is None or not is_final(state.status)
