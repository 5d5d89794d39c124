from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from tidings.domain.problems import Unauthorized
from tidings.providers.protocols.standard_webhooks import check_secret, new_secret, signed_headers, verify

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
THEN = datetime.fromtimestamp(1614265330, UTC)
BODY = b'{"test": 2432232314}'
HEADERS = {
    "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "webhook-timestamp": "1614265330",
    "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
}


@pytest.mark.parametrize("secret", [SECRET, SECRET.removeprefix("whsec_"), SECRET + "\n"])
def test_the_specifications_vector_comes_out(secret):
    assert signed_headers(HEADERS["webhook-id"], THEN, BODY, [secret]) == HEADERS


def test_the_reference_library_verifies_ours_with_either_secret_of_a_rotation():
    secrets, body = [new_secret(), new_secret()], '{"name":"Zoë"}'.encode()
    headers = signed_headers("evt_1", datetime.now(UTC), body, secrets)
    assert [Webhook(secret).verify(body, headers) for secret in secrets] == [{"name": "Zoë"}] * 2


def test_we_verify_the_reference_librarys_with_any_of_our_secrets():
    signature = Webhook(secret := new_secret()).sign("evt_1", THEN, BODY.decode())
    headers = {
        "Webhook-Id": "evt_1",
        "Webhook-Timestamp": "1614265330",
        "Webhook-Signature": f"v1a,x {signature}",
    }
    assert verify(headers, BODY, ["not a secret", SECRET, secret], THEN) is None


@pytest.mark.parametrize("sign", [1, -1])
def test_five_minutes_of_skew_are_allowed_and_no_more(sign):
    verify(HEADERS, BODY, [SECRET], THEN + sign * timedelta(seconds=300))
    with pytest.raises(Unauthorized, match="5 minutes"):
        verify(HEADERS, BODY, [SECRET], THEN + sign * timedelta(seconds=301))


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize(
    "value",
    [None, "", " ", "v1", "v1,", "é", "\ud800", "²", "nan", "1614265331", "9" * 5000],
    ids=lambda v: ascii(v)[:12],
)
def test_a_missing_or_malformed_header_is_unauthorized(name, value):
    headers = {key: text for key, text in {**HEADERS, name: value}.items() if text is not None}
    with pytest.raises(Unauthorized) as refusal:
        verify(headers, BODY, [SECRET], THEN)
    assert refusal.value.code == "invalid_signature"


@pytest.mark.parametrize(
    ("body", "secrets"), [(BODY + b" ", [SECRET]), (BODY, ["A" * 32]), (BODY, [""]), (BODY, [])]
)
def test_another_body_or_secret_is_unauthorized(body, secrets):
    with pytest.raises(Unauthorized, match="does not match"):
        verify(HEADERS, body, secrets, THEN)


@pytest.mark.parametrize(
    ("secret", "cause"),
    [("", "0 bytes"), ("whsec_c2hvcnQ=", "5 bytes"), ("my pass-word", "base64"), ("é", "base64")],
)
def test_a_secret_that_cannot_sign_is_refused_with_its_cause(secret, cause):
    with pytest.raises(ValueError, match=cause):
        check_secret(secret)
