"""Access tokens for a Google service account."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import httpx
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from tidings.domain.outcomes import Outcome, Verdict
from tidings.providers.http import json_object

TOKEN_URL = "https://oauth2.googleapis.com/token"
_FETCH_TIMEOUT = 4.0  # seconds, for another thread's fetch and for our own
SLOWEST = 2 * _FETCH_TIMEOUT
_RENEW_EARLY = timedelta(minutes=2)


@dataclass(frozen=True)
class ServiceAccount:
    email: str
    key: RSAPrivateKey
    key_id: str | None
    token_url: str


def service_account(secret: str, *, test_primes: bool = True) -> ServiceAccount:
    try:
        file = json.loads(secret)
        key = load_pem_private_key(
            file["private_key"].encode(), password=None, unsafe_skip_rsa_key_validation=not test_primes
        )
        if isinstance(key, RSAPrivateKey):
            token_url = file.get("token_uri", TOKEN_URL)
            return ServiceAccount(file["client_email"], key, file.get("private_key_id"), token_url)
    except (ValueError, KeyError, TypeError, AttributeError, UnsupportedAlgorithm):
        pass
    raise ValueError("is not a service account's JSON key file, with client_email and an RSA private_key")


class AccessTokens:
    """Keeps one token until it nearly expires, is refused, or the secret changes."""

    def __init__(self, post: Callable[..., httpx.Response | Outcome], scope: str, default_url: str) -> None:
        self._post = post
        self._scope = scope
        self._default_url = default_url
        self._lock = threading.Lock()
        self._held: tuple[str, str, datetime] | None = None

    def get(self, secret: str, now: datetime, refused: str | None = None) -> str | Outcome:
        # Bounded, or a slow token service would make a batch time out one waiter after another.
        if not self._lock.acquire(timeout=_FETCH_TIMEOUT):
            return Outcome(Verdict.RETRY, "oauth is slow")
        try:
            if self._held:
                made_from, token, renew_at = self._held
                if made_from == secret and token != refused and now < renew_at:
                    return token
            return self._fetch(secret, now)
        finally:
            self._lock.release()

    def _fetch(self, secret: str, now: datetime) -> str | Outcome:
        try:
            # `tidings secret set` has tested the key's primes, which would add 50 ms to a cold start.
            account = service_account(secret, test_primes=False)
        except ValueError:
            return Outcome(Verdict.MISCONFIGURED, "the secret is not a service account's key file")
        url = self._default_url if account.token_url == TOKEN_URL else account.token_url
        expiry = now + timedelta(hours=1)
        claims = {"iss": account.email, "aud": url, "scope": self._scope, "iat": now, "exp": expiry}
        headers = {"kid": account.key_id} if account.key_id else None
        form = {
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": jwt.encode(claims, account.key, "RS256", headers),
        }
        reply = self._post(url, _FETCH_TIMEOUT, data=form)
        # Whatever went wrong here, no push has left.
        if isinstance(reply, Outcome):
            return Outcome(Verdict.RETRY, f"oauth {reply.detail}")
        body = json_object(reply)
        if not isinstance(token := body.get("access_token"), str):
            passing = reply.is_server_error or reply.status_code == 429
            verdict = Verdict.RETRY if passing else Verdict.MISCONFIGURED
            return Outcome(verdict, f"oauth HTTP {reply.status_code}")
        self._held = secret, token, now + timedelta(seconds=int(body.get("expires_in", 3600))) - _RENEW_EARLY
        return token
