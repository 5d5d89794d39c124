import pytest

from tests.support.projects import DIGESTIBLE, LIKED, NOTE, configured, simple_type
from tests.support.responses import ok

REFUSED = ("suppressed", "not_allowed", 0)
STAFF = configured('allow_recipients = ["*@Shop.Example", "+1 (202) 555-019*", "user:qa-*", "user:[a]"]')
CHASE = simple_type(
    "chase",
    "urgent",
    "push",
    rest="""[content.en.sms]
body = "Hello."
[content.en.email]
subject = "Hello"
text = "Hello."
[[escalate]]
channel = "sms"
after = "1m"
[[escalate]]
channel = "email"
after = "1m"
""",
)


@pytest.fixture
def shop(open_shop):
    return open_shop({**STAFF, **DIGESTIBLE, **CHASE, **NOTE, **LIKED})


def reached(shop):
    return sorted(item["to"] for item in shop.outbox())


def test_a_campaign_reaches_only_those_on_the_list(shop):
    shop.user("qa-1", email="tester@example.com")
    shop.user("qa-2", email="other@example.com")
    rows = "userId,email\nmira,\nnew,new@example.com\nqa-1,\nqa-2,customer@example.com\nbo,bo@shop.example\n"
    campaign = shop.campaign(shop.audience(rows))
    shop.advance(300)
    assert reached(shop) == ["bo@shop.example", "tester@example.com"]
    counts = ok(shop.api.get(f"/v1/campaigns/{campaign}"))["counts"]
    assert (counts["sent"], counts["suppressed"]) == (2, 3)


def test_a_digest_and_a_group_send_nothing_and_their_items_say_why(shop):
    shop.schedule(window="hourly")
    item = shop.send("mention", params={"text": "Hi"}, channels=["email"])
    likes = [shop.send("liked", params={"who": who, "photo": "p"}) for who in "ab"]
    shop.advance(3700)
    assert shop.outbox() == []
    assert {shop.outcome(each)[:2] for each in (item, *likes)} == {REFUSED[:2]}


def test_no_step_of_an_escalation_and_no_inbox_item_goes(shop):
    shop.device("a-customers-phone")
    chased, note = shop.send("chase"), shop.send("note", params={"text": "Hi"})
    shop.advance(300)
    assert [shop.outcome(chased, channel) for channel in ("push", "sms", "email")] == [REFUSED] * 3
    assert (shop.outcome(note), shop.inbox()["items"], shop.outbox()) == (REFUSED, [], [])


def test_a_to_is_judged_by_its_address_even_for_a_listed_user(shop):
    shop.user("qa-1")
    refused = ["x@example.com", "x@shop.example.net", "x@notshop.example", "+12025550199@example.com"]
    for user_id in ("qa-1", "nobody"):
        for address in (*refused, "X@SHOP.example"):
            shop.send("offer.weekly", userId=user_id, to={"email": address})
        for number in ("+12025550188", "+12025550199"):
            shop.send("login.code", userId=user_id, to={"phone": number})
    shop.advance(0)
    assert reached(shop) == ["+12025550199"] * 2 + ["X@SHOP.example"] * 2


def test_devices_need_a_listed_user_since_a_copy_with_changed_emails_keeps_its_tokens(shop):
    for user_id, email in (
        ("mira", "masked@shop.example"),
        ("qa-1", "q@example.com"),
        ("[a]", None),
        ("a", None),
    ):
        shop.user(user_id, email=email)
        shop.device(f"token-{user_id}", user_id)
        shop.send("order.shipped", userId=user_id, channels=["push"])
    shop.advance(0)
    assert reached(shop) == ["token-[a]", "token-qa-1"]


def test_the_address_at_the_time_of_sending_counts(shop):
    shop.user(email="mira@shop.example")
    later = shop.send("offer.weekly", sendAt="2027-03-01T09:30:00Z")
    shop.user(email="mira@example.com")
    shop.advance(3600)
    assert (shop.outcome(later), shop.outbox()) == (REFUSED, [])


def test_explain_foresees_it(shop):
    [delivery] = ok(
        shop.api.post("/v1/notifications/explain", json={"userId": "mira", "type": "offer.weekly"})
    )["deliveries"]
    assert (delivery["status"], delivery["reason"]) == REFUSED[:2]


def test_an_empty_list_lets_nothing_out(open_shop):
    shop = open_shop(configured("allow_recipients = []"))
    sent = shop.send("login.code")
    shop.advance(0)
    assert shop.outcome(sent) == REFUSED


def test_what_is_not_allowed_spends_no_limit(open_shop):
    shop = open_shop(
        {**STAFF, **simple_type("once", "normal", "email", 'limits = [{ max = 1, per = "day" }]')}
    )
    shop.send("once")
    shop.advance(0)
    shop.user(email="mira@shop.example")
    shop.send("once")
    shop.advance(0)
    assert reached(shop) == ["mira@shop.example"]
