"""Bad input of any kind gets a 4xx that names the field and the cause, and stores nothing."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.responses import ok, problem

SEND = {"userId": "mira", "type": "order.shipped", "params": {"order": "A-1"}}
DEVICE = {"userId": "tom", "platform": "android", "token": "t"}
KEY = {"sender": "orders", "scopes": ["send"]}


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def send(**fields):
    return "POST /v1/notifications", {**SEND, **fields}


def user(**fields):
    return "PUT /v1/users/tom", fields


def preferences(**fields):
    return "PATCH /v1/users/tom/preferences", fields


def device(**fields):
    return "POST /v1/devices", {**DEVICE, **fields}


def key(**fields):
    return "POST /v1/keys", {**KEY, **fields}


# The request, the field that its problem names, and a word of the cause.
REFUSED = [
    (("POST /v1/notifications", {}), "userId", "required"),
    *(
        (send(userId=bad), "userId", "printable")
        for bad in ("", "a b", "a/b", "é", "x" * 129, 1.5, True, None)
    ),
    (send(userId="nobody"), "userId", "no such user"),
    (send(type="order.shiped"), "type", "did you mean 'order.shipped'"),
    (send(type=7), "type", "text"),
    (send(priority="urgent"), "priority", "unknown field"),
    (send(user_id="mira"), "user_id", "did you mean 'userId'"),
    (send(sendAt="tomorrow"), "sendAt", "RFC 3339"),
    (send(idempotencyKey="k"), "idempotencyKey", "unknown field"),
    (send(params={}), "params.order", "required"),
    (send(params={"order": 1, "notes": ""}), "params.notes", "did you mean 'note'"),
    (send(params=[]), "params", "keys and values"),
    (send(params={"order": "x" * 16400}), "params", "16 KB"),
    (send(params={"order": nested(16)}), "params", "16 levels"),
    (send(params={"order": nested(300)}), "params", "16 levels"),
    (send(params={"order": "\ud83d"}), "params.order", "surrogate"),
    (send(params={"order": {"\ud83d": 1}}), "params.order", "surrogate"),
    (send(channels=[]), "channels", "at least 1"),
    (send(channels="sms"), "channels", "list"),
    (send(channels=["sms", "fax"]), "channels.1", "not sent on"),
    (send(to={}), "to", "email, phone or both"),
    (send(to={"emial": "a@example.com"}), "to.emial", "did you mean 'email'"),
    (send(to={"email": "a@example.com\r\nBcc: b@example.com"}), "to.email", "not an email address"),
    (send(to={"phone": "2025550143"}), "to.phone", "country code"),
    (send(language="english please"), "language", "language tag"),
    (send(expiresAt="2027-04-01T00:00:00"), "expiresAt", "offset"),
    (send(expiresAt=1900000000), "expiresAt", "RFC 3339"),
    (send(expiresAt="2027-02-30T00:00:00Z"), "expiresAt", "exists"),
    (send(expiresAt="9999-12-31T23:59:59-12:00"), "expiresAt", "exists"),
    (send(expiresAt="2020-01-01T00:00:00Z"), "expiresAt", "passed"),
    (("POST /v1/notifications/batch", {"items": []}), "items", "at least 1"),
    (("POST /v1/notifications/batch", {"items": SEND}), "items", "list"),
    (user(timeZone="Mars/Base"), "timeZone", "IANA"),
    (user(timeZone="europe/paris"), "timeZone", "did you mean 'Europe/Paris'"),
    (user(timeZone="../../etc/passwd"), "timeZone", "IANA"),
    (user(email="tom"), "email", "@"),
    (user(phone=12025550143), "phone", "text"),
    (user(name="x" * 257), "name", "256"),
    (user(data="pro"), "data", "keys and values"),
    (user(userId="mira"), "userId", "path"),
    (("PUT /v1/users/a%20b", {}), "userId", "printable"),
    (("PUT /v1/users/%E0%A4%95%E0%A4%BF", {}), "userId", "printable"),
    (preferences(channels={"emial": False}), "channels.emial", "did you mean 'email'"),
    (preferences(channels={"sms": "false"}), "channels.sms", "true or false"),
    (preferences(categories={"offer": {"all": False}}), "categories.offer", "did you mean 'offers'"),
    (preferences(categories={"offers": False}), "categories.offers", "keys and values"),
    (preferences(types={"nope": {"all": False}}), "types.nope", "not in the catalog"),
    (preferences(quietHours={"start": "22:00", "end": 7}), "quietHours.end", "time of day"),
    (device(platform="tv"), "platform", "android"),
    (device(token=None), "token", "required"),
    (device(token="two words"), "token", "pattern"),
    (device(platform="web"), "subscription", "required"),
    (key(scopes=["root"]), "scopes.0", "admin"),
    (key(sender="two words"), "sender", "letters"),
    (key(urgentPerSecond=0), "urgentPerSecond", "greater"),
    (("POST /v1/types/order.shipped/preview", {"params": {"x": 1}}), "params.x", "no such parameter"),
    (("GET /v1/users/mira/notifications?limit=0", None), "limit", "1"),
    (("GET /v1/users/mira/notifications?limit=many", None), "limit", "integer"),
    (("GET /v1/users/mira/notifications?cursor=zzz", None), "cursor", "nextCursor"),
    (("GET /v1/users/mira/notifications?typ=x", None), "typ", "unknown query parameter"),
]
NOT_JSON = {
    b"": "empty",
    b"{'userId': 1}": "double quotes",
    b'{"userId": 1,}': "comma",
    b"// a note\n{}": "no comments",
    b'{"a": NaN}': "NaN",
    b'{"userId": "a", "userId": "b"}': "twice",
    b'{"a": "\xe9"}': "UTF-8",
    b"[" * 100_000: "deeply",
    b'{"a": ' + b"9" * 5000 + b"}": "digits",
}


def test_each_refusal_names_its_field_and_cause_and_stores_nothing(shop):
    before = shop.items()
    for (request, body), field, cause in REFUSED:
        reply = shop.api.request(*request.split(), content=json.dumps(body) if body is not None else None)
        assert reply.status_code == 422, (request, body, reply.text)
        first = problem(reply, 422)["errors"][0]
        assert first["field"] == field, reply.text
        assert cause in first["detail"], reply.text
        assert field in reply.json()["detail"]
    assert shop.items() == before
    assert shop.depth("sms-normal") == 0


def test_a_body_that_is_not_one_json_object_is_refused(shop):
    def post(body):
        return shop.api.post("/v1/notifications", content=body, headers={"Content-Type": "application/json"})

    for body, cause in NOT_JSON.items():
        assert cause in problem(post(body), 400, "invalid_json")["detail"]
    for body in (json.dumps([SEND]), "null", '"text"'):
        assert "object" in problem(post(body), 422)["detail"]
    assert "finite" in problem(post('{"params": {"order": 1e999}}'), 422)["detail"]
    problem(post(json.dumps(SEND) + " " * 1024 * 1024), 413, "body_too_large")


def test_an_idempotency_key_has_a_limit(shop):
    assert problem(shop.request("offer.weekly", "k" * 256), 422)["errors"][0]["field"] == "Idempotency-Key"
    assert shop.send("offer.weekly", "k" * 255)


def test_what_is_merely_unusual_is_accepted(shop):
    text = json.dumps({**SEND, "params": {"order": nested(15), "note": "\0\uffff"}})
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` says
    for body, headers in ((text.encode(), form), (text.encode("utf-8-sig"), {}), (text.encode("utf-16"), {})):
        sent = ok(shop.api.post("/v1/notifications", content=body, headers=headers), 202)["notificationId"]
        shop.advance(0)
        assert shop.view(sent)["status"] == "sent"


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_categories=[])),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=6,
)
BODIES = [
    send(channels=["sms"], to={}, language="en", expiresAt=None),
    ("POST /v1/notifications/batch", {"items": []}),
    user(name="", email=None, phone=None, language=None, timeZone=None, data={}),
    preferences(channels={}, categories={}, types={}),
    device(subscription=None, service=None, app=None),
    key(types=None, owner=None),
    ("PUT /v1/catalog", {"files": {"catalog.toml": "broken"}}),
    ("POST /v1/types/order.shipped/preview", {"params": {}, "language": None}),
]


def test_no_value_in_any_field_gives_a_5xx(shop):
    fields = [(request, body, field) for request, body in BODIES for field in body]

    @settings(max_examples=500)
    @given(st.sampled_from(fields), ANY_JSON)
    def try_one(place, value):
        request, body, field = place
        reply = shop.api.request(*request.split(), content=json.dumps({**body, field: value}))
        assert reply.status_code < 500

    try_one()
