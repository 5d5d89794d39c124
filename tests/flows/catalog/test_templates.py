import json

import pytest

from tests.support.projects import digestible, replaced
from tests.support.responses import ok, problem


def arrived(shop, **request):
    before = len(shop.outbox())
    shop.device("phone")
    shop.send("order.shipped", **request)
    shop.advance(0)
    return {message["channel"]: message["content"] for message in shop.outbox()[before:]}


def note_type(channel, secret=False, **fields):
    lines = [f"{name} = {json.dumps(source)}" for name, source in fields.items()]
    head = f'priority = "normal"\nchannels = ["{channel}"]\nsecret_params = {["v"] if secret else []}\n'
    return {"types/note.toml": head + f'[defaults]\nv = ""\n[content.en.{channel}]\n' + "\n".join(lines)}


def previewed(shop, channel, value, **fields):
    ok(shop.publish(note_type(channel, **fields)))
    return ok(shop.api.post("/v1/types/note/preview", json={"params": {"v": value}}))["content"][channel]


def test_a_name_is_as_typed_everywhere_and_escaped_once_in_html(shop):
    name, escaped = "O'Neil & <Co>", "O&#39;Neil &amp; &lt;Co&gt;"
    shop.user(name=name)
    content = arrived(shop)
    assert content["sms"]["body"] == content["email"]["text"] == f"{name}: order A-1 has shipped."
    assert (content["push"]["title"], content["email"]["subject"]) == (name, f"{name}: order A-1")
    assert content["email"]["html"] == (
        f'<main title="{escaped}: order A-1"><p>{escaped}: order A-1 has shipped.</p></main>'
    )


def test_a_line_break_in_a_subject_is_folded(shop):
    email = arrived(shop, params={"order": "A\r\nBcc: x@example.com\u2028B"})["email"]
    assert email["headers"]["Subject"] == email["subject"] == "Mira: order A Bcc: x@example.com B"


def test_zero_is_a_value_and_a_parameter_is_never_run(shop):
    assert arrived(shop, params={"order": 0})["email"]["subject"] == "Mira: order 0"
    assert "{{ 7*7 }}" in arrived(shop, params={"order": "{{ 7*7 }}"})["email"]["html"]


def test_language_falls_back_channel_by_channel(shop):
    shop.user(language="pt-BR")
    content = arrived(shop)
    assert (content["email"]["subject"], content["sms"]["body"]) == ("Pedido A-1", "Pedido A-1 enviado.")
    assert content["push"]["body"] == "Order A-1"
    assert arrived(shop, language="de")["email"]["subject"] == "Mira: order A-1"


def test_every_push_carries_its_id_and_a_long_one_is_cut_between_characters(shop):
    for character, count in (("क", 2000), ("कि", 1000), ("👩‍👩‍👧", 400), ("🇮🇳", 900), ('"', 3000)):
        push = arrived(shop, params={"order": "", "note": character * count}, channels=["push"])["push"]
        assert push["data"] == {"notificationId": shop.outbox()[-1]["notificationId"]}
        assert 3500 < len(json.dumps(push, ensure_ascii=False).encode()) <= 4096
        assert push["body"].replace(character, "") == "Order "


TEXTS = [
    ("[{{ v }}]", None, "[]"),
    ("[{{ v | upper }}{{ 'x' ~ v }}]", None, "[x]"),
    ("{{ v | default('none') }} {{ v is none }} {{ v == none }}", None, "none True True"),
    ("[{% if v %}{{ v.items }} {{ v.keys }}{% endif %}]", {"items": 3, "keys": None}, "[3 ]"),
    ("[{% if v %}{% for k, n in v.items() %}{{ k }}={{ n }}{% endfor %}{% endif %}]", {"a": 1}, "[a=1]"),
    ("[{{ v.split()[0] if v != '' }}{{ v | first if v != '' }}{{ v | int }}{{ v | indent }}]", None, "[]"),
    ("[{{ user.data.items }}{{ user.data.get('plan', 'free') }}]", "", "[free]"),
    ("{{ v | tojson }}", {"a": None}, '{"a": null}'),
    ("{{ user.data.plan | default('free') }}[{{ user.data.a.b }}] {{ user.time_zone }}", "", "free[] UTC"),
]
URLS = [
    ("https://shop.example/o/{{ v }}?a=b", "a/b c&é", "https://shop.example/o/a%2Fb%20c%26%C3%A9?a=b"),
    ("{{ v }}", "https://shop.example/?a=1&b=%20", "https://shop.example/?a=1&b=%20"),
    ("{% if v %}{{ v }}{% else %}shop://home{% endif %}", "shop://a/b", "shop://a/b"),
    ("shop://q/{{ v | urlencode }}", "a b", "shop://q/a%20b"),
    ("{{ v | safe }}/orders", "https://eu.shop.example", "https://eu.shop.example/orders"),
]


def test_nulls_and_dictionaries_read_as_people_expect(shop):
    for source, value, text in TEXTS:
        assert previewed(shop, "sms", value, body=source)["body"] == text


def test_values_in_a_url_are_percent_encoded_unless_they_are_all_of_it(shop):
    for source, value, url in URLS:
        assert previewed(shop, "push", value, body="x", url=source)["url"] == url


def test_a_name_in_from_cannot_add_an_address(shop):
    sender = {"from": "{{ v }} <news@shop.example>"}
    ok(shop.publish(note_type("email", subject="s", text="t", **sender)))
    shop.send("note", params={"v": "x <evil@example.com>,\n"})
    shop.advance(0)
    assert shop.outbox()[0]["content"]["headers"]["From"] == '"x <evil@example.com>," <news@shop.example>'


