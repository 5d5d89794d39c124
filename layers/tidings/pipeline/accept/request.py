"""A request for a notification, however it came."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tidings.domain.ids import next_sequence
from tidings.domain.json_values import JsonObject
from tidings.domain.notification import Part
from tidings.domain.users import Addresses, Profile


@dataclass(frozen=True)
class Request:
    user_id: str
    type: str
    params: JsonObject
    body: JsonObject  # as the sender wrote it, to recognise a repeat by
    channels: Sequence[str] | None = None
    to: Addresses | None = None
    language: str | None = None
    expires_at: datetime | None = None
    idempotency_key: str | None = None
    origin: str = "api"  # idempotency keys are per origin and sender
    sequence: str = field(default_factory=next_sequence)
    send_at: datetime | None = None
    send_at_local: datetime | None = None
    for_digest: bool = False  # refused unless it can wait for one
    # The rest is for requests that Tidings makes itself.
    catalog_version: str | None = None
    carried: JsonObject | None = None
    part: Part | None = None
    not_before: datetime | None = None  # seconds ahead at most
    name: str | None = None
    time_zone: str | None = None
    activity: JsonObject | None = None
    wanted_by: Callable[[Profile], bool] | None = None  # refused, with nothing stored, if it says no
    known_at: datetime | None = None  # when the sender knew of the user; an erasure since then refuses it

    @property
    def is_a_senders(self) -> bool:
        return self.catalog_version is None
