import json

import pytest

from tests.support.harness import ok, problem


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
