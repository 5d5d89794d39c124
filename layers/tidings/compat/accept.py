"""`accept` as it was called before a request had an origin."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from tidings.deployment import Deployment
from tidings.domain.access import ApiKey
from tidings.domain.ids import next_sequence
from tidings.domain.json_values import JsonObject
from tidings.domain.problems import Problem
from tidings.domain.users import Addresses
from tidings.features.digests.digest_owner import require_digest
from tidings.pipeline import request as current
from tidings.pipeline.accept import accept as accepting
from tidings.pipeline.accept.accept import Accepted


@dataclass(frozen=True)
class Request:
    user_id: str
    type: str
    params: JsonObject
    body: JsonObject
    channels: Sequence[str] | None = None
    to: Addresses | None = None
    language: str | None = None
    expires_at: datetime | None = None
    idempotency_key: str | None = None
    origin: str = "api"
    sequence: str = field(default_factory=next_sequence)
    send_at: datetime | None = None
    send_at_local: datetime | None = None
    for_digest: bool = False


def accept(deployment: Deployment, key: ApiKey, requests: Sequence[Request]) -> list[Accepted | Problem]:
    return accepting.accept(deployment, [with_origin(key, request) for request in requests])


def with_origin(key: ApiKey, request: Request) -> current.Request:
    fields = {**vars(request), "origin": current.Origin.of_key(key, request.origin)}
    if fields.pop("for_digest") and request.channels:
        fields["precondition"] = partial(require_digest, request.channels[0])
    return current.Request(**fields)
