import json
from collections import Counter
from datetime import timedelta

import pytest

from tests.support.harness import seconds
from tests.support.projects import backup_config, simple_type
from tests.support.responses import ok
from tidings.domain.outcomes import Outcome, Verdict
from tidings.store.breakers import Breakers
from tidings.store.rates import Rates

TYPES = {**simple_type("sale", "bulk", "sms"), **simple_type("note", "normal", "sms")}


@pytest.fixture
def shop(open_shop):
    return open_shop({**backup_config(), **TYPES})


def another_instance(shop):
    shop.sandbox.deployment.breakers, shop.sandbox.deployment.rates = Breakers(), Rates()


def answer_once(shop, monkeypatch, name, outcome):
    answers, send = [outcome], shop.sandbox.providers[name].send
    monkeypatch.setattr(
        shop.sandbox.providers[name], "send", lambda *call: answers.pop() if answers else send(*call)
    )


def test_fifty_codes_go_through_the_backup_and_the_sick_gateway_stops_being_called(shop, monkeypatch):
    shop.provider("twilio", then="retry")
    calls, asked_at = shop.calls_to("twilio", monkeypatch), {}
    for second in range(10):
        asked_at |= dict.fromkeys(shop.send_many("login.code", 5), second)
        shop.advance(1)
        another_instance(shop)

    arrived = shop.outbox()
    assert sorted(message["notificationId"] for message in arrived) == sorted(asked_at)
    assert {message["provider"] for message in arrived} == {"aws"}
    assert all(seconds(m["at"]) == asked_at[m["notificationId"]] for m in arrived)
    assert calls == [0] * 5


def test_a_failover_is_in_the_history_and_needs_no_attempt_to_spare(open_shop):
    shop = open_shop({**backup_config(), **simple_type("note", "normal", "sms", "retry = { attempts = 1 }")})
    shop.provider("twilio", "retry")
    sent = shop.send("note")
    shop.advance(0)
    assert shop.events(sent) == [("accepted", 0), ("retrying", 0), ("sent", 0)]
    assert (shop.delivery(sent)["provider"], shop.outcome(sent)) == ("aws", ("sent", None, 2))


def test_gateways_that_both_fail_one_number_still_run_out_of_attempts(shop):
    for name in ("twilio", "aws"):
        shop.provider(name, then="retry", to="+12025550143")
    sent = shop.send("login.code")
    shop.advance(60)
    assert shop.outcome(sent) == ("failed", "retries_exhausted", 4)


@pytest.mark.slow
def test_bulk_waits_out_a_two_hour_outage_and_then_goes_once(shop, aws, monkeypatch):
    shop.provider("twilio", then="retry")
    calls, sent = shop.calls_to("twilio", monkeypatch), [shop.send("sale")]
    shop.advance(60)  # a lone one is enough to open the breaker
    sent += shop.send_many("sale", 7)
    shop.advance(540)
    aws.calls.clear()
    before = len(calls)
    shop.advance(6600)

    probes = len(calls) - before
    assert 20 <= probes <= 30
    assert len([put for put in aws.named("PutItem") if put["Item"]["pk"]["S"][:2] == "N#"]) <= 3 * probes
    assert (shop.outbox(), shop.depth("sms-bulk")) == ([], 0)
    assert {shop.outcome(one)[1] for one in sent} == {"provider_unavailable"}

    shop.provider("twilio")
    shop.advance(420)
    assert sorted((m["notificationId"], m["provider"]) for m in shop.outbox()) == [
        (n, "twilio") for n in sorted(sent)
    ]
    assert ok(shop.api.get("/v1/dead-letters"))["items"] == shop.dead_letters("sms-bulk") == []


def test_what_waits_behind_a_breaker_expires_on_time(open_shop):
    shop = open_shop(simple_type("sale", "bulk", "sms", 'expires_after = "10m"'))
    shop.provider("twilio", then="misconfigured")
    sent = shop.send_many("sale", 3)
    shop.advance(660)
    assert {shop.outcome(one)[:2] for one in sent} == {("expired", "deadline_passed")}


def test_wrong_credentials_open_the_breaker_raise_the_alarm_and_keep_the_address(shop, monkeypatch):
    shop.provider("twilio", then="misconfigured")
    calls = shop.calls_to("twilio", monkeypatch)
    for _ in range(3):
        shop.send("note")
        shop.advance(1)
    assert (calls, [m["provider"] for m in shop.outbox()], shop.suppressions()) == ([0], ["aws"] * 3, [])
    assert sum(json.loads(line).get("Misconfigured", [0])[0] for line in shop.sandbox.metrics) == 1

    shop.provider("twilio")
    shop.advance(30)
    for _ in range(2):
        shop.send("note")
        shop.advance(0)
    assert [m["provider"] for m in shop.outbox()[3:]] == ["twilio"] * 2


def test_a_code_with_no_backup_keeps_probing_and_waiting_spends_no_attempt(open_shop):
    shop = open_shop()
    shop.provider("twilio", then="misconfigured")
    sent = shop.send("login.code")
    shop.advance(70)
    assert shop.outcome(sent) == ("retrying", "misconfigured", 5)  # of a type that allows 3
    shop.provider("twilio")
    shop.advance(15)
    assert shop.outcome(sent)[0] == "sent"


