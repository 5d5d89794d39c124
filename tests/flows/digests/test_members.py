"""Each member of a group or digest is checked as itself, and a bundle is only for its own user."""

import pytest

from tests.support.projects import DIGESTIBLE, LIKED, replaced
from tests.support.responses import ok


def test_a_member_whose_own_category_is_off_is_left_out_of_its_group_and_says_why(open_shop):
    shop = open_shop({"types/liked.toml": 'category = "offers"\n' + LIKED["types/liked.toml"]})
    old = shop.send("liked", params={"who": "Ann", "photo": "p"})
    ok(shop.publish({"types/liked.toml": 'category = "orders"\n' + LIKED["types/liked.toml"]}))
    shop.advance(10)
    new = shop.send("liked", params={"who": "Bo", "photo": "p"})
    shop.prefer(categories={"offers": {"all": False}})
    shop.advance(600)
    assert [message["content"]["body"] for message in shop.outbox()] == ["Bo liked p"]
    assert [shop.outcome(each)[:2] for each in (old, new)] == [("suppressed", "opted_out"), ("sent", None)]


def test_every_event_of_one_person_that_is_left_out_says_so(open_shop):
    shop = open_shop({"types/liked.toml": 'category = "offers"\n' + LIKED["types/liked.toml"]})
    twice = [shop.send("liked", params={"who": "Ann", "photo": "p"}) for _ in range(2)]
    ok(shop.publish({"types/liked.toml": 'category = "orders"\n' + LIKED["types/liked.toml"]}))
    shop.advance(10)
    shop.send("liked", params={"who": "Bo", "photo": "p"})
    shop.prefer(categories={"offers": {"all": False}})
    shop.advance(600)
    assert [message["content"]["body"] for message in shop.outbox()] == ["Bo liked p"]
    assert {shop.outcome(each)[:2] for each in twice} == {("suppressed", "opted_out")}


@pytest.fixture
def likes_in_a_digest(open_shop):
    """Ann's like and then Bo's, which expires at 09:30, in a group that waits for the next digest."""
    liked = replaced(replaced(LIKED["types/liked.toml"], '"sms"', '"push"'), "en.sms", "en.push")
    shop = open_shop({"types/liked.toml": liked + "[digest]\n"})
    shop.device("phone")
    shop.schedule("push", window="hourly")
    ann = shop.send("liked", params={"who": "Ann", "photo": "p"})
    shop.advance(1)
    bo = shop.send("liked", params={"who": "Bo", "photo": "p"}, expiresAt="2027-03-01T09:30:00Z")
    shop.advance(130)
    return shop, ann, bo


@pytest.mark.parametrize(
    ("cancelled", "wait", "texts", "ends"),
    [
        ([], 0, ["Bo and 1 others liked p"], ["sent", "sent"]),
        ([1], 0, ["Ann liked p"], ["sent", "cancelled"]),
        ([0], 0, ["Bo liked p"], ["cancelled", "sent"]),
        ([0, 1], 0, [], ["cancelled", "cancelled"]),
        ([], 1800, ["Ann liked p"], ["sent", "expired"]),
    ],
)
def test_an_event_that_ends_while_its_group_waits_in_a_digest_is_left_out(
    likes_in_a_digest, cancelled, wait, texts, ends
):
    shop, *events = likes_in_a_digest
    for number in cancelled:
        ok(shop.api.post(f"/v1/notifications/{events[number]}/cancel"))
    shop.advance(wait)
    ok(shop.api.post("/v1/digest/deliver/mira/push"), 202)
    shop.advance(300)
    assert [message["content"]["body"] for message in shop.outbox()] == texts
    assert [shop.outcome(each)[0] for each in events] == ends


def test_an_event_that_went_in_a_digest_is_sent_even_if_it_is_cancelled_before_it_is_settled(
    likes_in_a_digest,
):
    shop, _, bo = likes_in_a_digest
    shop.hold_up("tasks-normal")
    ok(shop.api.post("/v1/digest/deliver/mira/push"), 202)
    shop.advance(1)
    ok(shop.api.post(f"/v1/notifications/{bo}/cancel"))
    shop.hold_up("tasks-normal", False)
    shop.advance(60)
    assert (len(shop.outbox()), shop.outcome(bo)[0]) == (1, "sent")


def test_a_cancelled_campaigns_item_is_left_out_of_a_digest_before_the_campaign_gets_to_it(open_shop):
    shop = open_shop(DIGESTIBLE)
    shop.schedule(window="hourly")
    audience = shop.audience("userId\nmira\n")
    campaign = shop.campaign(audience, "mention", params={"text": "sale"}, channels=["email"], paceSeconds=1)
    shop.send("like", params={"text": "kept"}, channels=["email"])
    shop.hold_up("email-normal")
    shop.advance(5)
    ok(shop.api.post("/v1/digest/deliver/mira/email"), 202)
    shop.advance(1)
    shop.hold_up("tasks-bulk")
    ok(shop.api.post(f"/v1/campaigns/{campaign}/cancel"))
    shop.hold_up("email-normal", False)
    shop.advance(5)
    shop.hold_up("tasks-bulk", False)
    shop.advance(600)
    [text] = (mail["content"]["text"] for mail in shop.outbox())
    assert ("kept" in text, "sale" in text) == (True, False)
    assert ok(shop.api.get(f"/v1/campaigns/{campaign}"))["counts"] == {"cancelled": 1}


@pytest.mark.parametrize(
    ("type_name", "fields"),
    [
        ("liked", {"params": {"who": "Private", "photo": "p"}}),
        ("liked", {"params": {"who": "Private", "photo": "p"}, "to": {"phone": "+12025550199"}}),
        (
            "liked",
            {"params": {"who": "Private", "photo": "p"}, "to": {"phone": "+12025550199"}, "userId": "guest"},
        ),
        ("mention", {"params": {"text": "Private"}, "channels": ["email"]}),
    ],
)
@pytest.mark.parametrize("taken_again", [False, True])
def test_erasing_a_user_just_before_their_bundle_is_made_leaves_nothing_to_send_or_keep(
    open_shop, aws, type_name, fields, taken_again
):
    shop = open_shop({**LIKED, **DIGESTIBLE})
    shop.schedule(window="hourly")
    member, user_id, erased = shop.send(type_name, **fields), fields.get("userId", "mira"), []

    def meanwhile(operation, params, real):
        if operation == "PutItem" and "MEMBERS#" in str(params) and not erased:
            erased.append(ok(shop.api.delete(f"/v1/users/{user_id}"), 202))
            if taken_again:
                shop.user(user_id, email="new@example.com", phone="+12025550111")
        return real(params)

    aws.alter = meanwhile
    shop.advance(4200)
    assert (len(erased), shop.outbox(), shop.outcome(member)[1]) == (1, [], "user_erased")
    assert "Private" not in str(shop.items())
