"""How a notification is laid out as an item."""

import json
from datetime import UTC, datetime
from typing import Any

from pynamodb.attributes import MapAttribute, NumberAttribute, UnicodeAttribute

from tidings.clock import from_millis, to_millis
from tidings.domain.json_values import Json, compact
from tidings.domain.lanes import Priority
from tidings.domain.notification import Delivery, Event, Notification, Standing
from tidings.domain.statuses import Reason, Status
from tidings.domain.users import Addresses
from tidings.store.table import Item

PREFIX = "N#"
# The keys of a delivery's map that a claim reads and writes in place.
STATUS, DUE_AT, TICKET, TOKEN, LEASE = "s", "due", "tk", "tok", "ls"


class NotificationItem(Item):
    revision = NumberAttribute(attr_name="r")
    user_id = UnicodeAttribute(attr_name="u")
    type = UnicodeAttribute(attr_name="t")
    priority = UnicodeAttribute(attr_name="pr")
    sender = UnicodeAttribute(attr_name="by")
    catalog_version = UnicodeAttribute(attr_name="cv")
    fingerprint = UnicodeAttribute(attr_name="fp")
    sequence = UnicodeAttribute(attr_name="sq")
    created_at = NumberAttribute(attr_name="at")
    expires_at = NumberAttribute(attr_name="ex")
    # JSON text, since DynamoDB's own types refuse floats, empty keys and deep nesting.
    params = UnicodeAttribute(attr_name="pa")
    secret_params = UnicodeAttribute(attr_name="sp", null=True)
    email = UnicodeAttribute(attr_name="em", null=True)
    phone = UnicodeAttribute(attr_name="ph", null=True)
    language = UnicodeAttribute(attr_name="la", null=True)
    deliveries: "MapAttribute[str, Any]" = MapAttribute(attr_name="d")
    history = UnicodeAttribute(attr_name="h")
    owed = UnicodeAttribute(attr_name="ow", null=True)


def to_item(record: Notification) -> NotificationItem:
    created_at = to_millis(record.created_at)
    history = [
        _trimmed([to_millis(event.at) - created_at, event.channel, event.attempt, *_row(event.standing)])
        for event in record.history
    ]
    owed = [["dead_letter", channel] for channel in record.owed_dead_letters]
    return NotificationItem(
        PREFIX + record.id,
        ttl=int(record.kept_until.timestamp()),
        revision=record.revision,
        user_id=record.user_id,
        type=record.type,
        priority=record.priority.value,
        sender=record.sender,
        catalog_version=record.catalog_version,
        fingerprint=record.fingerprint,
        sequence=record.sequence,
        created_at=created_at,
        expires_at=to_millis(record.expires_at),
        params=compact(record.params),
        secret_params=compact(record.secret_params) if record.secret_params else None,
        email=record.to.email,
        phone=record.to.phone,
        language=record.language,
        deliveries={d.channel: _to_map(d, position) for position, d in enumerate(record.deliveries)},
        history=compact(history),
        owed=compact(owed) if owed else None,
    )


def from_item(item: NotificationItem) -> Notification:
    maps = sorted(item.deliveries.as_dict().items(), key=lambda entry: entry[1].get("i", 0))
    return Notification(
        id=item.pk.removeprefix(PREFIX),
        user_id=item.user_id,
        type=item.type,
        priority=Priority(item.priority),
        sender=item.sender,
        catalog_version=item.catalog_version,
        fingerprint=item.fingerprint,
        sequence=item.sequence,
        created_at=from_millis(item.created_at),
        expires_at=from_millis(item.expires_at),
        kept_until=datetime.fromtimestamp(item.ttl, UTC),
        params=json.loads(item.params),
        secret_params=json.loads(item.secret_params or "{}"),
        to=Addresses(item.email, item.phone),
        language=item.language,
        deliveries=tuple(_from_map(channel, fields) for channel, fields in maps),
        history=tuple(
            Event(from_millis(item.created_at + after), channel, _standing(*standing), attempt)
            for after, channel, attempt, *standing in json.loads(item.history)
        ),
        owed_dead_letters=tuple(channel for _, channel in json.loads(item.owed or "[]")),
        revision=int(item.revision),
    )


def _to_map(delivery: Delivery, position: int) -> dict[str, Json]:
    status, reason, detail = _row(delivery.standing)
    devices = {device: _trimmed(_row(standing)) for device, standing in delivery.devices.items()}
    fields = {
        "i": position,
        STATUS: status,
        "why": reason,
        "dt": detail,
        "n": delivery.attempts,
        DUE_AT: delivery.due_at and to_millis(delivery.due_at),
        TICKET: delivery.ticket,
        TOKEN: delivery.token,
        LEASE: delivery.lease_until and to_millis(delivery.lease_until),
        "p": delivery.provider,
        "id": delivery.provider_message_id,
        "at": delivery.sent_at and to_millis(delivery.sent_at),
        "rs": delivery.resent,
        "rc": delivery.recoveries,
        "dev": devices and compact(devices),
    }
    return {name: value for name, value in fields.items() if value}


def _from_map(channel: str, fields: dict[str, Json]) -> Delivery:
    def time(name: str) -> datetime | None:
        return from_millis(fields[name]) if name in fields else None

    return Delivery(
        channel=channel,
        standing=_standing(fields[STATUS], fields.get("why"), fields.get("dt")),
        attempts=fields.get("n", 0),
        due_at=time(DUE_AT),
        ticket=fields.get(TICKET),
        token=fields.get(TOKEN),
        lease_until=time(LEASE),
        provider=fields.get("p"),
        provider_message_id=fields.get("id"),
        sent_at=time("at"),
        resent=fields.get("rs", False),
        recoveries=fields.get("rc", 0),
        devices={device: _standing(*row) for device, row in json.loads(fields.get("dev", "{}")).items()},
    )


def _row(standing: Standing) -> list[Json]:
    return [standing.status.value, standing.reason and standing.reason.value, standing.detail]


def _standing(status: str, reason: str | None = None, detail: str | None = None) -> Standing:
    return Standing(Status(status), Reason(reason) if reason else None, detail)


def _trimmed(row: list[Json]) -> list[Json]:
    while row[-1] is None:
        row.pop()
    return row
