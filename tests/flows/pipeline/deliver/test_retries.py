from itertools import pairwise

import pytest

from tests.support.projects import replaced, shop_file
from tidings.domain.retry import MAX_ATTEMPTS

INVOICE = "types/invoice.due.toml"


def invoice_with(retry):
    return {INVOICE: replaced(shop_file(INVOICE), '{ attempts = 4, base = "20m" }', retry)}


def waits(shop, sent):
    times = [at for _, at in shop.events(sent)[1:]]
    return [later - earlier for earlier, later in pairwise(times)]


def test_backoff_doubles_from_a_second_with_jitter_until_the_cap(open_shop):
    shop = open_shop(invoice_with("{ attempts = 7 }"))
    shop.provider("ses", then="retry", to="mira@example.com")  # one mailbox's trouble opens no breaker
    sent = [shop.send("invoice.due") for _ in range(8)]
    shop.advance(600)

    for one in sent:
        for wait, nominal in zip(waits(shop, one), [1, 2, 4, 8, 16, 32], strict=True):
            assert 0.75 * nominal <= wait <= 1.25 * nominal
        assert shop.outcome(one) == ("failed", "retries_exhausted", 7)
    assert len({tuple(waits(shop, one)) for one in sent}) > 1
    assert sorted(shop.dead_letters("email-normal")) == sorted(sent)
    assert shop.depth("email-normal") == 0


def test_a_long_wait_holds_no_message_and_ends_on_the_second(shop):
    shop.provider("ses", "retry", "retry")
    sent = shop.send("invoice.due")
    shop.advance(0)
    due_at = shop.delivery(sent)["dueAt"]
    assert shop.depth("email-normal") == 0
    shop.advance(86400)

    assert shop.view(sent)["history"][2]["at"] == due_at
    first, second = waits(shop, sent)
    assert 900 <= first <= 1500
    assert 1800 <= second <= 3000
    assert (shop.outcome(sent), len(shop.outbox())) == (("sent", None, 3), 1)


def test_the_tick_takes_what_is_overdue_however_old_and_however_often_it_runs(shop):
    shop.provider("ses", "retry")
    sent = shop.send("invoice.due")
    shop.advance(0)
    shop.sandbox.driver.ticks_enabled = False
    shop.advance(2 * 86400)
    assert shop.outcome(sent) == ("retrying", "provider_unavailable", 1)

    shop.sandbox.driver.tick()
    shop.sandbox.driver.tick()
    assert shop.depth("email-normal") == 1
    shop.advance(0)
    assert (shop.outcome(sent), len(shop.outbox())) == (("sent", None, 2), 1)


@pytest.mark.parametrize(
    ("outcome", "status"), [("rejected", "failed"), ("dead_address", "failed"), ("opted_out", "suppressed")]
)
def test_a_permanent_error_is_not_retried(shop, outcome, status):
    shop.provider("twilio", outcome)
    sent = shop.send("login.code")
    shop.advance(3600)
    assert shop.outcome(sent) == (status, outcome, 1)
    assert shop.outbox() == shop.dead_letters("sms-urgent") == []


@pytest.mark.parametrize(
    ("type_name", "script", "outcome", "arrivals"),
    [
        ("invoice.due", ["unknown"], ("sent", None, 2), 2),
        ("invoice.due", ["unknown", "retry", "unknown"], ("failed", "outcome_unknown", 3), 2),
        ("offer.weekly", ["unknown"], ("failed", "outcome_unknown", 1), 1),
    ],
)
def test_an_unknown_outcome_is_resent_once_and_never_for_bulk(shop, type_name, script, outcome, arrivals):
    shop.provider("ses", *script)
    sent = shop.send(type_name)
    shop.advance(86400)
    assert (shop.outcome(sent), len(shop.outbox())) == (outcome, arrivals)
    assert shop.view(sent)["history"][1]["reason"] == "outcome_unknown"


def test_a_project_can_bring_its_own_retry_policy_but_not_lift_the_cap(open_shop):
    policy = "from datetime import timedelta\ndef wait(attempt, rule):\n    return timedelta(seconds=7)\n"
    config = shop_file("tidings.toml") + '[deployment]\nretry_policy = "steady.py"\n'
    shop = open_shop({"tidings.toml": config, "steady.py": policy, **invoice_with("{ attempts = 20 }")})
    shop.provider("ses", then="retry")
    sent = shop.send("invoice.due")
    shop.advance(600)

    assert waits(shop, sent) == [7] * (MAX_ATTEMPTS - 1)
    assert shop.outcome(sent) == ("failed", "retries_exhausted", MAX_ATTEMPTS)
    assert shop.dead_letters("email-normal") == [sent]  # and not a second time by redrive


def test_a_bad_message_fails_alone_and_ends_in_the_dead_letter_queue(shop):
    poison = ["{not json", "[]", '{"v": 99, "id": "n_x", "ticket": "t"}']
    first = shop.send("offer.weekly")
    for body in poison:
        shop.put_on_queue("email-bulk", body)
    shop.put_on_queue("email-bulk", '{"v": 1, "id": "n_never_stored", "ticket": "t"}')
    last = shop.send("offer.weekly")
    shop.advance(0)

    assert shop.outcome(first) == shop.outcome(last) == ("sent", None, 1)
    assert sorted(shop.take_from_queue("email-bulk-dead")) == sorted(poison)
    assert shop.depth("email-bulk") == 0
    assert "n_never_stored" not in str(shop.items())


def test_a_provider_that_raises_counts_as_unknown(shop, monkeypatch):
    monkeypatch.setattr(shop.sandbox.providers["ses"], "send", lambda message, secret: 1 / 0)
    sent = shop.send("offer.weekly")
    shop.advance(0)
    assert shop.outcome(sent) == ("failed", "outcome_unknown", 1)
    assert shop.delivery(sent)["detail"] == "ZeroDivisionError"
