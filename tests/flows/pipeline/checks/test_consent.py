import pytest

from tests.support.responses import ok, problem

OFF, ON = {"email": False}, {"email": True}
CASES = [
    ("offer.weekly", {}, "sent"),
    ("offer.weekly", {"channels": OFF}, "suppressed"),
    ("offer.weekly", {"channels": {"sms": False}}, "sent"),
    ("offer.weekly", {"channels": {"all": False, "email": True}}, "sent"),
    ("offer.weekly", {"categories": {"offers": {"all": False}}}, "suppressed"),
    ("offer.weekly", {"categories": {"orders": {"all": False}}}, "sent"),
    ("offer.weekly", {"categories": {"offers": {"all": False, "email": True}}}, "sent"),
    ("offer.weekly", {"categories": {"offers": ON}, "channels": OFF}, "sent"),
    ("offer.weekly", {"types": {"offer.weekly": {"all": False}}, "categories": {"offers": ON}}, "suppressed"),
    ("offer.weekly", {"types": {"offer.weekly": {"all": True}}, "categories": {"offers": OFF}}, "sent"),
    ("beta.news", {}, "suppressed"),
    ("beta.news", {"channels": ON}, "suppressed"),
    ("beta.news", {"categories": {"beta": ON}, "channels": OFF}, "sent"),
    ("login.code", {"channels": {"all": False}, "types": {"login.code": {"sms": False}}}, "sent"),
]


def test_the_most_specific_setting_wins(shop):
    for type_name, preferences, status in CASES:
        ok(shop.api.put("/v1/users/mira/preferences", json=preferences))
        sent = shop.send(type_name)
        shop.advance(0)
        assert shop.view(sent)["status"] == status, (type_name, preferences)
    assert len(shop.outbox()) == sum(status == "sent" for *_, status in CASES)


def test_an_opt_out_is_seen_before_queueing_and_support_is_told_which(shop):
    shop.prefer(categories={"offers": OFF})
    sent = shop.send("offer.weekly", to={"email": "work@example.com"})
    assert shop.depth("email-bulk") == 0
    assert shop.delivery(sent)["detail"] == "category offers is off"


@pytest.mark.parametrize("failed_attempts", [0, 1])
def test_opting_out_while_queued_stops_the_send(shop, failed_attempts):
    sent = shop.send("offer.weekly")
    if failed_attempts:
        shop.provider("ses", "retry")
        shop.advance(0)
    shop.prefer(channels=OFF)
    shop.advance(60)
    assert shop.outcome(sent) == ("suppressed", "opted_out", failed_attempts)
    assert shop.outbox() == []


def test_a_read_that_failed_is_not_consent_and_spends_no_attempt(shop, aws):
    sent = shop.send("offer.weekly")
    aws.fail("Query", times=3, matching="U#mira")
    shop.advance(6)
    assert (shop.outcome(sent), shop.outbox()) == (("accepted", None, 0), [])
    shop.advance(1)
    assert shop.outcome(sent) == ("sent", None, 1)


def test_the_address_is_the_one_at_the_time_of_sending(shop):
    shop.send("offer.weekly")
    code = shop.send("login.code")
    shop.user(email="new@example.com", phone=None)
    shop.advance(0)
    assert [message["to"] for message in shop.outbox()] == ["new@example.com"]
    assert shop.outcome(code) == ("suppressed", "no_address", 0)


def test_what_expires_while_queued_is_not_sent(shop):
    code = shop.send("login.code", expiresAt="2027-06-01T00:00:00Z")  # the type's 10 minutes still hold
    offer = shop.send("offer.weekly", expiresAt="2027-03-01T14:35:00+05:30")
    invoice = shop.send("invoice.due")
    shop.advance(600, skip=True)
    assert shop.outcome(code) == shop.outcome(offer) == ("expired", "deadline_passed", 0)
    assert [message["notificationId"] for message in shop.outbox()] == [invoice]


def test_a_retry_that_would_come_too_late_expires_at_the_deadline(shop):
    shop.provider("ses", "retry")
    sent = shop.send("invoice.due", expiresAt="2027-03-01T09:05:10Z")
    shop.advance(3600)
    assert shop.events(sent) == [("accepted", 0), ("retrying", 0), ("expired", 300)]


@pytest.mark.parametrize("outcome", ["ok", "rejected", "retry"])
def test_secret_params_are_never_shown_or_logged_and_leave_the_table(shop, caplog, outcome):
    shop.provider("twilio", then=outcome)
    sent = shop.send("login.code", key="k")
    assert "482913" in str(shop.items())
    shown = str(shop.view(sent))
    shop.advance(60)
    shown += shop.api.get("/v1/users/mira/notifications").text

    logged = str([vars(record) for record in caplog.records if record.name == "tidings"])
    assert sent in logged
    for private in ("482913", "+12025550143"):
        assert private not in shown + logged
    assert "482913" not in str(shop.items())
    assert shop.send("login.code", key="k") == sent
    problem(shop.request("login.code", key="k", params={"code": "000000"}), 422, "idempotency_key_reused")


def test_a_secret_that_cannot_be_sent_is_not_stored_at_all(shop):
    shop.user(phone=None)
    assert shop.outcome(shop.send("login.code")) == ("suppressed", "no_address", 0)
    assert "482913" not in str(shop.items())
