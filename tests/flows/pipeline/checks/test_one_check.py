"""Every way of sending asks the same check, so each reason not to send gives the same answer in all."""

import pytest

from tests.support.projects import configured, simple_type
from tests.support.responses import ok

OFFERS = 'category = "offers"'
TYPES = {
    **simple_type("plain", "normal", "email", OFFERS),
    **simple_type("grouped", "normal", "email", OFFERS, '[group]\nwindow = "2m"'),
    **simple_type("digested", "normal", "email", OFFERS, "[digest]"),
    **simple_type("both", "normal", "email", OFFERS, '[group]\nwindow = "2m"\n[digest]'),
}
NAMES = ["plain", "grouped", "digested", "both"]


def opt_out(shop, link):
    shop.prefer(categories={"offers": {"email": False}})


def unsubscribe(shop, link):
    assert shop.client(None).post(link).is_success


def lose_the_address(shop, link):
    shop.user(email=None)


def bounce(shop, link):
    body = {"channel": "email", "address": "mira@example.com", "reason": "bounced"}
    ok(shop.api.post("/v1/suppressions", json=body), 201)


def move_off_the_allow_list(shop, link):
    shop.user(email="mira@elsewhere.example")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (opt_out, "opted_out"),
        (unsubscribe, "unsubscribed"),
        (lose_the_address, "no_address"),
        (bounce, "address_suppressed"),
        (move_off_the_allow_list, "not_allowed"),
    ],
)
def test_a_no_stops_a_plain_send_a_group_a_digest_and_a_campaign_and_explain_says_so(
    open_shop, change, reason
):
    shop = open_shop({**TYPES, **configured('allow_recipients = ["*@example.com"]')})
    link = shop.link("plain")
    shop.schedule()
    shop.hold_up("email-normal")
    shop.hold_up("email-bulk")
    campaign = shop.campaign(shop.audience("userId\nmira\n"), "plain", paceSeconds=1)
    waiting = [shop.send(name) for name in NAMES]
    shop.advance(121)
    ok(shop.api.post("/v1/digest/deliver/mira/email"), 202)
    shop.advance(1)  # all of them are now on their queues, past every check but the worker's

    assert shop.depth("email-normal") >= 3
    change(shop, link)
    shop.hold_up("email-normal", False)
    shop.hold_up("email-bulk", False)
    shop.advance(1)

    [offer] = [
        each
        for each in ok(shop.api.get("/v1/users/mira/notifications"))["items"]
        if each["campaignId"] == campaign
    ]
    assert {shop.outcome(each)[:2] for each in (*waiting, offer["notificationId"])} == {
        ("suppressed", reason)
    }
    assert len(shop.outbox()) == 1  # the mail that the link came in
    for name in NAMES:
        [forecast] = ok(shop.api.post("/v1/notifications/explain", json={"userId": "mira", "type": name}))[
            "deliveries"
        ]
        assert (forecast["status"], forecast["reason"]) == ("suppressed", reason), name


def test_nothing_is_decided_about_a_delivery_while_its_campaign_is_paused(shop):
    shop.hold_up("email-bulk")
    campaign = shop.campaign(shop.audience("userId\nmira\n"), paceSeconds=1)
    shop.advance(5)
    ok(shop.api.post(f"/v1/campaigns/{campaign}/pause"))
    shop.user(email=None)
    shop.hold_up("email-bulk", False)
    shop.advance(60)
    shop.user()
    ok(shop.api.post(f"/v1/campaigns/{campaign}/resume"))
    shop.advance(120)
    assert [message["to"] for message in shop.outbox()] == ["mira@example.com"]
