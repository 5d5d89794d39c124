"""P-256 keys, which APNs and Web Push both sign with, in the forms that people are given them."""

import base64
from contextlib import suppress

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec


def from_base64url(text: str) -> bytes:
    """Decode base64 in either alphabet, with or without padding."""
    bare = text.strip().rstrip("=")
    return base64.b64decode(bare + "=" * (-len(bare) % 4), altchars=b"-_", validate=True)


def to_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_pem(text: str) -> ec.EllipticCurvePrivateKey | None:
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(text.encode(), password=None)
        if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1):
            return key
    return None


def from_number(text: str) -> ec.EllipticCurvePrivateKey | None:
    """Load a private key that is given as its 32 bytes in base64url."""
    with suppress(ValueError):
        if len(number := from_base64url(text)) == 32:
            return ec.derive_private_key(int.from_bytes(number), ec.SECP256R1())
    return None


def public_point(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(
        serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    )
