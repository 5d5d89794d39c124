from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.projects import replaced, shop_file, simple_type
from tests.support.responses import ok, problem
from tidings.store.rates import Rates

CAPPED = replaced(
    shop_file("catalog.toml"),
    "[categories.offers]\n",
    '[categories.offers]\nlimits = [{ max = 3, per = "day" }]\n',
)
FILES = {
    "catalog.toml": CAPPED,
    **simple_type("sale", "normal", "sms", 'category = "offers"\nlimits = [{ max = 2, per = "minute" }]'),
    **simple_type("terms", "normal", "email", 'category = "offers"\nmandatory = true'),
}


@pytest.fixture
def shop(open_shop):
    return open_shop(FILES)


def ends(shop, sent):
    return Counter(shop.outcome(one)[1] or shop.outcome(one)[0] for one in sent)


def explained(shop, type_name, **fields):
    body = {"userId": "mira", "type": type_name, **fields}
    return ok(shop.api.post("/v1/notifications/explain", json=body))["deliveries"]


def test_twenty_parallel_offers_under_a_cap_of_three_send_exactly_three(shop):
    with ThreadPoolExecutor(20) as pool:
        sent = list(pool.map(lambda _: shop.send("offer.weekly"), range(20)))
    assert shop.depth("email-bulk") == 3
    shop.advance(0)
    assert (ends(shop, sent), len(shop.outbox())) == ({"sent": 3, "limit_reached": 17}, 3)


def test_a_types_limit_slides_and_the_categorys_day_is_the_users_own(shop):
    shop.user(timeZone="Pacific/Auckland")  # midnight is at 11:00Z
    results = []
    for wait, name in (
        (0, "sale"),
        (55, "sale"),
        (0, "sale"),
        (5, "sale"),
        (0, "terms"),
        (7000, "offer.weekly"),
        (200, "offer.weekly"),
    ):
        shop.advance(wait)
        results.append(shop.delivery(shop.send(name))["detail"])
    assert results == [
        None,
        None,
        "2 per minute for the type",
        None,
        None,
        "3 per day for the category",
        None,
    ]


def test_a_repeat_a_retry_and_what_is_suppressed_or_cancelled_spend_nothing(shop):
    shop.provider("ses", "retry", "retry")
    for _ in range(3):
        shop.send("offer.weekly", key="k")
        shop.advance(61)
    queued = shop.send("offer.weekly")
    shop.prefer(categories={"offers": {"email": False}})
    shop.advance(0)
    refused = shop.send("offer.weekly")
    shop.prefer(categories=None)
    ok(shop.api.post(f"/v1/notifications/{shop.send('offer.weekly')}/cancel"))
    assert ends(shop, [queued, refused, *shop.send_many("offer.weekly", 3)]) == {
        "opted_out": 2,
        "accepted": 2,
        "limit_reached": 1,
    }

    shop.advance(86400)
    shop.send("offer.weekly", key="k")
    assert ends(shop, shop.send_many("offer.weekly", 3)) == {"accepted": 3}


def test_a_request_that_could_not_be_stored_spends_nothing(shop, aws):
    aws.fail("PutItem", times=3, matching="'N#")
    assert [shop.request("offer.weekly").status_code for _ in range(3)] == [503] * 3
    assert ends(shop, shop.send_many("offer.weekly", 3)) == {"accepted": 3}


def test_a_held_message_counts_on_the_day_of_its_release(shop):
    today = shop.send_many("offer.weekly", 3)
    tomorrow = shop.send_many("offer.weekly", 5, sendAt="2027-03-02T09:00:00Z")
    assert ends(shop, tomorrow) == {"scheduled": 5}
    shop.advance(86400)
    assert (ends(shop, today), ends(shop, tomorrow)) == ({"sent": 3}, {"sent": 3, "limit_reached": 2})


def test_a_to_counts_for_its_address_whatever_the_user_id(shop):
    sent = [
        shop.send("sale", userId=f"u{n}", to={"phone": "+12025550199", "email": f"u{n}@example.com"})
        for n in range(3)
    ]
    assert ends(shop, [*sent, shop.send("sale")]) == {"accepted": 3, "limit_reached": 1}


