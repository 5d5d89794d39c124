"""Telling a repeated request from a reused idempotency key."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from tidings.deployment import Deployment
from tidings.domain.ids import keyed_hash
from tidings.domain.json_values import JsonObject, canonical
from tidings.domain.notification import RETENTION
from tidings.domain.problems import Fault, Invalid
from tidings.store import spent_keys


def fingerprint(deployment: Deployment, body: JsonObject) -> str:
    # Keyed, since a plain hash would give away a six-digit code.
    return keyed_hash(deployment.secrets.root_key(), "fingerprint", canonical(body), length=16)


def key_reused() -> Invalid:
    detail = "this idempotency key was first used with another body; use a new key for a new request"
    return Invalid(Fault((), detail), code="idempotency_key_reused")


@dataclass(frozen=True)
class Repeatable:
    """The idempotency of a request that makes no single record. Its work must be safe to do twice."""

    key_hash: str | None
    fingerprint: str
    is_repeat: bool
    kept_for: timedelta = RETENTION

    def id(self, prefix: str) -> str:
        """An id for what the request makes. A repeat gets the same one."""
        return prefix + (self.key_hash or secrets.token_urlsafe(16))

    def spend(self) -> None:
        """Mark the key as used. Call this after the work, so that a refused request leaves its key free."""
        if self.key_hash and not self.is_repeat:
            spent_keys.spend(self.key_hash, self.fingerprint, self.kept_for)


def repeatable(
    deployment: Deployment, what: str, sender: str, key: str | None, body: JsonObject
) -> Repeatable:
    if key is None:
        return Repeatable(None, "", is_repeat=False)
    key_hash = keyed_hash(deployment.secrets.root_key(), "spent", what, sender, key)
    this, first = fingerprint(deployment, body), spent_keys.fingerprint_of(key_hash)
    if first not in (None, this):
        raise key_reused()
    kept_for = max(RETENTION, timedelta(days=deployment.config.deployment.retention_days))
    return Repeatable(key_hash, this, is_repeat=first is not None, kept_for=kept_for)
