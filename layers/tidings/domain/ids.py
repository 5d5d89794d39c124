"""Ids and keyed hashes. They use only `A-Za-z0-9_-`, since they travel in SES tags."""

import base64
import hmac
import itertools
import json
import re
import secrets

USER_ID_PATTERN = r'^[!"$&-.0->@-~]{1,128}$'
_arrivals = itertools.count()


def keyed_hash(key: bytes, purpose: str, *parts: str, length: int = 22) -> str:
    """Stored ids and fingerprints depend on this construction, so it can never change."""
    digest = hmac.digest(key, json.dumps([purpose, *parts]).encode(), "sha256")
    return base64.urlsafe_b64encode(digest).decode()[:length]


def notification_id(key: bytes, via: str, sender: str, idempotency_key: str | None) -> str:
    # The prefix keeps an id from starting with "-", which a command line reads as an option.
    if idempotency_key is None:
        return "n_" + secrets.token_urlsafe(16)
    return "n_" + keyed_hash(key, "notification", via, sender, idempotency_key)


def random_token() -> str:
    """Tells one write, attempt or queue message from another. Not a secret."""
    return secrets.token_urlsafe(6)


def next_sequence() -> str:
    """Orders what one process does within a millisecond, and tells it from another's."""
    return f"{next(_arrivals) % 16**6:06x}{random_token()}"


def user_id(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or not re.fullmatch(USER_ID_PATTERN, value):
        raise ValueError("must be 1 to 128 printable ASCII characters, without space or / ? # %")
    return value
