"""Values that travel outside, signed. Each names its key, and holds only for the purpose it was made for."""

import base64
import hmac
import json
from collections.abc import Sequence

from tidings.domain.ids import keyed_hash
from tidings.domain.json_values import Json

_KEY_NAME = "r"  # the deployment's root key


def signed(values: Sequence[Json], purpose: str, key: bytes) -> str:
    text = json.dumps(values, separators=(",", ":"))
    payload = base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")
    return f"{_KEY_NAME}.{payload}.{keyed_hash(key, purpose, payload)}"


def verified(token: str, purpose: str, key: bytes) -> list[Json] | None:
    """The values in a token, or None unless we signed this very token for this purpose."""
    match token.split("."):
        case [name, payload, signature] if name == _KEY_NAME and token.isascii():
            if hmac.compare_digest(signature, keyed_hash(key, purpose, payload)):
                return list(json.loads(base64.urlsafe_b64decode(payload + "==")))
    return None
