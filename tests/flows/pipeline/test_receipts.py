import json
from itertools import permutations

import pytest

from tests.support.projects import backup_config, simple_type
from tests.support.receipts import NEXT_SECRET, SECRET, bounce, from_twilio, ses_event, signed, through_sns
from tests.support.responses import ok, problem


def sent_mail(shop, **fields):
    sent = shop.send("invoice.due", **fields)
    shop.advance(0)
    return sent


@pytest.mark.parametrize(
    ("events", "end", "suppressed"),
    [
        (["delivered", "bounced", "opened"], ("failed", "bounced"), ["bounced"]),
        (["delivered", "failed", "clicked"], ("delivered", None), []),
        (["failed", "complained"], ("failed", "rejected"), ["complained"]),
    ],
)
def test_receipts_in_any_order_and_repeated_give_the_same_end(shop, events, end, suppressed):
    for number, order in enumerate(permutations(events)):
        shop.user(f"u{number}", email=f"u{number}@example.com")
        sent = sent_mail(shop, userId=f"u{number}")
        for event in order:
            shop.receipt(sent, "email", event)
        once = shop.view(sent)
        for event in order:
            shop.receipt(sent, "email", event)
        assert (shop.view(sent), shop.outcome(sent)[:2]) == (once, end), order
        assert [each["reason"] for each in shop.suppressions(f"u{number}")] == suppressed


@pytest.mark.parametrize(
    ("event", "end"), [("delivered", ("delivered", None, 1)), ("bounced", ("failed", "bounced", 1))]
)
def test_a_receipt_that_beats_the_sends_own_answer_is_not_overwritten(shop, monkeypatch, event, end):
    send = shop.sandbox.providers["ses"].send

    def slow(message, secret):
        shop.receipt(message.notification_id, "email", event)
        return send(message, secret)

    monkeypatch.setattr(shop.sandbox.providers["ses"], "send", slow)
    sent = sent_mail(shop)
    through_sns(shop, ses_event("Send", sent))
    assert (shop.outcome(sent), len(shop.suppressions())) == (end, event == "bounced")
    assert shop.delivery(sent)["providerMessageId"]


def test_a_receipt_settles_an_unknown_outcome_and_spares_the_resend(shop):
    shop.provider("ses", "unknown", "unknown")
    waiting, given_up = sent_mail(shop), shop.send("offer.weekly")
    shop.advance(0)
    through_sns(shop, ses_event("Send", waiting), ses_event("Delivery", given_up))
    shop.advance(3600)
    assert (shop.outcome(waiting), shop.outcome(given_up)) == (("sent", None, 1), ("delivered", None, 1))
    assert (len(shop.outbox()), shop.delivery(waiting)["providerMessageId"]) == (2, "ses-1")


def test_a_failure_concerns_its_own_attempt_alone(shop):
    shop.provider("ses", "unknown")
    sent = sent_mail(shop)
    shop.advance(3600)
    through_sns(shop, ses_event("Reject", sent, attempt=1))
    assert shop.outcome(sent) == ("sent", None, 2)
    through_sns(shop, ses_event("Reject", sent, attempt=2))
    assert shop.outcome(sent) == ("failed", "rejected", 2)


def test_a_bounce_suppresses_where_the_mail_went_for_anyone_until_it_is_lifted(shop):
    sent = sent_mail(shop)
    shop.user(email="new@example.com")
    shop.receipt(sent, "email", "bounced")
    shop.user("tom", email="Mira@Example.com")
    later = [
        sent_mail(shop),
        sent_mail(shop, userId="tom"),
        sent_mail(shop, userId="x", to={"email": "mira@example.com"}),
    ]
    assert [shop.outcome(one)[1] for one in later] == [None, "address_suppressed", "address_suppressed"]
    assert "example.com" not in str([item for item in shop.items() if item["pk"]["S"].startswith("ADDRESS#")])

    [found] = shop.suppressions("tom")
    ok(shop.api.delete(f"/v1/suppressions/{found['suppressionId']}"), 204)
    problem(shop.api.delete(f"/v1/suppressions/{found['suppressionId']}"), 404, "unknown_suppression")
    assert shop.outcome(sent_mail(shop, userId="tom"))[0] == "sent"


