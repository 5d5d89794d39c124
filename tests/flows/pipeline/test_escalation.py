from datetime import timedelta

import pytest

from tests.support.harness import seconds
from tests.support.projects import simple_type
from tidings.domain.outcomes import Outcome, Verdict

STEPS = """
[content.en.sms]
body = "Hello."
[content.en.email]
subject = "Hello"
text = "Hello."
[[escalate]]
channel = "sms"
after = "5m"
unless = "{}"
[[escalate]]
channel = "email"
after = "1m"
"""


def alert(unless="seen"):
    return simple_type("alert", "urgent", "push", rest=STEPS.format(unless))


@pytest.fixture
def shop(open_shop):
    shop = open_shop(alert())
    shop.device("phone")
    return shop


def arrivals(shop):
    return [(message["channel"], seconds(message["at"])) for message in shop.outbox()]


def test_each_step_follows_the_send_before_it(shop):
    shop.provider("twilio", "retry")
    sent = shop.send("alert")
    shop.advance(0)
    assert [(d["status"], d["dueAt"]) for d in shop.view(sent)["deliveries"][1:]] == [
        ("scheduled", "2027-03-01T09:05:10Z"),
        ("scheduled", None),
    ]
    shop.advance(3600)
    assert arrivals(shop) == [("push", 0), ("sms", 301), ("email", 361)]


@pytest.mark.parametrize(("after", "channels"), [(10, ["push"]), (299, ["push"]), (359, ["push", "sms"])])
def test_being_seen_ends_the_chain_even_when_the_next_step_is_queued(shop, after, channels):
    sent = shop.send("alert")
    shop.advance(after)
    shop.report(sent, "opened")
    shop.advance(3600)
    assert [channel for channel, _ in arrivals(shop)] == channels
    assert shop.outcome(sent, "email") == ("suppressed", "not_needed", 0)


@pytest.mark.parametrize(
    ("unless", "expected"), [("seen", [("sms", 300), ("email", 360)]), ("delivered", [("email", 60)])]
)
def test_delivered_is_enough_only_for_a_step_that_says_so(open_shop, unless, expected):
    shop = open_shop(alert(unless))
    shop.device("phone")
    sent = shop.send("alert")
    shop.advance(0)
    shop.receipt(sent, "push", "delivered")
    shop.advance(3600)
    assert arrivals(shop)[1:] == expected


@pytest.mark.parametrize("cause", ["rejected", "dead_address", "no device"])
def test_the_next_step_goes_at_once_if_the_push_cannot(shop, cause):
    shop.user("tom")
    shop.provider("fcm", *[cause] * (cause != "no device"))
    shop.send("alert", userId="tom" if cause == "no device" else "mira")
    shop.advance(0)
    assert arrivals(shop) == [("sms", 0)]


def test_a_failure_that_a_receipt_reports_brings_the_step_forward_once(shop):
    sent = shop.send("alert")
    shop.advance(200)
    shop.receipt(sent, "push", "token_invalid", token="phone")
    shop.advance(3600)
    assert arrivals(shop) == [("push", 0), ("sms", 200), ("email", 260)]


def test_a_step_that_the_user_has_turned_off_is_passed_over(shop):
    sent = shop.send("alert")
    shop.advance(10)
    shop.prefer(channels={"sms": False})
    shop.advance(3600)
    assert (arrivals(shop), shop.outcome(sent, "sms")[1]) == ([("push", 0), ("email", 300)], "opted_out")


def test_an_outage_of_the_push_service_does_not_stall_the_chain(shop):
    shop.provider("fcm", then="misconfigured")
    shop.send("alert")
    shop.advance(400)
    assert arrivals(shop) == [("sms", 300), ("email", 360)]


def test_a_worker_that_dies_before_enqueueing_the_step_leaves_it_to_the_tick(shop, aws):
    shop.provider("fcm", "rejected")
    shop.send("alert")
    crash = aws.fail("SendMessageBatch", crash=True, matching="sms-urgent")
    shop.advance(600)
    assert (crash.fired, [channel for channel, _ in arrivals(shop)]) == (1, ["sms", "email"])


def test_channels_narrows_the_steps_too(shop):
    shop.send("alert", channels=["push"])
    shop.send("alert", channels=["sms", "email"])
    shop.advance(3600)
    assert sorted(arrivals(shop)) == [("email", 60), ("push", 0), ("sms", 0)]


def test_a_push_that_waits_out_a_pause_does_not_stall_the_chain_either(shop, monkeypatch):
    pause = Outcome(Verdict.THROTTLED, retry_after=timedelta(hours=1))
    monkeypatch.setattr(shop.sandbox.providers["fcm"], "send", lambda *_: pause)
    for _ in range(2):
        shop.send("alert")
        shop.advance(1)
    shop.advance(310)
    assert arrivals(shop) == [("sms", 300), ("sms", 301)]


@pytest.mark.parametrize("order", [("delivered", "bounced"), ("bounced", "delivered")])
def test_a_bounce_escalates_whether_it_comes_before_or_after_the_delivery(open_shop, order):
    step = '[content.en.sms]\nbody = "Hi"\n[[escalate]]\nchannel = "sms"\nafter = "5m"\nunless = "delivered"'
    shop = open_shop(simple_type("bill", "normal", "email", rest=step))
    sent = shop.send("bill")
    shop.advance(0)
    for event in order:
        shop.receipt(sent, "email", event)
    shop.advance(0)
    assert arrivals(shop) == [("email", 0), ("sms", 0)]


def test_an_urgent_step_that_is_due_at_once_is_answered_only_once_it_is_queued(shop, aws):
    shop.user("tom")
    aws.fail("SendMessageBatch")
    assert shop.request("alert", userId="tom").status_code == 503
    shop.advance(600)
    assert shop.outbox() == []
