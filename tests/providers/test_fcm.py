import pytest

from tests.support import wire
from tests.support.harness import ok, shop_file
from tests.support.http_fakes import HANG_UP, Answer, FakeFcm

error = FakeFcm.error
ANSWERS = [
    (error(404, "UNREGISTERED"), wire.DEAD),
    (error(400, "INVALID_ARGUMENT", "message.token"), wire.DEAD),
    (error(400, "INVALID_ARGUMENT", "message.android.ttl"), wire.REJECTED),
    (error(404, None), wire.MISCONFIGURED),
    (error(403, "SENDER_ID_MISMATCH"), wire.MISCONFIGURED),
    (error(401, "THIRD_PARTY_AUTH_ERROR"), wire.MISCONFIGURED),
    (error(429, "QUOTA_EXCEEDED"), ("retrying", "throttled", 60)),
    (error(429, "QUOTA_EXCEEDED", **{"Retry-After": 25}), ("retrying", "throttled", 25)),
    (error(503, "UNAVAILABLE"), ("retrying", "provider_unavailable", 10)),
    (error(500, "INTERNAL"), ("retrying", "provider_unavailable", 10)),
    (Answer(502, "<html>"), wire.UNKNOWN),
    (HANG_UP, wire.UNKNOWN),
]


@pytest.fixture
def fcm():
    return FakeFcm()


@pytest.fixture
def shop(live_shop, fcm):
    shop = live_shop("fcm", fcm, fcm.service_account)
    shop.device("phone")
    return shop


def test_a_push_reaches_fcm_with_all_its_fields(shop, fcm):
    file = "types/order.shipped.toml"
    more = (
        'image = "https://shop.example/{{ order }}.png"\nsound = "ding"\ncollapse_key = "o-{{ order }}"\n'
        'android_channel = "orders"\ndata = { order = "{{ order }}", note = "{{ note }}" }\n'
    )
    ok(shop.publish({file: shop_file(file).replace("[content.en.push]\n", "[content.en.push]\n" + more)}))
    sent = shop.send(
        "order.shipped", channels=["push"], params={"order": 7}, expiresAt="2027-03-01T10:00:10Z"
    )
    shop.advance(0)

    [message] = fcm.accepted
    assert message["token"] == "phone"
    assert message["notification"] == {
        "title": "Mira",
        "body": "Order 7",
        "image": "https://shop.example/7.png",
    }
    assert message["data"] == {"order": "7", "note": "", "url": "shop://orders/7", "notificationId": sent}
    assert message["android"] == {
        "ttl": "3600s",
        "priority": "high",
        "collapse_key": "o-7",
        "notification": {"sound": "ding", "channel_id": "orders", "tag": "o-7"},
    }
    assert message["apns"]["headers"]["apns-collapse-id"] == "o-7"


def test_a_long_push_fits_the_payload(shop, fcm):
    shop.send("order.shipped", channels=["push"], params={"order": "", "note": "क" * 2000})
    shop.advance(0)
    assert len(fcm.accepted[0]["notification"]["body"]) > 1000


def test_each_answer_is_classed_and_only_a_dead_token_is_deleted(shop, fcm):
    for answer, expected in ANSWERS:
        shop.device("phone")
        fcm.script.append(answer)
        assert wire.first_attempt(shop, "push") == expected, answer
        assert len(ok(shop.api.get("/v1/users/mira/devices"))["items"]) == (expected != wire.DEAD)
    assert len(fcm.requests) == len(ANSWERS)


def test_one_access_token_serves_all_devices_until_it_runs_out_or_is_refused(shop, fcm):
    shop.device("tablet")
    issued = []
    for seconds, revoked in ((0, False), (3000, False), (600, False), (0, True)):
        shop.advance(seconds)
        if revoked:
            fcm.valid_token = None
        assert wire.first_attempt(shop, "push") == wire.SENT
        issued.append(fcm.tokens_issued)
    assert (issued, len(fcm.accepted)) == ([1, 1, 2, 3], 8)


def test_a_new_token_is_tried_once_and_then_it_is_our_setup(shop, fcm):
    fcm.script.extend([error(403, None)] * 3)
    assert (wire.first_attempt(shop, "push"), len(fcm.requests)) == (wire.MISCONFIGURED, 2)


def test_a_failure_to_get_a_token_is_never_an_unknown_outcome(shop, fcm):
    for answer, expected in (
        (HANG_UP, wire.UNAVAILABLE),
        (Answer(500), wire.UNAVAILABLE),
        (Answer(400), wire.MISCONFIGURED),
    ):
        fcm.oauth_script.append(answer)
        assert wire.first_attempt(shop, "push") == expected
    assert fcm.requests == []
