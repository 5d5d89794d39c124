import ssl

import pytest
import trustme

from tests.support import wire
from tests.support.harness import smtp_config
from tests.support.http_fakes import HANG_UP
from tests.support.smtp_server import PASSWORD, SmtpServer, free_port

REPLIES = [
    ("MAIL", "451 4.3.0 try later", wire.UNAVAILABLE),
    ("MAIL", "550 5.7.1 sender refused", wire.MISCONFIGURED),
    ("MAIL", HANG_UP, wire.UNAVAILABLE),
    ("RCPT", "452 4.2.2 full", wire.UNAVAILABLE),
    ("RCPT", "550 5.1.1 <mira@example.com> unknown", wire.DEAD),
    ("RCPT", "556 5.1.10 null MX", wire.DEAD),
    ("RCPT", "550 no reason given", wire.REJECTED),
    ("RCPT", "554 5.7.1 Relay access denied", wire.MISCONFIGURED),
    ("RCPT", "550 5.7.1 <x@privaterelay.example>: Recipient address rejected", wire.REJECTED),
    ("RCPT", "554 5.7.1 <x@example.com>: Recipient address rejected: Access denied", wire.REJECTED),
    ("RCPT", "553 bad address", wire.REJECTED),
    ("RCPT", HANG_UP, wire.UNAVAILABLE),
    ("DATA", "454 Throttling failure", wire.UNAVAILABLE),
    ("DATA", "552 5.3.4 too large", wire.REJECTED),
    ("DATA", "550 5.7.1 looks like spam", wire.REJECTED),
    ("DATA", "554 Message rejected: Email address is not verified.", wire.MISCONFIGURED),
    ("DATA", HANG_UP, wire.UNKNOWN),
]


@pytest.fixture
def relay(open_shop, undo, monkeypatch, tmp_path):
    def start(security="none", password=None, trusted=True, client_security=None):
        authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        if trusted:
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        server = undo.enter_context(SmtpServer(security, tls))
        config = smtp_config(server.port, client_security or security)
        if password:
            monkeypatch.setenv("TIDINGS_SECRET_RELAY", password)
            config += 'username = "shop"'
        return open_shop({"tidings.toml": config}, live=["relay"]), server

    return start


@pytest.mark.parametrize(
    ("security", "password"), [("none", None), ("starttls", PASSWORD), ("tls", PASSWORD)]
)
def test_a_mail_arrives_whole(relay, security, password):
    shop, server = relay(security, password)
    sent = shop.send("order.shipped", channels=["email"], params={"order": "Ü\n1", "note": "\n.\n.hidden"})
    shop.advance(0)

    [envelope], [mail] = server.envelopes, server.mails
    assert (envelope.mail_from, envelope.rcpt_tos) == ("hello@shop.example", ["mira@example.com"])
    assert (mail["Subject"], mail["Message-ID"]) == ("Mira: order Ü 1", f"<{sent}@shop.example>")
    assert mail.get_body(["plain"]).get_content().splitlines()[-2:] == [".", ".hidden"]
    assert bool(server.sessions[0].authenticated) == bool(password)
    assert shop.delivery(sent)["providerMessageId"] == "4Bx1Yz9QW2"


def test_each_reply_is_classed_by_its_stage(relay):
    shop, server = relay()
    for stage, reply, expected in REPLIES:
        server.script[stage].append(reply)
        assert wire.first_attempt(shop, "email") == expected, reply


def test_a_resend_keeps_its_message_id(relay):
    shop, server = relay()
    server.script["DATA"].append(HANG_UP)
    shop.send("order.shipped", channels=["email"])
    shop.advance(5)
    first, second = server.mails
    assert first["Message-ID"] == second["Message-ID"]


def test_the_connection_is_kept_and_one_that_the_server_dropped_costs_no_attempt(relay):
    shop, server = relay()
    for dropped in (False, False, True):
        server.script["MAIL"].extend([HANG_UP] * dropped)
        assert wire.first_attempt(shop, "email") == wire.SENT
    first, second, third = server.sessions
    assert first is second is not third


@pytest.mark.parametrize(
    "setup",
    [
        {"security": "starttls", "password": "wrong"},
        {"security": "starttls", "password": PASSWORD, "trusted": False},
        {"security": "starttls"},
        {"security": "none", "client_security": "starttls"},
    ],
)
def test_a_wrong_password_or_missing_tls_is_our_setup_and_sends_nothing(relay, setup):
    shop, server = relay(**setup)
    assert (wire.first_attempt(shop, "email"), server.envelopes) == (wire.MISCONFIGURED, [])


def test_a_server_that_uses_up_the_invocation_is_left_before_the_message_goes(relay, monkeypatch):
    shop, server = relay()
    server.script["RCPT"].append("250 OK")
    monkeypatch.setattr(
        "tidings_cli.sandbox.functions._Context.get_remaining_time_in_millis",
        lambda _: 20_000 if server.script["RCPT"] else 4_000,
    )
    assert (wire.first_attempt(shop, "email"), server.envelopes) == (wire.UNAVAILABLE, [])


def test_a_server_that_is_down_is_retried(open_shop):
    shop = open_shop({"tidings.toml": smtp_config(free_port())}, live=["relay"])
    assert wire.first_attempt(shop, "email") == wire.UNAVAILABLE
