from tests.support.projects import DIGESTIBLE, configured, simple_type
from tests.support.responses import ok, problem

DAY = 86400


def keeping(days):
    return configured(rest=f"[deployment]\nretention_days = {days}")


def test_a_record_and_its_key_go_after_the_retention(open_shop):
    shop = open_shop(keeping(10))
    sent = shop.send("offer.weekly", "k")
    shop.advance(0)
    shop.advance(10 * DAY - 5, skip=True)
    assert shop.request("offer.weekly", "k").headers["Idempotent-Replayed"] == "true"
    shop.advance(10, skip=True)
    problem(shop.api.get(f"/v1/notifications/{sent}"), 404)
    assert ok(shop.api.get("/v1/users/mira/notifications"))["items"] == []


def test_a_long_retention_holds_for_other_requests_keys_too(open_shop):
    shop = open_shop(keeping(365))
    sent, key = shop.send("offer.weekly"), {"Idempotency-Key": "k"}
    ok(shop.write("Hello", headers=key), 201)
    shop.advance(0)
    shop.advance(300 * DAY, skip=True)
    assert shop.outcome(sent)[0] == "sent"
    assert shop.write("Hello", headers=key).headers["Idempotent-Replayed"] == "true"


def test_a_short_retention_loses_nothing_that_still_waits(open_shop):
    shop = open_shop(
        {**keeping(7), **DIGESTIBLE, **simple_type("slow", "normal", "sms", 'expires_after = "20d"')}
    )
    shop.schedule(window="weekly", weekday="monday")
    shop.send("mention", params={"text": "Hi"}, channels=["email"])
    shop.send("slow")
    shop.advance(9 * DAY, skip=True)  # an outage
    shop.advance(600)
    assert sorted(item["channel"] for item in shop.outbox()) == ["email", "sms"]


def test_a_short_retention_does_not_make_a_paused_campaign_start_again(open_shop):
    shop = open_shop(keeping(7))
    rows = "userId,email\n" + "".join(f"u{n},u{n}@example.com\n" for n in range(4))
    campaign = shop.campaign(shop.audience(rows), paceSeconds=1200)
    shop.advance(400)
    ok(shop.api.post(f"/v1/campaigns/{campaign}/pause"))
    before = len(shop.outbox())
    shop.advance(9 * DAY, skip=True)
    ok(shop.api.post(f"/v1/campaigns/{campaign}/resume"))
    shop.advance(1500)
    addresses = [item["to"] for item in shop.outbox()]
    view = ok(shop.api.get(f"/v1/campaigns/{campaign}"))
    assert 0 < before < len(addresses) == len(set(addresses))
    assert (view["status"], sum(view["counts"].values())) == ("completed", 4)
