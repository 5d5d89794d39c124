"""The devices that get a user's pushes."""

from datetime import datetime

from pydantic import Field

from tidings import clock
from tidings.domain.access import Scope
from tidings.domain.problems import Forbidden
from tidings.domain.users import DEFAULT_APP, Device
from tidings.features.users.bodies import DeviceBody, service_and_token
from tidings.features.users.users import device_id, existing, register_device, remove_device
from tidings.pipeline.accept.idempotency import repeatable
from tidings_functions.http.models import (
    Cursor,
    IdempotencyKey,
    InPath,
    Limit,
    Page,
    View,
    page_of,
    path_user,
)
from tidings_functions.http.routing import CALL, Routes, idempotency_key

routes = Routes()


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
        id=device_id(call.deployment, body.user_id, token),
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
    remove_device(id, CALL.get().key.user_id)