def test_a_sender_over_its_urgent_rate_gets_429_on_any_instance_and_nobody_else_does(shop):
    logins = shop.key("logins", "send", urgentPerSecond=2)
    first = ok(shop.request("login.code", key="k", client=logins), 202)
    shop.sandbox.deployment.rates = Rates()
    ok(shop.request("login.code", client=logins), 202)
    refused = shop.request("login.code", key="later", client=logins)
    assert (problem(refused, 429)["code"], refused.headers["Retry-After"]) == ("rate_limited", "1")
    item = {"userId": "mira", "type": "login.code", "params": {"code": "1"}}
    [answer] = ok(logins.post("/v1/notifications/batch", json={"items": [item]}))["items"]
    assert (answer["status"], answer["retryAfter"]) == (429, 1)

    assert ok(shop.request("login.code", key="k", client=logins), 202) == first
    ok(shop.request("invoice.due", client=logins), 202)
    shop.send("login.code")
    shop.advance(1)
    ok(shop.request("login.code", key="later", client=logins), 202)


def test_the_default_urgent_rate_is_on_and_costs_no_write_for_each_request(shop, aws):
    assert {key["urgentPerSecond"] for key in ok(shop.api.get("/v1/keys"))["items"]} == {200}
    shop.send_many("login.code", 60)
    assert 1 <= len([put for put in aws.named("PutItem") if "RATE#sender" in put["Item"]["pk"]["S"]]) <= 8


def test_a_jump_in_volume_alerts_once_and_names_the_owner(shop, monkeypatch):
    monkeypatch.setattr("tidings.domain.volume.LEAST_TO_ALERT", 30)
    monkeypatch.setattr("tidings.domain.volume.JUMP", 3)
    shop.api = shop.key("news", "send", owner="news-team@shop.example")
    for count, alerts in ((20, 0), (25, 0), (80, 1), (30, 1)):
        shop.send_many("beta.news", count)
        shop.advance(60)
        assert len(sent := ok(shop.api.get("/_sandbox/alerts"))["items"]) == alerts
    assert "volume of news jumped" in sent[0]["subject"]
    assert "Owner: news-team@shop.example" in sent[0]["text"]


def test_explain_says_what_would_happen_and_why_and_changes_nothing(shop, aws):
    shop.send_many("sale", 2)
    shop.prefer(channels={"email": False})
    shop.user("tom", timeZone="Asia/Dubai")
    shop.prefer("tom", quietHours={"start": "12:00", "end": "14:00"})
    ok(
        shop.api.post(
            "/v1/suppressions", json={"channel": "sms", "address": "+12025550199", "reason": "bounced"}
        ),
        201,
    )
    aws.calls.clear()

    order = explained(shop, "order.shipped", params={"order": "A-7"})
    assert [(d["status"], d["reason"], d["provider"]) for d in order] == [
        ("accepted", None, "twilio"),
        ("suppressed", "opted_out", None),
        ("suppressed", "no_address", None),
    ]
    assert (order[0]["content"]["body"], order[1]["detail"]) == (
        "Mira: order A-7 has shipped.",
        "channel email is off",
    )
    assert explained(shop, "sale")[0]["reason"] == "limit_reached"
    [held] = explained(shop, "offer.weekly", userId="tom")
    assert (held["status"], held["reason"], held["dueAt"]) == (
        "scheduled",
        "quiet_hours",
        "2027-03-01T10:00:00Z",
    )
    [code] = explained(shop, "login.code", params={"code": "482913"}, to={"phone": "+12025550199"})
    assert (code["reason"], code["content"]["body"]) == ("address_suppressed", "Your code is ******.")
    problem(
        shop.api.post("/v1/notifications/explain", json={"userId": "mira", "type": "login.code"}),
        422,
        "missing_param",
    )
    assert {operation for operation, _ in aws.calls} <= {"Query", "GetItem"}