def test_a_full_mailbox_is_kept_and_a_dead_domain_is_suppressed_at_the_third_bounce_running(shop):
    def bounced(subtype):
        sent = sent_mail(shop)
        through_sns(shop, *[bounce(sent, "Transient", subtype)] * 2)
        assert shop.outcome(sent)[:2] == ("failed", "bounced")

    for subtype in ("MailboxFull",) * 3 + ("General",) * 2:
        bounced(subtype)
    away = sent_mail(shop)  # an out-of-office reply, and only then the delivery
    through_sns(shop, bounce(away, "Transient", "General"), ses_event("Delivery", away))
    assert (shop.outcome(away)[0], shop.suppressions()) == ("delivered", [])
    for expected in ([], [], ["repeated_soft_bounces"]):
        bounced("General")
        assert [each["source"] for each in shop.suppressions()] == expected
    ok(shop.publish(simple_type("reset", "urgent", "email", "mandatory = true")))
    later = [shop.send("invoice.due"), shop.send("reset")]
    shop.advance(0)
    assert [shop.outcome(one)[1] for one in later] == ["address_suppressed", None]


def test_a_receipt_never_creates_a_record_and_what_is_no_event_is_dropped_or_kept_apart(shop):
    through_sns(shop, bounce("n_unknown", "Permanent", "General"), {"hello": "there"})
    shop.put_on_queue("receipts", json.dumps({"Type": "Notification", "Message": "Successfully validated"}))
    shop.advance(0)
    assert not [item for item in shop.items() if item["pk"]["S"].startswith("N#")]
    assert [each["reason"] for each in shop.suppressions()] == ["bounced"]
    assert ["hello" in body for body in shop.take_from_queue("receipts-dead")] == [True]


def test_an_sms_event_from_aws_reaches_its_delivery(open_shop):
    shop = open_shop(backup_config())
    shop.provider("twilio", "retry")
    sent = shop.send("login.code")
    shop.advance(0)
    context = {"tidings-notification": sent, "tidings-attempt": "2"}
    through_sns(shop, {"eventType": "TEXT_DELIVERED", "isFinal": True, "messageId": "m", "context": context})
    assert shop.outcome(sent) == ("delivered", None, 2)


def test_the_generic_route_takes_the_current_and_previous_secret_and_nothing_forged(open_shop, monkeypatch):
    monkeypatch.setenv("TIDINGS_SECRET_RECEIPTS", SECRET)
    shop = open_shop()
    sent, post = sent_mail(shop), shop.client(None).send
    body = {"notificationId": sent, "channel": "email", "event": "delivered"}
    stale = signed(shop, SECRET, **body)
    shop.advance(301)
    changed = signed(shop, SECRET, **{**body, "event": "opened"})
    changed = shop.api.build_request(
        "POST", changed.url, json=body, headers={k: v for k, v in changed.headers.items() if "webhook" in k}
    )
    for forged in (
        stale,
        changed,
        signed(shop, NEXT_SECRET, **body),
        shop.api.build_request("POST", stale.url, json=body),
    ):
        problem(post(forged), 401, "invalid_signature")
    assert shop.outcome(sent)[0] == "sent"

    shop.sandbox.deployment.secrets.set("receipts", NEXT_SECRET)
    ok(post(signed(shop, SECRET, **body)), 204)
    ok(post(signed(shop, NEXT_SECRET, **{**body, "event": "clicked"})), 204)
    assert [event for event, _ in shop.events(sent)] == ["accepted", "sent", "delivered", "seen", "clicked"]
    problem(post(signed(shop, SECRET, **{**body, "notificationId": "n_x"})), 404, "unknown_notification")
    problem(post(signed(shop, SECRET, **{**body, "channel": "sms"})), 422, "unknown_channel")
    problem(post(signed(shop, SECRET, **{**body, "event": "token_invalid"})), 422)


def test_without_a_secret_nothing_is_believed(shop):
    body = {"notificationId": sent_mail(shop), "channel": "email", "event": "bounced"}
    problem(shop.client(None).send(signed(shop, SECRET, **body)), 401)
    problem(from_twilio(shop, "", token="", Body="STOP", From="+12025550143"), 401)
    problem(shop.client(None).post("/v1/provider-events/ses"), 404, "unknown_provider")
    assert shop.suppressions() == []


