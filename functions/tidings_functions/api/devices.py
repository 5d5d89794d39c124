"""The devices that get a user's pushes."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tidings import clock
from tidings.domain.access import Scope
from tidings.domain.problems import Fault, Forbidden, Invalid, NotFound
from tidings.domain.users import DEFAULT_APP, Device
from tidings.features.users.users import existing, register_device
from tidings.pipeline.accept.idempotency import repeatable
from tidings.schema.fields import Name, TimeZone
from tidings.store import devices, users
from tidings_functions.http.models import (
    Body,
    Cursor,
    IdempotencyKey,
    InPath,
    Limit,
    Page,
    UserId,
    View,
    page_of,
    path_user,
)
from tidings_functions.http.routing import CALL, Routes, idempotency_key

routes = Routes()

_SERVICES = {"android": "fcm", "ios": "apns", "web": "webpush"}
_BASE64 = r"^[A-Za-z0-9_+/=-]+$"


class SubscriptionKeys(Body):
    p256dh: str = Field(alias="p256dh", pattern=_BASE64, max_length=200)
    auth: str = Field(pattern=_BASE64, max_length=200)


class Subscription(Body):
    """A browser's PushSubscription, as its toJSON() gives it."""

    endpoint: str = Field(pattern=r"^https?://[!-~]+$", max_length=2048)
    expiration_time: float | None = None
    keys: SubscriptionKeys


class DeviceBody(Body):
    user_id: UserId
    platform: Literal["android", "ios", "web"]
    token: str | None = Field(None, min_length=1, max_length=4096, pattern=r"^[!-~]+$")
    subscription: Subscription | None = None
    service: Literal["fcm", "apns", "webpush"] | None = Field(None, description="By default, the platform's")
    app: Name | None = None
    environment: Literal["production", "sandbox"] | None = None
    time_zone: TimeZone | None = Field(None, description="Updates the user's")


class Registered(View):
    device_id: str


class DeviceView(View):
    device_id: str
    platform: str
    service: str
    app: str
    environment: str | None
    token: str = Field(description="For Web Push, the subscription's endpoint")
    last_seen_at: datetime


class DevicePage(Page[DeviceView]):
    pass


@routes.on("POST /v1/devices", [Scope.USERS], token="any")
def register(body: DeviceBody, key: IdempotencyKey = None) -> Registered:
    """Register a device, or note that it was seen again

    A token belongs to its latest user only.
    """
    call = CALL.get()
    if call.key.user_id not in (None, body.user_id):
        raise Forbidden("forbidden", "a user's token registers only that user's devices")
    request = repeatable(call.deployment, "device", call.key.sender, idempotency_key(key), call.body)
    service, token = service_and_token(body)
    device = Device(
        id=devices.device_id(call.deployment.secrets.root_key(), body.user_id, token),
        user_id=body.user_id,
        platform=body.platform,
        service=service,
        app=body.app or DEFAULT_APP,
        token=token,
        last_seen_at=clock.now(),
        environment=body.environment,
        keys=body.subscription.keys.model_dump() if body.subscription else {},
    )
    if not request.is_repeat:  # a late repeat must not take the token back from its next user
        register_device(device, body.time_zone, call.deployment)
        request.spend()
    call.replayed(request.is_repeat)
    return Registered(device_id=device.id)


@routes.on("GET /v1/users/<id>/devices", [Scope.USERS, Scope.READ], token="path")
def list_devices(id: InPath, limit: Limit = 50, cursor: Cursor = None) -> DevicePage:
    """A user's devices"""
    owned = existing(path_user(id)).devices
    views = {d.id: DeviceView.model_validate({**vars(d), "device_id": d.id}) for d in owned}
    items, next_cursor = page_of(views, limit, cursor)
    return DevicePage(items=items, next_cursor=next_cursor)


@routes.on("DELETE /v1/devices/<id>", [Scope.USERS], status=204, token="any")
def delete_device(id: InPath) -> None:
    """Remove a device"""
    holder = CALL.get().key.user_id
    if (holder and id not in users.device_ids(holder)) or not devices.remove(id, signs_out=True):
        raise NotFound("unknown_device", "there is no such device")


def service_and_token(body: DeviceBody) -> tuple[str, str]:
    service = body.service or _SERVICES[body.platform]
    return service, _token(body, service)


def _token(body: DeviceBody, service: str) -> str:
    if body.token and body.subscription:
        raise Invalid(Fault(("subscription",), "give a token or a subscription, not both"))
    if service == "webpush" and body.subscription:
        return body.subscription.endpoint
    if service == "webpush":
        raise Invalid(
            Fault(("subscription",), 'is required for webpush; for an FCM token, set "service": "fcm"')
        )
    if not body.token:
        raise Invalid(Fault(("token",), f"is required for {service}"))
    return body.token
