"""The metrics that alarms read, and the log lines that their runbook sends people to."""

import json
from datetime import timedelta

from tests.support.monitoring import emitted
from tests.support.projects import simple_type
from tidings.log import logger


def test_urgent_latency_runs_from_accept_and_leaves_out_what_was_meant_to_wait(shop):
    shop.hold_up("sms-urgent")
    shop.send("login.code")
    shop.advance(12)
    shop.hold_up("sms-urgent", held=False)
    shop.send("login.code", sendAt="2027-03-01T09:00:40Z")
    shop.send("invoice.due")
    shop.advance(30)
    assert (len(shop.outbox()), emitted(shop)["UrgentLatency"]) == (3, [12])

    metrics = shop.sandbox.deployment.metrics
    for _ in range(250):  # more than one line may hold
        metrics.time("UrgentLatency", timedelta(seconds=1))
    metrics.flush()
    assert emitted(shop)["UrgentLatency"] == [12] + [1] * 250


def test_only_a_tick_that_finishes_is_counted_and_it_says_how_late_a_stalled_lane_is(shop, aws):
    shop.sandbox.driver.tick()
    assert emitted(shop) == {"Ticks": [1, 1, 1]}
    aws.fail("Query", times=99, matching="DUE#bulk")
    shop.sandbox.driver.tick()
    assert sum(emitted(shop)["Ticks"]) == 5
    aws.heal()

    shop.hold_up("email-bulk")
    shop.send("offer.weekly")
    shop.send("invoice.due", sendAt="2027-03-01T12:00:00Z")
    shop.advance(1000, skip=True)
    assert emitted(shop)["Overdue"] == [970]  # after 30 s of grace
    shop.hold_up("email-bulk", held=False)
    shop.advance(0)
    shop.sandbox.driver.tick()
    assert emitted(shop)["Overdue"] == [970]


def test_the_email_rates_leave_out_other_channels_and_count_a_group_once(open_shop):
    group = '[params]\nphoto = "p"\n[group]\nby = "photo"\nwindow = "10s"'
    shop = open_shop(simple_type("liked", "normal", "email", rest=group))
    shop.send_many("liked", 3, params={"photo": "p"})
    code = shop.send("login.code")
    shop.advance(120)
    mails = [mail["notificationId"] for mail in shop.outbox("email")]
    for event in ("complained", "bounced", "bounced"):
        shop.receipt(mails[-1], "email", event)
        shop.receipt(code, "sms", event)
    shop.sandbox.deployment.metrics.flush()
    counts = [sum(emitted(shop)[name]) for name in ("EmailSent", "Bounced", "Complained")]
    assert (counts, len(mails) < 3) == ([len(mails), 1, 1], True)


def test_an_outage_is_counted_at_each_probe_and_every_line_about_it_names_the_notification(shop, aws, caplog):
    shop.provider("ses", "misconfigured", "retry")
    aws.fail("SendMessageBatch")
    sent = shop.send("invoice.due")
    shop.advance(400)
    assert (shop.outcome(sent), sum(emitted(shop)["BreakerOpen"])) == (("sent", None, 3), 2)

    lines = [json.loads(logger.registered_formatter.format(r)) for r in caplog.records if r.name == "tidings"]
    assert {line["message"] for line in lines} >= {
        "enqueue failed",
        "recovered",
        "provider misconfigured",
        "breaker opened",
        "retrying",
        "breaker closed",
        "sent",
    }
    assert {line.get("notification_id") for line in lines} == {sent}
    assert all({"level", "timestamp"} <= line.keys() for line in lines)