def test_twilios_callbacks_are_signed_and_an_old_start_cannot_undo_a_stop(open_shop, monkeypatch):
    monkeypatch.setenv("TIDINGS_SECRET_TWILIO", "token")
    shop = open_shop()
    sent = shop.send("login.code")
    shop.advance(0)
    query, status = f"?attempt=1&notification={sent}", {"MessageSid": "SM1", "MessageStatus": "delivered"}
    problem(from_twilio(shop, query, token="guess", **status), 401, "invalid_signature")
    ok(from_twilio(shop, query, **status), 204)
    assert shop.outcome(sent)[0] == "delivered"

    for sid, word, stopped in (
        ("SM2", "Stop", 1),
        ("SM3", "START", 0),
        ("SM4", "STOP", 1),
        ("SM3", "START", 1),
    ):
        ok(from_twilio(shop, "", MessageSid=sid, Body=word, From="+12025550143", SmsStatus="received"), 204)
        assert len(shop.suppressions()) == stopped


def test_a_dead_token_is_deleted_and_the_push_fails_only_with_its_last_device(shop):
    for token in ("phone", "tablet"):
        shop.device(token)
    shop.device("toms", "tom")
    sent = shop.send("order.shipped", channels=["push"])
    shop.advance(0)
    for token, status in (("toms", "sent"), ("phone", "sent"), ("tablet", "failed")):
        shop.receipt(sent, "push", "token_invalid", token=token)
        assert shop.outcome(sent)[0] == status
    assert [len(ok(shop.api.get(f"/v1/users/{user}/devices"))["items"]) for user in ("mira", "tom")] == [0, 1]


def test_an_apps_report_needs_the_sender_or_the_users_scope(shop):
    shop.device("phone")
    sent = shop.send("order.shipped")
    shop.advance(0)
    path = f"/v1/notifications/{sent}/events"
    problem(shop.key("other", "send").post(path, json={"event": "opened"}), 404)
    problem(shop.api.post(path, json={"event": "bounced"}), 422)
    ok(shop.key("app", "users").post(path, json={"event": "opened"}), 204)
    told = [(e["channel"], e["event"]) for e in shop.view(sent)["history"][6:]]
    assert told == [("push", "delivered"), ("push", "seen"), ("push", "opened")]


@pytest.mark.parametrize(
    ("given", "offer", "other", "mandatory"),
    [
        ({"reason": "unsubscribed", "category": "offers"}, "unsubscribed", None, None),
        ({"reason": "unsubscribed"}, "unsubscribed", "unsubscribed", None),
        ({"reason": "complained"}, "address_suppressed", "address_suppressed", None),
        ({"reason": "unsubscribed", "stop": True}, *["address_suppressed"] * 3),
    ],
)
def test_what_each_suppression_stops_even_when_it_is_queued(open_shop, given, offer, other, mandatory):
    shop = open_shop(simple_type("reset", "urgent", "email", "mandatory = true"))
    sent = [shop.send(name) for name in ("offer.weekly", "invoice.due", "reset")]
    made = ok(
        shop.api.post("/v1/suppressions", json={"channel": "email", "address": " MIRA@example.com", **given}),
        201,
    )
    shop.advance(0)
    assert [shop.outcome(one)[1] for one in sent] == [offer, other, mandatory]
    assert (shop.suppressions(), made["source"]) == ([made], "api:admin")


def test_a_suppression_that_could_do_nothing_is_refused(shop):
    good = {"channel": "email", "address": "a@example.com", "reason": "unsubscribed"}
    for wrong, cause in (
        ({"address": "nobody"}, "not an email address"),
        ({"channel": "sms", "address": "2025550143"}, "country code"),
        ({"channel": "push"}, "delete the device"),
        ({"category": "ofers"}, "did you mean 'offers'"),
        ({"reason": "bounced", "category": "offers"}, "only with the reason unsubscribed"),
    ):
        assert cause in problem(shop.api.post("/v1/suppressions", json={**good, **wrong}), 422)["detail"]


def test_a_suppression_that_cannot_be_read_is_not_consent(shop, aws):
    aws.fail("GetItem", times=2, matching="ADDRESS#")
    sent = sent_mail(shop)
    assert shop.outbox() == []
    shop.advance(5)
    assert shop.outcome(sent) == ("sent", None, 1)
