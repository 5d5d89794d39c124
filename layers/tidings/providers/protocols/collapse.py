"""The key under which a push replaces an earlier one, instead of showing beside it."""

import base64
import hashlib

from tidings.channels.push import PushContent
from tidings.providers.base import Message


def collapse_key(message: Message[PushContent]) -> str | None:
    return message.content.collapse_key or (message.notification_id if message.may_be_resent else None)


def web_topic(key: str) -> str:
    """Web Push takes 32 base64url characters at most, and Apple's service refuses any it cannot decode."""
    return base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()[:24]).decode()