def test_an_opt_out_is_never_failed_over_and_holds_even_for_a_code(shop):
    shop.provider("twilio", "opted_out")
    first = shop.send("note")
    shop.advance(60)
    code = shop.send("login.code")
    shop.advance(60)
    assert (shop.outcome(first), shop.outbox()) == (("suppressed", "opted_out", 1), [])
    assert shop.outcome(code) == ("suppressed", "address_suppressed", 0)
    [stop] = shop.suppressions()
    assert (stop["reason"], stop["source"], stop["notificationId"]) == (
        "unsubscribed",
        "provider:twilio",
        first,
    )


def test_retry_after_pauses_the_provider_for_everyone(shop, monkeypatch):
    answer_once(shop, monkeypatch, "twilio", Outcome(Verdict.THROTTLED, retry_after=timedelta(seconds=400)))
    first = shop.send("sale")
    shop.advance(1)
    another_instance(shop)
    second, code = shop.send("sale"), shop.send("login.code")
    shop.advance(600)
    arrivals = {m["notificationId"]: (m["provider"], seconds(m["at"])) for m in shop.outbox()}
    assert arrivals == {code: ("aws", 1), first: ("twilio", 400), second: ("twilio", 400)}


def test_retry_after_still_holds_when_the_backup_fails_too(shop, monkeypatch):
    answer_once(shop, monkeypatch, "twilio", Outcome(Verdict.RETRY, retry_after=timedelta(seconds=100)))
    calls = shop.calls_to("twilio", monkeypatch)
    shop.provider("aws", "retry", "retry")
    sent = shop.send("note")
    shop.advance(200)
    assert (calls, shop.delivery(sent)["provider"]) == ([0], "aws")


def test_throttling_never_exhausts_a_delivery_or_its_message(open_shop):
    policy = simple_type("note", "normal", "sms", "retry = { attempts = 2 }")
    shop = open_shop(policy)
    shop.provider("twilio", *["throttled"] * 6)
    sent = shop.send("note")
    shop.advance(120)
    assert shop.outcome(sent) == ("sent", None, 7)


@pytest.mark.parametrize(
    ("priority", "choice", "arrivals"), [("bulk", "resend", 2), ("urgent", "give_up", 1)]
)
def test_an_unknown_outcome_follows_the_types_choice(open_shop, priority, choice, arrivals):
    shop = open_shop({**backup_config(), **simple_type("note", priority, "sms", f'on_unknown = "{choice}"')})
    shop.provider("twilio", "unknown")
    sent = shop.send("note")
    shop.advance(60)
    assert (len(shop.outbox()), shop.outcome(sent)[0]) == (
        arrivals,
        "sent" if choice == "resend" else "failed",
    )


def test_a_breaker_that_cannot_be_read_stops_nothing(shop, aws):
    aws.fail("GetItem", times=99, matching="BREAKER#")
    sent = shop.send("login.code")
    shop.advance(0)
    assert shop.outcome(sent) == ("sent", None, 1)


def test_bulk_keeps_to_the_rate_across_instances_and_leaves_urgent_its_share(open_shop, aws):
    shop = open_shop({**backup_config(twilio="rate_per_second = 10"), **TYPES})
    sent = shop.send_many("sale", 40)
    for _ in range(6):
        shop.advance(0)
        another_instance(shop)
        codes = shop.send_many("login.code", 2)
        shop.advance(0)
        assert [(shop.delivery(code)["status"], shop.delivery(code)["provider"]) for code in codes] == [
            ("sent", "twilio")
        ] * 2
        shop.advance(1)
    shop.advance(30)

    assert max(Counter(message["at"] for message in shop.outbox()).values()) == 10
    assert {shop.outcome(one) for one in sent} == {("sent", None, 1)}
    assert max(seconds(message["at"]) for message in shop.outbox()) <= 7


def test_tokens_are_taken_in_blocks_and_a_backlog_waits_once(open_shop, aws):
    shop = open_shop({**backup_config(twilio="rate_per_second = 25"), **TYPES})
    shop.send_many("sale", 60)
    shop.advance(10)
    assert Counter(seconds(message["at"]) for message in shop.outbox()) == {0: 20, 1: 20, 2: 20}
    assert len([put for put in aws.named("PutItem") if "RATE#" in put["Item"]["pk"]["S"]]) <= 12
    assert sum("STATS#" not in str(update) for update in aws.named("UpdateItem")) == 60 + 40


def test_a_code_that_finds_no_token_takes_the_backup(open_shop):
    shop = open_shop(backup_config(twilio="rate_per_second = 2"))
    shop.send_many("login.code", 3)
    shop.advance(0)
    assert Counter(message["provider"] for message in shop.outbox()) == {"twilio": 2, "aws": 1}


def test_one_message_that_the_gateway_never_takes_does_not_stall_the_rest(shop, monkeypatch):
    send = shop.sandbox.providers["twilio"].send

    def picky(message, secret):
        return Outcome(Verdict.RETRY) if message.user_id == "bad" else send(message, secret)

    monkeypatch.setattr(shop.sandbox.providers["twilio"], "send", picky)
    bad = shop.send("sale", userId="bad", to={"phone": "+12025550199"})
    shop.advance(100)
    good = shop.send("sale")
    shop.advance(0)
    assert shop.outcome(good) == ("sent", None, 1)
    shop.advance(400)
    assert shop.outcome(bad)[:2] == ("failed", "retries_exhausted")
