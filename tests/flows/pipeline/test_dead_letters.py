import pytest

from tests.support.projects import replaced, shop_file, simple_type
from tests.support.responses import ok, problem

TYPES = {
    **simple_type("mail", "normal", "email", "retry = { attempts = 1 }"),
    **simple_type("text", "bulk", "sms", 'retry = { attempts = 1 }\nexpires_after = "1h"'),
}


@pytest.fixture
def shop(open_shop):
    return open_shop(TYPES)


def break_for_mira(shop, outcome="retry"):
    shop.provider("ses", then=outcome, to="mira@example.com")
    shop.provider("twilio", then=outcome, to="+12025550143")


def dead(shop, *type_names):
    break_for_mira(shop)
    sent = [shop.send(name) for name in type_names]
    shop.advance(10)
    break_for_mira(shop, "ok")
    return sent


def listed(shop, **query):
    found = []
    while True:
        page = ok(shop.api.get("/v1/dead-letters", params=query))
        found += page["items"]
        if not (cursor := page["nextCursor"]):
            return found
        query["cursor"] = cursor


def ask(shop, action, **which):
    ok(shop.api.post(f"/v1/dead-letters/{action}", json=which), 202)
    shop.advance(0)


def test_they_are_listed_in_pages_and_by_filter(shop):
    *mails, text = dead(shop, "mail", "mail", "mail", "text")
    assert sorted(item["notificationId"] for item in listed(shop, limit=1)) == sorted([*mails, text])
    assert len(listed(shop, type="mail", limit=2)) == 3
    [item] = listed(shop, channel="sms")
    assert (item["notificationId"], item["type"], item["reason"], item["replayable"]) == (
        text,
        "text",
        "retries_exhausted",
        True,
    )
    problem(shop.api.get("/v1/dead-letters", params={"channel": "fax"}), 422)
    problem(shop.api.get("/v1/dead-letters", params={"cursor": "x"}), 422)


def test_a_replay_sends_what_matches_once_and_the_queues_end_empty(shop):
    first, second, text = dead(shop, "mail", "mail", "text")
    for _ in range(2):
        ask(shop, "replay", notificationId=first)
    assert [message["notificationId"] for message in shop.outbox()] == [first]
    assert (shop.depth("email-normal-dead"), shop.depth("sms-bulk-dead")) == (1, 1)

    ask(shop, "dismiss", channel="sms")
    ask(shop, "replay")
    shop.advance(600)
    assert [message["notificationId"] for message in shop.outbox()] == [first, second]
    assert (shop.outcome(second), shop.outcome(text)[0]) == (("sent", None, 2), "failed")
    assert (listed(shop), shop.depth("email-normal-dead"), shop.depth("sms-bulk-dead")) == ([], 0, 0)
    assert not [item for item in shop.items() if item["pk"]["S"].startswith("TASK#")]


def test_a_replay_leaves_out_the_channels_that_went(shop):
    shop.provider("ses", then="retry")
    sent = shop.send("order.shipped")
    shop.advance(10)
    shop.provider("ses")
    ask(shop, "replay")
    assert [(m["notificationId"], m["channel"]) for m in shop.outbox()] == [(sent, "sms"), (sent, "email")]


def test_a_replay_honours_expiry_and_consent_and_cannot_bring_back_a_secret(open_shop):
    code = replaced(shop_file("types/login.code.toml"), '"10m"', '"1d"')
    shop = open_shop({**TYPES, "types/login.code.toml": code})
    mail, text, code = dead(shop, "mail", "text", "login.code")
    shop.prefer(channels={"email": False})
    shop.advance(3600)
    ask(shop, "replay")
    assert [shop.outcome(one)[0] for one in (mail, text, code)] == ["suppressed", "expired", "failed"]
    assert (shop.outbox(), [(i["notificationId"], i["replayable"]) for i in listed(shop)]) == (
        [],
        [(code, False)],
    )


def test_one_that_fails_again_is_a_dead_letter_again_and_is_not_replayed_in_a_loop(shop):
    [sent] = dead(shop, "mail")
    break_for_mira(shop)
    ask(shop, "replay")
    shop.advance(3600)
    assert (shop.outcome(sent), len(listed(shop))) == (("failed", "retries_exhausted", 2), 1)
    assert shop.depth("email-normal-dead")


@pytest.mark.parametrize("operation", ["SendMessageBatch", "BatchGetItem", "DeleteMessage", "DeleteItem"])
def test_a_replay_that_dies_is_finished_by_the_tick(shop, aws, operation):
    sent = dead(shop, "mail", "mail")
    ok(shop.api.post("/v1/dead-letters/replay", json={}), 202)
    crash = aws.fail(operation, crash=True)
    shop.advance(1200)
    assert (crash.fired, sorted(message["notificationId"] for message in shop.outbox())) == (1, sorted(sent))
    assert shop.depth("email-normal-dead") == 0


def test_a_filter_that_names_nothing_is_refused(shop):
    problem(shop.api.post("/v1/dead-letters/replay", json={"notificationId": "n_x"}), 404)
    assert (
        "channel" in problem(shop.api.post("/v1/dead-letters/replay", json={"chanel": "sms"}), 422)["detail"]
    )


@pytest.mark.parametrize("replayed", [False, True])
def test_a_late_receipt_takes_it_off_the_list_and_the_queue_and_spares_the_replay(shop, replayed):
    [sent] = dead(shop, "mail")
    shop.hold_up("email-normal")
    if replayed:
        ask(shop, "replay")
    shop.receipt(sent, "email", "delivered")
    shop.hold_up("email-normal", held=False)
    shop.advance(0)
    assert (shop.outcome(sent)[0], shop.outbox(), listed(shop), shop.depth("email-normal-dead")) == (
        "delivered",
        [],
        [],
        0,
    )
