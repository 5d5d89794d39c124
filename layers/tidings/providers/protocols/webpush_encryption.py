"""RFC 8291: a payload that only the subscribed browser can read, in one aes128gcm record."""

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from tidings.providers.protocols.p256 import public_point

_RECORD_SIZE = 4096
_LAST_RECORD = b"\x02"


def encrypted(
    plaintext: bytes, browser_key: bytes, auth: bytes, key: ec.EllipticCurvePrivateKey, salt: bytes
) -> bytes:
    """`key` and the 16-byte `salt` must be new each time. Unusable browser keys are a ValueError."""
    if (len(browser_key), len(auth)) != (65, 16):
        raise ValueError("a subscription has a key of 65 bytes and a secret of 16")
    # This also refuses a point that is not on the curve.
    browser = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), browser_key)
    ours = public_point(key)
    material = _derive_key(
        key.exchange(ec.ECDH(), browser), auth, b"WebPush: info\0" + browser_key + ours, 32
    )
    cipher = AESGCM(_derive_key(material, salt, b"Content-Encoding: aes128gcm\0", 16))
    nonce = _derive_key(material, salt, b"Content-Encoding: nonce\0", 12)
    header = salt + _RECORD_SIZE.to_bytes(4) + bytes([len(ours)]) + ours
    return header + cipher.encrypt(nonce, plaintext + _LAST_RECORD, None)


def _derive_key(secret: bytes, salt: bytes, info: bytes, length: int) -> bytes:
    return HKDF(SHA256(), length, salt, info).derive(secret)