@pytest.mark.parametrize(
    ("source", "value", "cause"),
    [
        ("x{% if v %}{{ v.total }}{% endif %}", {"sum": 1}, "total"),
        ("x{% if v %}{{ v.items }}{% endif %}", {"sum": 1}, "method"),
        ("x{% if v %}{{ v + 1 }}{% endif %}", "text", "TypeError"),
        ("x{% if v %}{{ v.__class__ }}{% endif %}", "text", "unsafe"),
        ("x{{ v }}", "y" * 1600, "1600"),
    ],
)
def test_what_cannot_be_rendered_fails_once_with_its_cause(shop, source, value, cause):
    ok(shop.publish(note_type("sms", body=source)))
    refusal = problem(
        shop.api.post("/v1/types/note/preview", json={"params": {"v": value}}), 422, "render_failed"
    )
    sent = shop.send("note", params={"v": value})
    shop.advance(60)
    assert shop.outcome(sent) == ("failed", "render_failed", 0)
    assert cause in shop.delivery(sent)["detail"]
    assert cause in refusal["detail"]


@pytest.mark.parametrize("key", ["v", "v | int", "user.email"])
def test_a_render_error_quotes_neither_a_secret_nor_an_address(shop, key):
    ok(
        shop.publish(
            note_type("sms", secret=True, body="x{% if v %}{{ notification[" + key + "] }}{% endif %}")
        )
    )
    sent = shop.send("note", params={"v": "482913"})
    shop.advance(0)
    assert shop.outcome(sent) == ("failed", "render_failed", 0)
    assert "482913" not in str(shop.items())
    assert "mira@" not in str(shop.view(sent))


def test_a_push_with_nothing_to_show_is_not_sent(shop):
    ok(shop.publish(note_type("push", body="{{ v if v is none else 'x' }}")))
    shop.device("phone")
    sent = shop.send("note", params={"v": None})
    shop.advance(0)
    assert (shop.outcome(sent), shop.outbox()) == (("failed", "render_failed", 0), [])


BILL = """
priority = "normal"
channels = ["email", "sms"]
[params]
total = 1
due = 2027-03-01T20:30:00Z
[content.en.email]
subject = "{{ total | money('INR') }}"
html = "{{ due | datetime }}"
layout = "sided"
[content.ar.email]
subject = "{{ total | plural(two='فاتورتان', other='#') }}"
html = "{{ due | date('MMMM') }}"
layout = "sided"
[content.en.sms]
body = "{{ total | money('EUR') }} by {{ due | time }}, {{ total | plural(two='two', other='# times') }}"
"""
SIDED = "{{ tidings.language }} {{ tidings.direction }} {{ 100000 | number }}: {{ content }}"


def test_filters_follow_the_user_and_the_language_that_each_channel_fell_back_to(shop):
    ok(shop.publish({"types/bill.toml": BILL, "layouts/sided.html": SIDED}))

    def billed(language, total):
        shop.user(language=language, timeZone="Asia/Kolkata")
        shop.send("bill", params={"total": total, "due": "2027-03-01T20:30:00Z"})
        shop.advance(0)
        email, sms = (shop.outbox(channel)[-1]["content"] for channel in ("email", "sms"))
        assert sms["encoding"] == "GSM-7"
        return email["subject"], email["html"], sms["body"]

    assert billed("en-IN", 1234567.5) == (
        "₹12,34,567.50",
        "en ltr 1,00,000: 2 Mar 2027, 2:00\u202fAM",
        "€12,34,567.50 by 2:00 AM, 12,34,567.5 times",
    )
    assert billed("ar", 2) == ("فاتورتان", "ar rtl 100,000: مارس", "€2.00 by 2:00 AM, 2 times")
    preview = ok(shop.api.post("/v1/types/bill/preview", json={"params": {"total": 2}, "language": "ar"}))
    assert preview["content"]["email"]["subject"] == "فاتورتان"


def test_a_digest_line_is_formatted_for_its_user(shop):
    [(path, text)] = digestible("paid", "").items()
    text = replaced(
        replaced(text, "paid: {{ text }}", "{{ text | money('INR') }}"), 'text = "Hello"\n[d', "text = 1\n[d"
    )
    ok(shop.publish({path: text}))
    shop.user(language="en-IN")
    shop.schedule(window="hourly")
    shop.send("paid", params={"text": 100000}, channels=["email"])
    shop.advance(0)
    ok(shop.api.delete("/v1/digest/schedule/mira/email"), 204)
    shop.advance(0)
    assert shop.outbox()[-1]["content"]["subject"] == "₹1,00,000.00"


@pytest.mark.parametrize(
    ("source", "value", "cause"),
    [
        ("{{ v | money('INR') }}", "482913 rupees", "the money filter needs a number"),
        ("{{ 'a' * v }}", 4829130000, "more than 2,000,000 characters"),
        ("{% for i in range(v) %}{% for j in range(v) %}{% endfor %}{% endfor %}", 48291, "1,000,000 steps"),
    ],
)
def test_it_is_refused_on_publishing_or_else_when_a_parameter_brings_it_about(shop, source, value, cause):
    always = note_type("sms", body="{% set v = " + json.dumps(value) + " %}x" + source)
    assert cause in str(problem(shop.publish(always), 422, "invalid_catalog"))
    ok(shop.publish(note_type("sms", secret=True, body="x{% if v %}" + source + "{% endif %}")))
    sent = shop.send("note", params={"v": value})
    shop.advance(0)
    assert shop.outcome(sent) == ("failed", "render_failed", 0)
    assert cause in shop.delivery(sent)["detail"]
    assert "48291" not in shop.delivery(sent)["detail"]
