import threading

import boto3

from tests.support import wire
from tests.support.http_fakes import HANG_UP, Answer, FakeTwilio

error = FakeTwilio.error
ANSWERS = [
    (error(429, 20429), wire.THROTTLED),
    (error(429, 20429, **{"Retry-After": 30}), ("retrying", "throttled", 30)),
    (
        Answer(503, "", {"Retry-After": "Mon, 01 Mar 2027 09:10:10 GMT"}),
        ("retrying", "provider_unavailable", 600),
    ),
    (Answer(503, "", {"Retry-After": "soon"}), wire.UNAVAILABLE),
    (error(400, 21611), wire.THROTTLED),
    (error(401, 20003), wire.MISCONFIGURED),
    *((error(400, code), wire.DEAD) for code in (21211, 21614, 21635)),
    (error(400, 21610), ("suppressed", "opted_out", None)),
    *((error(400, code), wire.REJECTED) for code in (21408, 21602, 21612, 21617, 99999)),
    (Answer(500), wire.UNKNOWN),
    (Answer(504, "<html>"), wire.UNKNOWN),
    (Answer(201, "<html>"), wire.SENT),
    (HANG_UP, wire.UNKNOWN),
]


def test_a_code_reaches_twilio_and_is_valid_no_longer_than_the_notification(live_shop):
    shop = live_shop("twilio", twilio := FakeTwilio(), FakeTwilio.TOKEN)
    sent = shop.send("login.code", params={"code": "4+8 &é"})
    shop.advance(0)
    assert twilio.accepted == [
        {
            "To": "+12025550143",
            "From": "+12025550100",
            "Body": "Your code is 4+8 &é.",
            "ValidityPeriod": "600",
        }
    ]
    assert shop.delivery(sent)["providerMessageId"] == "SM" + "1" * 32


def test_each_answer_is_classed(live_shop):
    shop = live_shop("twilio", twilio := FakeTwilio(), FakeTwilio.TOKEN)
    for answer, expected in ANSWERS:
        twilio.script.append(answer)
        assert wire.first_attempt(shop, "sms") == expected, answer
    assert len(twilio.requests) == len(ANSWERS)
    twilio.stop()
    assert wire.first_attempt(shop, "sms") == wire.UNAVAILABLE


def test_a_gateway_that_does_not_answer_in_time_is_an_unknown_outcome(live_shop, monkeypatch):
    monkeypatch.setattr("tidings.providers.http.REPLY_TIMEOUT", 0.2)
    shop = live_shop("twilio", twilio := FakeTwilio(), FakeTwilio.TOKEN)
    given_up = threading.Event()
    monkeypatch.setattr(twilio, "handle", lambda *_: given_up.wait(30) and HANG_UP)
    assert wire.first_attempt(shop, "sms") == wire.UNKNOWN
    given_up.set()


def test_a_rotated_secret_is_picked_up_by_the_next_attempt(live_shop):
    shop = live_shop("twilio", twilio := FakeTwilio(), "the-old-token")
    assert wire.first_attempt(shop, "sms") == wire.MISCONFIGURED
    vault = boto3.client("secretsmanager")
    [name] = [s["Name"] for s in vault.list_secrets()["SecretList"] if s["Name"].endswith("/twilio")]
    vault.put_secret_value(SecretId=name, SecretString=FakeTwilio.TOKEN)
    shop.advance(1)
    assert len(twilio.accepted) == 1


def test_a_secret_that_cannot_be_read_spends_no_attempt(live_shop, aws):
    shop = live_shop("twilio", FakeTwilio(), FakeTwilio.TOKEN)
    sent = shop.send("login.code")
    aws.fail("GetSecretValue", times=3)
    shop.advance(10)
    assert shop.outcome(sent) == ("sent", None, 1)
