"""Issuing API keys."""

from collections.abc import Sequence

from tidings import clock
from tidings.deployment import Deployment
from tidings.domain.access import URGENT_PER_SECOND, ApiKey, Scope, key_digest, new_key


def issue(
    deployment: Deployment,
    sender: str,
    scopes: Sequence[Scope],
    *,
    types: Sequence[str] | None = None,
    owner: str | None = None,
    secret: str | None = None,
    urgent_per_second: float | None = None,
) -> tuple[ApiKey, str]:
    """Create and store a key. Returns it with its secret, which is not stored and cannot be shown again."""
    secret = secret or new_key()
    patterns = None if types is None else tuple(types)
    key = ApiKey(
        key_digest(secret),
        sender,
        tuple(dict.fromkeys(scopes)),
        clock.now(),
        patterns,
        owner,
        urgent_per_second or URGENT_PER_SECOND,
    )
    deployment.keys.add(key)
    return key, secret
