from tests.support import wire
from tests.support.harness import ok, shop_file
from tests.support.http_fakes import HANG_UP, Answer, FakeSes

error = FakeSes.error
ANSWERS = [
    (error(429, "TooManyRequestsException"), wire.THROTTLED),
    (error(400, "ThrottlingException", "Daily message quota exceeded."), ("retrying", "throttled", 3600)),
    (error(400, "LimitExceededException"), ("retrying", "throttled", 60)),
    (error(400, "MessageRejected"), wire.REJECTED),
    (error(400, "MessageRejected", "Email address is not verified: mira@example.com"), wire.MISCONFIGURED),
    (error(400, "BadRequestException"), wire.REJECTED),
    (error(400, "MailFromDomainNotVerifiedException"), wire.MISCONFIGURED),
    (error(400, "SendingPausedException"), wire.MISCONFIGURED),
    (error(400, "AccountSuspendedException"), wire.MISCONFIGURED),
    (error(404, "NotFoundException"), wire.MISCONFIGURED),
    (error(403, "AccessDeniedException"), wire.MISCONFIGURED),
    (error(400, "SomethingNew"), wire.REJECTED),
    (Answer(503), wire.UNAVAILABLE),
    (Answer(500), wire.UNKNOWN),
    (Answer(502, "<html>"), wire.UNKNOWN),
    (HANG_UP, wire.UNKNOWN),
]


def test_a_mail_reaches_ses_tagged_with_its_notification(live_shop):
    shop = live_shop("ses", ses := FakeSes(), extra='configuration_set = "events"')
    shop.user(email="mira@bücher.example")
    sent = shop.send("order.shipped", channels=["email"])
    shop.advance(0)

    [request] = ses.accepted
    assert request["Destination"]["ToAddresses"] == ["mira@xn--bcher-kva.example"]
    assert request["ConfigurationSetName"] == "events"
    assert {"Name": "tidings-notification", "Value": sent} in request["EmailTags"]
    assert request["mail"]["From"] == "Shop <hello@shop.example>"
    assert [part.get_content_type() for part in request["mail"].iter_parts()] == ["text/plain", "text/html"]
    assert shop.delivery(sent)["providerMessageId"] == "ses-1"


def test_each_answer_is_classed_and_boto3_never_sends_again_by_itself(live_shop):
    shop = live_shop("ses", ses := FakeSes())
    for answer, expected in ANSWERS:
        ses.script.append(answer)
        assert wire.first_attempt(shop, "email") == expected, answer
    assert len(ses.requests) == len(ANSWERS)
    ses.stop()
    assert wire.first_attempt(shop, "email") == wire.UNAVAILABLE


def test_a_connection_that_has_been_idle_is_not_trusted(live_shop, monkeypatch):
    shop = live_shop("ses", ses := FakeSes())
    connections = []
    for keep_idle in (300, 300, 0):
        monkeypatch.setattr("tidings.providers.ses.KEEP_IDLE", keep_idle)
        assert wire.first_attempt(shop, "email") == wire.SENT
        connections.append(len(ses.clients))
    assert connections == [1, 1, 2]


AWKWARD = [
    "O'Neil & <Co>",
    'a "quoted", name; <x@example.com>',
    "Zoë 你好 👩‍👩‍👧 " * 12 + "end",
    "=?utf-8?q?x=0D=0ABcc:_y@example.com?=",
    "long " * 300 + "end",
    "x" * 1200,
    "tab\there",
]


def test_awkward_text_arrives_as_it_was_typed_in_every_header_and_part(live_shop):
    shop = live_shop("ses", ses := FakeSes())
    file = "types/offer.weekly.toml"
    head = shop_file(file).partition("[content")[0]
    fields = 'subject = "{{ v }}"\ntext = "{{ v }}\\n.\\nbye"\nreply_to = "{{ v[:40] }} <help@shop.example>"'
    ok(shop.publish({file: f'{head}[params]\nv = "x"\n[content.en.email]\n{fields}'}))
    for text in AWKWARD:
        shop.send("offer.weekly", params={"v": text})
        shop.advance(0)
        mail = ses.accepted.pop()["mail"]
        assert (mail["Subject"], mail["Bcc"]) == (text, None)
        assert mail.get_content().splitlines() == [text, ".", "bye"]
        [reply_to] = mail["Reply-To"].addresses
        assert reply_to.addr_spec == "help@shop.example"
        # Python's parser puts a space between encoded words in a name.
        assert reply_to.display_name.replace(" ", "") == "".join(text[:40].split())
